// An OwnedScope that is destroyed on the very dispatcher that its children need, for each kind of dispatcher.
#include <condition_variable>
#include <deque>
#include <memory>

#include "testing/common.hpp"

namespace weft::support {
namespace {

using ::testing::UnorderedElementsAre;

/// A user's dispatcher that tells weft nothing about its thread.
class UsersThread {
 public:
  ~UsersThread() { push(nullptr); }

  Dispatcher dispatcher() {
    struct Queueing final : DispatcherBase {
      explicit Queueing(UsersThread& owner) : thread(owner) {}
      void dispatch(DispatchedTask& task) override { thread.push(&task); }
      UsersThread& thread;
    };
    return make_dispatcher<Queueing>(*this);
  }

 private:
  void push(DispatchedTask* task) {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(task);
    pushed_.notify_one();
  }

  DispatchedTask* pop() {
    std::unique_lock lock(mutex_);
    pushed_.wait(lock, [&] { return !tasks_.empty(); });
    DispatchedTask* task = tasks_.front();
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::condition_variable pushed_;
  std::deque<DispatchedTask*> tasks_;
  std::jthread thread_{[this] {
    while (DispatchedTask* task = pop()) task->run();
  }};
};

/// It is given the context for the OwnedScope, whose dispatcher needs the thread or place that it runs on.
using Scenario = std::function<Task<>(Context)>;

struct Host {
  const char* name;
  void (*run)(const Scenario&);
};

std::ostream& operator<<(std::ostream& out, const Host& host) { return out << host.name; }

void on(const Dispatcher& dispatcher, const Scenario& scenario) { run_blocking(dispatcher, scenario(dispatcher)); }

void on_main(const Dispatcher& dispatcher, const Scenario& scenario) {
  MainLoop().run(with_context(dispatcher, scenario(dispatcher)));
}

void in_virtual_time(const Dispatcher& dispatcher, const Scenario& scenario) {
  run_test({.wait_for_threads = true}, dispatcher, scenario(dispatcher));
}

/// Those that run one task at a time, in order.
std::vector<Host> serial_hosts() {
  return {
      {"Main", [](const Scenario& s) { on_main(Dispatchers::Main, s); }},
      {"MainImmediate", [](const Scenario& s) { on_main(Dispatchers::Main.immediate(), s); }},
      {"ViewOfMain", [](const Scenario& s) { on_main(Dispatchers::Main.limited_parallelism(1), s); }},
      {"Interceptor", [](const Scenario& s) { on_main(make_dispatcher<Interceptor>(Dispatchers::Main), s); }},
      {"RunBlocking", [](const Scenario& s) { run_blocking([&](Scope& scope) { return s(scope.context()); }); }},
      {"View", [](const Scenario& s) { on(Dispatchers::Default.limited_parallelism(1), s); }},
      {"ViewOfTheViewThatHoldsTheOwner",
       [](const Scenario& s) {
         const Dispatcher view = Dispatchers::IO.limited_parallelism(1);
         run_blocking(view, s(view.limited_parallelism(1)));
       }},
      {"UsersDispatcher", [](const Scenario& s) { on(UsersThread().dispatcher(), s); }},
      {"IOWithOnePlace", [](const Scenario& s) { on(Pool({.core_threads = 1, .io_parallelism = 1}).io(), s); }},
      {"VirtualMain", [](const Scenario& s) { in_virtual_time(Dispatchers::Main, s); }},
      {"VirtualMainImmediate", [](const Scenario& s) { in_virtual_time(Dispatchers::Main.immediate(), s); }},
      {"VirtualView", [](const Scenario& s) { in_virtual_time(Dispatchers::IO.limited_parallelism(1), s); }},
  };
}

std::vector<Host> other_hosts() {
  return {
      {"IO", [](const Scenario& s) { on(Dispatchers::IO, s); }},
      {"OnePermitPool", [](const Scenario& s) { on(Pool({.core_threads = 1}).cpu(), s); }},
      {"Unconfined", [](const Scenario& s) { on(Dispatchers::Unconfined, s); }},
      {"VirtualIO", [](const Scenario& s) { in_virtual_time(Dispatchers::IO, s); }},
      {"VirtualUnconfined", [](const Scenario& s) { in_virtual_time(Dispatchers::Unconfined, s); }},
  };
}

/// Logs through a member, so that a sanitizer sees a late touch, and logs its own end.
struct Owner {
  struct Member {
    ~Member() { log->add("owner gone"); }
    void add(const std::string& line) const { log->add(line); }
    Log* log;
  };

  Owner(Log& log, const Context& context) : member{&log}, scope(context) {}

