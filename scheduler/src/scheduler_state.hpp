#pragma once

#include <atomic>
#include <memory>
#include <weft/scheduler/coroutine_scheduler.hpp>

#include "crew.hpp"
#include "global_queue.hpp"
#include "permits.hpp"

namespace weft::detail {

class LongTaskWatch;

/// What a pool's workers share, and the rules for waking one of them. permits.hpp states the invariant.
class SchedulerState {
 public:
  enum class Phase : std::uint8_t { Running, Draining, Abandoned };

  explicit SchedulerState(SchedulerOptions chosen);
  ~SchedulerState();

  /// Queues a task from a thread that is not one of this pool's. Throws if the pool refuses it.
  void submit(Runnable& task, TaskKind kind);

  /// Queues a task that a worker has accepted.
  void share(Runnable& task, TaskKind kind) noexcept;

  /// After a CPU task has been queued.
  void signal_cpu() noexcept { signal_searcher(/*for_slot=*/false); }

  /// After a task has been put in a slot. The searcher becomes the watcher if it finds nothing to run.
  void signal_slot() noexcept { signal_searcher(/*for_slot=*/true); }

  /// After a blocking task has been queued. One worker is summoned at a time, and it summons the next.
  void signal_blocking() noexcept;

  /// The look at the queues that Permits asks for: repeats the signals that dispatchers may have skipped.
  void recheck_cpu() noexcept;
  void recheck_blocking() noexcept;

  /// Undoes the bookkeeping of a summons that has been served, or that no thread will serve.
  void withdraw(Summons summons) noexcept;

  bool has_cpu_tasks() const noexcept;
  bool has_slot_tasks() const noexcept;
  bool has_queued_tasks() const noexcept { return has_cpu_tasks() || has_slot_tasks() || !blocking_queue.empty(); }
  std::string describe() const;
  PoolMetrics metrics() noexcept;

  /// Relaxed: a worker that misses a change drains what it accepted, and submit() reads it under a lane's lock.
  Phase phase() const noexcept { return phase_.load(std::memory_order_relaxed); }
  void stop_accepting() noexcept;
  void abandon() noexcept { phase_.store(Phase::Abandoned); }
  [[noreturn]] void refuse() const;

  const SchedulerOptions options;
  Permits<> permits;
  GlobalQueue cpu_queue;
  GlobalQueue blocking_queue;
  Crew crew;
  std::unique_ptr<LongTaskWatch> long_task_watch;  // Null with no `long_task_limit`.

 private:
  void signal_searcher(bool for_slot) noexcept {
    race_point();
    if (permits.wants_searcher(for_slot)) summon_searcher(for_slot);
  }
  void summon_searcher(bool for_slot) noexcept;
  GlobalQueue& queue_for(TaskKind kind) noexcept { return kind == TaskKind::Cpu ? cpu_queue : blocking_queue; }
  void signal(TaskKind kind) noexcept { kind == TaskKind::Cpu ? signal_cpu() : signal_blocking(); }

  alignas(kCacheLine) std::atomic<Phase> phase_{Phase::Running};
  alignas(kCacheLine) std::atomic<bool> blocking_summoned_{false};
};

}  // namespace weft::detail
