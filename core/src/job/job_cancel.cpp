// How cancellation goes down the tree, and a failure up.
#include <optional>
#include <weft/job/job_core.hpp>

#include "dispatch/inline_queue.hpp"
#include "prefetch.hpp"

namespace weft::detail {

// On the way up, each job is kept alive by the failing one, which cannot complete before this returns.
void JobCore::cancel(const std::exception_ptr& failure, std::uint32_t reason) noexcept {
  if (!failure) {
    const Ref keep(this);  // A coroutine that unwinds inline may destroy the caller's handle.
    if (mark_cancelled(nullptr, reason)) spread_cancellation();
    return;
  }
  for (JobCore* job = this; job->mark_cancelled(failure, FailedFirst); job = job->parent_) {
    job->spread_cancellation();
    if (!job->fails_parent()) return;
  }
}

void JobCore::cancel_children() {
  update(ForkCancelled);
  for (const Ref<JobCore>& child : children()) {
    if (!child->is(Shielded)) child->cancel();
  }
}

// True for the first cause: the caller must then spread it.
bool JobCore::mark_cancelled(const std::exception_ptr& failure, std::uint32_t reason) noexcept {
  lock_.lock();
  const bool news = failure && failure != failure_ && !is(Sealed);
  const bool suppressed = news && failure_;
  if (news && !failure_) failure_ = failure;
  const bool first = mark_locked(reason);
  lock_.unlock();
  if (suppressed) report_suppressed(*this, failure);
  return first;
}

inline bool JobCore::mark_locked(std::uint32_t reason) noexcept {
  const std::uint32_t before = state();
  if ((before & (Cancelling | Sealed)) != 0) return false;
  const std::uint32_t bodiless = before & (Unstarted | Open);
  set_state((before & ~bodiless) | Cancelling | reason | (bodiless != 0 ? Abandoned : 0U));
  return true;
}

// Depth first with no stack: the way back is the parent pointers, and each job on the path is retained.
void JobCore::spread_cancellation() noexcept {
  // ~OwnedScope on top of this walk would wait for jobs that it has yet to reach. So coroutines that need no dispatch
  // run after it, and a cancellation handler counts as its coroutine.
  std::optional<InlineQueue> resumed;
  std::optional<RunMarker> marker;
  if (is(Owned)) [[unlikely]] {
    resumed.emplace();
    const SpinGuard guard(lock_);
    marker.emplace(nullptr, is(Completed) ? nullptr : claims());
  }
  for (JobCore* job = this;;) {
    if (JobCore* next = job->cancel_next_child()) {
      job = next;
      continue;
    }
    job->stop_body();
    if (job == this) return;
    std::exchange(job, job->parent_)->release();
  }
}

// Returns the job that the walk goes on with, or null if no child is left. Children come and go while no lock is held,
// so the list is its own cursor: each child that has been seen moves to the back. Only the thread that marked this job
// walks it.
//
// Most children are leaves with only a wait to end, and are done here with no reference taken: this job's lock keeps
// the child alive until its wait is pinned, and the pin does from then on.
inline JobCore* JobCore::cancel_next_child() noexcept {
  lock_.lock();
  JobCore* const child = children_.front();
  if (child == nullptr || std::exchange(child->seen_by_cancellation_, true)) {
    lock_.unlock();
    return nullptr;
  }
  children_.rotate();
  JobCore* const sibling = children_.front();
  prefetch_to_write(sibling, sizeof(JobCore));

  child->lock_.lock();
  const bool marked = !child->is(Shielded) && child->mark_locked(0);
  const bool descend = marked && (!child->children_.empty() || child->is(Abandoned | HasStopSource));
  child->lock_.unlock();
  if (marked) set_state(state() | LostChild);
  if (descend) child->retain();
  const bool pinned = marked && !descend && child->decision_.interrupt();
  lock_.unlock();
  // Siblings would only push each other out of the worker's slot.
  if (pinned) child->end_pinned_wait(sibling == child ? Placement::Woken : Placement::Child);
  return descend ? child : this;
}

void JobCore::stop_body() noexcept {
  if (is(Abandoned)) return end_body(Result<>::success(), false);
  if (is(HasStopSource)) {
    std::optional<std::stop_source> source;
    {
      const SpinGuard guard(lock_);
      for (Hook* hook = hooks_.front(); hook != nullptr && !source; hook = hooks_.after(*hook)) {
        if (hook->stop_source() != nullptr) source = *hook->stop_source();
      }
    }
    if (source) source->request_stop();
  }
  if (decision_.interrupt()) end_pinned_wait(Placement::Woken);
}

std::stop_token JobCore::make_stop_token() {
  struct StopSource final : Hook, Pooled {
    void job_ended(JobCore& /*job*/) noexcept override { delete this; }
    bool is_resource() const noexcept override { return true; }
    std::stop_source* stop_source() noexcept override { return &source; }

    std::stop_source source;
  };
  auto* resource = new StopSource;
  add_resource(*resource);
  if ((update(HasStopSource) & Cancelling) != 0) resource->source.request_stop();
  return resource->source.get_token();
}

std::exception_ptr JobCore::settled_failure() const noexcept {
  const SpinGuard guard(lock_);
  return is(Sealed | FailedFirst) ? failure_ : nullptr;
}

std::exception_ptr JobCore::observe_failure() noexcept {
  const SpinGuard guard(lock_);
  set_state(state() | Observed);
  if (is(Completed) && !is(HasHandlers) && has_one_handle()) return std::exchange(failure_, nullptr);
  return is(Sealed | FailedFirst) ? failure_ : nullptr;
}

}  // namespace weft::detail
