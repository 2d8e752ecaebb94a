// How a job ends, and with it each ancestor that was waiting only for that. job_state.hpp has the order of the steps.
#include <weft/job/scope_call.hpp>
#include <weft/scheduler/local_worker.hpp>

#include "dispatch/inline_queue.hpp"
#include "dispatch/virtual_clock.hpp"
#include "job/job_state.hpp"
#include "job/resume_caller.hpp"
#include "job/worker_cache.hpp"

namespace weft::detail {
namespace {

// On a pool, which promises no order, a child returns to the parent that awaits it as a call would, with no dispatch.
WEFT_ALWAYS_INLINE inline void resume_parent(JobCore& parent, bool in_loop) noexcept {
  LocalWorker* const worker = in_loop ? loop_state.worker : nullptr;
  if (worker == nullptr || !worker->may_continue() || !worker->serves(parent.dispatcher().cpu_pool()) ||
      current_observers() != 0) [[unlikely]] {
    return parent.schedule(Placement::Woken);
  }
  switch_to(parent);
  continue_with(parent.top());
}

}  // namespace

// A caller that ran the scope in place has suspended by now, so only a hop has anything to decide.
WEFT_ALWAYS_INLINE inline ScopeCall* ScopeJob::arrive(State& parents_state) noexcept {
  if (call_ == nullptr) return nullptr;
  call_->pending_ -= blocks_;
  if (call_->pending_ != 0) return nullptr;
  return call_->path_ != ScopeCall::Path::Hop || Decision::settle(parents_state) ? call_ : nullptr;
}

void ScopeCall::arrive(std::size_t count) noexcept {
  StateLock lock(waiter());
  const bool is_last = (pending_ -= count) == 0;
  lock.unlock();
  if (is_last) resume_caller(false);
}

// With both locks, which it gives back; `above` is not held if there is no parent. Returns the parent if this seals it.
WEFT_ALWAYS_INLINE inline JobCore* JobCore::leave(JobCore* parent, StateLock& lock, StateLock& above,
                                                  bool resumes_parent, bool in_loop) noexcept {
  const auto retire = [&]() WEFT_INLINE_LAMBDA {
    transition::retire(lock.state);
    const bool is_last = is_unreachable(lock.state);
    lock.unlock();
    if (parent != nullptr) above.unlock();
    if (is_last) delete this;
  };
  if (parent == nullptr) return retire(), nullptr;
  parent->children_.remove(*this);
  --parent->width_;
  if (is(kScoped)) {
    ScopeCall* const call = static_cast<ScopeJob*>(this)->arrive(above.state);
    retire();
    if (call != nullptr) call->resume_caller(in_loop);
    return nullptr;
  }
  if (is(kCohort)) [[unlikely]] {
    if (lock.state.is(kLostChild)) above.state.set(kLostChild);
  }
  if (resumes_parent) {
    const bool runs_parent = Decision::settle(above.state);
    retire();
    if (runs_parent) resume_parent(*parent, in_loop);
    return nullptr;
  }
  const bool is_sealed = transition::try_seal(above.state, !parent->children_.empty());
  const bool dismisses = !is_sealed && parent->try_dismiss_background(above.state);
  retire();
  if (dismisses) parent->dismiss_background();
  return is_sealed ? parent : nullptr;
}

// A result that nobody will take may borrow from the parent's scope, so the parent waits until it is gone.
WEFT_NOINLINE JobCore* JobCore::lock_and_leave(bool resumes_parent, bool in_loop) noexcept {
  for (bool parent_first = false;;) {
    StateLock above;
    if (parent_first) above.lock(*parent_);
    StateLock lock(*this);
    if (transition::has_unread_result(lock.state)) {
      transition::take_result(lock.state);
      lock.unlock();
      if (parent_first) above.unlock();
      drop_result();
    } else if (parent_first || parent_ == nullptr || above.try_lock(*parent_)) {
      return leave(parent_, lock, above, resumes_parent, in_loop);
    } else {
      parent_first = true;
    }
  }
}

// One at a time, so that a waiter further on can still be cancelled.
WEFT_NOINLINE void JobCore::tell_hooks(Hook* hook, bool more) noexcept {
  while (hook != nullptr) {
    hook->job_ended(*this);
    if (!more) return;
    const StateLock lock(*this);
    hook = hooks_.pop_front();
    more = !hooks_.empty();
  }
}

// Its parent outlives it, but may not outlive a copy of its context, or a thread that has installed its thread-locals.
WEFT_NOINLINE void JobCore::free_context(const Elements* elements, bool in_loop) noexcept {
  if (is(kExtendsElements)) {
    // A result's destructor, and the handlers of a parent that completes here, still see the thread-locals.
    const bool is_done_with_them = in_loop && (is(kScoped) || (is(kLaunched) && !parent_->is(kHasThreadLocals)));
    if (is_done_with_them && loop_state.installed == elements) change_context(nullptr);
    if (!elements->is_unique()) elements->keep_borrowed();
  }
  if (is(kOwnsElements)) elements->release();
  if (is(kOwnsDispatcher)) dispatcher_->release();
}

// The one path. A job with nothing to free and nobody to tell goes through it in one hold of its lock. Returns the
// parent if that is to complete next.
WEFT_ALWAYS_INLINE inline JobCore* JobCore::complete(bool in_loop) noexcept {
  StateLock lock(*this);
  transition::end_body(lock.state);
  if (!transition::try_seal(lock.state, !children_.empty())) {
    const bool dismisses = try_dismiss_background(lock.state);
    const bool closes = !hooks_.empty() && find_open_cohort(nullptr) != nullptr;
    if (closes) ++pins_;
    lock.unlock();
    if (dismisses) dismiss_background();
    if (closes) close_cohorts();
    return nullptr;
  }

  if (lock.state.is(kNeedsCleanup | kCancelling)) {
    const bool has_resources = !hooks_.empty() && hooks_.front()->is_resource();
    const bool is_more_than_closure = lock.state.is(kCancelling) || is(kLaunched) || has_resources;
    lock.unlock();
    is_more_than_closure ? free_closure_and_report(has_resources) : clean_up();
    lock.lock(*this);
  }

  const Elements* const elements = elements_;
  if (elements != nullptr) {
    const bool may_be_asked = lock.state.handles() != 0 || pins_ != 0 || lock.state.is(kUnanswered);
    name_ = may_be_asked ? elements->name : nullptr;
    if (name_ != nullptr) worker_cache.retain_name(*name_);
  }
  transition::complete(lock.state);

  // The parent's own wait is ended under the parent's lock, as the job leaves.
  const bool resumes_parent = lock.state.is(kAwaitedByParent) && hooks_.has_one();
  if (resumes_parent) hooks_.pop_front();
  const bool frees_context = is(kOwnsDispatcher | kOwnsElements) && (is(kOwnsElements) || !dispatcher_->is_immortal());
  if (!hooks_.empty() || frees_context) [[unlikely]] {
    Hook* const first = hooks_.pop_front();
    const bool more = !hooks_.empty();
    lock.unlock();
    if (first != nullptr) tell_hooks(first, more);
    if (frees_context) free_context(elements, in_loop);
    return lock_and_leave(resumes_parent, in_loop);
  }

  JobCore* const parent = parent_;
  StateLock above;
  if (transition::has_unread_result(lock.state) || parent == nullptr || !above.try_lock(*parent)) [[unlikely]] {
    lock.unlock();
    return lock_and_leave(resumes_parent, in_loop);
  }
  return leave(parent, lock, above, resumes_parent, in_loop);
}

WEFT_NOINLINE void JobCore::complete_ancestors() noexcept {
  for (JobCore* job = this; job != nullptr;) job = job->complete(false);
}

WEFT_NOINLINE void JobCore::complete_upwards(bool in_loop) noexcept {
  if (JobCore* parent = complete(in_loop)) parent->complete_ancestors();
}

// A joiner that needs no dispatch may block for the group, so it waits until this job has left the tree.
WEFT_NOINLINE void JobCore::complete_in_group(bool in_loop) noexcept {
  if (in_loop) {
    loop_state.group = nullptr;
    loop_state.forget_context();
  }
  const InlineQueue joiners;
  const RunMarker marker(nullptr, elements_->group.get());
  complete_upwards(in_loop);
}

WEFT_NOINLINE void JobCore::end_body_slowly(const Outcome& outcome, bool in_loop) noexcept {
  if (is_probing()) observer().body_ended(*this, outcome);
  if (!outcome.ok() && (outcome.is_failure() || !is_cancelled())) cancel(outcome.failure());
  const VirtualClock::Completion completion;
  is(kGrouped) ? complete_in_group(in_loop) : complete_upwards(in_loop);
}

void JobCore::end_body(const Outcome& outcome, bool in_loop) noexcept {
  if (!outcome.ok() || current_observers() != 0) [[unlikely]] {
    return end_body_slowly(outcome, in_loop);
  }
  is(kGrouped) ? complete_in_group(in_loop) : complete_upwards(in_loop);
}

void JobCore::free_closure_and_report(bool has_resources) noexcept {
  if (is(kLaunched) || is_cancelled()) drop_value();
  while (has_resources) {
    StateLock lock(*this);
    Hook* const resource = hooks_.pop_front();
    has_resources = !hooks_.empty() && hooks_.front()->is_resource();
    lock.unlock();
    resource->job_ended(*this);
  }
  clean_up();
  if (!failure_ || is(kScoped)) return;
  if (fails_parent()) {
    if (!is(kFailedFirst) || is(kAbandoned)) parent()->cancel(failure_);
  } else if (is(kLaunched)) {
    report_failure(*this, failure_);
  } else {
    note(kUnanswered);
  }
}

void JobCore::close() noexcept {
  if (StateLock::update(*this, [](State& state) { return transition::close(state); })) {
    end_body(Result<>::success(), false);
  }
}

bool JobCore::try_seal_open() noexcept {
  return StateLock::update(*this, [](State& state) { return transition::try_seal_open(state); });
}

void JobCore::complete_with(const Outcome& outcome) noexcept {
  if (!outcome.ok()) {
    StateLock lock(*this);
    failure_ = outcome.failure();
    lock.state.set(kCancelling | kHoldsResult);
  }
  end_body(Result<>::success(), false);
}

void JobCore::end_unreachable() noexcept {
  if (hooks_.empty()) return;
  ++pins_;  // It is being freed already.
  cancel();
}

void JobCore::add_handle() noexcept {
  StateLock::update(*this, [](State& state) {
    state.add_handle();
    state.set(kExposed);
    return true;
  });
}

// Until a job has retired, the thread that completes it sees to its result.
void JobCore::drop_handle() noexcept {
  StateLock lock(*this);
  lock.state.drop_handle();
  if (lock.state.handles() != 0) return;
  if (is_unreachable(lock.state)) {
    lock.unlock();
    delete this;
    return;
  }
  const bool is_lazy = lock.state.is(kUnstarted);
  if (!is_lazy) {
    if (!lock.state.is(kRetired) || !lock.state.is(kCompleted) || !transition::has_unread_result(lock.state)) return;
    transition::take_result(lock.state);
  }
  ++pins_;
  lock.unlock();
  is_lazy ? cancel() : drop_result();
  release();
}

WEFT_NOINLINE void JobCore::drop_result() noexcept {
  drop_value();
  if (is(kUnanswered)) report_unobserved();
  std::exception_ptr failure;
  const StateLock lock(*this);
  failure = std::exchange(failure_, nullptr);
}

void JobCore::drop_remains() noexcept {
  if (is(kUnanswered)) {
    ++pins_;  // It is being freed already.
    report_unobserved();
  }
  if (name_ != nullptr) worker_cache.release_name(*name_);
}

void JobCore::report_unobserved() noexcept {
  if (!note(kObserved).is(kObserved)) report_to_process(this, failure_);
}

}  // namespace weft::detail
