#include "dispatch/event_loop.hpp"

#include <utility>
#include <weft/scheduler/thread_number.hpp>

#include "dispatch/inline_queue.hpp"
#include "dispatch/process_timers.hpp"
#include "dispatch/virtual_clock.hpp"

namespace weft::detail {

void EventLoop::dispatch(DispatchedTask& task) {
  std::unique_lock lock(lock_);
  if (thread_.load() == 0) {
    lock.unlock();
    return dispatch_when_closed(task);
  }
  queue_.push(task);
  ++queued_;
  const bool must_wake = std::exchange(wants_wake_, false);
  lock.unlock();
  if (must_wake) wake();
}

bool EventLoop::runs_on_this_thread() const noexcept { return thread_.load() == this_thread_number(); }

void EventLoop::schedule_after(Duration delay, Timer& timer) {
  const Instant now = Clock::now();
  std::unique_lock lock(lock_);
  if (timer.is_urgent() || thread_.load() == 0) {
    lock.unlock();
    return DispatcherBase::schedule_after(delay, timer);
  }
  timer.dispatch_on_fire();
  const Instant deadline = timers_.add(timer, now, delay);
  const bool must_wake = deadline == timers_.next_deadline() && std::exchange(wants_wake_, false);
  lock.unlock();
  if (must_wake) wake();
}

bool EventLoop::unschedule(Timer& timer) noexcept {
  const SpinGuard guard(lock_);
  return ProcessTimers::has(timer) ? ProcessTimers::remove(timer) : timers_.remove(timer);
}

bool EventLoop::open(const std::function<void()>* wake_host) noexcept {
  const std::lock_guard host_lock(host_mutex_);
  const SpinGuard guard(lock_);
  if (thread_.load() != 0) return false;
  wake_host_ = wake_host;
  has_host_.store(wake_host != nullptr);
  wants_wake_ = true;
  thread_.store(this_thread_number());
  return true;
}

TaskQueue<DispatchedTask> EventLoop::close() noexcept {
  TaskQueue<DispatchedTask> left;
  bool had_timers = false;
  {
    const std::lock_guard host_lock(host_mutex_);
    const SpinGuard guard(lock_);
    wake_host_ = nullptr;
    thread_.store(0);
    had_timers = !timers_.empty();
    while (Timer* timer = timers_.pop_due(Instant::max())) ProcessTimers::instance().adopt(*timer);
    queued_ = 0;
    left = std::exchange(queue_, {});
  }
  if (had_timers) ProcessTimers::instance().start_or_abort();
  return left;
}

void EventLoop::wake() noexcept {
  parker_.unpark();
  if (!has_host_.load()) return;
  const std::lock_guard host_lock(host_mutex_);
  try {
    if (wake_host_ != nullptr) (*wake_host_)();
  } catch (...) {
    report_to_process(nullptr, std::current_exception());
  }
}

void EventLoop::run_until(const std::atomic<bool>& done) noexcept {
  const InlineQueue::Pause pause;
  VirtualClock::BlockedCall call;
  while (!done.load()) {
    fire_due_timers();
    if (DispatchedTask* task = pop()) {
      task->run();
    } else if (!done.load() && !VirtualClock::run_during(call)) {
      parker_.park(next_deadline());
    }
  }
}

std::size_t EventLoop::pump() noexcept {
  const InlineQueue::Pause pause;
  fire_due_timers();
  std::size_t ready = 0;
  {
    const SpinGuard guard(lock_);
    ready = queued_;
    wants_wake_ = true;
  }
  for (std::size_t ran = 0; ran < ready; ++ran) {
    DispatchedTask* task = pop();
    if (task == nullptr) return ran;  // A nested loop has run the rest.
    task->run();
  }
  return ready;
}

Instant EventLoop::next_deadline() noexcept {
  const SpinGuard guard(lock_);
  wants_wake_ = true;
  return queued_ != 0 ? Instant{} : timers_.next_deadline();
}

void EventLoop::fire_due_timers() noexcept {
  std::unique_lock lock(lock_);
  if (timers_.empty()) return;
  const Instant now = Clock::now();
  while (Timer* timer = timers_.pop_due(now)) {
    lock.unlock();
    timer->fire();
    lock.lock();
  }
}

DispatchedTask* EventLoop::pop() noexcept {
  const SpinGuard guard(lock_);
  if (queued_ == 0) return nullptr;
  --queued_;
  return queue_.pop();
}

}  // namespace weft::detail
