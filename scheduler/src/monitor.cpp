// The monitor's thread, and the timers that it waits for.
#include "monitor.hpp"

#include <algorithm>
#include <utility>
#include <weft/scheduler/os.hpp>
#include <weft/scheduler/slow_timer.hpp>
#include <weft/scheduler/thread_number.hpp>

#include "scheduler_state.hpp"
#include "worker.hpp"

namespace weft::detail {
namespace {

// While every permit is in use, each wake-up of the monitor takes a core from a worker.
constexpr std::chrono::microseconds kShortestBusySleep{250};
// Then the tasks that they woke run, while their data is still in the cache.
constexpr int kTimersInARow = 256;
constexpr int kSlicesForQuickTimer = 50;
constexpr std::chrono::microseconds kAboutAsLate{500};

/// Of the timer that this thread is expiring.
struct Expiry {
  std::atomic<std::uint64_t>* slow_turn = nullptr;
  std::uint64_t turn = 0;
};
WEFT_THREAD_LOCAL Expiry expiry;

}  // namespace

void note_timer_may_be_slow() noexcept {
  if (expiry.slow_turn != nullptr) expiry.slow_turn->store(expiry.turn, std::memory_order_relaxed);
}

Monitor::Monitor(SchedulerState& pool)
    : pool_(pool),
      shard_count_(std::min<std::size_t>(pool.options.core_threads, 64)),
      shards_(new Shard[shard_count_]),
      cpu_queue_(pool.cpu_queue) {
  for (Shard& shard : shards()) shard.monitor = this;
}

Monitor::~Monitor() = default;

void Monitor::start() {
  const std::lock_guard lock(thread_mutex_);
  if (started_.load()) return;
  thread_ = os::Thread({}, [this] { run(); });
  started_.store(true);
}

void Monitor::watch() noexcept {
  if (!pool_.permits.census().watched && pool_.permits.start_watch()) parker_.unpark();
}

// Other threads take thread numbers too, so by those two workers might share a shard while another lay unused.
Monitor::Shard& Monitor::own_shard() const noexcept {
  const Worker* const worker = Worker::current();
  return shards_[(worker != nullptr ? worker->index() : this_thread_number()) % shard_count_];
}

bool Monitor::try_add(TimerNode& timer, Duration delay, bool ordered) {
  ensure_started();
  Instant deadline;
  if (!(ordered ? shards_[0] : own_shard()).timers.add(timer, delay, deadline)) return false;
  wake_by(deadline);
  return true;
}

void Monitor::wake_by(Instant deadline) noexcept {
  race_point();
  for (Instant alarm = alarm_.load(); deadline < alarm;) {
    if (alarm_.compare_exchange_weak(alarm, Instant::min())) return parker_.unpark();
  }
}

Runnable* Monitor::take_own_due_timers() noexcept {
  Shard& own = own_shard();
  if (own.timers.empty()) return nullptr;
  const Instant deadline = own.timers.next_deadline();
  if (os::is_far_ahead(deadline)) return nullptr;
  const Instant now = Clock::now();
  return deadline <= now && own.turn.load() % 2 == 0 && own.try_claim(now) ? &own : nullptr;
}

void Monitor::close_timers() noexcept {
  for (Shard& shard : shards()) shard.timers.close();
}

bool Monitor::try_stop() noexcept {
  {
    const std::lock_guard round(round_mutex_);
    if (!pool_.workers.is_drained()) return false;
    stopping_ = true;
  }
  parker_.unpark();
  const std::lock_guard lock(thread_mutex_);
  started_.store(true);
  if (thread_.joinable()) thread_.join();
  return true;
}

void Monitor::run() noexcept {
  os::name_this_thread("weft-monitor", 1);
  Instant next_tick = Instant::max();
  for (;;) {
    while (pool_.phase() == SchedulerState::Phase::Abandoned) parker_.park();  // As workers do: nobody will join it.
    std::unique_lock round(round_mutex_);
    if (stopping_) return;
    const Instant now = Clock::now();
    if (now >= next_tick) {
      tick();
      next_tick = Instant::max();
    }
    alarm_.store(Instant::max());
    Instant deadline = dispatch_due_shards(now);
    const CpuPermits::Census permits = pool_.permits.census();
    if (permits.watched) next_tick = std::min(next_tick, time_slice_.after(now));
    if (permits.free == 0) deadline = std::max(deadline, now + kShortestBusySleep);
    deadline = std::min(deadline, next_tick);
    race_point();
    alarm_.store(deadline);
    round.unlock();
    parker_.park(deadline);
  }
}

// Returns when to look again. A shard that is dispatched says itself when it is next due.
Instant Monitor::dispatch_due_shards(Instant now) noexcept {
  Instant first = Instant::max();
  for (Shard& shard : shards()) {
    const std::uint64_t turn = shard.turn.load();
    const bool is_attended = shard.is_dispatched.load() || turn % 2 == 1;
    const Instant deadline = shard.timers.next_deadline();
    if (deadline > now) {
      first = std::min(first, deadline);
      continue;
    }
    if (!pool_.permits.census().watched) static_cast<void>(pool_.permits.start_watch());
    if (!is_attended && shard.try_claim(now)) {
      pool_.share(shard, TaskKind::Cpu);
    } else if (const Instant stall = shard.stalls_at(turn); stall > now) {
      first = std::min(first, stall);
    } else {
      help_stalled_shard(shard);
    }
  }
  return first;
}

// With no thread to be had, the monitor runs the timers itself: a blocked thread may be waiting for one.
void Monitor::help_stalled_shard(Shard& shard) noexcept {
  if (pool_.workers.is_short_of_threads()) return static_cast<void>(shard.try_expire_due());
  if (shard.is_helper_queued.exchange(true)) return;
  const auto help = [this, &shard] {
    shard.is_helper_queued.store(false);
    while (shard.timers.next_deadline() <= Clock::now() && shard.try_expire_due()) {
    }
    wake_by(shard.timers.next_deadline());
  };
  try {
    CallableTask<SchedulerTask, decltype(help)>::submit(
        decltype(help)(help), [this](Runnable& task) { pool_.share(task, TaskKind::Blocking); });
  } catch (const std::bad_alloc&) {
    shard.is_helper_queued.store(false);
    shard.try_expire_due();
  }
}

// It stays queued for as long as timers are due, behind the tasks that it has woken. While the worker's own shard is
// about as late, it expires that instead, whose timers and lock are in its cache.
void Monitor::Shard::run() noexcept {
  Shard& own = monitor->own_shard();
  const Instant owns_first = &own != this ? own.timers.next_deadline() : Instant::max();
  const bool prefers_own = owns_first <= Clock::now() && owns_first - kAboutAsLate <= timers.next_deadline();
  const bool has_expired_own = prefers_own && own.try_expire_due();
  if (has_expired_own && !own.is_dispatched.load()) monitor->wake_by(own.timers.next_deadline());
  if ((has_expired_own || try_expire_due()) && timers.next_deadline() <= Clock::now())
    return monitor->pool_.share(*this, TaskKind::Cpu);
  is_dispatched.store(false);
  monitor->wake_by(timers.next_deadline());
}

bool Monitor::Shard::try_claim(Instant now) noexcept {
  if (is_dispatched.load()) return false;
  last_begun.store(now, std::memory_order_relaxed);
  return !is_dispatched.exchange(true);
}

Instant Monitor::Shard::stalls_at(std::uint64_t of_turn) const noexcept {
  const bool is_quick = of_turn % 2 == 1 && slow_turn.load(std::memory_order_relaxed) != of_turn;
  Instant stall = last_begun.load(std::memory_order_relaxed);
  for (int left = is_quick ? kSlicesForQuickTimer : 1; left != 0; --left) stall = monitor->time_slice_.after(stall);
  return stall;
}

bool Monitor::Shard::try_expire_due() noexcept {
  const Instant now = Clock::now();
  std::uint64_t before = turn.load();
  if (before % 2 == 1 && now < stalls_at(before)) return false;
  last_begun.store(now, std::memory_order_relaxed);
  std::uint64_t mine = (before + 1) | 1;
  if (!turn.compare_exchange_strong(before, mine)) return false;
  const Expiry outer = std::exchange(expiry, {.slow_turn = &slow_turn, .turn = mine});
  for (int count = 0; count < kTimersInARow && turn.load() == mine; ++count) {
    TimerNode* const timer = timers.pop_due(now);
    if (timer == nullptr) break;
    slow_turn.store(0, std::memory_order_relaxed);
    timer->expire();
  }
  expiry = outer;
  return turn.compare_exchange_strong(mine, mine + 1);
}

}  // namespace weft::detail
