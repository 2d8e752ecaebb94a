// Nothing starves. Each test counts the time slices that a hog's worker ends while a task waits, or else the tasks
// that overtake it, so none depends on how fast the machine is.
#include <gtest/gtest.h>

#include "support/helpers.hpp"
#include "tasks.hpp"
#include "worker.hpp"

namespace weft {
namespace {

using namespace support;

// The most slices that may end before a task that is first in line runs. One may be over as the test begins.
constexpr std::uint64_t kPromptly = 2;
constexpr std::uint64_t kIfAwaited = 3;
constexpr std::uint64_t kBehindAStuckWorker = 5;  // One tick sees it busy, and the next that it is stuck.
constexpr std::uint64_t kGiveUp = 100;

/// A hog that dispatches itself again and again, until the victim has run.
class Starvation : public testing::Test {
 protected:
  void start_pool(const SchedulerOptions& options) { pool_ = std::make_unique<CoroutineScheduler>(options); }

  void hog_by(Placement placement, TaskKind kind = TaskKind::Cpu) {
    hog_.body = [this, placement, kind] {
      each_turn_();
      ++turns_;
      count_slices();
      if (victim_ran_ || slices_ >= kGiveUp || (kind == TaskKind::Blocking && turns_ == 20'000))
        return done_.count_down();
      pool_->dispatch(hog_, kind, placement);
    };
  }

  /// From one task of the pool, queues the victim and then the hog.
  void queue_both(Placement victim_placement, TaskKind victim_kind = TaskKind::Cpu) {
    pool_->dispatch([this, victim_placement, victim_kind] {
      pool_->dispatch(victim_, victim_kind, victim_placement);
      hog_.run();
    });
  }

  void count_slices() {
    const detail::Worker* const worker = detail::Worker::current();
    const std::uint64_t before = std::exchange(slices_seen_, worker->slices());
    if (std::exchange(worker_seen_, worker) == worker) slices_ += slices_seen_ - before;
  }

  std::uint64_t slices_waited() {
    done_.wait();
    pool_->shutdown();
    return slices_waited_;
  }

  int overtakers() { return slices_waited(), overtakers_; }

  const detail::Worker* worker_seen_ = nullptr;
  std::uint64_t slices_seen_ = 0;
  std::atomic<std::uint64_t> slices_{0};
  std::uint64_t slices_waited_ = 0;

  std::atomic<int> turns_{0};
  std::atomic<bool> victim_ran_{false};
  int overtakers_ = 0;
  Latch done_{2};
  std::function<void()> each_turn_ = [] {};
  Step hog_;
  Step victim_{[this] {
    overtakers_ = turns_;
    slices_waited_ = slices_;
    victim_ran_ = true;
    done_.count_down();
  }};
  std::unique_ptr<CoroutineScheduler> pool_;
};

// As a coroutine yields through a user's dispatcher.
TEST_F(Starvation, OfATurnEndsWhenATaskYieldsByWayOfTheGlobalQueue) {
  start_pool({.core_threads = 1});
  stop_clock(*pool_);
  hog_by(Placement::Shared);
  each_turn_ = [this] { slices_ += 1; };
  pool_->dispatch([this] {
    pool_->dispatch(hog_, TaskKind::Cpu, Placement::Child);
    pool_->dispatch(victim_, TaskKind::Cpu, Placement::Yield);
  });
  EXPECT_EQ(overtakers(), 1);
}

struct Case {
  const char* name;
  Placement victim;
  Placement hog;
  std::uint64_t bound;
};

void PrintTo(const Case& each, std::ostream* out) { *out << each.name; }  // NOLINT(readability-identifier-naming)

class StarvationOnOneWorker : public Starvation, public testing::WithParamInterface<Case> {};

TEST_P(StarvationOnOneWorker, IsBounded) {
  start_pool({.core_threads = 1});
  hog_by(GetParam().hog);
  queue_both(GetParam().victim);
  EXPECT_LE(slices_waited(), GetParam().bound);
  if (GetParam().hog == Placement::Yield) {
    EXPECT_LE(overtakers_, GetParam().victim == Placement::Awaited ? 9 : 1);
  }
}

INSTANTIATE_TEST_SUITE_P(
    , StarvationOnOneWorker,
    testing::Values(Case{"LineBehindPingPong", Placement::Child, Placement::Woken, kPromptly},
                    Case{"LineBehindHandoffs", Placement::Child, Placement::Handoff, kPromptly},
                    Case{"LineBehindEndlessChildren", Placement::Child, Placement::Child, kPromptly},
                    Case{"AwaitedBehindPingPong", Placement::Awaited, Placement::Woken, kIfAwaited},
                    Case{"AwaitedBehindEndlessChildren", Placement::Awaited, Placement::Awaited, kIfAwaited},
                    Case{"AwaitedBehindAYielder", Placement::Awaited, Placement::Yield, kIfAwaited},
                    Case{"LineBehindAYielder", Placement::Child, Placement::Yield, kPromptly},
                    Case{"SlotBehindPingPong", Placement::Woken, Placement::Woken, kPromptly},
                    Case{"SlotBehindHandoffs", Placement::Woken, Placement::Handoff, kPromptly},
                    Case{"SlotBehindEndlessChildren", Placement::Woken, Placement::Child, kPromptly},
                    Case{"SlotBehindAYielder", Placement::Woken, Placement::Yield, kPromptly},
                    Case{"GlobalBehindPingPong", Placement::Shared, Placement::Woken, kPromptly},
                    Case{"GlobalBehindHandoffs", Placement::Shared, Placement::Handoff, kPromptly},
                    Case{"GlobalBehindEndlessChildren", Placement::Shared, Placement::Child, kPromptly},
                    Case{"GlobalBehindAYielder", Placement::Shared, Placement::Yield, kPromptly}),
    testing::PrintToStringParamName());

TEST_F(Starvation, OfABlockingTaskIsBoundedWhenNoThreadCanBeStarted) {
  start_pool({.core_threads = 1, .max_threads = 1});
  hog_by(Placement::Child);
  queue_both(Placement::Shared, TaskKind::Blocking);
  EXPECT_LE(slices_waited(), kPromptly);
}

class StarvationBehindBlockingTasks : public Starvation, public testing::WithParamInterface<Placement> {};

TEST_P(StarvationBehindBlockingTasks, IsBoundedWhenNoThreadCanBeStarted) {
  start_pool({.core_threads = 1, .max_threads = 1});
  hog_by(GetParam(), TaskKind::Blocking);
  each_turn_ = [&] {
    if (turns_ == 1) pool_->dispatch(victim_);
  };
  pool_->dispatch(hog_, TaskKind::Blocking);
  EXPECT_LE(overtakers(), 128);
}

INSTANTIATE_TEST_SUITE_P(, StarvationBehindBlockingTasks,
                         testing::Values(Placement::Shared, Placement::Handoff, Placement::Yield));

class StarvationWithAStuckWorker : public Starvation, public testing::WithParamInterface<Placement> {};

// tokio 4941, the stranded task.
TEST_P(StarvationWithAStuckWorker, AnIdleWorkerTakesTheTask) {
  start_pool({.core_threads = 2});
  for (int round = 0; round < 20; ++round) {
    std::atomic<std::thread::id> taker;
    Step child([&] { taker = std::this_thread::get_id(); });
    on_threads(*pool_, 1, TaskKind::Cpu, [&] {
      pool_->dispatch(child, TaskKind::Cpu, GetParam());
      spin_until([&] { return taker.load() != std::thread::id(); });
      EXPECT_NE(taker.load(), std::this_thread::get_id());
    });
  }
}

TEST_P(StarvationWithAStuckWorker, ABusyWorkerTakesTheTask) {
  Latch hog_started;
  Latch queued;
  start_pool({.core_threads = 2});
  hog_by(Placement::Woken);
  pool_->dispatch([&] {
    hog_started.count_down();
    queued.wait();
    hog_.run();
  });
  hog_started.wait();
  pool_->dispatch([&] {
    pool_->dispatch(victim_, TaskKind::Cpu, GetParam());
    queued.count_down();
    done_.wait();
  });
  EXPECT_LE(slices_waited(), kBehindAStuckWorker);
}

// Each line that counts as open delays the next.
TEST(OpenLines, DoNotIncludeThatOfAWorkerThatHasLeftForABlockingTask) {
  CoroutineScheduler pool({.core_threads = 2});
  Latch busy;
  Latch done;
  const auto open_lines = [] { return detail::Worker::current()->pool().open_lines.awaited.load(); };
  Step sibling([] {});
  Step blocking([&] {
    spin_until([&] { return open_lines() == 0; });
    done.count_down();
  });
  Step stuck([&] {
    pool.dispatch(sibling, TaskKind::Cpu, Placement::Awaited);
    spin_until([&] { return open_lines() == 1; });
    pool.dispatch(blocking, TaskKind::Blocking, Placement::Handoff);
  });
  pool.dispatch([&] {
    busy.count_down();
    done.wait();
  });
  busy.wait();
  pool.dispatch(stuck);
  done.wait();
  pool.shutdown();
  EXPECT_GE(pool.metrics().blocking_tasks, 1U);
}

// kotlinx.coroutines 4752.
TEST_P(StarvationWithAStuckWorker, ThePermitsHolderTakesTheTaskOfABlockedWorker) {
  Step blocker([&] { done_.wait(); });
  start_pool({.core_threads = 1});
  hog_by(Placement::Woken);
  pool_->dispatch([&] {
    pool_->dispatch(victim_, TaskKind::Cpu, GetParam());
    pool_->dispatch(hog_, TaskKind::Cpu, Placement::Shared);
    pool_->dispatch(blocker, TaskKind::Blocking, Placement::Handoff);
  });
  EXPECT_LE(slices_waited(), kBehindAStuckWorker);
}

// The same report, but the worker with no permit keeps starting new blocking tasks, so it never looks stuck.
TEST_P(StarvationWithAStuckWorker, ThePermitsHolderTakesTheTaskOfAWorkerThatRunsBlockingTasks) {
  std::atomic<int> blocking_turns{0};
  std::atomic<bool> over{false};
  Latch blocker_ended;
  Step blocker;
  blocker.body = [&] {
    ++blocking_turns;
    if (over) return blocker_ended.count_down();
    pool_->dispatch(blocker, TaskKind::Blocking, Placement::Handoff);
  };
  each_turn_ = [&] {
    const int before = blocking_turns;
    if (turns_ % 256 == 0) spin_until([&] { return blocking_turns > before + 1; });
  };
  start_pool({.core_threads = 1});
  hog_by(Placement::Woken);
  pool_->dispatch([&] {
    pool_->dispatch(victim_, TaskKind::Cpu, GetParam());
    pool_->dispatch(hog_, TaskKind::Cpu, Placement::Shared);
    pool_->dispatch(blocker, TaskKind::Blocking, Placement::Handoff);
  });
  done_.wait();
  over = true;
  blocker_ended.wait();
  EXPECT_LE(slices_waited(), kBehindAStuckWorker);
}

INSTANTIATE_TEST_SUITE_P(, StarvationWithAStuckWorker, testing::Values(Placement::Child, Placement::Woken),
                         [](const auto& each) { return each.param == Placement::Child ? "InItsLine" : "InItsSlot"; });

TEST_F(Starvation, OfAQuietThreadsTaskBehindABusyProducerIsBounded) {
  Latch hogging;
  Latch queued;
  start_pool({.core_threads = 1});
  hog_by(Placement::Shared);
  each_turn_ = [&] {
    if (turns_ != 10) return;
    hogging.count_down();
    queued.wait();
  };
  pool_->dispatch(hog_);
  hogging.wait();
  pool_->dispatch(victim_);
  queued.count_down();
  EXPECT_LE(overtakers(), 300);  // A consumer moves on to the next producer after 256 tasks.
}

}  // namespace
}  // namespace weft
