// Waking, permits, retirement and shutdown.
#include <array>

#include "pool_model.hpp"

namespace model {
namespace {

/// Tasks come from outside while workers are going to sleep.
struct Wake : PoolModel {
  Wake() : PoolModel(1 + choose(3)) {}

  void client(unsigned /*index*/) override {
    for (int i = 0; i < 2; ++i) dispatch(TaskKind::Cpu).await();
  }
};

/// Three tasks that each wait for the others, so every one needs a worker woken for it.
template <TaskKind Kind>
struct Rendezvous : PoolModel {
  Rendezvous() : PoolModel(Kind == TaskKind::Cpu ? 3 : 1) {}

  void client(unsigned index) override {
    if (index != 0) return;
    for (Latch& mine : arrived) {
      dispatch(Kind, [&] {
        mine.open();
        for (const Latch& each : arrived) each.wait();
      });
    }
    for (const Task& task : tasks_) task.await();
  }

  std::array<Latch, 3> arrived;
};

/// The blocking task may come while the CPU task's worker is still searching, and so wake nobody.
struct CpuWaitsForBlocking : PoolModel {
  CpuWaitsForBlocking() : PoolModel(2) {}

  void client(unsigned index) override {
    if (index != 0) return;
    const Task& waiting = dispatch(TaskKind::Cpu, [&] { answered.wait(); });
    dispatch(TaskKind::Blocking, [&] { answered.open(); });
    waiting.await();
  }

  Latch answered;
};

/// One permit, and a blocking task that waits for a CPU task: kotlinx.coroutines 3660 and 4491.
struct BlockingWaitsForCpu : PoolModel {
  BlockingWaitsForCpu() : PoolModel(1) {}

  void client(unsigned index) override {
    if (index != 0) return;
    dispatch(TaskKind::Cpu, [&] {
      dispatch(TaskKind::Cpu, [&] { child_ran.open(); }, choose(2) == 0 ? Placement::Child : Placement::Woken);
      dispatch(
          TaskKind::Blocking,
          [&] {
            child_ran.wait();
            dispatch(TaskKind::Cpu).await();
            dispatch(TaskKind::Cpu, [&] { all_ran.open(); }, Placement::Handoff);
          },
          choose(2) == 0 ? Placement::Handoff : Placement::Shared);
    });
    dispatch(TaskKind::Cpu);
    all_ran.wait();
  }

  Latch child_ran;
  Latch all_ran;
};

/// The same for a task from outside, with a monitor that never ticks and so repeats no signal.
struct FreedPermit : PoolModel {
  FreedPermit() : PoolModel(1) {
    weft::detail::Access<weft::CoroutineScheduler>::set_time_slice(*pool_, Duration::infinite());
  }
  void client(unsigned index) override {
    if (index != 0) return;
    const auto block = [this] {
      other_ran.wait();
      hop_ended.open();
    };
    const auto hop = [this, block] { dispatch(TaskKind::Blocking, block, Placement::Handoff); };
    const Task& first = dispatch(TaskKind::Cpu, [this, hop] {
      if (choose(2) == 0) return hop();
      dispatch(TaskKind::Cpu, hop);  // That starts the monitor, so the hop only offers its permit.
    });
    if (choose(2) == 0) first.await();
    dispatch(TaskKind::Cpu, [&] { other_ran.open(); }).await();
    hop_ended.wait();
  }
  Latch hop_ended;
  Latch other_ran;
};

/// Workers retire whenever they may, also just as they are woken or after leaving tasks: kotlinx.coroutines 4743.
struct Retirement : PoolModel {
  Retirement() : PoolModel(1, std::chrono::seconds(1)) {}

  void client(unsigned index) override {
    dispatch(TaskKind::Blocking).await();
    Latch& ran = child_ran[index];
    dispatch(TaskKind::Cpu, [&] {
      dispatch(TaskKind::Cpu, [&] { ran.open(); });
      dispatch(TaskKind::Blocking, {}, Placement::Handoff);
    });
    ran.wait();
  }

  std::array<Latch, 2> child_ran;
};

/// A random tree of tasks of both kinds, with every placement.
struct RandomTasks : PoolModel {
  RandomTasks() : PoolModel(1 + choose(2), choose(2) == 0 ? Duration::infinite() : std::chrono::seconds(1)) {}

