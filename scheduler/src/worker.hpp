#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <weft/scheduler/parker.hpp>

#include "counter.hpp"
#include "scheduler_state.hpp"
#include "work_deque.hpp"

namespace weft::detail {

/// One thread of a pool, and its local tasks.
///
///   idle ──Summons::Search──▶ searching ──finds a task──▶ running ──takes a blocking task──▶ blocking
///    ▲ │                       │     ▲───────runs out───────┘ ▲───────hands off a CPU task──────┘│
///    │ └─Summons::Blocking─────┼─────────────────────────────────────────────────────────────────▶│
///    └─────────────────────────┴───────────────────────finds nothing──────────────────────────────┘
///
/// It holds a CPU permit while searching or running, and only then adds to its deque and slot. An idle worker holds
/// no task, so it can retire at any time. Other threads touch the deque, the slot, the label and the parker, and
/// read the counters; all else is its own thread's.
///
/// worker.cpp has the choice of the next task, worker_search.cpp the stealing, and worker_idle.cpp the sleeping.
class Worker {
 public:
  /// Stays the same for as long as one task keeps one permit.
  struct Stint {
    std::uint64_t ticks = 0;
    std::uint64_t permit_changes = 0;

    bool has_permit() const noexcept { return permit_changes % 2 == 1; }
    friend bool operator==(const Stint&, const Stint&) = default;
  };

  Worker(SchedulerState& pool, std::size_t index);

  /// Null in the start and stop hooks, which dispatch as any other thread does.
  static Worker* current() noexcept { return this_thread_; }
  /// Also in those hooks.
  static const SchedulerState* pool_of_this_thread() noexcept { return this_threads_pool_; }

  /// The thread's body.
  void run() noexcept;

  /// This thread's worker if it is one of `scheduler`'s, and that still takes tasks. Else null.
  static Worker* current_of(const CoroutineScheduler& scheduler) noexcept {
    Worker* worker = this_thread_;
    if (worker != nullptr && &worker->pool_ == scheduler.state_ &&
        worker->pool_.phase() == SchedulerState::Phase::Running) [[likely]] {
      return worker;
    }
    return nullptr;
  }

  /// Queues a task that this worker's current task dispatches. It cannot fail.
  [[gnu::always_inline]] void accept(Runnable& task, TaskKind kind, Placement placement) noexcept {
    if (placement >= Placement::Handoff) {
      if (handoff_.task != nullptr) [[unlikely]] {
        return replace_handoff(task, kind, placement);
      }
      handoff_ = {.task = &task, .kind = kind, .yielding = placement == Placement::Yield};
    } else if (placement == Placement::Shared || kind == TaskKind::Blocking || !has_permit_) [[unlikely]] {
      pool_.share(task, kind);
    } else if (placement == Placement::Child) {
      deque_.try_push(&task) ? pool_.signal_cpu() : push(task);
    } else if (Runnable* displaced = slot_.put(&task)) {
      push(*displaced);
    } else {
      pool_.signal_slot();
    }
  }

  /// The usual case of accepting `count` CPU tasks as children, given newest first by `next()`. One wake-up serves all,
  /// since each searcher summons the next. False, with none accepted, if that takes more than filling cells.
  template <class Next>
  [[gnu::always_inline]] bool try_accept_children(std::size_t count, Next next) noexcept {
    if (!has_permit_ || pool_.phase() != SchedulerState::Phase::Running ||
        !deque_.try_push_all(static_cast<std::int64_t>(count), next)) [[unlikely]] {
      return false;
    }
    pool_.signal_cpu();
    return true;
  }

  /// From the end of run_on_worker(): if `task` is what this worker would run next from its deque, takes it, for the
  /// caller to run in its place. It counts as a task for fairness.
  [[gnu::always_inline]] bool try_take_back(const Runnable& task) noexcept {
    if (!is_deque_next() || !deque_.pop_if_newest(task)) [[unlikely]] {
      return false;
    }
    count_local_task();
    return true;
  }

  /// The same for whichever task is next, if it is of this family. Else null.
  [[gnu::always_inline]] Runnable* try_take_back_of(const void* family) noexcept {
    Runnable* task = is_deque_next() ? deque_.pop() : nullptr;  // Until it is ours, a thief may run it and free it.
    if (task == nullptr) return nullptr;
    if (task->family() != family) [[unlikely]] {
      push(*task);
      return nullptr;
    }
    count_local_task();
    return task;
  }

  void between_tasks() noexcept;

  bool has_permit() const noexcept { return has_permit_; }
  /// False if it had none.
  bool release_permit() noexcept;
  bool try_acquire_permit() noexcept;

  /// From whoever took this worker off the idle list.
  void wake(Summons summons) noexcept {
    summons_ = summons;
    parker_.unpark();
  }

  bool has_deque_tasks() const noexcept { return deque_.size() > 0; }
  bool has_slot_task() const noexcept { return slot_.occupied(); }
  SchedulerState& pool() const noexcept { return pool_; }
  std::size_t index() const noexcept { return index_; }
  const TaskLabel* show_label(const TaskLabel* label) noexcept;

