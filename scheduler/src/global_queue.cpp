#include "global_queue.hpp"

#include <weft/scheduler/thread_number.hpp>

namespace weft::detail {

GlobalQueue::Producer::Producer(GlobalQueue& queue) noexcept
    : queue_(queue), lane_(queue.lanes_[this_thread_number() % kLanes]), guard_(lane_.lock) {}

void GlobalQueue::Producer::push(Runnable& task) noexcept {
  if (!lane_.token || !lane_.token->valid()) [[unlikely]] {
    lane_.token.emplace(queue_.cells_);
  }
  lane_.pushes.add();
  Runnable* const item = &task;
  if (!lane_.token->valid() || !queue_.cells_.enqueue_bulk(*lane_.token, &item, 1)) [[unlikely]] {
    const SpinGuard guard(queue_.overflow_lock_);
    queue_.overflow_.push(task);
    queue_.overflowed_.store(true, std::memory_order_relaxed);
  }
  queue_.size_.fetch_add(1, std::memory_order_seq_cst);
}

std::size_t GlobalQueue::Consumer::pop(std::span<Runnable*> tasks) noexcept {
  pops_.add();
  std::size_t count = 0;
  if (queue_.overflowed_.load(std::memory_order_relaxed)) [[unlikely]] {
    overflow_first_ = !overflow_first_;  // In turn, so that neither list starves the other.
    if (overflow_first_) {
      tasks[0] = queue_.pop_overflow();
      count = tasks[0] != nullptr ? 1 : 0;
    }
  }
  if (count == 0) count = queue_.cells_.try_dequeue_bulk(token_, tasks.data(), tasks.size());
  if (count != 0) queue_.size_.fetch_sub(static_cast<std::int64_t>(count), std::memory_order_seq_cst);
  return count;
}

Runnable* GlobalQueue::pop_overflow() noexcept {
  const SpinGuard guard(overflow_lock_);
  Runnable* task = overflow_.pop();
  overflowed_.store(!overflow_.empty(), std::memory_order_relaxed);
  return task;
}

std::uint64_t GlobalQueue::pushes() const noexcept {
  std::uint64_t sum = 0;
  for (const Lane& lane : lanes_) sum += lane.pushes.value();
  return sum;
}

void GlobalQueue::wait_for_producers() noexcept {
  for (Lane& lane : lanes_) {
    const SpinGuard guard(lane.lock);
  }
}

}  // namespace weft::detail
