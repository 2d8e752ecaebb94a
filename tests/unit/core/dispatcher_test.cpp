// DispatchedContinuation, interceptors, users' dispatchers, Unconfined, limited_parallelism and run_blocking.
#include <numeric>
#include <set>

#include "dispatch/spin_ration.hpp"
#include "harness.hpp"
#include "support/gauge.hpp"

namespace weft {
namespace {

using namespace support;

/// Shows each task to a function, which may throw, before it passes it on.
class Spy final : public Interceptor {
 public:
  Spy(const Dispatcher& next, std::function<void(DispatchedTask&)> see) : Interceptor(next), see_(std::move(see)) {}

  void dispatch(DispatchedTask& task) override {
    see_(task);
    Interceptor::dispatch(task);
  }

 private:
  std::function<void(DispatchedTask&)> see_;
};

using DispatchedContinuation = VirtualTime;

TEST_F(DispatchedContinuation, IsOneTaskForEveryResumptionAndKnowsItsContext) {
  std::set<DispatchedTask*> tasks;
  const Dispatcher spy = make_dispatcher<Spy>(dispatcher_, [&](DispatchedTask& task) {
    tasks.insert(&task);
    log_.add(task.context().get<Name>()->value);
  });
  global_scope().launch(spy + Name("n"), Body([](Scope&) -> Task<> {
                          co_await give(1);
                          co_await yield();
                          co_await give_after(1s, 1);
                        }));
  clock_.run();
  EXPECT_EQ(log_.lines(), (Lines{"n", "n", "n"}));  // The start, the yield and the delay.
  EXPECT_EQ(tasks.size(), 1U);
}

TEST_F(DispatchedContinuation, ThatItsDispatcherRefusesFailsAndUnwindsOutsideTheHandler) {
  int accepted = 0;
  const Dispatcher full = make_dispatcher<Spy>(dispatcher_, [&](DispatchedTask&) {
    if (++accepted > 1) throw Boom("full");
  });
  global_scope().launch(full + logging_handler(log_), Body([&](Scope&) -> Task<> {
                          log_.add(ending(co_await attempt(yield())));
                          EXPECT_EQ(std::current_exception(), nullptr);
                        }));
  clock_.run();
  EXPECT_EQ(log_.lines(), (Lines{"cancelled", "handled full"}));
}

class Wrapping final : public Interceptor {
 public:
  Wrapping(const Dispatcher& next, Log& log) : Interceptor(next), log_(log) {}

  void dispatch(DispatchedTask& task) override {
    next().dispatch([&log = log_, &task] {
      log.add("before");
      task.run();
      log.add("after");
    });
  }

