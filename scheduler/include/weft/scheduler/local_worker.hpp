#pragma once

#include <atomic>
#include <cstdint>
#include <weft/scheduler/coroutine_scheduler.hpp>
#include <weft/scheduler/counter.hpp>
#include <weft/scheduler/cpu_permits.hpp>
#include <weft/scheduler/local_queue.hpp>

namespace weft::detail {

/// What a running task may ask of its own worker. The usual cases are inline, make no atomic write and read no clock.
class LocalWorker {
 public:
  /// Why a worker should return to its loop. Other threads set these bits, and the worker clears them.
  enum Attention : std::uint8_t {
    SliceOver = 1,
    Arrival = 2,   ///< A task has come to the global queue, and no permit is free.
    Migrants = 4,  ///< It has woken many tasks that last ran on other threads. It sets this one itself.
  };

  LocalWorker(const LocalWorker&) = delete;
  LocalWorker& operator=(const LocalWorker&) = delete;

  /// Null in the start and stop hooks, which dispatch as any other thread does.
  static LocalWorker* current() noexcept { return this_thread_; }

  /// This thread's worker if it is one of `pool`'s, and that still takes tasks. Else null. `pool` may be null.
  WEFT_ALWAYS_INLINE static LocalWorker* of(const CoroutineScheduler* pool) noexcept {
    LocalWorker* const worker = this_thread_;
    return worker != nullptr && worker->serves(pool) ? worker : nullptr;
  }
  /// Relaxed: a worker that misses the pool's shutdown runs what it has accepted.
  bool serves(const CoroutineScheduler* pool) const noexcept {
    return open_pool_.load(std::memory_order_relaxed) == pool;
  }

  /// The pool that it serves, or null.
  CoroutineScheduler* open_pool() const noexcept {
    const void* const pool = open_pool_.load(std::memory_order_relaxed);
    return pool != this ? static_cast<CoroutineScheduler*>(const_cast<void*>(pool)) : nullptr;
  }

  /// Queues a task. It cannot fail.
  WEFT_ALWAYS_INLINE void accept(Runnable& task, TaskKind kind, Placement placement) noexcept {
    if (placement == Placement::Handoff || placement == Placement::Yield) {
      if (handoff_.task != nullptr) [[unlikely]] {
        queue_handoff();
      }
      handoff_ = {.task = &task, .kind = kind, .yielding = placement == Placement::Yield};
    } else if (placement == Placement::Shared || kind == TaskKind::Blocking || !has_permit_) [[unlikely]] {
      accept_globally(task, kind, placement);
    } else if (placement != Placement::Woken) {
      queue_.push(Entry(task, placement == Placement::Child));
      signal_spare_tasks();
    } else if (queue_.put_in_slot(task)) {
      signal_spare_tasks();
    } else if (!permits_.is_watched() || has_slot_credit()) [[unlikely]] {
      signal_slot();
    }
  }

  /// Whether the running task may go straight on with a CPU task, without returning to the worker's loop.
  bool may_continue() const noexcept { return has_permit_ && !needs_attention(); }
  bool needs_attention() const noexcept { return attention_.load(std::memory_order_relaxed) != 0; }  // Only a hint.
  const std::atomic_uint8_t& attention() const noexcept { return attention_; }
  bool has_permit() const noexcept { return has_permit_; }

  /// True if it may continue and `task` is the one that it would run next. It has then called `use()`, while no thief
  /// could take the task, and has removed the task if that returned true.
  template <class Use>
  WEFT_ALWAYS_INLINE bool take_back(const Runnable& task, Use use) noexcept {
    if (!may_continue() || !queue_.take_back(task, use)) [[unlikely]] {
      return false;
    }
    count_cpu_task();
    return true;
  }

  void count_cpu_task() noexcept { cpu_tasks_.add(); }
  std::uint64_t cpu_tasks() const noexcept { return cpu_tasks_.value(); }

  /// Suspension points that its task has passed without stopping.
  void count_ready_awaits(std::uint64_t count) noexcept { ready_awaits_.add(count); }

  /// It wakes a task that last ran on another thread.
  void count_migrant() noexcept {
    if (--migrants_to_review_ == 0) [[unlikely]] {
      attention_.fetch_or(Migrants);
    }
  }

  /// For a task whose run_on_worker() runs several others' in turn: call this between them. It queues what the last
  /// one handed off, and counts the next as a task.
  void between_tasks() noexcept;

  /// Has `cleanup` called as this worker's thread ends. A later call replaces it.
  void at_exit(void (*cleanup)() noexcept) noexcept { at_exit_ = cleanup; }

 protected:
  struct Handoff {
    Runnable* task = nullptr;
    TaskKind kind = TaskKind::Cpu;
    bool yielding = false;
  };

  explicit LocalWorker(CpuPermits& permits) : permits_(permits) {}
  ~LocalWorker() = default;

  WEFT_ALWAYS_INLINE void signal_spare_tasks() noexcept {
    if (permits_.needs_signal()) [[unlikely]] {
      signal_others();
    }
  }
  void queue_handoff() noexcept;
  bool has_slot_credit() const noexcept { return slot_credit_.load(std::memory_order_relaxed) != 0; }

  WEFT_THREAD_LOCAL static LocalWorker* this_thread_;

  LocalQueue queue_;
  CpuPermits& permits_;
  std::atomic<const void*> open_pool_{this};  // Its CoroutineScheduler while that takes tasks.
  Handoff handoff_;
  Counter cpu_tasks_;
  Counter ready_awaits_;
  std::atomic_uint8_t attention_{0};  // Spelt so that the model checker does not explore its loads.
  // Filling the slot wakes a thief only this many more times. Whoever sees a task wait there for long tops it up.
  std::atomic_uint8_t slot_credit_{0};  // Only a hint.
  bool has_permit_ = false;
  std::uint16_t migrants_to_review_ = 0;
  void (*at_exit_)() noexcept = nullptr;

 private:
  friend class LocalQueue;

  LocalQueue& queue() noexcept { return queue_; }
  void accept_globally(Runnable& task, TaskKind kind, Placement placement) noexcept;
  void signal_others() noexcept;
  void signal_slot() noexcept;
};

}  // namespace weft::detail
