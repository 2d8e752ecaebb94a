#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <weft/scheduler/coroutine_scheduler.hpp>
#include <weft/scheduler/cpu_permits.hpp>
#include <weft/scheduler/poller.hpp>

#include "blocked_workers.hpp"
#include "global_queue.hpp"
#include "monitor.hpp"
#include "worker_set.hpp"

namespace weft::detail {

class LongTaskWatch;

/// What a pool's workers share, and the rules for waking one of them. cpu_permits.hpp states the invariant.
class SchedulerState {
 public:
  enum class Phase : std::uint8_t { Running, Draining, Abandoned };

  /// The lines that have been split from others for fairness, and whose work is not yet done. Spelt so that the model
  /// checker does not explore their loads.
  struct alignas(kCacheLine) OpenLines {
    std::atomic_size_t independent{0};
    std::atomic_size_t awaited{0};
  };

  SchedulerState(const CoroutineScheduler& owner, SchedulerOptions chosen);
  ~SchedulerState();

  /// Each line costs memory. So with n open for each worker, the next comes after n slices if it is independent work,
  /// and after n * n if it is part of a computation: in t slices a tree of launches gains about the square root of t
  /// lines, and one that is awaited the cube root. The pool keeps the counts, since lines move between its queues.
  std::size_t slices_before_independent_line() const noexcept {
    return open_lines.independent.load(std::memory_order_relaxed) / options.core_threads;
  }
  std::size_t slices_before_awaited_line() const noexcept {
    const std::size_t next = (open_lines.awaited.load(std::memory_order_relaxed) / options.core_threads) + 1;
    return next * next;
  }

  /// Queues a task from a thread that is not one of this pool's. Throws if the pool refuses it.
  void submit(Runnable& task, TaskKind kind);
  /// Puts a task that the pool has accepted in a global queue.
  void share(Runnable& task, TaskKind kind) noexcept;

  /// After a CPU task has been queued: wakes a worker, if a permit is free and fewer than `searchers` search.
  void signal_cpu_work(std::uint64_t searchers = 1) noexcept;
  /// After a blocking task has been queued. One worker is woken at a time, and it wakes the next. None is while a
  /// worker searches: that one takes the task, or repeats the signal as it stops.
  void signal_blocking_work() noexcept;

  /// The look at the queues that CpuPermits asks for: repeats the signals that dispatchers may have skipped.
  void recheck_cpu() noexcept;
  void recheck_blocking() noexcept;

  /// Undoes the bookkeeping of a wake-up that has been served, or that no thread will serve.
  void withdraw(WakeReason reason) noexcept;

  /// Those that a searcher could take at once.
  bool has_cpu_tasks() const noexcept;
  bool has_queued_tasks() const noexcept;

  /// A worker has offered a permit that it does not use.
  void note_unused_permit() noexcept {
    if (!may_have_unused_permits_.load()) may_have_unused_permits_.store(true);
  }
  /// Frees all such permits. False if there were none.
  bool free_unused_permits() noexcept;

  /// The worker that is told of arrivals: one that has lately begun to run, or ended a time slice.
  void set_busy_worker(Worker& worker) noexcept;
  /// Returns what it was. While it is true, a task that a blocked worker waits for goes to that worker.
  bool set_stalled(bool stalled) noexcept { return stalled_.load() != stalled ? stalled_.exchange(stalled) : stalled; }

  void attach(Poller& poller);
  Poller* poller() const noexcept { return poller_.load(); }
  /// The poller, if there is one and no other worker has it. The caller must then call release_poller().
  Poller* try_take_poller() noexcept;
  void release_poller() noexcept;
  bool is_poller_taken() const noexcept { return poller_is_taken_.load(); }
  bool has_unattended_poller() const noexcept;
  /// Unattended for longer than a short task takes. Until then, the worker that left it is likely to be back.
  bool has_neglected_poller() const noexcept;
  /// A worker's visit to the poller has ended, with a task from it or for other work. Only hints, and so relaxed.
  void note_poll(bool gave_task) noexcept;
  bool is_poller_lively() const noexcept { return poller_credit_.load(std::memory_order_relaxed) != 0; }
  void wake_poller() const noexcept { poller_.load()->wake(); }

  std::string describe() const;
  PoolMetrics metrics() noexcept;

  /// Relaxed: a worker that misses a change drains what it accepted, and submit() reads it under a lane's lock.
  Phase phase() const noexcept { return phase_.load(std::memory_order_relaxed); }
  void stop_accepting() noexcept;
  void abandon() noexcept;

  const CoroutineScheduler& scheduler;
  const SchedulerOptions options;
  CpuPermits permits;
  OpenLines open_lines;
  GlobalQueue cpu_queue;
  GlobalQueue blocking_queue;
  WorkerSet workers;
  Monitor monitor;
  BlockedWorkers blocked_workers;
  std::unique_ptr<LongTaskWatch> long_task_watch;  // Null with no `long_task_limit`.

 private:
  GlobalQueue& queue_for(TaskKind kind) noexcept { return kind == TaskKind::Cpu ? cpu_queue : blocking_queue; }
  bool try_give_to_blocked_worker(Runnable& task, TaskKind kind) noexcept;
  void signal_arrival(TaskKind kind) noexcept;
  [[noreturn]] void refuse() const;

  alignas(kCacheLine) std::atomic<Phase> phase_{Phase::Running};
  std::atomic<bool> stalled_{false};
  std::atomic<bool> may_have_unused_permits_{false};
  std::atomic<Poller*> poller_{nullptr};
  alignas(kCacheLine) std::atomic<Worker*> busy_worker_{nullptr};
  alignas(kCacheLine) std::atomic<bool> blocking_signalled_{false};
  std::atomic<bool> poller_is_taken_{false};
  std::atomic<Instant> poller_left_at_{Instant()};  // Only a hint.
  std::atomic_uint8_t poller_credit_{0};            // Spelt so that the model checker does not explore its loads.
};

}  // namespace weft::detail
