// The whole scheduler with three workers: waking, permits, the monitor, timers, the poller, retirement and shutdown.
// A lost wake-up or a lost task shows as a deadlock, or as an execution that never ends.
#include <array>
#include <deque>
#include <optional>
#include <weft/scheduler/blocked_worker.hpp>
#include <weft/scheduler/parker.hpp>
#include <weft/scheduler/poller.hpp>
#include <weft/scheduler/timer_queue.hpp>

#include "expect.hpp"

namespace model {
namespace {

using weft::Duration;
using weft::Placement;
using weft::TaskKind;

class PoolModel : public Model {
 protected:
  /// Checks that it runs once, after its dispatcher's writes, and under a permit if it is a CPU task.
  class Task final : public weft::Runnable {
   public:
    Task(PoolModel& model, TaskKind kind, std::function<void()> body)
        : model_(model), kind_(kind), body_(std::move(body)) {
      runs_left_.write(1);
    }

    void run() noexcept override {
      require(runs_left_.read() == 1, "a task ran twice");
      runs_left_.write(0);
      const std::size_t permits = kind_ == TaskKind::Cpu ? 1 : 0;
      model_.permits_in_use_ += permits;
      require(model_.permits_in_use_ <= model_.pool_->options().core_threads, "more CPU tasks run than permits");
      if (body_) body_();
      ended_.open();
      model_.permits_in_use_ -= permits;
    }

    /// Holds the calling thread, and its permit if it has one.
    void await() const { ended_.wait(); }
    bool has_run() const { return runs_left_.read() == 0; }

   private:
    PoolModel& model_;
    TaskKind kind_;
    std::function<void()> body_;
    Plain<int> runs_left_;
    Latch ended_;
  };

  /// With a finite `keep_alive`, an idle worker's time may run out at any step.
  explicit PoolModel(std::size_t permits, Duration keep_alive = Duration::infinite())
      : pool_(weft::SchedulerOptions{.core_threads = permits, .max_threads = 3, .keep_alive = keep_alive}) {}

  Task& dispatch(TaskKind kind, std::function<void()> body = {}, Placement placement = Placement::Child) {
    Task& task = tasks_.emplace_back(*this, kind, std::move(body));
    pool_->dispatch(task, kind, placement);
    return task;
  }

  /// What an outside thread does. It must not return before the tasks have run: shutdown could rescue them.
  virtual void client(unsigned index) = 0;

  std::deque<Task> tasks_;
  std::optional<weft::CoroutineScheduler> pool_;

 private:
  void thread(unsigned index) override {
    if (index < clients_ended_.size()) {
      client(index);
      return clients_ended_[index].open();
    }
    for (const Latch& ended : clients_ended_) ended.wait();
    require(pool_->shutdown(), "shutdown failed");
  }

  void after() override { pool_.reset(); }

  std::array<Latch, 2> clients_ended_;
  std::size_t permits_in_use_ = 0;  // Not watched, so that it adds no ordering.
};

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

/// A worker makes quick hops while a task waits, and so comes to keep its permit. Then it blocks for that task.
struct KeptPermit : PoolModel {
  KeptPermit() : PoolModel(1) {}

  void client(unsigned index) override {
    if (index != 0) return;
    dispatch(TaskKind::Cpu, [this] { hop(2); });
    last_hop_ended.wait();
  }

  void hop(int quick_ones) {
    const Task& waiting = dispatch(TaskKind::Cpu);
    const auto come_back = [=, this] {
      dispatch(TaskKind::Cpu, [=, this] { hop(quick_ones - 1); }, Placement::Handoff);
    };
    const auto block = [this, &waiting] {
      waiting.await();
      last_hop_ended.open();
    };
    quick_ones != 0 ? dispatch(TaskKind::Blocking, come_back, Placement::Handoff)
                    : dispatch(TaskKind::Blocking, block, Placement::Handoff);
  }

  Latch last_hop_ended;
};

/// A task puts its child in its line or its slot, and keeps its thread until that has run: tokio 4941. Meanwhile a
/// blocking task may take the idle worker away.
struct StuckWorker : PoolModel {
  StuckWorker() : PoolModel(2) {}

