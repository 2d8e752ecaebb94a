#pragma once

#include <atomic>
#include <exception>
#include <weft/scheduler/coroutine_scheduler.hpp>
#include <weft/scheduler/spin_lock.hpp>

namespace weft::detail {

class TimerQueue;

/// Something to do at a deadline. It is intrusive, so setting one allocates nothing.
class TimerNode {
 public:
  /// From whoever has taken it from its queue, with no lock held.
  virtual void expire() noexcept = 0;
  /// The same, before its time: no thread can be started to wait for that.
  virtual void expire_early(const std::exception_ptr& cause) noexcept = 0;

  /// Any thread. False if it has been taken from its queue, or was never in one.
  bool cancel() noexcept;

  /// For the thread that has added it to a queue: its deadline there.
  Instant queued_for() const noexcept { return deadline_; }

 protected:
  // NOLINTBEGIN(modernize-use-equals-default,bugprone-unhandled-self-assignment): a queue fills it in.
  TimerNode() noexcept {}
  TimerNode(const TimerNode& /*unqueued*/) noexcept {}
  TimerNode& operator=(const TimerNode& /*unqueued*/) noexcept { return *this; }
  // NOLINTEND(modernize-use-equals-default,bugprone-unhandled-self-assignment)
  ~TimerNode() = default;

 private:
  friend class TimerQueue;

  std::atomic<TimerQueue*> queue_{nullptr};  // Written under that queue's lock. A hint outside it.
  Instant deadline_;
  TimerNode* child_;
  TimerNode* next_;
  TimerNode* previous_;  // The sibling before it, or the parent of a first child.
};

/// Timers by deadline under a lock, in a pairing heap (Fredman, Sedgewick, Sleator and Tarjan, 1986). Adding is O(1),
/// and removing O(log n) amortised. A timer that is due no sooner than the last one added becomes its child, so timers
/// with one delay form a list, and removing one is O(1). It must outlive every call of cancel() for a timer that has
/// been in it.
class TimerQueue {
 public:
  /// Adds a timer that is due after `delay`, and gives its deadline. Equal delays keep their order, even if the clock
  /// has not moved. False if the queue is closed.
  bool add(TimerNode& timer, Duration delay, Instant& deadline) noexcept;

  /// The first timer, if it is due by `time`.
  TimerNode* pop_due(Instant time) noexcept;

  /// Instant::max() if it is empty.
  Instant next_deadline() noexcept;
  /// Only a hint.
  bool empty() const noexcept { return root() == nullptr; }

  /// Refuses timers from now on, and passes those that it has to the spare pool: see start_timer().
  void close() noexcept;
  void reopen() noexcept;

 private:
  friend class TimerNode;

  TimerNode* root() const noexcept { return root_.load(std::memory_order_relaxed); }
  void set_root(TimerNode* root) noexcept { root_.store(root, std::memory_order_relaxed); }
  void insert(TimerNode& timer) noexcept;
  void remove(TimerNode& timer) noexcept;
  void move_to(TimerQueue& other) noexcept;
  static TimerNode* meld(TimerNode* first, TimerNode* second) noexcept;
  static TimerNode* meld_siblings(TimerNode* first) noexcept;

  SpinLock lock_;
  bool closed_ = false;
  std::atomic<TimerNode*> root_{nullptr};
  TimerNode* last_ = nullptr;  // One that has been added lately, or null.
  Instant last_added_{};
};

/// Has a worker of `pool` call `timer.expire()` after `delay`. Timers that are `ordered` expire one at a time, in the
/// order of their deadlines, unless one is slow. With no pool, or one that has shut down, the timer goes to the spare
/// pool, which has one permit and runs nothing else. Throws std::system_error or std::bad_alloc.
void start_timer(CoroutineScheduler* pool, TimerNode& timer, Duration delay, bool ordered);

/// The spare pool's threads run the worker hooks of these options from now on. They must never be destroyed.
void share_hooks_with_spare_pool(const SchedulerOptions& options) noexcept;

/// Whether the calling thread is a worker of the spare pool.
bool is_spare_pool_thread() noexcept;

}  // namespace weft::detail