 private:
  Log& log_;
};

using Interceptors = VirtualTime;

TEST_F(Interceptors, CanWrapEachResumption) {
  global_scope().launch(make_dispatcher<Wrapping>(dispatcher_, log_), Body([&](Scope&) -> Task<> {
                          log_.add("start");
                          co_await delay(1s);
                          log_.add("end");
                        }));
  clock_.run();
  EXPECT_EQ(log_.lines(), (Lines{"before", "start", "after", "before", "end", "after"}));
  EXPECT_EQ(clock_.now(), 1s);
}

/// How often a coroutine yields before its newly launched sibling has run.
int yields_until_a_sibling_runs(const Dispatcher& dispatcher) {
  int yields = 0;
  std::atomic<bool> ran{false};
  run(dispatcher, [&](Scope& scope) -> Task<> {
    scope.launch([&] { ran = true; });
    for (; !ran; ++yields) co_await yield();
  });
  return yields;
}

TEST(Yield, LetsTheOthersGoFirstOnEveryKindOfDispatcher) {
  Log log;
  std::atomic<int> count{0};
  Pool pool({.core_threads = 1, .io_parallelism = 1});
  EXPECT_EQ(yields_until_a_sibling_runs(pool.cpu()), 1);
  EXPECT_EQ(yields_until_a_sibling_runs(pool.io()), 1);
  EXPECT_EQ(yields_until_a_sibling_runs(Dispatchers::Unconfined), 1);
  EXPECT_EQ(yields_until_a_sibling_runs(pool.cpu().limited_parallelism(1)), 1);
  // A view wider than its pool keeps the thread for a turn of 16 tasks.
  EXPECT_LE(yields_until_a_sibling_runs(pool.cpu().limited_parallelism(2)), 16);
  EXPECT_EQ(yields_until_a_sibling_runs(make_dispatcher<Counting>(pool.cpu(), count)), 1);
  EXPECT_EQ(yields_until_a_sibling_runs(make_dispatcher<Wrapping>(pool.cpu(), log)), 1);
}

TEST(NoDispatchNeeded, TheCoroutineRunsAtOnceAndNestedOnesWaitTheirTurn) {
  Log log;
  global_scope().launch(Dispatchers::Unconfined, Body([&](Scope& scope) -> Task<> {
                          scope.launch(note(log, "first nested"));
                          scope.launch(note(log, "second nested"));
                          co_await note(log, "outer");
                        }));
  log.add("launched");
  EXPECT_EQ(log.lines(), (Lines{"outer", "first nested", "second nested", "launched"}));
}

TEST(NoDispatchNeeded, AUsersDispatcherIsSkippedExceptByYield) {
  struct Immediate final : Interceptor {
    using Interceptor::Interceptor;
    bool is_dispatch_needed() const override { return false; }
  };
  std::atomic<int> dispatches{0};
  run(make_dispatcher<Immediate>(make_dispatcher<Counting>(Dispatchers::Default, dispatches)), [&](Scope&) -> Task<> {
    EXPECT_EQ(dispatches, 0);
    co_await yield();
    EXPECT_EQ(dispatches, 1);
  });
}

TEST(NoDispatchNeeded, AChainOfWakeUpsKeepsTheStackFlat) {
  const Job first = global_scope().launch(Dispatchers::Unconfined, Start::Lazy, give(1));
  Job last = first;
  for (int i = 0; i < 50'000; ++i) last = global_scope().launch(Dispatchers::Unconfined, Start::Lazy, last.join());
  last.start();
  EXPECT_TRUE(first.is_completed());
  EXPECT_TRUE(last.is_completed());
}

TEST(Unconfined, GoesOnInTheThreadThatResumesIt) {
  Continuation<> kept;
  const Deferred<std::thread::id> where = global_scope().async(Dispatchers::Unconfined, [&]() -> Task<std::thread::id> {
    co_await suspend_coroutine([&](Continuation<> own) { kept = std::move(own); });
    co_return co_await thread_id();
  });
  std::thread resumer([&] { kept.resume(); });
  EXPECT_EQ(run_blocking(where), resumer.get_id());
  resumer.join();
}

TEST(LimitedParallelism, OfOneRunsInOrderAndEachTaskSeesTheLastOnesWrites) {
  std::vector<int> expected(2000);
  std::iota(expected.begin(), expected.end(), 0);
  for (const Dispatcher& below : {Dispatchers::Default, Dispatchers::IO}) {
    const Dispatcher serial = below.limited_parallelism(1);
    std::vector<int> order;
    run_blocking(Dispatchers::Default, [&](Scope& scope) {
      for (const int i : expected) scope.launch(serial, [&order, i] { order.push_back(i); });
    });
    EXPECT_EQ(order, expected);
  }
}

/// Expects that `limit` of the dispatcher's tasks can run at once, and that more never do.
void expect_limit(const Dispatcher& dispatcher, int limit) {
  Gauge running;
  Latch together(limit);
  run_blocking([&](Scope& scope) {
    for (int i = 0; i < limit + 100; ++i) {
      scope.launch(dispatcher, [&] {
        running.enter();
        together.arrive_and_wait();
        std::this_thread::yield();
        running.leave();
      });
    }
  });
  EXPECT_EQ(running.peak(), limit);
}

TEST(LimitedParallelism, ReachesItsLimitAndNoMore) {
  Pool pool({.core_threads = 6});
  expect_limit(pool.cpu().limited_parallelism(3), 3);
  expect_limit(pool.cpu().limited_parallelism(100), 6);
  expect_limit(pool.cpu().limited_parallelism(2).limited_parallelism(4), 2);
}

TEST(LimitedParallelism, OfZeroIsRefused) {
  EXPECT_THROW(static_cast<void>(Dispatchers::Default.limited_parallelism(0)), std::invalid_argument);
  EXPECT_THROW(static_cast<void>(Dispatchers::IO.limited_parallelism(0)), std::invalid_argument);
}

TEST(LimitedParallelism, ThatIsAlwaysBusyDoesNotStarveTheDispatcherBelow) {
  Pool pool({.core_threads = 1});
  int turns = 0;
  std::atomic<bool> ran{false};
  run(pool.cpu().limited_parallelism(1), [&](Scope& scope) -> Task<> {
    scope.launch(pool.cpu(), [&] { ran = true; });
    for (; !ran; ++turns) co_await yield();
  });
  EXPECT_LE(turns, 16);
}

TEST(Io, RunsSixtyFourTasksAtOnceOrOneForEachCore) {
  expect_limit(Pool({.core_threads = 2}).io(), 64);
  EXPECT_EQ(PoolOptions{.core_threads = 100}.io_parallelism, 100U);
}

TEST(Io, AViewMayBeWiderThanIo) {
  expect_limit(Pool({.core_threads = 1, .io_parallelism = 2}).io().limited_parallelism(5), 5);
}

// oss-review-toolkit 9598, the starvation.
TEST(Io, AViewAndDefaultStillRunWhileEveryPlaceIsBlocked) {
  const auto places = static_cast<int>(PoolOptions{}.io_parallelism);
  Latch blocked(places);
  Latch release;
  run([&](Scope& scope) -> Task<> {
    for (int i = 0; i < places; ++i) {
      scope.launch(Dispatchers::IO, [&] {
        blocked.count_down();
        release.wait();
      });
    }
    blocked.wait();
    EXPECT_EQ(co_await with_context(Dispatchers::IO.limited_parallelism(1), give(1)), 1);
    EXPECT_EQ(co_await with_context(Dispatchers::Default, give(2)), 2);
    release.count_down();
  });
}

TEST(Io, AHopStaysOnItsThread) {
  Pool pool({.core_threads = 4});
  std::set<std::thread::id> threads;
  run(pool.cpu(), [&](Scope&) -> Task<> {
    for (int i = 0; i < 200; ++i) {
      threads.insert(co_await with_context(pool.io(), thread_id()));
      threads.insert(co_await thread_id());
    }
  });
  EXPECT_EQ(threads.size(), 1U);
}

TEST(Dispatcher, ReportsAPlainTaskThatThrows) {
  UnhandledLog log;
  Pool pool;
  pool.cpu().dispatch([] { throw Boom(); });
  pool.shutdown();
  EXPECT_EQ(log.lines(), Lines{"boom"});
}

TEST(RunBlocking, RunsChildrenOnTheCallingThreadFirstInFirstOut) {
  Log log;
  const std::thread::id caller = std::this_thread::get_id();
  run([&](Scope& scope) -> Task<> {
    scope.launch(note(log, "1"));
    scope.launch(note(log, "2"));
    EXPECT_EQ(co_await scope.async(thread_id()), caller);
    scope.launch(note(log, "3"));
  });
  EXPECT_EQ(log.lines(), (Lines{"1", "2", "3"}));
}

TEST(RunBlocking, LeavesItsDispatcherUsable) {
  const Dispatcher loop = *run_blocking(current_context()).get<Dispatcher>();
  EXPECT_EQ(run_blocking(loop, give_after(1ms, 3)), 3);
}

TEST(RunBlocking, RunsAPlainTaskThatIsLeftOnALoopWhichNobodyHolds) {
  bool has_run = false;
  run([&](Scope& scope) -> Task<> {
    scope.context().get<Dispatcher>()->dispatch([&] { has_run = true; });
    co_return;
  });
  EXPECT_TRUE(has_run);
}

TEST(RunBlocking, FiresATimerThatWasDistantWhileItsLoopIsNeverIdle) {
  bool has_fired = false;
  run([&](Scope& scope) -> Task<> {
    scope.launch(yield_until([&] { return has_fired; }));
    co_await delay(150ms);
    has_fired = true;
  });
  EXPECT_TRUE(has_fired);
}

// kotlinx.coroutines 3983, the deadlock.
TEST(RunBlocking, OnEveryWorkerAtOnceReturns) {
  Pool pool({.core_threads = 2});
  Latch all_inside(2);
  const auto block = [&] {
    all_inside.arrive_and_wait();
    return run_blocking(pool.cpu(), give(1));
  };
  EXPECT_EQ(run_blocking(pool.cpu(), await_all(std::vector(6, block))), std::vector(6, 1));
}

TEST(SpinRation, HalvesWithEachSpinInVainAndIsRestoredByOneThatPays) {
  detail::SpinRation ration;
  const auto passes_after = [&](bool has_paid) {
    ration.note_spin(has_paid);
    int passes = 0;
    while (!ration.take()) ++passes;
    return passes;
  };
  for (const int passes : {1, 3, 7, 15, 31, 63, 127, 255, 511, 1023, 1023}) EXPECT_EQ(passes_after(false), passes);
  EXPECT_EQ(passes_after(true), 0);
}

}  // namespace
}  // namespace weft
