// When a pool's threads start and end.
#include <gtest/gtest.h>

#include <set>

#include "support/gauge.hpp"
#include "support/helpers.hpp"
#include "tasks.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;
using namespace support;

TEST(Threads, StartOnDemand) {
  CoroutineScheduler pool({.core_threads = 16});
  EXPECT_EQ(pool.thread_count(), 0U);
  on_threads(pool, 1, TaskKind::Cpu, [] {});
  EXPECT_GE(pool.thread_count(), 1U);
  EXPECT_LE(pool.thread_count(), 2U);
}

TEST(Threads, AreReused) {
  CoroutineScheduler pool({.core_threads = 2});
  for (int i = 0; i < 200; ++i) on_threads(pool, 2, TaskKind::Cpu, [] {});
  EXPECT_EQ(pool.thread_count(), 2U);
}

TEST(Threads, NeverExceedTheMaximum) {
  Gauge running;
  Latch full(3);
  Latch release;
  std::atomic<int> ran{0};
  CoroutineScheduler pool({.core_threads = 1, .max_threads = 3});
  for (int i = 0; i < 20; ++i) {
    pool.dispatch(
        [&] {
          running.enter();
          full.count_down();
          release.wait();
          running.leave();
          ++ran;
        },
        TaskKind::Blocking);
  }
  full.wait();
  EXPECT_EQ(pool.thread_count(), 3U);
  release.count_down();
  pool.shutdown();
  EXPECT_EQ(running.peak(), 3);
  EXPECT_EQ(ran, 20);
}

TEST(Threads, AboveTheCoreCountRetireAndStartAgain) {
  CoroutineScheduler pool({.core_threads = 2, .keep_alive = 1ms});
  for (int round = 0; round < 3; ++round) {
    on_threads(pool, 6, TaskKind::Blocking, [] {});
    spin_until([&] { return pool.thread_count() <= 2; });
    EXPECT_EQ(pool.thread_count(), 2U);
  }
}

TEST(Threads, AHandoffBetweenCpuAndBlockingStaysOnItsThread) {
  std::set<std::thread::id> threads;
  int hops = 0;
  Latch done;
  Step hopper;
  CoroutineScheduler pool({.core_threads = 4});
  hopper.body = [&] {
    threads.insert(std::this_thread::get_id());
    if (++hops == 500) return done.count_down();
    pool.dispatch(hopper, hops % 2 == 1 ? TaskKind::Blocking : TaskKind::Cpu, Placement::Handoff);
  };
  pool.dispatch(hopper);
  done.wait();
  EXPECT_EQ(threads.size(), 1U);
}

// kotlinx.coroutines 4743.
TEST(LostTasks, AWorkerThatRetiresLeavesNoneInItsDeque) {
  for (int round = 0; round < 20; ++round) {
    std::atomic<int> ran{0};
    Latch permit_taken;
    Latch release;
    Step blocker([&] { permit_taken.wait(); });
    Step holder([&] {
      permit_taken.count_down();
      release.wait();
    });
    CoroutineScheduler pool({.core_threads = 1, .keep_alive = 0s});
    pool.dispatch([&] {
      for (int i = 0; i < 10; ++i) pool.dispatch([&] { ++ran; });
      pool.dispatch(holder, TaskKind::Cpu, Placement::Shared);
      pool.dispatch(blocker, TaskKind::Blocking, Placement::Handoff);
    });
    permit_taken.wait();
    spin_until([&] { return pool.thread_count() == 1; });
    release.count_down();
    pool.shutdown();
    ASSERT_EQ(ran, 10);
  }
}

}  // namespace
}  // namespace weft
