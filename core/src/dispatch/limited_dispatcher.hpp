#pragma once

#include <weft/dispatch/dispatcher.hpp>
#include <weft/scheduler/spin_lock.hpp>

#include "dispatch/place_shelves.hpp"

namespace weft::detail {

/// Runs at most `limit` tasks at once on another dispatcher. The rest wait, first in first out.
///
/// Each of its `limit` places is free, or a runner's, or on a shelf. Invariant, under the lock: tasks are queued only
/// while runners have them all, and a runner ends only when the queue is empty. Passing a place on also orders one
/// task's writes before the next one's start.
class LimitedDispatcher : public Interceptor {
 public:
  /// The right to run the view's tasks now, which at most `limit` threads have. Off the pool, a blocked thread may run
  /// one in the stead of a runner that is queued behind it, so a place alone does not keep to the limit.
  class [[nodiscard]] Seat {
   public:
    /// If it is refused, a `runner` is dispatched again once a seat is free.
    explicit Seat(const LimitedDispatcher& view, DispatchedTask* runner = nullptr) noexcept;
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat();

    bool was_refused() const noexcept { return was_refused_; }

   private:
    WEFT_THREAD_LOCAL static inline const Seat* innermost_ = nullptr;

    const Seat* const outer_;
    Ref<const LimitedDispatcher> view_;  // Null if it needs none.
    bool was_refused_ = false;
  };

  LimitedDispatcher(const Dispatcher& next, std::size_t limit);

  void dispatch(DispatchedTask& task) final { dispatch_as(task, Placement::Child); }
  void dispatch_as(DispatchedTask& task, Placement placement) final;

  void schedule_after(Duration delay, Timer& timer) final;
  bool is_held_by_this_thread() const noexcept final;
  bool is_full() const noexcept final { return queue_depth() != 0 || inner()->is_full(); }
  CoroutineScheduler* pool() const noexcept final { return inner()->pool(); }

  /// From one of its tasks: lets the others go on meanwhile. Afterwards the task has a place again even if that exceeds
  /// the limit, until no task waits. Only for a limit of one.
  void leave_place() noexcept;
  void retake_place() noexcept;

  std::size_t limit() const noexcept { return limit_; }
  /// The tasks that wait for a place.
  std::size_t queue_depth() const noexcept {
    const SpinGuard guard(lock_);
    return demand_ > limit_ ? demand_ - limit_ : 0;
  }

 private:
  class Runner;

  /// False if it has queued the task instead.
  bool take_place_for(DispatchedTask& task) noexcept;
  /// The caller has a place for it. Throws what the dispatcher below throws, and has then given the place up.
  void start_runner(DispatchedTask& task, Placement placement);
  /// The next task for a runner. Null ends the runner.
  DispatchedTask* next_or_end() noexcept;

  const std::size_t limit_;
  PlaceShelves shelves_;
  mutable SpinLock lock_;
  std::size_t demand_ = 0;  // Places that are not free, and queued tasks.
  TaskQueue<DispatchedTask> queue_;
  mutable std::size_t seated_ = 0;
  mutable TaskQueue<DispatchedTask> unseated_;  // Runners.
};

}  // namespace weft::detail
