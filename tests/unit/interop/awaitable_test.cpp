// Other libraries' awaitables in a Task, and a Deferred in other libraries' coroutines.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <coroutine>
#include <memory>
#include <string>
#include <thread>
#include <weft/interop/awaitable.hpp>
#include <weft/test.hpp>
#include <weft/weft.hpp>

#include "support/helpers.hpp"

namespace other {

/// A lazy task that ends by symmetric transfer, as most libraries' do.
class Lazy {
 public:
  struct promise_type {
    struct Final : std::suspend_always {
      static std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        return self.promise().next;
      }
    };

    Lazy get_return_object() { return Lazy(std::coroutine_handle<promise_type>::from_promise(*this)); }
    static std::suspend_always initial_suspend() { return {}; }
    static Final final_suspend() noexcept { return {}; }
    void return_value(std::string text) { result.emplace(std::move(text)); }
    void unhandled_exception() { result.set_exception(std::current_exception()); }

    std::coroutine_handle<> next = std::noop_coroutine();
    weft::Result<std::string> result;
  };

  explicit Lazy(std::coroutine_handle<promise_type> frame) : frame_(frame) {}
  Lazy(Lazy&& moved) noexcept : frame_(std::exchange(moved.frame_, nullptr)) {}
  ~Lazy() {
    if (frame_) frame_.destroy();
  }

  void start() const { frame_.resume(); }
  bool done() const { return frame_.done(); }
  std::string get() const { return frame_.promise().result.value(); }

  auto operator co_await() && {
    struct Awaiter : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<> next) const {
        task.frame_.promise().next = next;
        return task.frame_;
      }
      std::string await_resume() const { return task.get(); }

      Lazy& task;
    };
    return Awaiter{{}, *this};
  }

 private:
  std::coroutine_handle<promise_type> frame_;
};

/// Cannot be moved, and lends its waiter a value only for the length of the resume.
struct Event {
  static bool await_ready() { return false; }
  void await_suspend(std::coroutine_handle<> handle) { waiter = handle.address(); }
  int await_resume() const { return *lent; }

  std::coroutine_handle<> take_waiter() {
    weft::support::spin_until([&] { return waiter != nullptr; });
    return std::coroutine_handle<>::from_address(waiter.exchange(nullptr));
  }
  void fire(int value) {
    lent = &value;
    take_waiter().resume();
    value = -1;
  }

  std::atomic<void*> waiter{nullptr};
  const int* lent = nullptr;
};

/// Awaitable through a free operator. It gives a reference, and never suspends.
struct Cell {
  bool ready;
  int value = 0;
};

auto operator co_await(Cell& cell) {
  struct Awaiter {
    bool await_ready() const { return target.ready; }
    static bool await_suspend(std::coroutine_handle<> /*handle*/) { return false; }
    int& await_resume() const { return target.value; }

    Cell& target;
  };
  return Awaiter{cell};
}

struct Refusal : std::suspend_always {
  static void await_suspend(std::coroutine_handle<> /*handle*/) { throw weft::support::Boom("refused"); }
};

Lazy text(std::string value) { co_return value; }

Lazy text_of(Event& event) {
  const int value = co_await event;
  if (value < 0) throw weft::support::Boom("negative");
  co_return std::to_string(value);
}

Lazy relay(weft::Deferred<std::string> deferred) { co_return co_await deferred; }

}  // namespace other

