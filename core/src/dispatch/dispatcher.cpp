#include <weft/continuation/resume_loop.hpp>
#include <weft/dispatch/dispatcher.hpp>

#include "dispatch/limited_dispatcher.hpp"
#include "dispatch/process_dispatchers.hpp"

namespace weft {
namespace {

/// Carries a yield past a user's Interceptor::dispatch(), which is not told of it. As a Child it would run next.
WEFT_THREAD_LOCAL Placement forwarded_placement = Placement::Child;

}  // namespace

void detail::DispatcherCore::schedule_after(Duration delay, Timer& timer) {
  timer.dispatch_on_fire();
  detail::start_timer(pool(), detail::Access<Timer>::node(timer), delay, /*ordered=*/cpu_pool() == nullptr);
}

bool detail::DispatcherCore::unschedule(Timer& timer) noexcept { return detail::Access<Timer>::node(timer).cancel(); }

Dispatcher detail::DispatcherCore::limited(std::size_t limit) {
  return make_dispatcher<detail::LimitedDispatcher>(handle_to(*this), limit);
}

bool detail::DispatcherCore::is_held_by_this_thread() const noexcept {
  return runs_on_this_thread() || detail::RunMarker::is_running(*this);
}

void Dispatcher::dispatch(DispatchedTask& task) const { base_->dispatch_as(task, forwarded_placement); }

Dispatcher Dispatcher::limited_parallelism(detail::Count limit) const {
  return base_->limited(limit.positive("limited_parallelism"));
}

void Interceptor::dispatch_as(DispatchedTask& task, Placement placement) {
  struct Restore {
    ~Restore() { forwarded_placement = outer; }
    Placement outer;
  };
  const bool yielding = placement == Placement::Yield || placement == Placement::Shared;
  const Restore restore{std::exchange(forwarded_placement, yielding ? Placement::Shared : Placement::Child)};
  dispatch(task);
}

// Running in place would take the coroutine past this interceptor.
void Interceptor::schedule_after(Duration delay, Timer& timer) {
  timer.dispatch_on_fire();
  detail::base_of(next_).schedule_after(delay, timer);
}

bool Interceptor::is_held_by_this_thread() const noexcept {
  return DispatcherCore::is_held_by_this_thread() || detail::base_of(next_).is_held_by_this_thread();
}

namespace detail {

WEFT_THREAD_LOCAL RunMarker* RunMarker::innermost_ = nullptr;

bool RunMarker::is_running(const DispatcherCore& dispatcher) noexcept {
  for (const RunMarker* marker = innermost_; marker != nullptr; marker = marker->outer_) {
    for (const DispatcherCore* each = marker->dispatcher_; each != nullptr; each = each->inner()) {
      if (each == &dispatcher) return true;
    }
  }
  return false;
}

bool RunMarker::is_running_other_than(const DispatcherCore& root) noexcept {
  for (const RunMarker* marker = innermost_; marker != nullptr; marker = marker->outer_) {
    if (marker->dispatcher_ != nullptr && !leads_to(marker->dispatcher_, root)) return true;
  }
  return false;
}

bool RunMarker::is_running_member_of(const Shared& group) noexcept {
  for (const RunMarker* marker = innermost_; marker != nullptr; marker = marker->outer_) {
    if (marker->group_ == &group) return true;
  }
  const LoopState* loop = &loop_state;
  while (loop != nullptr && loop->group != &group) loop = loop->outer;
  return loop != nullptr;
}

}  // namespace detail
}  // namespace weft
