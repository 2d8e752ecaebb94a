#include "dispatch/timer_heap.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {

Instant TimerHeap::add(Timer& timer, Instant now, Duration delay) noexcept {
  last_added_ = std::max(now, last_added_ + Clock::duration(1));
  timer.deadline_ = delay.after(last_added_);
  add(timer);
  return timer.deadline_;
}

void TimerHeap::add(Timer& timer) noexcept {
  timer.child_ = nullptr;
  timer.queued_ = true;
  root_ = meld(root_, &timer);
}

bool TimerHeap::remove(Timer& timer) noexcept {
  if (!std::exchange(timer.queued_, false)) return false;
  Timer* children = meld_siblings(timer.child_);
  if (&timer == root_) {
    root_ = children;
    return true;
  }
  (timer.previous_->child_ == &timer ? timer.previous_->child_ : timer.previous_->next_) = timer.next_;
  if (timer.next_ != nullptr) timer.next_->previous_ = timer.previous_;
  root_ = meld(root_, children);
  return true;
}

Timer* TimerHeap::pop_due(Instant time) noexcept {
  Timer* first = root_;
  if (first == nullptr || first->deadline_ > time) return nullptr;
  remove(*first);
  return first;
}

// Both are roots, whose own `next_` and `previous_` mean nothing.
Timer* TimerHeap::meld(Timer* first, Timer* second) noexcept {
  if (first == nullptr || second == nullptr) return first != nullptr ? first : second;
  if (second->deadline_ < first->deadline_) std::swap(first, second);
  second->previous_ = first;
  second->next_ = std::exchange(first->child_, second);
  if (second->next_ != nullptr) second->next_->previous_ = second;
  return first;
}

// In pairs from the left, then the pairs from the right.
Timer* TimerHeap::meld_siblings(Timer* first) noexcept {
  Timer* pairs = nullptr;
  while (first != nullptr) {
    Timer* second = first->next_;
    Timer* rest = second != nullptr ? second->next_ : nullptr;
    Timer* pair = meld(first, second);
    pair->next_ = std::exchange(pairs, pair);
    first = rest;
  }
  Timer* root = nullptr;
  while (pairs != nullptr) root = meld(root, std::exchange(pairs, pairs->next_));
  return root;
}

}  // namespace weft::detail
