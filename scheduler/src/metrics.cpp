// Gathers a snapshot. Each count is kept by the one thread that causes it; the states are worked out from what the
// scheduler keeps anyway.
#include <algorithm>
#include <ostream>
#include <weft/scheduler/metrics.hpp>

#include "worker.hpp"

namespace weft {
namespace detail {
namespace {

std::size_t depth(std::int64_t size) noexcept { return static_cast<std::size_t>(std::max<std::int64_t>(size, 0)); }

}  // namespace

void Worker::add_to(PoolMetrics& metrics) const noexcept {
  metrics.local_queue_depth += queue_.line_size() + queue_.turn_count() + (queue_.has_slot_task() ? 1 : 0);
  metrics.cpu_tasks += cpu_tasks_.value();
  metrics.blocking_tasks += blocking_tasks_.value();
  metrics.steals += steals_.value();
  metrics.failed_steals += failed_steals_.value();
  metrics.global_pops += cpu_queue_.pops() + blocking_queue_.pops();
  metrics.parks += parks_.value();
  metrics.wake_ups += wake_ups_.value();
}

// A permit is taken for a searcher before it leaves the idle list, so there can be more in use than busy threads.
void WorkerSet::add_to(PoolMetrics& metrics) noexcept {
  const std::lock_guard lock(mutex_);
  const auto permits = pool_.permits.census();
  const std::size_t busy = joining_ ? 0 : thread_count() - idle_.size();
  const std::size_t held = pool_.options.core_threads - permits.free - permits.searchers;
  const auto unused = static_cast<std::size_t>(std::ranges::count_if(all(), &Worker::is_away_with_permit));
  metrics.running_workers = std::min(busy, held - std::min(held, unused));
  metrics.searching_workers = std::min(busy - metrics.running_workers, permits.searchers);
  metrics.blocking_workers = busy - metrics.running_workers - metrics.searching_workers;
  metrics.idle_workers = thread_count() - busy;
  metrics.threads_started = threads_started_;
  for (const Member& member : members_) member.worker->add_to(metrics);
}

PoolMetrics SchedulerState::metrics() noexcept {
  PoolMetrics metrics;
  workers.add_to(metrics);
  metrics.global_queue_depth = depth(cpu_queue.size());
  metrics.blocking_queue_depth = depth(blocking_queue.size());
  metrics.global_pushes = cpu_queue.pushes() + blocking_queue.pushes();
  return metrics;
}

}  // namespace detail

std::ostream& operator<<(std::ostream& out, const PoolMetrics& metrics) {
  const auto line = [&](const char* name, std::uint64_t value) { out << name << ' ' << std::to_string(value) << '\n'; };
  line("running_workers", metrics.running_workers);
  line("searching_workers", metrics.searching_workers);
  line("blocking_workers", metrics.blocking_workers);
  line("idle_workers", metrics.idle_workers);
  line("local_queue_depth", metrics.local_queue_depth);
  line("global_queue_depth", metrics.global_queue_depth);
  line("blocking_queue_depth", metrics.blocking_queue_depth);
  line("cpu_tasks", metrics.cpu_tasks);
  line("blocking_tasks", metrics.blocking_tasks);
  line("steals", metrics.steals);
  line("failed_steals", metrics.failed_steals);
  line("global_pushes", metrics.global_pushes);
  line("global_pops", metrics.global_pops);
  line("parks", metrics.parks);
  line("wake_ups", metrics.wake_ups);
  line("threads_started", metrics.threads_started);
  return out;
}

}  // namespace weft
