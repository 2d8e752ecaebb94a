#include <gtest/gtest.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <weft/scheduler/poller.hpp>

#include "support/helpers.hpp"
#include "tasks.hpp"

namespace weft {
namespace {

/// Each event is a task. It must be declared before its pool.
class EventQueue final : public Poller {
 public:
  void attach(CoroutineScheduler& pool) {
    pool_ = &pool;
    attach_to(pool);
  }

  void raise(Runnable& task) {
    const std::lock_guard lock(mutex_);
    event_ = &task;
    changed_.notify_one();
  }

  std::atomic<bool> is_asleep{false};
  std::atomic<bool> is_detached{false};
  std::atomic<std::thread::id> finder;

 private:
  void poll(bool may_sleep) noexcept override {
    std::unique_lock lock(mutex_);
    if (may_sleep) {
      is_asleep = true;
      changed_.wait(lock, [&] { return event_ != nullptr || std::exchange(is_woken_, false); });
      is_asleep = false;
    }
    if (Runnable* task = std::exchange(event_, nullptr)) {
      finder = std::this_thread::get_id();
      pool_->dispatch(*task, TaskKind::Cpu, Placement::Woken);
    }
  }
  void wake() noexcept override {
    const std::lock_guard lock(mutex_);
    is_woken_ = true;
    changed_.notify_one();
  }
  void detached() noexcept override { is_detached = true; }

  CoroutineScheduler* pool_ = nullptr;
  std::mutex mutex_;
  std::condition_variable changed_;
  Runnable* event_ = nullptr;
  bool is_woken_ = false;
};

TEST(Poller, AnIdleWorkerSleepsInItAndRunsWhatItFinds) {
  EventQueue events;
  std::atomic<std::thread::id> runner;
  support::Step task([&] { runner = std::this_thread::get_id(); });
  CoroutineScheduler pool({.core_threads = 1});
  events.attach(pool);
  support::spin_until([&] { return events.is_asleep.load(); });
  events.raise(task);
  support::spin_until([&] { return runner.load() != std::thread::id(); });
  EXPECT_EQ(runner.load(), events.finder.load());
}

TEST(Poller, IsServedBesideAWorkerThatNeverRunsOutOrNeverReturns) {
  for (const bool returns : {true, false}) {
    EventQueue events;
    std::atomic<bool> is_busy{false}, has_run{false};
    support::Step task([&] { has_run = true; });
    support::Step load;
    CoroutineScheduler pool({.core_threads = returns ? 1U : 2U});
    load.body = [&] {
      is_busy = true;
      if (!returns) support::spin_until([&] { return has_run.load(); });
      if (!has_run) pool.dispatch(load);
    };
    events.attach(pool);
    pool.dispatch(load);
    support::spin_until([&] { return is_busy.load(); });
    events.raise(task);
    support::spin_until([&] { return has_run.load(); });
    support::spin_until([&] { return events.is_asleep && (!returns || pool.busy_threads().empty()); });
    EXPECT_TRUE(pool.shutdown());
    EXPECT_FALSE(events.is_asleep);
  }
}

TEST(Poller, FewOperationsEndAtOnceAheadOfAWaitingTask) {
  const auto count_up_to_100 = [] {
    int count = 0;
    while (count < 100 && Poller::may_end_at_once()) ++count;
    return count;
  };
  int alone = 0, ahead = 0;
  std::atomic<bool> is_done{false};
  support::Step waiting([&] { is_done = true; }), first;
  CoroutineScheduler pool({.core_threads = 1});
  first.body = [&] {
    alone = count_up_to_100();
    pool.dispatch(waiting, TaskKind::Cpu, Placement::Child);
    ahead = count_up_to_100();
  };
  pool.dispatch(first);
  support::spin_until([&] { return is_done.load(); });
  EXPECT_EQ(alone, 100);
  EXPECT_LE(ahead, 4);
  EXPECT_EQ(count_up_to_100(), 100);
}

TEST(Poller, APoolHasOneUntilItIsDestroyed) {
  EventQueue first, second;
  {
    CoroutineScheduler pool;
    EXPECT_EQ(Poller::of(pool), nullptr);
    first.attach(pool);
    EXPECT_EQ(Poller::of(pool), &first);
    EXPECT_THROW(second.attach(pool), std::logic_error);
    pool.shutdown();
    EXPECT_THROW(second.attach(pool), SchedulerStopped);
    EXPECT_FALSE(first.is_detached);
  }
  EXPECT_TRUE(first.is_detached);
  EXPECT_FALSE(second.is_detached);
}

}  // namespace
}  // namespace weft