  Member member;
  OwnedScope scope;
};

class OwnerOn : public ::testing::TestWithParam<Host> {
 protected:
  Log log_;
};

TEST_P(OwnerOn, OutlivesCleanupThatWaitsInEveryWay) {
  GetParam().run([&](Context context) -> Task<> {
    auto owner = std::make_unique<Owner>(log_, context);
    const auto clean_up = [&member = owner->member]() -> Task<> {
      co_await yield();
      co_await delay(1ms);
      co_await with_context(Dispatchers::Default, delay(1ms));
      co_await with_timeout_or_null(1ms, await_cancellation());
      co_await await_all(yield(), yield());
      member.add("cleaned up");
    };
    owner->scope.launch(Start::Undispatched, try_finally(await_cancellation(), clean_up));
    owner->scope.launch(Start::Atomic, linger(owner->member, "atomic"));
    owner->scope.launch(Start::Lazy, [] { ADD_FAILURE(); });
    owner.reset();
    co_return;
  });
  EXPECT_THAT(log_.lines(), UnorderedElementsAre("atomic", "cleaned up", "owner gone"));
  EXPECT_EQ(log_.lines().back(), "owner gone");
}

// qcoro 177, the dangling owner.
TEST_P(OwnerOn, IsNotTouchedByAResumptionThatWasQueued) {
  GetParam().run([&](Context context) -> Task<> {
    auto owner = std::make_unique<Owner>(log_, context);
    Continuation<> callback;
    owner->scope.launch(Start::Undispatched, [&, &member = owner->member]() -> Task<> {
      co_await suspend_coroutine([&](Continuation<> continuation) { callback = std::move(continuation); });
      member.add("resumed");
    });
    callback.resume();
    owner.reset();
    co_await with_context(context, yield());  // The stale entry comes up.
  });
  EXPECT_THAT(log_.lines(), ElementsAre("resumed", "owner gone"));
}

TEST_P(OwnerOn, WaitsForACallbackThatAnotherThreadIsDelivering) {
  constexpr std::size_t kRounds = 20;
  GetParam().run([&](Context context) -> Task<> {
    for (std::size_t round = 0; round < kRounds; ++round) {
      std::jthread thread;
      Owner owner(log_, context);
      owner.scope.launch(Start::Undispatched, [&]() -> Task<> {
        co_await suspend_coroutine([&](Continuation<> done) { thread = std::jthread([done] { done.resume(); }); });
        owner.member.add("resumed");
      });
    }
    co_return;
  });
  const std::vector<std::string> lines = log_.lines();
  ASSERT_EQ(lines.size(), 2 * kRounds);
  for (std::size_t i = 0; i < lines.size(); ++i) EXPECT_EQ(lines[i], i % 2 == 0 ? "resumed" : "owner gone");
}

TEST_P(OwnerOn, MayBeALocalOfAnotherOwnersChild) {
  GetParam().run([&](Context context) -> Task<> {
    const Owner outer(log_, context);
    outer.scope.launch(Start::Undispatched, [&]() -> Task<> {
      const Owner inner(log_, context);
      inner.scope.launch(Start::Atomic, linger(inner.member, "inner child", 1ms));
      co_await await_cancellation();
    });
    co_return;
  });
  EXPECT_THAT(log_.lines(), ElementsAre("inner child", "owner gone", "owner gone"));
}

TEST_P(OwnerOn, MayBeDestroyedByWhoeverJoinedItsChild) {
  GetParam().run([&](Context context) -> Task<> {
    const Owner owner(log_, context);
    owner.scope.launch(Start::Atomic, linger(owner.member, "sibling"));
    co_await owner.scope.launch(delay(1ms)).join();
  });
  EXPECT_THAT(log_.lines(), ElementsAre("sibling", "owner gone"));
}

class SerialOwnerOn : public OwnerOn {};

TEST_P(SerialOwnerOn, RunsOnlyItsOwnChildren) {
  GetParam().run([&](Context context) -> Task<> {
    const Dispatcher dispatcher = *context.get<Dispatcher>();
    const CompletableDeferred<> unrelated;
    {
      const Owner owner(log_, context);
      owner.scope.launch(Start::Undispatched, linger(owner.member, "child", 1ms));
      dispatcher.dispatch([&, unrelated] {
        log_.add("unrelated");
        unrelated.complete();
      });
    }
    co_await unrelated;
  });
  EXPECT_THAT(log_.lines(), ElementsAre("child", "owner gone", "unrelated"));
}

TEST_P(SerialOwnerOn, ClosesFirstIfCleanupWaitsForUnrelatedWork) {
  GetParam().run([&](Context context) -> Task<> {
    const auto unrelated = global_scope().async(context, Start::Lazy, yield());
    Owner owner(log_, context);
    owner.scope.launch(Start::Undispatched, try_finally(await_cancellation(), [&]() -> Task<> {
                         co_await unrelated;
                         owner.member.add("cleaned up");
                       }));
    EXPECT_FALSE(co_await owner.scope.close());
  });
  EXPECT_THAT(log_.lines(), ElementsAre("cleaned up", "owner gone"));
}

INSTANTIATE_TEST_SUITE_P(Serial, OwnerOn, ::testing::ValuesIn(serial_hosts()));
INSTANTIATE_TEST_SUITE_P(Other, OwnerOn, ::testing::ValuesIn(other_hosts()));
INSTANTIATE_TEST_SUITE_P(Serial, SerialOwnerOn, ::testing::ValuesIn(serial_hosts()));

}  // namespace
}  // namespace weft::support
