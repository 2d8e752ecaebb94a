// How a job ends, and with it each ancestor that was waiting only for that.
#include <weft/job/job_core.hpp>

#include "dispatch/inline_queue.hpp"
#include "dispatch/virtual_clock.hpp"

namespace weft::detail {

[[gnu::noinline]] void JobCore::end_body(const Outcome& outcome, bool in_loop) noexcept {
  if (is_probing()) probe_body_ended(*this, outcome);
  if (!outcome.ok() && (outcome.is_failure() || !is_cancelled())) [[unlikely]] {
    cancel(outcome.failure());
  }
  lock_.lock();
  end_locked(in_loop);
}

// Under the lock, which it releases.
[[gnu::noinline]] void JobCore::end_locked(bool in_loop) noexcept {
  set_state(state() | BodyDone);
  if (!try_seal()) return lock_.unlock();
  complete_upwards(in_loop);
}

// Most jobs end well, after their children, with a borrowed context and nothing to free. For them, all the steps of
// end_locked() up to the hooks come to one write.
void JobCore::end_in_loop(const Outcome& outcome) noexcept {
  if (!outcome.ok() || current_observers() != 0 || !lock_.try_lock()) [[unlikely]] {
    return end_body(outcome, true);
  }
  const std::uint32_t before = state();
  if ((before & (NeedsCleanup | Cancelling | Owned | OwnsDispatcher)) != 0 || elements_ != nullptr ||
      !children_.empty()) [[unlikely]] {
    return end_locked(true);
  }
  set_state(before | BodyDone | Sealed | Completed);
  if (!hooks_.empty()) return end_with_hooks();
  lock_.unlock();
  (before & Scoped) != 0 ? return_to_caller(true) : leave_in_loop();
}

void JobCore::close() noexcept {
  if ((update(Closed, Open) & Open) != 0) end_body(Result<>::success(), false);
}

bool JobCore::try_seal_open() noexcept {
  const SpinGuard guard(lock_);
  if (!is(Open)) return false;
  set_state((state() & ~Open) | BodyDone | Sealed);
  return true;
}

void JobCore::end_unreachable() noexcept {
  if (hooks_.empty()) return;
  lock_.lock();
  set_state((state() & ~Open) | Cancelling | BodyDone | Sealed | Completed);
  tell_hooks();
}

void JobCore::complete_with(const Outcome& outcome) noexcept {
  lock_.lock();
  if (!outcome.ok()) {
    failure_ = outcome.failure();
    set_state(state() | Cancelling);
  }
  complete_upwards(false);
}

// Sealed, and under the lock, which it releases.
void JobCore::complete_upwards(bool in_loop) noexcept {
  const VirtualClock::Completion completion;
  if (!is(Owned)) [[likely]] {
    return complete_chain(in_loop);
  }
  // A joiner that needs no dispatch may destroy the OwnedScope, so it waits until this job has left the tree.
  const bool leaves_loop = in_loop && !is(Scoped);
  const InlineQueue joiners;
  {
    const RunMarker marker(nullptr, claims());
    complete_chain(in_loop);
  }
  if (leaves_loop) RunMarker::disown();
}

void JobCore::complete_chain(bool in_loop) noexcept {
  for (JobCore* job = this;; in_loop = false) {
    if (job->is(NeedsCleanup | Cancelling)) job->wind_down();
    job->publish_completion();
    if (job->is(Scoped)) return job->return_to_caller(in_loop);
    if (in_loop && job->try_linger()) return;
    job = job->leave_parent(nullptr);
    if (job == nullptr) return;
    job->lock_.lock();
  }
}

// Under the lock, which it gives up while it runs user code.
void JobCore::wind_down() noexcept {
  while (!hooks_.empty() && hooks_.front()->is_resource()) {
    Hook* resource = hooks_.pop_front();
    lock_.unlock();
    resource->job_ended(*this);
    lock_.lock();
  }
  lock_.unlock();
  if (is(Launched | Cancelling)) drop_value();
  clean_up();

  std::uint32_t unanswered = 0;
  if (failure_ && !is(Scoped)) {
    if (fails_parent()) {
      if (!is(FailedFirst)) parent_->cancel(failure_);
    } else if (is(Launched)) {
      report_failure(*this, failure_);
    } else {
      unanswered = Unanswered;
    }
  }
  lock_.lock();
  set_state(state() | unanswered);
}

// Under the lock, which it releases.
inline void JobCore::publish_completion() noexcept {
  const std::uint32_t before = state();
  const auto dispatcher = Ref<Shared>::adopt((before & OwnsDispatcher) != 0 ? dispatcher_ : nullptr);
  const auto elements = Ref<const Elements>::adopt((before & OwnsElements) != 0 ? elements_ : nullptr);
  if (elements_ != nullptr) {
    // Siblings share the name's reference count, so touch it only if somebody can still ask.
    const bool askable = refs_.load(std::memory_order_relaxed) != kSelfRef || (before & Unanswered) != 0;
    name_ = askable ? Ref(elements_->find(typeid(Name))).leak() : nullptr;
  }
  set_state(before | Completed);
  tell_hooks();
}

// Under the lock, which it releases. One at a time, so that a waiter further on can still be cancelled.
void JobCore::tell_hooks() noexcept {
  for (;;) {
    Hook* hook = hooks_.pop_front();
    const bool more = !hooks_.empty();
    lock_.unlock();
    if (hook != nullptr) hook->job_ended(*this);
    if (!more) return;
    lock_.lock();
  }
}

void JobCore::report_unobserved() noexcept {
  if ((update(Observed) & Observed) == 0) report_to_process(this, failure_);
}

}  // namespace weft::detail
