// What a worker does with nothing to run.
#include <algorithm>
#include <utility>

#include "worker.hpp"

namespace weft::detail {
namespace {

// After a sleep this short, searching for longer would have been cheaper. After a longer one it would only have
// burnt CPU, as it would under a trickle of tasks.
constexpr std::chrono::microseconds kShortSleep{200};

// The free blocks that a worker keeps may each hold on to a slab. One task can free a whole burst.
constexpr std::chrono::nanoseconds kIdleBeforeTrim = std::chrono::milliseconds(100);

}  // namespace

// False if the worker has retired.
bool Worker::go_idle() noexcept {
  TaskQueue<Runnable> left;
  queue_.take(LocalQueue::Share::All, left);
  while (Runnable* task = left.pop()) pool_.share(*task, TaskKind::Cpu);
  queue_.bias().turn_off();
  has_permit_ = turns_go_first_ = is_crowded_ = false;
  race_point();
  pool_.workers.add_idle(*this, std::exchange(searching_, false));
  race_point();

  // The last look. It usually wakes this very worker, which is on top of the idle list.
  pool_.recheck_blocking();
  pool_.recheck_cpu();

  // A search does not see the poller's events, so it would only hold up the next of those.
  const Instant start = pool_.is_poller_lively() ? Instant() : Clock::now();
  if (!sleep_in_poller() && !sleep()) return false;
  search_patiently_ = start != Instant() && !pool_.is_poller_lively() && Clock::now() - start < kShortSleep;
  return true;
}

// It says that it is polling and then looks at its parker; a waker writes to the parker and then looks at that.
void Worker::wake(WakeReason reason) noexcept {
  wake_reason_ = reason;
  parker_.unpark();
  if (is_polling()) pool_.wake_poller();
}

// True if it has been woken, or the poller has given it a task. False if it has to sleep as any other worker does.
bool Worker::sleep_in_poller() noexcept {
  Poller* const poller = parker_.is_woken() ? nullptr : pool_.try_take_poller();
  if (poller == nullptr) return false;
  is_polling_.store(true);
  bool woken = false;
  while (!poller_gave_task_ && pool_.phase() == SchedulerState::Phase::Running && !(woken = parker_.park(Instant()))) {
    parks_.add();
    poll(*poller, /*may_sleep=*/true);
  }
  is_polling_.store(false);
  pool_.note_poll(poller_gave_task_);
  pool_.release_poller();
  if (poller_gave_task_) wake_reason_ = WakeReason::Search;
  if (!woken && !poller_gave_task_) {
    pool_.workers.notify_if_idle();
    return false;
  }
  pool_.monitor.watch();
  return true;
}

// While a wake-up went unanswered, no other worker would be woken.
void Worker::stop_idling_in_poller() noexcept {
  if (!is_polling() || std::exchange(poller_gave_task_, true) || pool_.workers.try_remove_idle(*this)) return;
  parker_.park();
  pool_.withdraw(wake_reason_);
  pool_.recheck_blocking();
  pool_.recheck_cpu();
}

// False if the worker has retired.
bool Worker::sleep() noexcept {
  const std::uint64_t tasks = cpu_tasks_.value() + blocking_tasks_.value();
  if (tasks != tasks_at_trim_) {
    if (park(Clock::now() + std::min(kIdleBeforeTrim, pool_.options.keep_alive.nanoseconds()))) return true;
    tasks_at_trim_ = tasks;
    trim_pool_cache();
  }
  if (park(pool_.options.keep_alive.after(Clock::now()))) return true;
  race_point();
  // If it may not retire now, it is a core thread or has been woken: later threads have timers of their own.
  return !pool_.workers.try_retire(*this) && park(Instant::max());
}

// A wake-up that is already there, as after a last look that found work, costs no sleep and counts as none.
bool Worker::park(Instant deadline) noexcept {
  if (parker_.is_woken()) return parker_.park();
  parks_.add();
  const bool woken = parker_.park(deadline);
  if (woken) wake_ups_.add();
  return woken;
}

}  // namespace weft::detail