  void client(unsigned index) override {
    if (index != 0) return dispatch(TaskKind::Blocking, [&] { parent_ended.wait(); }).await();
    dispatch(TaskKind::Cpu, [&] {
      for (int i = 0; i < 2; ++i)
        dispatch(TaskKind::Cpu, {}, choose(3) == 0 ? Placement::Child : Placement::Woken).await();
    }).await();
    parent_ended.open();
  }

  Latch parent_ended;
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

class Timer final : public weft::detail::TimerNode {
 public:
  void start(weft::CoroutineScheduler& pool, int seconds) {
    expiries.write(0);
    weft::detail::start_timer(&pool, *this, std::chrono::seconds(seconds), /*ordered=*/true);
  }

  void expire() noexcept override {
    expiries.write(expiries.read() + 1);
    if (body) body();
    expired.open();
  }
  void expire_early(const std::exception_ptr& /*cause*/) noexcept override { require(false, "a timer expired early"); }

  std::function<void()> body;
  Plain<int> expiries;
  Latch expired;
};

/// Two threads set timers while the monitor goes to sleep and a worker expires others, and may cancel them.
struct Timers : PoolModel {
  Timers() : PoolModel(1) {}

  void client(unsigned index) override {
    for (Timer& timer : timers[index]) {
      timer.start(*pool_, static_cast<int>(1 + choose(3)));
      if (choose(3) == 0) {
        for (unsigned steps = choose(20); steps != 0; --steps) clock.fetch_add(1, std::memory_order_relaxed);
        if (timer.cancel()) {
          timer.body = [] { require(false, "a cancelled timer expired"); };
          require(timer.expiries.read() == 0, "a cancelled timer expired");
          continue;
        }
      }
      timer.expired.wait();
      require(timer.expiries.read() == 1, "a timer expired twice");
    }
  }

  std::array<std::array<Timer, 2>, 2> timers;
  Atomic<int> clock;  // Only gives the other threads a turn.
};

/// One timer keeps the only worker until a later one has expired.
struct SlowTimer : PoolModel {
  SlowTimer() : PoolModel(1) {}

  void client(unsigned index) override {
    if (index != 0) return;
    slow.body = [this] { later.expired.wait(); };
    slow.start(*pool_, 1);
    later.start(*pool_, 2);
    slow.expired.wait();
  }

  Timer slow;
  Timer later;
};

/// A worker blocks for a task that comes from outside, while a stranger keeps the only permit until that worker is
/// done.
struct Stall : PoolModel {
  Stall() : PoolModel(1) {}

  struct Member final : weft::Runnable {
    void run() noexcept override {
      has_run.store(true);
      parker.unpark();
    }
    const void* group() const noexcept override { return this; }

    Atomic<bool> has_run;
    weft::detail::Parker parker;
  };

  struct Blocked final : weft::detail::BlockedWorker {
    explicit Blocked(Member& awaited) : BlockedWorker(&awaited), member(awaited) {}
    ~Blocked() { leave(); }
    void wake() noexcept override { member.parker.unpark(); }
    Member& member;
  };

  void client(unsigned index) override {
    if (index != 0) return;
    dispatch(TaskKind::Blocking, [this] {
      for (Blocked blocked(member); !member.has_run.load();) {
        if (blocked.run_one(true)) continue;
        blocked.prepare_to_sleep();
        member.parker.park();
      }
      done.open();
    });
    dispatch(TaskKind::Cpu, [this] {
      stranger_runs.open();
      done.wait();
    });
    stranger_runs.wait();
    pool_->dispatch(member);
    done.wait();
  }

  Member member;
  Latch stranger_runs;
  Latch done;
};

/// Events and plain tasks come while workers take turns to sleep in the poller.
struct Polling : PoolModel, weft::Poller {
  Polling() : PoolModel(1 + choose(2)) {}

  void poll(bool may_sleep) noexcept override {
    pollers.write(pollers.read() + 1);
    if (may_sleep) parker.park();
    if (Task* task = event.exchange(nullptr)) pool_->dispatch(*task, TaskKind::Cpu, Placement::Woken);
  }
  void wake() noexcept override { parker.unpark(); }

  void client(unsigned index) override {
    if (index == 0) attach_to(*pool_);
    for (int i = 0; i < 2; ++i) {
      if (index != 0) {
        dispatch(choose(2) == 0 ? TaskKind::Cpu : TaskKind::Blocking).await();
        continue;
      }
      Task& task = tasks_.emplace_back(*this, TaskKind::Cpu, nullptr);
      event.store(&task);
      wake();
      task.await();
    }
  }

