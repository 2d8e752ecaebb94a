#include <atomic>
#include <cstddef>
#include <weft/sync/permit_source.hpp>

#include "dispatch/inline_queue.hpp"

namespace weft::detail {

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
  grants_.add();
  first->stage_ = PermitWait::Stage::Granted;
  return waiters_.pop_front();
}

WEFT_ALWAYS_INLINE inline void PermitSource::unlock_and_grant(std::size_t free) noexcept {
  PermitWait* const first = grant_first(free);
  if (first == nullptr && !owned_ && free == count_ && standing_back_ == 0) return delete this;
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

inline bool PermitSource::take_or_queue_locked(std::size_t count, PermitWait* waiter, std::size_t& free) noexcept {
  const bool takes = free >= count && waiters_.empty();
  if (takes) free -= count;
  if (!takes && waiter != nullptr) waiters_.push_back(*waiter);
  return takes;
}

bool PermitSource::take_or_queue(std::size_t count, PermitWait* waiter) noexcept {
  std::size_t free = lock();
  const bool takes = take_or_queue_locked(count, waiter, free);
  unlock(free);
  return takes;
}

void PermitSource::release_guarded(std::size_t count) noexcept {
  const std::size_t free = lock() + count;
  PermitWait::note_release(*this, !waiters_.empty());
  unlock_and_grant(free);
}

bool PermitSource::withdraw(PermitWait& waiter) noexcept {
  const std::size_t free = lock();
  const bool is_queued = waiter.stage_ == PermitWait::Stage::Asking;
  if (waiter.stage_ == PermitWait::Stage::StandingBack) waiter.stage_ = PermitWait::Stage::Withdrawn;
  if (is_queued) waiters_.remove(waiter);
  unlock_and_grant(free);
  return is_queued;
}

void PermitSource::stand_back(PermitWait& waiter) noexcept {
  const SpinGuard guard(lock_);
  waiter.stage_ = PermitWait::Stage::StandingBack;
  ++standing_back_;
}

bool PermitSource::come_back(PermitWait& waiter, bool has_taken) noexcept {
  std::size_t free = lock();
  --standing_back_;
  if (waiter.stage_ == PermitWait::Stage::Withdrawn) {
    unlock_and_grant(free + (has_taken ? waiter.count_ : 0));
    return true;
  }
  const bool takes = has_taken || take_or_queue_locked(waiter.count_, &waiter, free);
  waiter.stage_ = takes ? PermitWait::Stage::Granted : PermitWait::Stage::Asking;
  if (!takes) waiter.waiter().set_queued(Coroutine::Queued::No);
  unlock(free);
  return takes;
}

void PermitSource::disown() noexcept {
  const std::size_t free = lock();
  owned_ = false;
  unlock_and_grant(free);
}

}  // namespace weft::detail
