#include "dispatch/event_loop.hpp"

#include <mutex>
#include <utility>
#include <weft/scheduler/os.hpp>
#include <weft/scheduler/prefetch.hpp>

#include "dispatch/inline_queue.hpp"
#include "dispatch/task_run.hpp"
#include "dispatch/virtual_clock.hpp"

namespace weft::detail {

void EventLoop::dispatch_as(DispatchedTask& task, Placement /*placement*/) {
  if (!runs_on_this_thread()) return add_arrival(task);
  take_arrivals();
  queue_.push(task);
  ++queued_;
  if (has_host_.load()) wake_if_idle();
}

WEFT_NOINLINE void EventLoop::add_arrival(DispatchedTask& task) {
  std::unique_lock lock(lock_);
  if (thread_.load() == 0) {
    lock.unlock();
    return dispatch_when_closed(task);
  }
  arrivals_.push(task);
  arrived_.store(arrived_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  const bool must_wake = std::exchange(wants_wake_, false);
  lock.unlock();
  if (must_wake) wake();
}

void EventLoop::schedule_after(Duration delay, Timer& timer) {
  timer.dispatch_on_fire();
  Instant deadline;
  if (timer.is_urgent() || thread_.load() == 0 || !timers_.add(Access<Timer>::node(timer), delay, deadline)) {
    return DispatcherCore::schedule_after(delay, timer);
  }
  std::unique_lock lock(lock_);
  const bool must_wake = deadline <= timers_.next_deadline() && std::exchange(wants_wake_, false);
  lock.unlock();
  if (must_wake) wake();
}

bool EventLoop::open(const std::function<void()>* wake_host) noexcept {
  const SpinGuard host_guard(host_lock_);
  const SpinGuard guard(lock_);
  if (thread_.load() != 0) return false;
  timers_.reopen();
  wake_host_ = wake_host;
  has_host_.store(wake_host != nullptr);
  wants_wake_ = true;
  thread_.store(this_thread_number());
  return true;
}

TaskQueue<DispatchedTask> EventLoop::close() noexcept {
  if (has_host_.load()) forget_host();
  TaskQueue<DispatchedTask> left;
  left.append(queue_);
  queued_ = 0;
  {
    const SpinGuard guard(lock_);
    thread_.store(0);
    arrived_.store(0, std::memory_order_relaxed);
    left.append(arrivals_);
  }
  timers_.close();
  return left;
}

void EventLoop::wake() noexcept {
  parker_.unpark();
  if (!has_host_.load()) return;
  const SpinGuard host_guard(host_lock_);
  try {
    if (wake_host_ != nullptr) (*wake_host_)();
  } catch (...) {
    report_to_process(nullptr, std::current_exception());
  }
}

void EventLoop::wake_if_idle() noexcept {
  std::unique_lock lock(lock_);
  const bool must_wake = std::exchange(wants_wake_, false);
  lock.unlock();
  if (must_wake) wake();
}

void EventLoop::forget_host() noexcept {
  const SpinGuard host_guard(host_lock_);
  wake_host_ = nullptr;
}

void EventLoop::run_until(const std::atomic<bool>& done) noexcept {
  const InlineQueue::Pause pause;
  VirtualClock::BlockedCall call;
  for (TaskRun tasks; !done.load();) {
    if (DispatchedTask* task = next_task()) {
      tasks.run(*task);
      continue;
    }
    tasks.pause();
    if (!done.load() && !VirtualClock::run_during(call)) sleep();
  }
}

std::size_t EventLoop::pump() noexcept {
  const InlineQueue::Pause pause;
  fire_due_timers();
  if (has_host_.load()) {
    const SpinGuard guard(lock_);
    wants_wake_ = true;
  }
  take_arrivals();
  const std::size_t ready = queued_;
  TaskRun tasks;
  for (std::size_t ran = 0; ran < ready; ++ran) {
    DispatchedTask* task = pop();
    if (task == nullptr) return ran;  // A nested loop has run the rest.
    tasks.run(*task);
  }
  return ready;
}

Instant EventLoop::next_deadline() noexcept {
  const SpinGuard guard(lock_);
  wants_wake_ = true;
  return queued_ != 0 || !arrivals_.empty() || InlineQueue::has_tasks() ? Instant{} : timers_.next_deadline();
}

DispatchedTask* EventLoop::next_task() noexcept {
  fire_due_timers();
  return pop();
}

// Reading the clock takes as long as a small task.
void EventLoop::fire_due_timers() noexcept {
  if (timers_.empty()) return;
  const Instant first = timers_.next_deadline();
  if (os::is_far_ahead(first)) return;
  const Instant now = Clock::now();
  if (first > now) return;
  while (TimerNode* timer = timers_.pop_due(now)) Access<Timer>::timer(*timer).fire();
}

void EventLoop::take_arrivals() noexcept {
  if (arrived_.load(std::memory_order_relaxed) == 0) return;
  const SpinGuard guard(lock_);
  queued_ += arrived_.load(std::memory_order_relaxed);
  arrived_.store(0, std::memory_order_relaxed);
  queue_.append(arrivals_);
}

// Another thread may have written the task after it.
DispatchedTask* EventLoop::pop() noexcept {
  if (queued_ == 0) take_arrivals();
  if (queued_ == 0) return nullptr;
  DispatchedTask* const task = queue_.pop();
  if (--queued_ != 0) prefetch_to_write(queue_.front(), 2 * kCacheLine);
  return task;
}

}  // namespace weft::detail
