// Nothing starves. Each test counts how many other tasks overtake a waiting one, so none depends on time.
#include <gtest/gtest.h>

#include "support/helpers.hpp"
#include "tasks.hpp"

namespace weft {
namespace {

using namespace support;

// The most tasks that may overtake one that is first in line.
constexpr int kBehindAStreak = 64;
constexpr int kInTheGlobalQueue = 64;
constexpr int kUntilRescued = 1100;
constexpr int kWithAnotherWorker = 3 * kUntilRescued;  // One look sees it busy, and the next that it is stuck.
constexpr int kGiveUp = 20'000;

/// A hog that dispatches itself again and again, until the victim has run.
class Starvation : public testing::Test {
 protected:
  void start_pool(const SchedulerOptions& options) { pool_ = std::make_unique<CoroutineScheduler>(options); }

  void hog_by(Placement placement, TaskKind kind = TaskKind::Cpu) {
    hog_.body = [this, placement, kind] {
      each_turn_();
      if (victim_ran_ || ++turns_ == kGiveUp) return done_.count_down();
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

  int overtakers() {
    done_.wait();
    pool_->shutdown();
    return overtakers_;
  }

  std::atomic<int> turns_{0};
  std::atomic<bool> victim_ran_{false};
  int overtakers_ = 0;
  Latch done_{2};
  std::function<void()> each_turn_ = [] {};
  Step hog_;
  Step victim_{[this] {
    overtakers_ = turns_;
    victim_ran_ = true;
    done_.count_down();
  }};
  std::unique_ptr<CoroutineScheduler> pool_;
};

struct Case {
  const char* name;
  Placement victim;
  Placement hog;
  int bound;
};

void PrintTo(const Case& each, std::ostream* out) { *out << each.name; }  // NOLINT(readability-identifier-naming)

class StarvationOnOneWorker : public Starvation, public testing::WithParamInterface<Case> {};

TEST_P(StarvationOnOneWorker, IsBounded) {
  start_pool({.core_threads = 1});
  hog_by(GetParam().hog);
  queue_both(GetParam().victim);
  EXPECT_LE(overtakers(), GetParam().bound);
}

INSTANTIATE_TEST_SUITE_P(
    , StarvationOnOneWorker,
    testing::Values(Case{"DequeBehindPingPong", Placement::Child, Placement::Woken, kBehindAStreak},
                    Case{"DequeBehindHandoffs", Placement::Child, Placement::Handoff, kBehindAStreak},
                    Case{"DequeBehindEndlessChildren", Placement::Child, Placement::Child, kUntilRescued},
                    Case{"DequeBehindAYielder", Placement::Child, Placement::Yield, 1},
                    Case{"SlotBehindPingPong", Placement::Woken, Placement::Woken, kBehindAStreak},
                    Case{"SlotBehindHandoffs", Placement::Woken, Placement::Handoff, kBehindAStreak},
                    Case{"SlotBehindEndlessChildren", Placement::Woken, Placement::Child, 1},
                    Case{"SlotBehindAYielder", Placement::Woken, Placement::Yield, 1},
                    Case{"GlobalBehindPingPong", Placement::Shared, Placement::Woken, kInTheGlobalQueue},
                    Case{"GlobalBehindHandoffs", Placement::Shared, Placement::Handoff, kInTheGlobalQueue},
                    Case{"GlobalBehindEndlessChildren", Placement::Shared, Placement::Child, kInTheGlobalQueue},
                    Case{"GlobalBehindAYielder", Placement::Shared, Placement::Yield, 1}),
    testing::PrintToStringParamName());

TEST_F(Starvation, OfABlockingTaskIsBoundedWhenNoThreadCanBeStarted) {
  start_pool({.core_threads = 1, .max_threads = 1});
  hog_by(Placement::Child);
  queue_both(Placement::Shared, TaskKind::Blocking);
  EXPECT_LE(overtakers(), kUntilRescued);
}

class StarvationBehindBlockingTasks : public Starvation, public testing::WithParamInterface<Placement> {};

TEST_P(StarvationBehindBlockingTasks, IsBoundedWhenNoThreadCanBeStarted) {
  start_pool({.core_threads = 1, .max_threads = 1});
  hog_by(GetParam(), TaskKind::Blocking);
  each_turn_ = [&] {
    if (turns_ == 1) pool_->dispatch(victim_);
  };
  pool_->dispatch(hog_, TaskKind::Blocking);
  EXPECT_LE(overtakers(), kUntilRescued);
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
  EXPECT_LE(overtakers(), kWithAnotherWorker);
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
  EXPECT_LE(overtakers(), kWithAnotherWorker);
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
  EXPECT_LE(overtakers(), kWithAnotherWorker);
}

INSTANTIATE_TEST_SUITE_P(, StarvationWithAStuckWorker, testing::Values(Placement::Child, Placement::Woken),
                         [](const auto& each) { return each.param == Placement::Child ? "InItsDeque" : "InItsSlot"; });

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