namespace weft {
namespace {

using support::Boom;

TEST(ForeignAwaitable, TheTaskComesBackToItsOwnDispatcher) {
  other::Event event;
  const std::jthread firing([&] {
    for (int i = 0; i < 200; ++i) event.fire(i);
  });
  const auto home = std::this_thread::get_id();
  run_blocking([&]() -> Task<> {
    for (int i = 0; i < 200; ++i) {
      const std::string text = co_await other::text_of(event);
      EXPECT_EQ(text, std::to_string(i));
      EXPECT_EQ([] { return std::this_thread::get_id(); }(), home);
    }
  });
}

TEST(ForeignAwaitable, ItsResultIsTakenInsideTheResume) {
  other::Event event;
  run_blocking([&](Scope& scope) -> Task<> {
    scope.launch([&] { event.fire(7); });
    const int value = co_await event;
    EXPECT_EQ(value, 7);
  });
}

TEST(ForeignAwaitable, OneThatDoesNotSuspendCostsNoDispatchAndCanGiveAReference) {
  bool other_ran = false;
  run_blocking([&](Scope& scope) -> Task<> {
    scope.launch([&] { other_ran = true; });
    for (const bool ready : {true, false}) {
      other::Cell cell{ready};
      for (int i = 0; i < 20'000; ++i) ++co_await cell;
      EXPECT_EQ(cell.value, 20'000);
    }
    const std::string text = co_await other::text("at once");
    EXPECT_EQ(text, "at once");
    EXPECT_FALSE(other_ran);
  });
}

TEST(ForeignAwaitable, WhatItThrowsReachesTheTask) {
  other::Event event;
  run_blocking([&](Scope& scope) -> Task<> {
    const Result<> refused = co_await attempt(other::Refusal());
    EXPECT_EQ(support::message_of(refused.failure()), "refused");
    scope.launch([&] { event.fire(-1); });
    const Result<std::string> failed = co_await attempt(other::text_of(event));
    EXPECT_EQ(support::message_of(failed.failure()), "negative");
  });
}

TEST(ForeignAwaitable, ACancelledTaskStillWaitsForItAndGetsItsValue) {
  other::Event event;
  int value = 0;
  test::run_test([&](Scope& scope) -> Task<> {
    const Job job = scope.launch(Start::Undispatched, [&]() -> Task<> {
      value = co_await event;
      co_await ensure_active();
      value = 0;
    });
    job.cancel();
    co_await delay(std::chrono::hours(1));
    EXPECT_FALSE(job.is_completed());
    event.fire(3);
  });
  EXPECT_EQ(value, 3);
}

TEST(ForeignAwaitable, DestroyingTheHandleThrowsBrokenContinuation) {
  other::Event event;
  const auto block = [&](Scope& scope) -> Task<> {
    scope.launch([&] { event.take_waiter().destroy(); });
    co_await event;
  };
  EXPECT_THROW(run_blocking(block), BrokenContinuation);
}

TEST(ForeignAwaitable, ItIsABlock) {
  EXPECT_EQ(run_blocking(other::text("alone")), "alone");
  const auto both = run_blocking(Dispatchers::Default, await_all(other::text("a"), [] { return other::text("b"); }));
  EXPECT_EQ(both, std::make_tuple("a", "b"));
}

TEST(DeferredInAForeignCoroutine, GivesTheValueWhenTheJobCompletes) {
  const CompletableDeferred<std::string> deferred;
  const other::Lazy early = other::relay(deferred);
  early.start();
  EXPECT_FALSE(early.done());
  deferred.complete("value");
  EXPECT_EQ(early.get(), "value");

  const other::Lazy late = other::relay(deferred);
  late.start();
  EXPECT_EQ(late.get(), "value");
}

TEST(DeferredInAForeignCoroutine, ThrowsTheFailureOrCancelled) {
  const support::UnhandledLog unhandled;
  {
    const CompletableDeferred<std::string> failing;
    const CompletableDeferred<std::string> cancelled;
    const other::Lazy first = other::relay(failing);
    const other::Lazy second = other::relay(cancelled);
    first.start();
    second.start();
    failing.complete_exceptionally(Boom());
    cancelled.cancel();
    EXPECT_THROW(first.get(), Boom);
    EXPECT_TRUE(second.done());
    EXPECT_THROW(second.get(), Cancelled);
  }
  EXPECT_THAT(unhandled.lines(), testing::IsEmpty());
}

TEST(DeferredInAForeignCoroutine, ACoroutineThatIsDestroyedWhileItWaitsIsNotResumed) {
  const CompletableDeferred<std::string> deferred;
  bool resumed = false;
  const auto wait = [&]() -> other::Lazy {
    const std::string text = co_await deferred;
    resumed = true;
    co_return text;
  };
  wait().start();
  EXPECT_TRUE(deferred.complete("late"));
  EXPECT_FALSE(resumed);
}

TEST(DeferredInAForeignCoroutine, StartsALazyJobAndMayRaceItsCompletion) {
  const auto unwrap = [](Deferred<std::unique_ptr<int>> deferred) -> other::Lazy {
    const std::unique_ptr<int> value = co_await std::move(deferred);
    co_return std::to_string(*value);
  };
  run_blocking(Dispatchers::Default, [&](Scope& scope) -> Task<> {
    for (int i = 0; i < 1000; ++i) {
      auto lazy = scope.async(Start::Lazy, [i] { return std::make_unique<int>(i); });
      const std::string text = co_await unwrap(std::move(lazy));
      EXPECT_EQ(text, std::to_string(i));
    }
  });
}

}  // namespace
}  // namespace weft
