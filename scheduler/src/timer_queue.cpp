#include <algorithm>
#include <utility>
#include <weft/scheduler/timer_queue.hpp>

#include "scheduler_state.hpp"
#include "spare_pool.hpp"

namespace weft::detail {

// A timer that moves to another queue is in one or the other all the time.
bool TimerNode::cancel() noexcept {
  while (TimerQueue* queue = queue_.load(std::memory_order_acquire)) {  // Pairs with insert().
    const SpinGuard guard(queue->lock_);
    if (queue_.load(std::memory_order_relaxed) != queue) continue;
    queue->remove(*this);
    queue_.store(nullptr, std::memory_order_relaxed);
    return true;
  }
  return false;
}

bool TimerQueue::add(TimerNode& timer, Duration delay, Instant& deadline) noexcept {
  const Instant now = Clock::now();
  const SpinGuard guard(lock_);
  if (closed_) return false;
  last_added_ = std::max(now, last_added_ + Clock::duration(1));
  deadline = timer.deadline_ = delay.after(last_added_);
  insert(timer);
  return true;
}

TimerNode* TimerQueue::pop_due(Instant time) noexcept {
  const SpinGuard guard(lock_);
  TimerNode* const first = root();
  if (first == nullptr || first->deadline_ > time) return nullptr;
  remove(*first);
  first->queue_.store(nullptr, std::memory_order_relaxed);
  return first;
}

Instant TimerQueue::next_deadline() noexcept {
  const SpinGuard guard(lock_);
  return empty() ? Instant::max() : root()->deadline_;
}

void TimerQueue::close() noexcept {
  {
    const SpinGuard guard(lock_);
    closed_ = true;
    if (empty()) return;
  }
  std::exception_ptr failure;
  try {
    Monitor& spare = spare_pool().monitor;
    spare.ensure_started();
    move_to(spare.ordered_timers());
    return spare.wake_by(Instant::min());
  } catch (...) {
    failure = std::current_exception();
  }
  while (TimerNode* timer = pop_due(Instant::max())) timer->expire_early(failure);
}

void TimerQueue::reopen() noexcept {
  const SpinGuard guard(lock_);
  closed_ = false;
}

// Nothing moves out of the spare pool, so the two locks have an order.
void TimerQueue::move_to(TimerQueue& other) noexcept {
  const SpinGuard own(lock_);
  const SpinGuard theirs(other.lock_);
  while (TimerNode* first = root()) {
    remove(*first);
    other.insert(*first);
  }
}

void TimerQueue::insert(TimerNode& timer) noexcept {
  timer.child_ = nullptr;
  timer.queue_.store(this, std::memory_order_release);
  TimerNode* const last = std::exchange(last_, &timer);
  const bool follows = last != nullptr && last->deadline_ <= timer.deadline_;
  if (meld(follows ? last : root(), &timer) == &timer) set_root(&timer);
}

// What its children make takes its place, since none of them is due before its parent.
void TimerQueue::remove(TimerNode& timer) noexcept {
  TimerNode* heir = meld_siblings(timer.child_);
  const bool is_root = &timer == root();
  if (last_ == &timer) last_ = is_root ? nullptr : timer.previous_;
  if (is_root) return set_root(heir);
  if (timer.next_ != nullptr) timer.next_->previous_ = heir != nullptr ? heir : timer.previous_;
  if (heir != nullptr) {
    heir->previous_ = timer.previous_;
    heir->next_ = timer.next_;
  }
  (timer.previous_->child_ == &timer ? timer.previous_->child_ : timer.previous_->next_) =
      heir != nullptr ? heir : timer.next_;
}

// The later becomes a child of the sooner, and must be a root. A root's own `next_` and `previous_` mean nothing.
TimerNode* TimerQueue::meld(TimerNode* first, TimerNode* second) noexcept {
  if (first == nullptr || second == nullptr) return first != nullptr ? first : second;
  if (second->deadline_ < first->deadline_) std::swap(first, second);
  second->previous_ = first;
  second->next_ = std::exchange(first->child_, second);
  if (second->next_ != nullptr) second->next_->previous_ = second;
  return first;
}

// In pairs from the left, then the pairs from the right.
TimerNode* TimerQueue::meld_siblings(TimerNode* first) noexcept {
  TimerNode* pairs = nullptr;
  while (first != nullptr) {
    TimerNode* second = first->next_;
    TimerNode* rest = second != nullptr ? second->next_ : nullptr;
    TimerNode* pair = meld(first, second);
    pair->next_ = std::exchange(pairs, pair);
    first = rest;
  }
  TimerNode* root = nullptr;
  while (pairs != nullptr) root = meld(root, std::exchange(pairs, pairs->next_));
  return root;
}

}  // namespace weft::detail
