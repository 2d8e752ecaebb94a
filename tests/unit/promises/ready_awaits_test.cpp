// A coroutine whose awaits are all ready gives way, and sees cancellation.
#include <ranges>

#include "support.hpp"

namespace weft {
namespace {

using namespace support;

/// Each of these awaits what is ready, and calls `step()`, until it is cancelled.
using Loop = Task<> (*)(std::function<void()> step);

Task<> on_a_channel(std::function<void()> step) {
  const Channel<int> channel(1);
  for (;; step()) {
    channel.try_send(1);
    co_await channel.receive();
  }
}

Task<> on_a_select(std::function<void()> step) {
  const Channel<int> channel(1);
  for (;; step()) {
    channel.try_send(1);
    co_await select(on_receive(channel, [](std::optional<int> /*element*/) {}));
  }
}

Task<> on_a_mutex(std::function<void()> step) {
  Mutex mutex;
  for (;; step()) {
    const MutexGuard guard = co_await mutex.lock();
  }
}

Task<> on_a_timed_lock(std::function<void()> step) {
  Mutex mutex;
  for (;; step()) {
    const MutexGuard guard = co_await with_timeout(std::chrono::hours(1), mutex.lock());
  }
}

Task<> on_a_value(std::function<void()> step) {
  const CompletableDeferred<int> ready;
  ready.complete(1);
  for (;; step()) co_await ready;
}

Task<> on_a_join(std::function<void()> step) {
  const CompletableDeferred<> ready;
  ready.complete();
  for (;; step()) co_await ready.join();
}

Task<> on_scopes(std::function<void()> step) {
  for (;; step()) {
    co_await coroutine_scope([] {});
    co_await ensure_active();
  }
}

Task<> on_items(std::function<void()> step) {
  co_await for_each_concurrent(std::views::iota(std::uint64_t{0}), 1, [&](std::uint64_t /*item*/) { step(); });
}

constexpr std::array<Loop, 8> kLoops{on_a_channel, on_a_select, on_a_mutex, on_a_timed_lock,
                                     on_a_value,   on_a_join,   on_scopes,  on_items};

/// The loop's first step launches a sibling, which cancels it. Gives the steps that had been taken by then.
Task<long> steps_before_a_sibling(Loop loop) {
  long steps = 0;
  long seen = 0;
  co_await coroutine_scope([&](Scope& scope) {
    scope.launch(loop([&] {
      if (++steps != 1) return;
      scope.launch([&] {
        seen = steps;
        scope.job().cancel_children();
      });
    }));
  });
  co_return seen;
}

class ReadyAwaits : public OnePlace {};

TEST_P(ReadyAwaits, GiveWayToASibling) {
  for (const Loop loop : kLoops) EXPECT_GE(run_blocking(place_, steps_before_a_sibling(loop)), 1);
}

TEST_P(ReadyAwaits, GiveWayToATaskFromOutside) {
  for (const Loop loop : kLoops) {
    std::atomic<bool> looping{false};
    const OwnedScope scope(place_);
    const Job job = scope.launch(loop([&] { looping = true; }));
    spin_until([&] { return looping.load(); });
    EXPECT_TRUE(run_blocking(place_, [&] { return job.is_active(); }));
  }
}

WEFT_IN_EACH_PLACE(ReadyAwaits);

/// Kotlin never gives way, so the count is high enough that no ordinary program's order changes.
void expect_a_count_above_a_thousand(const std::function<long(Loop)>& steps_of) {
  for (const Loop loop : kLoops) {
    const long steps = steps_of(loop);
    EXPECT_GT(steps, 1000);
    EXPECT_LT(steps, 10'000);
    EXPECT_EQ(steps_of(loop), steps);
  }
}

TEST(ReadyAwaitsOffThePool, GiveWayAfterACountInRunBlocking) {
  expect_a_count_above_a_thousand([](Loop loop) { return run_blocking(steps_before_a_sibling(loop)); });
}

TEST(ReadyAwaitsOffThePool, GiveWayAfterACountOnMain) {
  MainLoop main;
  expect_a_count_above_a_thousand([&](Loop loop) { return main.run(steps_before_a_sibling(loop)); });
}

TEST(ReadyAwaitsOffThePool, SeeATimeout) {
  for (const Loop loop : kLoops) EXPECT_FALSE(run_blocking(with_timeout_or_null(1ms, loop([] {}))));
}

TEST(ForEachConcurrent, KeepsNoOtherThreadWhileItsRangeIsSlow) {
  const Pool pool({.core_threads = 4});
  const auto read = [&](int item) {
    if (item == 50) spin_until([&] { return pool.metrics().running_workers == 1; });
    return item;
  };
  std::atomic<int> sum{0};
  run_blocking(pool.cpu(),
               for_each_concurrent(std::views::iota(0, 100) | std::views::transform(read), 16, [&](int item) -> Task<> {
                 co_await yield();
                 sum += item;
               }));
  EXPECT_EQ(sum, 4950);
}

}  // namespace
}  // namespace weft
