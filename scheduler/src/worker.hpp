#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <weft/scheduler/local_worker.hpp>
#include <weft/scheduler/parker.hpp>

#include "courtesy.hpp"
#include "hop_record.hpp"
#include "restraint.hpp"
#include "scheduler_state.hpp"

namespace weft::detail {

/// One thread of a pool, and its local tasks.
///
///   idle ──WakeReason::Search──▶ searching ──finds a task──▶ running ──takes a blocking task──▶ blocking
///    ▲ │                          │     ▲───────runs out───────┘ ▲───────hands off a CPU task──────┘│
///    │ └─WakeReason::Blocking─────┼─────────────────────────────────────────────────────────────────▶│
///    └────────────────────────────┴───────────────────────finds nothing──────────────────────────────┘
///
/// It holds a CPU permit while searching or running, and only then adds to its queue. An idle worker holds no task, so
/// it can retire at any time. Other threads touch the queue, the attention bits, the offer, the label and the parker,
/// and read the counters; all else is its own thread's.
///
/// worker.cpp has the choice of the next task, worker_slice.cpp the end of a time slice, worker_search.cpp the
/// stealing, and worker_idle.cpp the sleeping.
class Worker final : public LocalWorker {
 public:
  /// Stays the same for as long as one task keeps one permit.
  struct Progress {
    std::uint64_t cpu_tasks = 0;
    std::uint64_t permit_changes = 0;

    bool has_permit() const noexcept { return permit_changes % 2 == 1; }
    friend bool operator==(const Progress&, const Progress&) = default;
  };

  /// What the monitor saw at its last tick.
  struct Sighting {
    Progress progress;
    std::uint64_t slices = 0;
    std::size_t ticks_stuck = 0;
    bool was_asked = false;
  };

  /// Under the WorkerSet's mutex.
  Worker(SchedulerState& pool, std::size_t index);

  static Worker* current() noexcept { return static_cast<Worker*>(LocalWorker::current()); }
  /// Also in the start and stop hooks.
  static const SchedulerState* pool_of_this_thread() noexcept { return this_threads_pool_; }

  /// The thread's body.
  void run() noexcept;

  /// False if it had none, or had only offered it.
  bool release_permit() noexcept;
  bool try_acquire_permit() noexcept;

  /// Its thread is about to block, maybe in code that its poller runs.
  void stop_idling_in_poller() noexcept;

  /// From whoever took this worker off the idle list.
  void wake(WakeReason reason) noexcept;

  /// For Poller::may_end_at_once().
  bool may_end_at_once() noexcept;
  bool is_in_poll() const noexcept { return is_in_poll_; }

  SchedulerState& pool() const noexcept { return pool_; }
  std::size_t index() const noexcept { return index_; }

  const TaskLabel* show_label(const TaskLabel* label) noexcept;

  // Any thread.
  void raise(std::uint8_t attention) noexcept {
    if ((attention_.load(std::memory_order_relaxed) & attention) != attention) attention_.fetch_or(attention);
  }
  void give_slot_credit() noexcept { slot_credit_.store(kSlotCredit, std::memory_order_relaxed); }
  /// Tasks that it held have gone to the back of the global queue. So would the rest of its next batches, again and
  /// again.
  void stop_taking_batches() noexcept { single_takes_.store(kSingleTakes, std::memory_order_relaxed); }
  void close() noexcept;
  /// If either is true, the caller must release the permit. The second is for the monitor.
  bool try_take_unused_permit() noexcept { return try_take_offer(Offer::Unused); }
  bool try_take_permit_at_tick(bool is_stuck) noexcept;
  /// Whether it runs a blocking task, and nobody has taken its permit.
  bool is_away_with_permit() const noexcept {
    const Offer offer = offer_.load();
    return offer == Offer::Unused || offer == Offer::Kept;
  }
  bool has_offer() const noexcept { return offer_.load() != Offer::None; }
  bool is_polling() const noexcept { return is_polling_.load(); }
  LocalQueue& local_queue() noexcept { return queue_; }
  std::string name() const;
  std::string describe() const;
  std::string read_label();
  Progress progress() const noexcept {
    return {.cpu_tasks = cpu_tasks_.value(), .permit_changes = permit_changes_.value()};
  }
  std::uint64_t blocking_tasks() const noexcept { return blocking_tasks_.value(); }
  std::uint64_t slices() const noexcept { return slices_.value(); }
  void add_to(PoolMetrics& metrics) const noexcept;

 private:
  friend class BlockedWorker;
  friend class LocalWorker;

  /// Of a permit that it keeps unless another thread needs it.
  enum class Offer : std::uint8_t {
    None,
    InUse,   ///< By a BlockedWorker, which goes on as if it had the permit even once that is taken.
    Unused,  ///< While it runs a blocking task, with no CPU task waiting. Any dispatcher may take it.
    Kept,    ///< The same with CPU tasks waiting: see HopRecord.
    Taken,
  };

  /// The most tasks that one visit takes from the global queue.
  static constexpr std::size_t kBatch = 32;
  static constexpr std::uint8_t kSingleTakes = 64;
  static constexpr std::uint8_t kSlotCredit = 4;
  static constexpr std::size_t kManyTurns = 256;
  /// With no thread to be had, a worker that runs blocking tasks turns to CPU tasks after this many.
  static constexpr std::uint32_t kBlockingTasksPerTurn = 61;