  void client(unsigned index) override {
    spawn(index, 3, Placement::Child);
    done[index].wait();
  }

  void spawn(unsigned tree, int depth, Placement placement) {
    ++pending[tree];
    const auto body = [=, this] {
      for (unsigned i = depth == 0 ? 0 : choose(3); i > 0; --i) {
        spawn(tree, depth - 1, static_cast<Placement>(choose(i == 1 ? 5 : 3)));  // Two are only for a last act.
      }
      if (--pending[tree] == 0) done[tree].open();
    };
    dispatch(choose(3) == 0 ? TaskKind::Blocking : TaskKind::Cpu, body, placement);
  }

  std::array<int, 2> pending{};
  std::array<Latch, 2> done;
};

/// A task that races with shutdown is either refused, or has run when shutdown returns.
struct Shutdown : PoolModel {
  Shutdown() : PoolModel(1 + choose(2)) {}

  void client(unsigned index) override {
    if (index == 0) {
      dispatch(TaskKind::Cpu);
      require(pool_->shutdown(), "shutdown failed");
      ran_by_then = task.has_run();
      return stopped.open();
    }
    bool accepted = true;
    try {
      pool_->dispatch(task, kind);
    } catch (const weft::SchedulerStopped&) {
      accepted = false;
    }
    stopped.wait();
    require(accepted == ran_by_then, "shutdown returned before an accepted task had run");
  }

  const TaskKind kind = choose(2) == 0 ? TaskKind::Cpu : TaskKind::Blocking;
  Task task{*this, kind, {}};
  Latch stopped;
  bool ran_by_then = false;
};

const Search kSearch = Search::random(10'000);

TEST(Wake, NoTaskIsLeftWithSleepingWorkers) { expect_holds<Wake>(kSearch); }

TEST(Wake, CatchesAMissingLastLook) { expect_caught<Wake>(kSearch, "no_last_look", kHang); }

TEST(Wake, EachWaitingTaskGetsAWorker) {
  expect_holds<Rendezvous<TaskKind::Cpu>>(kSearch);
  expect_holds<Rendezvous<TaskKind::Blocking>>(kSearch);
}

TEST(Wake, CatchesAWakeThatIsNotPassedOn) {
  expect_caught<Rendezvous<TaskKind::Cpu>>(kSearch, "no_look_after_search", kHang);
  expect_caught<Rendezvous<TaskKind::Blocking>>(kSearch, "blocking_wake_is_not_passed_on", kHang);
}

TEST(Wake, ASearcherSeesToABlockingTask) { expect_holds<CpuWaitsForBlocking>(kSearch); }
TEST(Wake, CatchesASearcherThatForgetsIt) {
  expect_caught<CpuWaitsForBlocking>(kSearch, "searcher_forgets_blocking_tasks", kHang);
}

TEST(Permits, ABlockingTaskCanWaitForACpuTask) { expect_holds<BlockingWaitsForCpu>(kSearch); }

TEST(Permits, AFreedOneIsUsedAtOnce) { expect_holds<FreedPermit>(kSearch); }
TEST(Permits, CatchesAMissingLook) {
  expect_caught<FreedPermit>(kSearch, "no_look_after_freeing_permit", kHang);
  expect_caught<FreedPermit>(kSearch, "no_look_after_offering_permit", kHang);
  expect_caught<FreedPermit>(kSearch, "arrival_ignores_unused_permit", kHang);
}

TEST(Permits, AreNeverExceeded) { expect_holds<RandomTasks>(kSearch); }

TEST(Permits, CatchesATaskWithoutOne) {
  expect_caught<RandomTasks>(kSearch, "handoff_needs_no_permit", "more CPU tasks");
}

TEST(Retirement, LosesNoTask) { expect_holds<Retirement>(kSearch); }

TEST(Retirement, CatchesALostWakeUp) { expect_caught<Retirement>(kSearch, "sleeper_leaves_without_retiring", kHang); }

TEST(Shutdown, RunsEveryAcceptedTask) { expect_holds<Shutdown>(kSearch); }

TEST(Shutdown, CatchesAMissingWait) {
  expect_caught<Shutdown>(kSearch, "shutdown_ignores_producers", "before an accepted task|DATA RACE");
}

}  // namespace
}  // namespace model