  /// Any thread.
  std::string name() const;
  std::string describe() const;
  std::string read_label();
  Stint stint() const noexcept {
    return {.ticks = ticks_.load(std::memory_order_relaxed), .permit_changes = permit_changes_.value()};
  }
  void add_to(PoolMetrics& metrics) const noexcept;

 private:
  /// A worker polls the global queue every kPollPeriod tasks, and every kPollsPerRescue polls takes a task that
  /// depth-first order would leave waiting. Rescuing more often opens more subtrees at once, which costs memory.
  static constexpr std::uint32_t kPollPeriod = 61;
  static constexpr std::uint32_t kPollsPerRescue = 17;
  /// The most tasks in a row from the slot or by hand-off, while the deque has some.
  static constexpr std::uint32_t kStreakLimit = 64;
  /// The most tasks that one visit takes from the global queue. From a victim, it is four times as many.
  static constexpr std::size_t kBatch = 32;

  /// Tasks taken from a victim or, if that is null, from the global queue.
  struct Helping {
    Instant time;
    const Worker* victim = nullptr;
  };

  struct Handoff {
    Runnable* task = nullptr;
    TaskKind kind = TaskKind::Cpu;
    bool yielding = false;
  };

  void tick() noexcept { ticks_.store(ticks_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }
  void count_task() noexcept { has_permit_ ? tick() : blocking_tasks_.add(); }

  bool is_deque_next() const noexcept {
    return until_poll_ != 1 && has_permit_ && !slot_.occupied() && pool_.phase() != SchedulerState::Phase::Abandoned;
  }
  void count_local_task() noexcept {
    --until_poll_;
    tick();
  }

  void push(Runnable& task) noexcept;
  void replace_handoff(Runnable& task, TaskKind kind, Placement placement) noexcept;
  void share_handoff() noexcept;
  void share_local_tasks() noexcept;
  void stop_if_abandoned() noexcept;
  void between_tasks_slow() noexcept;

  void run_tasks() noexcept;
  void take_turn_at_cpu() noexcept;
  Runnable* counted(Runnable* task) noexcept;
  Runnable* next_task() noexcept;
  Runnable* next_task_slow() noexcept;
  bool is_free_to_continue() const noexcept;
  Runnable* take_handoff() noexcept;
  Runnable* take_instead_of_yielder(Runnable& yielder, TaskKind kind) noexcept;
  Runnable* take_local() noexcept;
  Runnable* take_overdue() noexcept;
  Runnable* take_blocking() noexcept;

  Runnable* search() noexcept;
  Runnable* take_global() noexcept;
  Runnable* steal(bool slots_too) noexcept;
  void let_batch_build_up() noexcept;
  Runnable* steal_batch(Worker& victim) noexcept;
  void keep_for_later(std::span<Runnable* const> tasks) noexcept;
  Runnable* count_steal(Runnable* task) noexcept;
  Runnable* rescue() noexcept;
  bool is_stuck() noexcept;

  bool go_idle() noexcept;
  bool watch() noexcept;
  bool sleep() noexcept;
  bool park(Instant deadline) noexcept;

  WEFT_THREAD_LOCAL static inline Worker* this_thread_ = nullptr;
  WEFT_THREAD_LOCAL static inline const SchedulerState* this_threads_pool_ = nullptr;

  WorkDeque<Runnable> deque_;

  alignas(kCacheLine) TaskSlot<Runnable> slot_;
  std::atomic<std::uint64_t> ticks_{0};  // CPU tasks begun. Relaxed: it only steers stealing and reports.
  SchedulerState& pool_;
  Handoff handoff_;
  std::uint32_t until_poll_ = kPollPeriod;
  std::uint32_t until_rescue_ = kPollsPerRescue;
  std::uint32_t until_cpu_turn_ = kPollPeriod;
  std::uint32_t streak_ = 0;
  bool has_permit_ = false;
  bool searching_ = false;
  bool taking_turns_ = false;  // Tasks are yielding: keep the global queue's order by taking one at a time.

  alignas(kCacheLine) std::atomic<std::uint64_t> ticks_last_seen_{0};  // Written by would-be thieves; relaxed.
  Parker parker_;
  Summons summons_ = Summons::Exit;  // Published by the parker.
  bool search_patiently_ = false;
  Helping last_small_helping_;
  std::size_t next_victim_;
  const std::size_t index_;

  alignas(kCacheLine) GlobalQueue::Consumer cpu_queue_;
  GlobalQueue::Consumer blocking_queue_;

  Counter permit_changes_;  // Odd while it runs tasks under a permit; searching does not count.
  Counter blocking_tasks_;
  Counter steals_;
  Counter failed_steals_;
  Counter parks_;
  Counter wake_ups_;
  SpinLock label_lock_;
  const TaskLabel* label_ = nullptr;
};

}  // namespace weft::detail
