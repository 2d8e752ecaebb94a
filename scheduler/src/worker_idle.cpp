// What a worker does with nothing to run.
#include <utility>

#include "worker.hpp"

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto kWatchPeriod = 1ms;

// After a sleep this short, searching for longer would have been cheaper. After a longer one it would only have
// burnt CPU, as it would under a trickle of tasks.
constexpr auto kShortSleep = 200us;

}  // namespace

// False if the worker has retired.
bool Worker::go_idle() noexcept {
  share_local_tasks();
  has_permit_ = false;
  race_point();
  pool_.crew.enlist(*this, std::exchange(searching_, false));
  race_point();

  // The last look. It usually summons this very worker, which is on top of the idle list.
  pool_.recheck_blocking();
  if (pool_.has_cpu_tasks()) pool_.signal_cpu();

  const Instant start = Clock::now();
  while (pool_.has_slot_tasks() && pool_.permits.try_start_watch()) {
    const bool summoned = watch();
    race_point();
    pool_.permits.end_watch();
    if (summoned) {
      // A searcher looks at the slots as it stops searching. Anyone else must pass the watch on now.
      if (summons_ == Summons::Blocking) pool_.recheck_cpu();
      return true;
    }
  }
  if (!sleep()) return false;
  search_patiently_ = Clock::now() - start < kShortSleep;
  return true;
}

// Filling a slot wakes nobody while one idle worker watches: it looks once a period, and summons a searcher for the
// slot of a worker that has been in one task since the last look. True if summoned; false if there is no more to watch.
bool Worker::watch() noexcept {
  for (bool busy = true; busy;) {
    busy = false;
    for (Worker* worker : pool_.crew.workers()) {
      const bool stuck = worker->is_stuck();
      const bool occupied = worker->has_slot_task();
      if (stuck && occupied) pool_.signal_cpu();
      busy = busy || occupied || !stuck;
    }
    if (busy && park(Clock::now() + kWatchPeriod)) return true;
  }
  return false;
}

// False if the worker has retired.
bool Worker::sleep() noexcept {
  if (park(pool_.options.keep_alive.after(Clock::now()))) return true;
  race_point();
  // If it may not retire now, it is a core thread or has been summoned: later threads have timers of their own.
  return !pool_.crew.try_retire(*this) && park(Instant::max());
}

// A summons that is already there, as after a last look that found work, costs no sleep and counts as none.
bool Worker::park(Instant deadline) noexcept {
  if (parker_.is_woken()) return parker_.park();
  parks_.add();
  const bool woken = parker_.park(deadline);
  if (woken) wake_ups_.add();
  return woken;
}

}  // namespace weft::detail
