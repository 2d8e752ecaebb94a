#include "dispatch/limited_dispatcher.hpp"

#include <weft/scheduler/local_worker.hpp>

#include <memory>
#include <mutex>

#include "dispatch/dispatch_or_run.hpp"

namespace weft::detail {
namespace {

// A narrower view would only pass its few places from shelf to shelf.
std::size_t threads_with_shelves(const DispatcherCore& below, std::size_t limit) {
  const CoroutineScheduler* const pool = below.pool();
  return pool != nullptr && limit > 1 && limit >= pool->options().core_threads ? pool->options().core_threads : 0;
}

}  // namespace

/// One of the view's places: a task of the dispatcher below that runs the view's tasks in turn.
class LimitedDispatcher::Runner final : public DispatchedTask, public Pooled {
 public:
  Runner(LimitedDispatcher& view, DispatchedTask& first) : view_(&view), task_(&first) {}

  void run() noexcept override {
    const Seat seat(*view_, this);
    if (!seat.was_refused()) run_tasks(false);
  }
  void run_on_worker() noexcept override { run_tasks(true); }
  Context context() const override { return task_->context(); }

 private:
  static constexpr int kTasksPerTurn = 16;  // As in Kotlin, whose order on a shared thread this keeps.

  // A CPU task also ends its turn with its time slice, or when it has lost its permit.
  void run_tasks(bool on_worker) noexcept {
    LocalWorker* const worker = on_worker ? LocalWorker::current() : nullptr;
    const bool needs_permit = worker != nullptr && worker->has_permit();
    for (int count = 1;; ++count) {
      run_task(on_worker);
      task_ = view_->next_or_end();
      if (task_ == nullptr) break;
      if ((count % kTasksPerTurn == 0 || (needs_permit && !worker->may_continue())) && try_yield(on_worker)) return;
      if (worker != nullptr) worker->between_tasks();
    }
    delete this;
  }

  void run_task(bool on_worker) noexcept {
    const RunMarker marker(*view_);
    on_worker ? task_->run_on_worker() : task_->run();
  }

  // If the dispatcher below refuses, the tasks that the view accepted still run here.
  bool try_yield(bool on_worker) noexcept {
    const Ref view = view_;  // Once queued, this runner may end.
    try {
      base_of(view->next()).dispatch_as(*this, on_worker ? Placement::Yield : Placement::Shared);
      return true;
    } catch (...) {
      return false;
    }
  }

  const Ref<LimitedDispatcher> view_;
  DispatchedTask* task_;
};

// Once the runner is queued it may end elsewhere, and the view with it.
LimitedDispatcher::Seat::Seat(const LimitedDispatcher& view, DispatchedTask* runner) noexcept
    : outer_(std::exchange(innermost_, this)) {
  if (view.pool() != nullptr) return;
  for (const Seat* seat = outer_; seat != nullptr; seat = seat->outer_) {
    if (seat->view_.get() == &view) return;
  }
  view_ = Ref(&view);
  const SpinGuard guard(view.lock_);
  was_refused_ = view.seated_ == view.limit_;
  if (!was_refused_) ++view.seated_;
  if (was_refused_ && runner != nullptr) view.unseated_.push(*runner);
}

LimitedDispatcher::Seat::~Seat() {
  innermost_ = outer_;
  if (!view_ || was_refused_) return;
  std::unique_lock lock(view_->lock_);
  --view_->seated_;
  DispatchedTask* const runner = view_->unseated_.pop();
  lock.unlock();
  if (runner != nullptr) dispatch_or_run(*runner, [&] { view_->next().dispatch(*runner); });
}

LimitedDispatcher::LimitedDispatcher(const Dispatcher& next, std::size_t limit)
    : Interceptor(next), limit_(limit), shelves_(threads_with_shelves(base_of(next), limit)) {}

inline bool LimitedDispatcher::take_place_for(DispatchedTask& task) noexcept {
  if (shelves_.try_take()) return true;
  const SpinGuard guard(lock_);
  if (demand_ >= limit_ && !shelves_.try_close()) return true;
  if (demand_++ < limit_) return true;
  queue_.push(task);
  return false;
}

WEFT_ALWAYS_INLINE inline void LimitedDispatcher::start_runner(DispatchedTask& task, Placement placement) {
  std::exception_ptr refusal;
  Runner* runner = nullptr;
  try {
    runner = new Runner(*this, task);
    return base_of(next()).dispatch_as(*runner, placement);
  } catch (...) {
    refusal = std::current_exception();
  }
  delete runner;
  // Others may have queued tasks for the runner that never came.
  while (DispatchedTask* accepted = next_or_end()) accepted->run();
  std::rethrow_exception(refusal);
}

// A runner holds a place that any of the view's tasks may need, so it is never just a part of one computation.
void LimitedDispatcher::dispatch_as(DispatchedTask& task, Placement placement) {
  if (take_place_for(task)) start_runner(task, placement == Placement::Awaited ? Placement::Child : placement);
}

void LimitedDispatcher::leave_place() noexcept {
  if (DispatchedTask* next = next_or_end()) dispatch_or_run(*next, [&] { start_runner(*next, Placement::Shared); });
}

void LimitedDispatcher::retake_place() noexcept {
  const SpinGuard guard(lock_);
  ++demand_;
}

// A view keeps its tasks in order, so it keeps its timers in order too.
void LimitedDispatcher::schedule_after(Duration delay, Timer& timer) {
  // NOLINTNEXTLINE(bugprone-parent-virtual-call)
  pool() != nullptr ? DispatcherCore::schedule_after(delay, timer) : Interceptor::schedule_after(delay, timer);
}

// Holding a thread of the dispatcher below is not holding one of this view's places, unless that has no other.
bool LimitedDispatcher::is_held_by_this_thread() const noexcept {
  for (const DispatcherCore* below = inner(); below != nullptr; below = below->inner()) {
    const auto* view = dynamic_cast<const LimitedDispatcher*>(below);
    if (view != nullptr && view->limit_ == 1 && RunMarker::is_running(*view)) return true;
  }
  return DispatcherCore::is_held_by_this_thread();  // NOLINT(bugprone-parent-virtual-call)
}

DispatchedTask* LimitedDispatcher::next_or_end() noexcept {
  if (shelves_.try_put()) return nullptr;
  const SpinGuard guard(lock_);
  if (--demand_ == limit_) shelves_.open();
  return queue_.pop();
}

}  // namespace weft::detail