  /// A few tasks, taken from a victim or, if that is null, from the global queue.
  struct SmallSteal {
    Instant time;
    Worker* victim = nullptr;
    bool was_awaited = false;
  };

  void run_tasks(Runnable* first) noexcept;
  void begin_task() noexcept;
  void stop_if_abandoned() noexcept;
  Runnable* next_task() noexcept;
  Runnable* next_task_slow() noexcept;
  Runnable* next_without_permit() noexcept;
  Runnable* next_line() noexcept;
  Runnable* take_handoff() noexcept;
  Runnable* yield(Runnable& task) noexcept;
  void share(Runnable& task, TaskKind kind) noexcept;
  void stop_using_permit() noexcept;
  void leave_for_blocking_task() noexcept;
  void offer_permit() noexcept;
  bool end_offer() noexcept;
  bool try_take_offer(Offer offer) noexcept;
  void end_hop() noexcept;

  Runnable* attend() noexcept;
  Runnable* end_slice() noexcept;
  void promote_buried_tasks() noexcept;
  void promote_as_line_yields() noexcept;
  void promote_independent_tasks(bool newest_waits) noexcept;
  void promote_awaited_task(bool newest_waits) noexcept;

  Runnable* search(bool woken) noexcept;
  Runnable* take_global() noexcept;
  Runnable* try_steal(bool closely) noexcept;
  Runnable* steal_from(Worker& victim, bool slot_too) noexcept;
  void let_batch_build_up() noexcept;
  void await_review() noexcept;
  void review_help() noexcept;
  std::size_t random_below(std::size_t limit) noexcept {
    random_ = (random_ * 1'664'525U) + 1'013'904'223U;
    return (random_ >> 12) % limit;
  }

  bool go_idle() noexcept;
  void poll(Poller& poller, bool may_sleep) noexcept {
    is_in_poll_ = true;
    poller.poll(may_sleep);
    is_in_poll_ = false;
  }
  bool sleep_in_poller() noexcept;
  bool sleep() noexcept;
  bool park(Instant deadline) noexcept;

  WEFT_THREAD_LOCAL static inline const SchedulerState* this_threads_pool_ = nullptr;

  SchedulerState& pool_;
  bool searching_ = false;
  bool is_in_poll_ = false;
  bool was_yielded_to_ = false;    // In this slice.
  bool turns_have_moved_ = false;  // In this slice.
  bool turns_go_first_ = false;    // The global queue had the last slice to itself.
  bool line_is_new_ = false;       // It came from the global queue in this slice.
  bool owes_turn_ = false;         // A task has yielded by way of the global queue, where it looks like new work.
  bool is_crowded_ = false;        // It has had kManyTurns since it last slept. Others may hold them now.
  std::uint32_t until_cpu_turn_ = kBlockingTasksPerTurn;
  std::size_t slices_since_independent_ = 0;  // Since it last gave such buried tasks a line of their own.
  std::size_t slices_since_awaited_ = 0;
  std::size_t lines_to_look_in_ = 0;      // For such tasks, as they yield.
  std::size_t lines_before_awaited_ = 0;  // Those that yield with a buried task, up to the one that it is taken from.
  std::uint64_t counted_task_ = 0;        // The task whose operations `ended_at_once_` counts.
  int ended_at_once_ = 0;
  HopRecord hops_;
  std::atomic<Offer> offer_{Offer::None};
  std::atomic<std::uint8_t> single_takes_{0};  // Visits to the global queue before it takes a batch again.

  alignas(kCacheLine) Parker parker_;
  WakeReason wake_reason_ = WakeReason::Exit;  // Published by the parker.
  std::atomic<bool> is_polling_{false};
  bool poller_gave_task_ = false;  // Or ran one that blocked. Either takes it off the idle list.
  bool search_patiently_ = false;
  Courtesy courtesy_;
  SmallSteal last_small_steal_;
  const Steps steps_{.tasks = cpu_tasks_, .ready_awaits = ready_awaits_};
  Restraint restraint_;
  Worker* helped_ = nullptr;  // Whose independent tasks it took last, until it runs out.
  std::uint64_t tasks_at_review_ = 0;
  const Worker* slot_victim_ = nullptr;  // Whose slot was full at the last close look, and how far it had got.
  std::uint64_t slot_victim_tasks_ = 0;
  std::uint64_t tasks_at_trim_ = 0;
  std::uint32_t random_;
  const std::size_t index_;

  alignas(kCacheLine) GlobalQueue::Consumer cpu_queue_;
  GlobalQueue::Consumer blocking_queue_;
  Counter permit_changes_;  // Odd while it runs tasks under a permit; searching and offering do not count.
  Counter blocking_tasks_;
  Counter slices_;
  Counter steals_;
  Counter failed_steals_;
  Counter parks_;
  Counter wake_ups_;
  SpinLock label_lock_;
  const TaskLabel* label_ = nullptr;

 public:
  alignas(kCacheLine) Sighting sighting;  ///< The monitor's own.
};

}  // namespace weft::detail
