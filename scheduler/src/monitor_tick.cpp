// What the monitor does once a time slice, while its pool is busy.
#include <algorithm>
#include <cstdio>

#include "monitor.hpp"
#include "worker.hpp"

namespace weft::detail {
namespace {

// Parting a long task from the rest of its line opens one more subtree, so it is not done for each.
constexpr std::size_t kTicksBeforeWholeLine = 10;
// In a tick: each then takes longer than a thief waits for a slot.
constexpr std::uint64_t kFewTasks = 200;
constexpr int kTicksBeforeStall = 20;
constexpr int kTicksBeforeReport = 1000;

}  // namespace

void Monitor::tick() noexcept {
  if (pool_.has_cpu_tasks() || pool_.has_unattended_poller()) pool_.free_unused_permits();
  const bool has_free_permit = pool_.permits.census().free != 0;
  std::uint64_t cpu_tasks = 0;
  std::uint64_t blocking_tasks = 0;
  for (Worker* worker : pool_.workers.all()) {
    inspect(*worker, has_free_permit);
    cpu_tasks += worker->progress().cpu_tasks;
    blocking_tasks += worker->blocking_tasks();
  }

  // Signals that were missed, or for which no thread could be started.
  pool_.recheck_cpu();
  pool_.recheck_blocking();
  if (pool_.has_neglected_poller()) pool_.signal_cpu_work();

  const bool cpu_moves = std::exchange(cpu_tasks_seen_, cpu_tasks) != cpu_tasks;
  const bool blocking_moves = std::exchange(blocking_tasks_seen_, blocking_tasks) != blocking_tasks;
  handle_stall(cpu_moves, cpu_moves || blocking_moves);

  if (cpu_moves || is_needed() || !pool_.permits.try_end_watch()) return;
  pool_.set_stalled(false);
  ticks_with_no_cpu_task_ = ticks_with_no_task_ = 0;
  race_point();
  if (is_needed()) static_cast<void>(pool_.permits.start_watch());
}

bool Monitor::is_needed() const noexcept {
  return pool_.has_queued_tasks() || pool_.has_unattended_poller() ||
         std::ranges::any_of(pool_.workers.all(), &Worker::has_offer);
}

// A worker that has begun no task since the last tick is stuck. One that has, but has not ended its slice, is blocked
// and runs only what it waits for. With a free permit, a searcher takes all but the slot.
void Monitor::inspect(Worker& worker, bool has_free_permit) noexcept {
  Worker::Sighting& seen = worker.sighting;
  const Worker::Progress progress = worker.progress();
  const Worker::Progress before = std::exchange(seen.progress, progress);
  const bool is_stuck = before.cpu_tasks == progress.cpu_tasks;
  const bool ends_slices = std::exchange(seen.slices, worker.slices()) != worker.slices();
  seen.ticks_stuck = is_stuck ? seen.ticks_stuck + 1 : 0;
  const bool was_asked = std::exchange(seen.was_asked, progress.has_permit());
  // It may have come back from a hop since the first look.
  if (progress.has_permit() || worker.is_away_with_permit() || worker.progress().has_permit())
    worker.raise(Worker::SliceOver);

  if (worker.try_take_permit_at_tick(is_stuck) && pool_.permits.release()) pool_.recheck_cpu();

  LocalQueue& queue = worker.local_queue();
  // Longer tasks that each wake the next would otherwise never run side by side.
  const bool is_slow = progress.has_permit() && progress.permit_changes == before.permit_changes &&
                       progress.cpu_tasks - before.cpu_tasks < kFewTasks;
  if (is_slow && queue.has_slot_task()) worker.give_slot_credit();

  if (!progress.has_permit() && seen.ticks_stuck == kTicksBeforeWholeLine) queue.close_line_if_empty();

  // Nobody else could run its tasks, and coming back to it as new work would only bury the older ones again.
  if (is_stuck && progress.has_permit() && pool_.options.core_threads == 1) return;

  using Share = LocalQueue::Share;
  Share share = Share::Slot;
  if (!has_free_permit && (is_stuck || (was_asked && !ends_slices))) {
    const bool is_rationed = progress.has_permit() && seen.ticks_stuck <= pool_.slices_before_awaited_line();
    share = seen.ticks_stuck >= kTicksBeforeWholeLine && !is_rationed ? Share::All : Share::Independent;
  }
  if (share == Share::Slot ? !is_stuck || !queue.has_slot_task() : queue.empty()) return;
  TaskQueue<Runnable> tasks;
  queue.take(share, tasks, progress.has_permit() ? &pool_.open_lines.awaited : nullptr);
  if (!tasks.empty()) worker.stop_taking_batches();
  if (share == Share::All && progress.has_permit()) seen.ticks_stuck = 0;
  while (Runnable* task = tasks.pop()) pool_.share(*task, TaskKind::Cpu);
}

// A stall: tasks wait, and every permit's holder is stuck, perhaps on a lock that a blocked worker holds.
void Monitor::handle_stall(bool cpu_moves, bool anything_moves) noexcept {
  const CpuPermits::Census permits = pool_.permits.census();
  const bool can_start_task = permits.free != 0 && !pool_.workers.is_short_of_threads();
  ticks_with_no_cpu_task_ = cpu_moves || can_start_task ? 0 : std::min(ticks_with_no_cpu_task_ + 1, kTicksBeforeStall);
  const bool is_stalled = ticks_with_no_cpu_task_ == kTicksBeforeStall;
  const bool was_stalled = pool_.set_stalled(is_stalled);
  if (is_stalled && !pool_.blocked_workers.empty() && (pool_.blocked_workers.has_news() || !was_stalled)) {
    give_to_blocked_workers();
  }

  const bool is_exhausted = !anything_moves && permits.free == pool_.options.core_threads &&
                            pool_.workers.thread_count() == pool_.options.max_threads && pool_.has_queued_tasks();
  ticks_with_no_task_ = is_exhausted ? std::min(ticks_with_no_task_ + 1, kTicksBeforeReport) : 0;
  if (ticks_with_no_task_ == kTicksBeforeReport && !std::exchange(has_reported_exhaustion_, true)) {
    std::fprintf(stderr,
                 "weft: every thread of a pool is blocked, it has reached max_threads (%zu), and tasks are waiting. If "
                 "the blocked calls need those tasks, this is a deadlock: await instead of blocking, or raise "
                 "max_threads.\n",
                 pool_.options.max_threads);
  }
}

// Those that come later in the stall are given by share().
void Monitor::give_to_blocked_workers() noexcept {
  TaskQueue<Runnable> tasks;
  for (Worker* worker : pool_.workers.all()) {
    if (!worker->local_queue().empty()) worker->local_queue().take(LocalQueue::Share::All, tasks);
  }
  for (std::int64_t left = pool_.cpu_queue.size(); left > 0 && !pool_.cpu_queue.empty();) {
    if (Runnable* task = cpu_queue_.pop()) {
      tasks.push(*task);
      --left;
    }
  }
  tasks = LocalQueue::sift(tasks, [this](Runnable& task) { return pool_.blocked_workers.try_give(task); });
  while (Runnable* task = tasks.pop()) pool_.share(*task, TaskKind::Cpu);
}

}  // namespace weft::detail
