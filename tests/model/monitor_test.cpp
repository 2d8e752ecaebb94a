// What the monitor sees to: kept permits, stuck and blocked workers, and timers.
#include <array>
#include <weft/scheduler/blocked_worker.hpp>
#include <weft/scheduler/timer_queue.hpp>

#include "pool_model.hpp"

namespace model {
namespace {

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

const Search kSearch = Search::random(10'000);

TEST(Monitor, TakesAPermitThatWasKeptForAHop) { expect_holds<KeptPermit>(kSearch); }
TEST(Monitor, CatchesOneThatStays) { expect_caught<KeptPermit>(kSearch, "kept_permit_stays", kHang); }

TEST(Monitor, RescuesTheTasksOfAStuckWorker) { expect_holds<StuckWorker>(kSearch); }
TEST(Monitor, CatchesAnUnwatchedSlot) {
  expect_caught<StuckWorker>(kSearch, "stuck_slot_stays", kHang);
  expect_caught<StuckWorker>(kSearch, "slot_is_not_watched", kHang);
}

TEST(Timers, ExpireOnceOrAreCancelled) { expect_holds<Timers>(kSearch); }
TEST(Timers, CatchesALostAlarm) { expect_caught<Timers>(kSearch, "alarm_stays_down_during_look", kHang); }
// If the expiry is not ordered before the canceller's look at the count, the checker reports that look as a race.
TEST(Timers, CatchesACancelOfOneThatIsExpiring) {
  expect_caught<Timers>(kSearch, "cancel_trusts_its_hint",
                        "a cancelled timer expired|DATA RACE[^\n]*monitor_test\\.cpp");
}
TEST(Timers, ExpireBesideASlowOne) { expect_holds<SlowTimer>(kSearch); }
TEST(Timers, CatchesOneThatIsHeldUp) { expect_caught<SlowTimer>(kSearch, "stalled_timers_get_no_help", kHang); }

TEST(BlockedWorker, GetsItsTaskWhenThePoolStalls) { expect_holds<Stall>(kSearch); }
TEST(BlockedWorker, CatchesAStallThatIsIgnored) { expect_caught<Stall>(kSearch, "stall_is_ignored", kHang); }

}  // namespace
}  // namespace model
