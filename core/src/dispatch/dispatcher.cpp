#include <weft/dispatch/dispatcher.hpp>

#include "dispatch/limited_dispatcher.hpp"
#include "dispatch/process_timers.hpp"

namespace weft {

void DispatcherBase::schedule_after(Duration delay, Timer& timer) {
  detail::ProcessTimers::instance().add(timer, delay);
}

bool DispatcherBase::unschedule(Timer& timer) noexcept { return detail::ProcessTimers::remove(timer); }

Dispatcher DispatcherBase::limited(std::size_t limit) {
  return make_dispatcher<detail::LimitedDispatcher>(Dispatcher(detail::Ref(this)), limit);
}

bool DispatcherBase::is_held_by_this_thread() const noexcept {
  return runs_on_this_thread() || detail::RunMarker::is_running(*this);
}

Dispatcher Dispatcher::limited_parallelism(std::size_t limit) const {
  if (limit == 0) throw std::invalid_argument("weft: limited_parallelism needs a limit of at least 1");
  return base_->limited(limit);
}

// Running in place would take the coroutine past this interceptor.
void Interceptor::schedule_after(Duration delay, Timer& timer) {
  timer.dispatch_on_fire();
  next_.base().schedule_after(delay, timer);
}

bool Interceptor::is_held_by_this_thread() const noexcept {
  return DispatcherBase::is_held_by_this_thread() || next_.base().is_held_by_this_thread();
}

namespace detail {
namespace {

WEFT_THREAD_LOCAL RunMarker* innermost = nullptr;

}  // namespace

RunMarker::RunMarker(const DispatcherBase* dispatcher, const Shared* claims) noexcept
    : dispatcher_(dispatcher), claims_(claims), outer_(std::exchange(innermost, this)) {}

RunMarker::~RunMarker() { innermost = outer_; }

bool RunMarker::is_running(const DispatcherBase& dispatcher) noexcept {
  for (const RunMarker* marker = innermost; marker != nullptr; marker = marker->outer_) {
    for (const DispatcherBase* each = marker->dispatcher_.get(); each != nullptr; each = each->inner()) {
      if (each == &dispatcher) return true;
    }
  }
  return false;
}

bool RunMarker::is_running_child_of(const Shared& claims) noexcept {
  const RunMarker* marker = innermost;
  while (marker != nullptr && marker->claims_ != &claims) marker = marker->outer_;
  return marker != nullptr;
}

void RunMarker::disown() noexcept { innermost->claims_ = nullptr; }

}  // namespace detail
}  // namespace weft
