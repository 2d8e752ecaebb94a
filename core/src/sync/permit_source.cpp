#include <atomic>
#include <cstddef>
#include <stdexcept>
#include <weft/continuation/operation.hpp>
#include <weft/job/job_core.hpp>
#include <weft/scheduler/coroutine_scheduler.hpp>
#include <weft/scheduler/local_worker.hpp>
#include <weft/sync/permit_source.hpp>

#include "dispatch/inline_queue.hpp"
#include "sync/lock_patience.hpp"

namespace weft::detail {
namespace {

/// The lock that this worker last had to wait for, in which of its tasks, and whether that left it to a waiter.
struct LastTurn {
  const PermitSource* source = nullptr;
  std::uint64_t task = 0;
  bool is_passed_on = false;
};
WEFT_THREAD_LOCAL LastTurn last_turn;
WEFT_THREAD_LOCAL LockPatience patience;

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

WEFT_ALWAYS_INLINE inline bool PermitSource::take_or_queue(std::size_t count, PermitWait* waiter) noexcept {
  const std::size_t free = lock();
  const bool takes = free >= count && waiters_.empty();
  if (!takes && waiter != nullptr) waiters_.push_back(*waiter);
  unlock(takes ? free - count : free);
  return takes;
}

bool PermitSource::take_guarded(std::size_t count) noexcept { return take_or_queue(count, nullptr); }

void PermitSource::release_guarded(std::size_t count) noexcept {
  const std::size_t free = lock() + count;
  if (last_turn.source == this) last_turn.is_passed_on = !waiters_.empty();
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
  const std::size_t free = lock() + (has_taken ? waiter.count_ : 0);
  --standing_back_;
  if (waiter.stage_ == PermitWait::Stage::Withdrawn) return unlock_and_grant(free), true;
  const bool takes = has_taken || (free >= waiter.count_ && waiters_.empty());
  waiter.stage_ = takes ? PermitWait::Stage::Granted : PermitWait::Stage::Asking;
  if (!takes) {
    waiters_.push_back(waiter);
    waiter.waiter().set_queued(Coroutine::Queued::No);
  }
  unlock(takes ? free - waiter.count_ : free);
  return takes;
}

void PermitSource::disown() noexcept {
  const std::size_t free = lock();
  owned_ = false;
  unlock_and_grant(free);
}

bool PermitWait::start(Frame& caller, bool must_give_way) {
  bind(caller);
  if (waiter().is_cancelled()) return must_give_way && give_way(caller);
  if (const Frame* holder = source().holder_.load(std::memory_order_relaxed);
      holder != nullptr && is_waiting_for(holder, caller)) {
    throw std::logic_error("weft: this coroutine locked a Mutex that it holds already; a Mutex is not re-entrant");
  }
  if ((must_give_way || has_just_passed_on()) && has_rival_workers()) {
    source().stand_back(*this);
    waiter().set_queued(Coroutine::Queued::OnPool);
    loop_state.worker->accept(*this, TaskKind::Cpu, Placement::Yield);
    return suspend();
  }
  const bool has_taken = is_lock() && has_rival_workers() && try_take_soon();
  if (!has_taken && !source().take_or_queue(count_, this)) return suspend();
  stage_ = Stage::Granted;
  return must_give_way && give_way(caller);
}

// With one worker, or in a run inside another, the order of arrival could be observed.
bool PermitWait::has_rival_workers() const noexcept {
  const CoroutineScheduler* const pool = dispatched(waiter()).dispatcher().cpu_pool();
  return loop_state.worker != nullptr && loop_state.worker->serves(pool) && pool->options().core_threads > 1;
}

// A semaphore's permits are mostly held across suspensions, so its queue is there to stay.
inline bool PermitWait::is_lock() const noexcept {
  const WaitTarget::Kind kind = target().kind;
  return kind == WaitTarget::Kind::Mutex || kind == WaitTarget::Kind::ReadLock || kind == WaitTarget::Kind::WriteLock;
}

inline bool PermitWait::has_just_passed_on() const noexcept {
  return last_turn.is_passed_on && last_turn.source == &source() && loop_state.worker != nullptr &&
         last_turn.task == loop_state.worker->cpu_tasks();
}

bool PermitWait::try_take_soon() const noexcept {
  patience.let_queue_drain([this] { return source().is_guarded(); }, source().grants_);
  return !source().is_guarded() && patience.wait([this] { return source().take_if_open(count_); });
}

bool PermitWait::finish() const noexcept {
  if (is_lock() && loop_state.worker != nullptr)
    last_turn = {.source = &source(), .task = loop_state.worker->cpu_tasks()};
  return stage_ == Stage::Granted;
}

void PermitWait::come_back(Placement placement) noexcept {
  const bool has_taken = source().take_if_open(count_) || (is_lock() && try_take_soon());
  if (source().come_back(*this, has_taken)) resume(placement);
}

void PermitWait::unbias(Bias& bias) noexcept { Access<Runnable>::unbias(waiter(), bias); }

const void* PermitWait::group() const noexcept { return waiter().group_of_tree(); }

bool PermitWait::withdraw() noexcept { return source().withdraw(*this); }

}  // namespace weft::detail
