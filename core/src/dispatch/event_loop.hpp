#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <weft/dispatch/dispatcher.hpp>
#include <weft/scheduler/cache_line.hpp>
#include <weft/scheduler/parker.hpp>
#include <weft/scheduler/spin_lock.hpp>
#include <weft/scheduler/thread_number.hpp>
#include <weft/scheduler/timer_queue.hpp>

#include "dispatch/patient_park.hpp"

namespace weft::detail {

/// A first-in first-out queue and its timers, run by the one thread that opened it: the loop of run_blocking() and of
/// Dispatchers::Main. A due timer dispatches its coroutine to the back of the queue, as in Kotlin.
///
/// The queue is its thread's own. Other threads add to `arrivals_`, under the lock, and the loop's thread moves those
/// over all at once: before it adds a task itself, which keeps the order, and when it has run out.
class EventLoop : public DispatcherCore {
 public:
  void dispatch(DispatchedTask& task) final { dispatch_as(task, Placement::Child); }
  void dispatch_as(DispatchedTask& task, Placement placement) final;
  bool runs_on_this_thread() const noexcept final { return thread_.load() == this_thread_number(); }
  void schedule_after(Duration delay, Timer& timer) final;

  /// Gives the loop to the calling thread. `wake_host`, if not null, is called when there is something new to pump();
  /// it must live until close(). False if the loop is open already.
  bool open(const std::function<void()>* wake_host) noexcept;

  /// Passes the timers to the spare pool, and returns the tasks that are left. Later ones go to dispatch_when_closed().
  TaskQueue<DispatchedTask> close() noexcept;

  /// Whether it has no task or timer, and only the caller could give it one. It then need not be closed.
  bool is_spent() const noexcept { return is_unique() && queued_ == 0 && arrived_.load() == 0 && timers_.empty(); }

  /// Runs tasks, and sleeps between them, until `done` is set. Whoever sets it calls wake() afterwards.
  void run_until(const std::atomic<bool>& done) noexcept;
  void wake() noexcept;
  /// A coroutine waits in this thread's InlineQueue, behind one that may be running a modal loop. pump() would run it.
  void wake_if_idle() noexcept;
  /// `wake_host` is about to be destroyed.
  void forget_host() noexcept;

  /// The parts of that: fires the due timers and gives the first task, or null; and sleeps until there may be one.
  DispatchedTask* next_task() noexcept;
  void sleep(Instant latest = Instant::max()) noexcept { park_patiently(parker_, std::min(next_deadline(), latest)); }

  /// Runs the tasks that are ready now, not those that they add. Returns how many.
  std::size_t pump() noexcept;

  /// When pump() next has something to do: the clock's epoch if it has now, Instant::max() if it never will.
  Instant next_deadline() noexcept;

 protected:
  /// It is open, for the calling thread, and has no host.
  EventLoop() noexcept : thread_(this_thread_number()) {}
  /// It is closed.
  constexpr explicit EventLoop(Immortal tag) : DispatcherCore(tag) {}

  virtual void dispatch_when_closed(DispatchedTask& task) = 0;

 private:
  void add_arrival(DispatchedTask& task);
  void fire_due_timers() noexcept;
  void take_arrivals() noexcept;
  DispatchedTask* pop() noexcept;

  std::atomic<std::size_t> thread_{0};  // Zero while closed. Written under the lock.

  TaskQueue<DispatchedTask> queue_;
  std::size_t queued_ = 0;
  TimerQueue timers_;

  alignas(kCacheLine) SpinLock lock_;
  TaskQueue<DispatchedTask> arrivals_;
  std::atomic<std::size_t> arrived_{0};  // Their number. Relaxed: a dispatch that happened before is seen.
  bool wants_wake_ = true;               // The thread may have looked for the last time.

  Parker parker_;
  std::atomic<bool> has_host_{false};
  SpinLock host_lock_;  // Keeps close() from returning while `wake_host_` runs.
  const std::function<void()>* wake_host_ = nullptr;
};

}  // namespace weft::detail
