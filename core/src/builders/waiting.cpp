#include <weft/builders/waiting.hpp>

namespace weft::detail {

void WaitTimer::arm(Coroutine& waiter, Duration delay) {
  if (waiter.is(Coroutine::Owned)) make_urgent();  // ~OwnedScope may block the dispatcher while it waits for this.
  dispatched(waiter).dispatcher().schedule_after(delay, *this);
}

bool Delay::start(Frame& caller) {
  if (duration_.is_zero()) return false;
  bind(caller);
  if (waiter().is_cancelled()) return false;
  if (!duration_.is_forever()) arm(waiter(), duration_);
  return suspend();
}

WaitTarget Delay::target() const noexcept {
  if (duration_.is_forever()) return {.kind = WaitTarget::Kind::Cancellation};
  return {.kind = WaitTarget::Kind::Delay, .nanoseconds = duration_.nanoseconds().count()};
}

void Delay::expire(bool in_place) noexcept {
  if (!in_place) return resume();
  const RunMarker marker(&dispatched(waiter()).dispatcher(), nullptr);
  resume_here();
}

}  // namespace weft::detail
