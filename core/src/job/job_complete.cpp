// How a job ends, and with it each ancestor that was waiting only for that.
#include <weft/continuation/wait.hpp>
#include <weft/job/job_core.hpp>

#include "dispatch/inline_queue.hpp"
#include "dispatch/schedule.hpp"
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
      !children_.empty() || VirtualClock::may_exist()) [[unlikely]] {
    return end_locked(true);
  }
  set_state(before | BodyDone | Sealed | Completed);
  if (!hooks_.empty()) return end_with_hooks();
  lock_.unlock();
  (before & Scoped) != 0 ? return_to_caller(true) : leave_plainly();
}

// Under the lock, which it releases. On a pool, which promises no order, a child that only its parent awaits returns to
// it as a call would, with no dispatch.
[[gnu::noinline]] void JobCore::end_with_hooks() noexcept {
  Hook& first = *hooks_.front();
  Wait* const wait = hooks_.after(first) == nullptr ? first.plain_wait() : nullptr;
  if (wait != nullptr && &wait->waiter() == parent_ && loop_state.on_worker && worker_for(dispatcher()) != nullptr)
      [[likely]] {
    hooks_.remove(first);
    lock_.unlock();
    leave_parent();  // The parent is waiting, and holds a handle: this neither seals it nor frees the child.
    return wait->resume_in_loop();
  }
  tell_hooks();
  is(Scoped) ? return_to_caller(true) : leave_plainly();
}

[[gnu::noinline]] void JobCore::leave_plainly() noexcept {
  if (JobCore* sealed = leave_parent()) [[unlikely]] {
    sealed->lock_.lock();
    sealed->complete_upwards(false);
  }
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

void JobCore::complete_with(const Outcome& outcome) noexcept {
  lock_.lock();
  if (!outcome.ok()) {
    failure_ = outcome.failure();
    set_state(state() | Cancelling);
  }
  complete_upwards(false);
}

// Under the lock.
inline bool JobCore::try_seal() noexcept {
  if ((state() & (BodyDone | Sealed)) != BodyDone || !children_.empty()) return false;
  set_state(state() | Sealed);
  return true;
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
    job = job->leave_parent();
    if (job == nullptr) return;
    job->lock_.lock();
  }
}

// A Scoped job's parent is waiting for it, and so is never sealed by its leaving.
[[gnu::noinline]] void JobCore::return_to_caller(bool in_loop) noexcept {
  {
    const SpinGuard guard(parent_->lock_);
    parent_->children_.remove(*this);
  }
  resume_caller(in_loop);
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
inline void JobCore::tell_hooks() noexcept {
  for (;;) {
    Hook* hook = hooks_.pop_front();
    const bool more = !hooks_.empty();
    lock_.unlock();
    if (hook != nullptr) hook->job_ended(*this);
    if (!more) return;
    lock_.lock();
  }
}

// Returns the parent if this seals it. The job may be gone afterwards.
[[gnu::always_inline]] inline JobCore* JobCore::leave_parent() noexcept {
  JobCore* const parent = parent_;
  if (parent == nullptr) [[unlikely]] {
    if ((refs_.load(std::memory_order_relaxed) & kSelfRef) != 0 && !release_self_unless_last()) delete this;
    return nullptr;
  }
  parent->lock_.lock();
  parent->children_.remove(*this);
  const bool last = !release_self_unless_last();
  if (last && (is(HoldsValue) || failure_)) [[unlikely]] {
    drop_result_within_parent();
  }
  const bool sealed = parent->try_seal();
  parent->lock_.unlock();
  if (last) delete this;
  return sealed ? parent : nullptr;
}

// Under the parent's lock, which it gives up meanwhile. Nobody will take the result. It may borrow from the parent's
// scope, so the parent waits until it is gone.
[[gnu::noinline]] void JobCore::drop_result_within_parent() noexcept {
  parent_->children_.push_back(*this);
  parent_->lock_.unlock();
  drop_value();
  if (is(Unanswered)) report_unobserved();
  std::exception_ptr failure;
  {
    const SpinGuard guard(lock_);
    failure.swap(failure_);
  }
  failure = nullptr;
  parent_->lock_.lock();
  parent_->children_.remove(*this);
}

// The orders pair with Coroutine::release().
inline bool JobCore::release_self_unless_last() noexcept {
  for (std::uint32_t refs = refs_.load(std::memory_order_acquire); refs != kSelfRef;) {
    if (refs_.compare_exchange_weak(refs, refs - kSelfRef, std::memory_order_acq_rel, std::memory_order_acquire)) {
      return true;
    }
  }
  return false;
}

void JobCore::report_unobserved() noexcept {
  if ((update(Observed) & Observed) == 0) report_to_process(this, failure_);
}

}  // namespace weft::detail