  Plain<int> pollers;
  Atomic<Task*> event;
  weft::detail::Parker parker;
};

/// The poller's handler blocks until a task has run, while other tasks come and may pick its worker to wake.
struct BlockedInPoller : PoolModel, weft::Poller {
  struct Blocked final : weft::detail::BlockedWorker {
    Blocked() : BlockedWorker(this) { prepare_to_sleep(); }
    ~Blocked() { leave(); }
    void wake() noexcept override {}
  };

  BlockedInPoller() : PoolModel(1 + choose(2)) {}

  void poll(bool may_sleep) noexcept override {
    if (may_sleep) parker.park();
    if (!has_event.exchange(false)) return;
    const Blocked blocked;
    dispatch(TaskKind::Cpu).await();
    handled.open();
  }
  void wake() noexcept override { parker.unpark(); }

  void client(unsigned index) override {
    if (index != 0) return dispatch(choose(2) == 0 ? TaskKind::Cpu : TaskKind::Blocking).await();
    attach_to(*pool_);
    has_event.store(true);
    wake();
    handled.wait();
  }

  Atomic<bool> has_event;
  Latch handled;
  weft::detail::Parker parker;
};

const Search kSearch = Search::random(10'000);
constexpr const char* kHang = "DEADLOCK|LIVELOCK";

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

TEST(Monitor, TakesAPermitThatWasKeptForAHop) { expect_holds<KeptPermit>(kSearch); }
TEST(Monitor, CatchesOneThatStays) { expect_caught<KeptPermit>(kSearch, "kept_permit_stays", kHang); }

TEST(Monitor, RescuesTheTasksOfAStuckWorker) { expect_holds<StuckWorker>(kSearch); }
TEST(Monitor, CatchesAnUnwatchedSlot) {
  expect_caught<StuckWorker>(kSearch, "stuck_slot_stays", kHang);
  expect_caught<StuckWorker>(kSearch, "slot_is_not_watched", kHang);
}

TEST(Timers, ExpireOnceOrAreCancelled) { expect_holds<Timers>(kSearch); }
TEST(Timers, CatchesALostAlarm) { expect_caught<Timers>(kSearch, "alarm_stays_down_during_look", kHang); }
TEST(Timers, CatchesACancelOfOneThatIsExpiring) {
  expect_caught<Timers>(kSearch, "cancel_trusts_its_hint", "a cancelled timer expired");
}
TEST(Timers, ExpireBesideASlowOne) { expect_holds<SlowTimer>(kSearch); }
TEST(Timers, CatchesOneThatIsHeldUp) { expect_caught<SlowTimer>(kSearch, "stalled_timers_get_no_help", kHang); }

TEST(BlockedWorker, GetsItsTaskWhenThePoolStalls) { expect_holds<Stall>(kSearch); }
TEST(BlockedWorker, CatchesAStallThatIsIgnored) { expect_caught<Stall>(kSearch, "stall_is_ignored", kHang); }

TEST(Poller, IsServedBesideOtherTasks) { expect_holds<Polling>(kSearch); }
TEST(Poller, CatchesASleeperThatIsNotWoken) { expect_caught<Polling>(kSearch, "poller_is_not_woken", kHang); }

TEST(Poller, MayBlockInAHandler) { expect_holds<BlockedInPoller>(kSearch); }
TEST(Poller, CatchesABlockedOneThatCountsAsIdle) {
  expect_caught<BlockedInPoller>(kSearch, "blocked_poller_stays_idle", kHang);
}

TEST(Retirement, LosesNoTask) { expect_holds<Retirement>(kSearch); }

TEST(Retirement, CatchesALostWakeUp) { expect_caught<Retirement>(kSearch, "sleeper_leaves_without_retiring", kHang); }

TEST(Shutdown, RunsEveryAcceptedTask) { expect_holds<Shutdown>(kSearch); }

TEST(Shutdown, CatchesAMissingWait) {
  expect_caught<Shutdown>(kSearch, "shutdown_ignores_producers", "before an accepted task|DATA RACE");
}

}  // namespace
}  // namespace model
