// The monitor's timers, with its thread never started.
#include <gtest/gtest.h>

#include "scheduler_state.hpp"

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

struct CountedTimer final : TimerNode {
  void expire() noexcept override { ++expiries; }
  void expire_early(const std::exception_ptr& /*cause*/) noexcept override { ADD_FAILURE(); }

  int expiries = 0;
};

TEST(OwnTimers, AreGivenToAWorkerOnceAndOnlyWhenDue) {
  const CoroutineScheduler owner;
  SchedulerState pool(owner, {.core_threads = 1});  // So it has one shard.
  Monitor& monitor = pool.monitor;
  EXPECT_EQ(monitor.take_own_due_timers(), nullptr);

  CountedTimer distant;
  CountedTimer due;
  Instant deadline;
  ASSERT_TRUE(monitor.ordered_timers().add(distant, 1h, deadline));
  EXPECT_EQ(monitor.take_own_due_timers(), nullptr);

  for (int round = 1; round <= 2; ++round) {
    ASSERT_TRUE(monitor.ordered_timers().add(due, 1ns, deadline));
    while (Clock::now() < deadline) cpu_relax();
    Runnable* const task = monitor.take_own_due_timers();
    ASSERT_NE(task, nullptr);
    EXPECT_EQ(monitor.take_own_due_timers(), nullptr);
    task->run();
    EXPECT_EQ(due.expiries, round);
  }
  EXPECT_TRUE(distant.cancel());
}

}  // namespace
}  // namespace weft::detail
