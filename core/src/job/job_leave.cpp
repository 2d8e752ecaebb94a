// How a completed job leaves its parent, and what its thread goes on with.
//
// Siblings that one worker runs in a row leave together, in one hold of the parent's lock: taking it for each would
// pull its line away from the core that is launching or cancelling more. A job lingers in its parent only while its
// thread runs a sibling, which keeps the parent from completing anyway.
#include <weft/continuation/wait.hpp>
#include <weft/job/job_core.hpp>

#include "dispatch/schedule.hpp"

namespace weft::detail {
namespace {

JobCore* take_lingerers() noexcept {
  return loop_state.on_worker ? static_cast<JobCore*>(std::exchange(loop_state.lingering, nullptr)) : nullptr;
}

JobCore* next_lingerer(const JobCore& job) noexcept { return static_cast<JobCore*>(job.next_in_queue); }

}  // namespace

// The orders pair with Coroutine::release().
[[gnu::always_inline]] inline bool JobCore::release_self_unless_last() noexcept {
  for (std::uint32_t refs = refs_.load(std::memory_order_acquire); refs != kSelfRef;) {
    if (refs_.compare_exchange_weak(refs, refs - kSelfRef, std::memory_order_acq_rel, std::memory_order_acquire)) {
      return true;
    }
  }
  return false;
}

// With `siblings`, a list through the queue links. Returns the parent if this seals it. All may be gone afterwards.
JobCore* JobCore::leave_parent(JobCore* siblings) noexcept {
  JobCore* const parent = parent_;
  if (parent == nullptr) [[unlikely]] {
    if ((refs_.load(std::memory_order_relaxed) & kSelfRef) != 0 && !release_self_unless_last()) delete this;
    return nullptr;
  }
  JobCore* unwanted = nullptr;
  parent->lock_.lock();
  for (JobCore* job = this;; job = std::exchange(siblings, next_lingerer(*siblings))) {
    parent->children_.remove(*job);
    if (!job->release_self_unless_last()) {
      if (job->is(HoldsValue) || job->failure_) [[unlikely]] {
        job->drop_result_within_parent();
      }
      job->next_in_queue = std::exchange(unwanted, job);
    }
    if (siblings == nullptr) break;
  }
  const bool sealed = parent->try_seal();
  parent->lock_.unlock();
  while (unwanted != nullptr) delete std::exchange(unwanted, next_lingerer(*unwanted));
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

[[gnu::noinline]] void JobCore::leave_and_complete_parent(JobCore* siblings) noexcept {
  if (JobCore* sealed = leave_parent(siblings)) {
    sealed->lock_.lock();
    sealed->complete_upwards(false);
  }
}

void JobCore::stop_lingering() noexcept { leave_and_complete_parent(next_lingerer(*this)); }

// Those whose run needs nothing set up: they share their parent's dispatcher, and have no thread-locals or claims.
// Not a scope, which returns into the parent: the loop could then go on past the parent's end.
const void* JobCore::family() const noexcept {
  return is(OwnsDispatcher | HasThreadLocals | Owned | Scoped) ? nullptr : parent_;
}

// A result with a destructor is not kept waiting. A completed job still points to the dispatcher that it borrowed.
[[gnu::always_inline]] inline bool JobCore::try_go_on_with_sibling() noexcept {
  if (!loop_state.on_worker || is(HoldsValue) || dispatcher().cpu_pool() == nullptr) return false;
  Worker& worker = *Worker::current();
  auto* const sibling = static_cast<JobCore*>(worker.try_take_back_of(parent_));
  if (sibling == nullptr) return false;
  if (take_up(*sibling) != 0) [[unlikely]] {
    sibling->set_queued(true);
    worker.accept(*sibling, TaskKind::Cpu, Placement::Child);
    return false;
  }
  next_in_queue = std::exchange(loop_state.lingering, this);
  sibling->enter();
  return true;
}

bool JobCore::try_linger() noexcept {
  return family() != nullptr && !is(FailedFirst | Unanswered) && current_observers() == 0 && try_go_on_with_sibling();
}

void JobCore::leave_in_loop() noexcept {
  if (!try_go_on_with_sibling()) leave_and_complete_parent(take_lingerers());
}

// A Scoped job's parent is waiting for it, and so is never sealed by its leaving.
void JobCore::return_to_caller(bool in_loop) noexcept {
  {
    const SpinGuard guard(parent_->lock_);
    parent_->children_.remove(*this);
  }
  resume_caller(in_loop);
}

// Under the lock, which it releases. On a pool, which promises no order, a child that only its parent awaits returns to
// it as a call would, with no dispatch, unless a BlockingRegion has cost it its permit.
void JobCore::end_with_hooks() noexcept {
  Hook& first = *hooks_.front();
  Wait* const wait = hooks_.after(first) == nullptr ? first.plain_wait() : nullptr;
  if (wait != nullptr && &wait->waiter() == parent_ && loop_state.on_worker && worker_for(dispatcher()) != nullptr &&
      Worker::current()->has_permit()) [[likely]] {
    hooks_.remove(first);
    lock_.unlock();
    leave_parent(take_lingerers());  // The parent is waiting, and holds a handle: it is not sealed, nor this freed.
    return wait->resume_in_loop();
  }
  tell_hooks();
  is(Scoped) ? return_to_caller(true) : leave_in_loop();
}

}  // namespace weft::detail
