#include <atomic>
#include <cstddef>
#include <stdexcept>
#include <weft/job/job_core.hpp>
#include <weft/sync/permit_source.hpp>

#include "dispatch/inline_queue.hpp"

namespace weft::detail {
namespace {

bool is_waiting_for(const Frame* outer, const Frame& innermost) noexcept {
  const JobCore* job = &job_of(innermost.coroutine());
  for (const Frame* frame = &innermost; frame != outer;) {
    frame = frame->caller();
    if (frame != nullptr) continue;
    if (!job->is(JobCore::kScoped)) return false;
    job = job->parent();
    frame = &job->top();
  }
  return true;
}

}  // namespace

WEFT_ALWAYS_INLINE inline std::size_t PermitSource::lock() noexcept {
  lock_.lock();
  const std::size_t word = word_.load(std::memory_order_relaxed);
  return (word & kGuarded) != 0 ? word & ~kGuarded : word_.fetch_or(kGuarded, std::memory_order_acquire);
}

WEFT_ALWAYS_INLINE inline void PermitSource::unlock(std::size_t free) noexcept {
  const bool stays_guarded = !waiters_.empty() || !owned_;
  word_.store(stays_guarded ? free | kGuarded : free, std::memory_order_release);
  lock_.unlock();
}

WEFT_ALWAYS_INLINE inline PermitWait* PermitSource::grant_first(std::size_t& free) noexcept {
  PermitWait* const first = waiters_.front();
  if (first == nullptr || first->count_ > free) return nullptr;
  free -= first->count_;
  first->granted_ = true;
  return waiters_.pop_front();
}

WEFT_ALWAYS_INLINE inline void PermitSource::unlock_and_grant(std::size_t free) noexcept {
  PermitWait* const first = grant_first(free);
  if (first == nullptr && !owned_ && free == count_) return delete this;
  if (first != nullptr && free != 0 && !waiters_.empty()) return unlock_and_grant_more(*first, free);
  unlock(free);
  if (first != nullptr) first->resume();
}

// None runs inline before all are woken: it may cancel a later one, and wait for it.
WEFT_NOINLINE void PermitSource::unlock_and_grant_more(PermitWait& first, std::size_t free) noexcept {
  Ring<PermitWait> others;
  while (PermitWait* other = grant_first(free)) others.push_back(*other);
  unlock(free);
  if (others.empty()) return first.resume();
  const InlineQueue woken;
  for (PermitWait* wait = &first; wait != nullptr; wait = others.pop_front()) wait->resume();
}

WEFT_ALWAYS_INLINE inline bool PermitSource::take_or_queue(std::size_t count, PermitWait* waiter) noexcept {
  const std::size_t free = lock();
  const bool takes = free >= count && waiters_.empty();
  if (!takes && waiter != nullptr) waiters_.push_back(*waiter);
  unlock(takes ? free - count : free);
  return takes;
}

bool PermitSource::take_guarded(std::size_t count) noexcept { return take_or_queue(count, nullptr); }

void PermitSource::release_guarded(std::size_t count) noexcept { unlock_and_grant(lock() + count); }

bool PermitSource::withdraw(PermitWait& waiter) noexcept {
  const std::size_t free = lock();
  const bool is_queued = !waiter.granted_;
  if (is_queued) waiters_.remove(waiter);
  unlock_and_grant(free);
  return is_queued;
}

void PermitSource::disown() noexcept {
  const std::size_t free = lock();
  owned_ = false;
  unlock_and_grant(free);
}

bool PermitWait::start(Frame& caller) {
  bind(caller);
  if (waiter().is_cancelled()) return false;
  if (const Frame* holder = source().holder_.load(std::memory_order_relaxed);
      holder != nullptr && is_waiting_for(holder, caller)) {
    throw std::logic_error("weft: this coroutine locked a Mutex that it holds already; a Mutex is not re-entrant");
  }
  if (!source().take_or_queue(count_, this)) return suspend();
  granted_ = true;
  return false;
}

bool PermitWait::withdraw() noexcept { return source().withdraw(*this); }

}  // namespace weft::detail
