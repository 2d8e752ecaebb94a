#pragma once

#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <weft/continuation/ring.hpp>
#include <weft/dispatch/dispatched_continuation.hpp>
#include <weft/dispatch/outside_work.hpp>
#include <weft/scheduler/parker.hpp>

#include "dispatch/event_loop.hpp"

namespace weft::detail {

/// A tree of coroutines that a thread may block for, in run_blocking() or ~OwnedScope, while it holds a dispatcher that
/// they need. That thread can take their resumptions back, and run them itself.
///
/// What goes into a dispatcher's queue is a ticket, not the coroutine. Whoever redeems it first, the dispatcher or the
/// blocked thread, runs the coroutine, and for the other it does nothing. Tickets are listed in a shard for each
/// dispatching thread. A pool's CPU queue needs none: see BlockedWorker.
///
/// A coroutine of the tree may block another thread in turn, for a group of its own. That thread refers the tickets
/// that it cannot redeem to this group, whose thread may be the one that holds their dispatcher.
///
/// The group of an OwnedScope with a parent is nested in its parent's, and refers its tickets to each group around it
/// that is awaited. So is that of a shared load, in the group of the last caller to be cancelled; and that of a scope
/// with no parent, in the group of the coroutine that destroys it.
class TaskGroup final : public Shared, public RingNode<TaskGroup> {
 public:
  /// `loop` is the one that the blocked thread runs, or null.
  explicit TaskGroup(EventLoop* loop) noexcept : loop_(loop) {}
  ~TaskGroup() override;

  bool is_owned_scopes() const noexcept { return !loop_; }

  /// At most once, and before it is shared.
  void nest_in(TaskGroup& parent) noexcept;
  /// The same at any time, for a coroutine of `caller` that waits for this to end. It does nothing if this has a
  /// parent, or `caller` is within this.
  void nest_late_in(TaskGroup& caller) noexcept;
  /// Whether `group` is `outer`, or is nested in it. False if either is null.
  static bool is_within(const Shared* group, const Shared* outer) noexcept;
  /// Whether the caller is inside one of its coroutines, or one of a nested group's.
  bool is_running_on_this_thread() noexcept;

  /// `context`, for the root of this group's tree.
  Context root_context(const Context& context);

  /// Whether the blocked thread could keep this dispatcher from running the group's tasks and timers.
  bool may_hold_up(const DispatcherCore& dispatcher) const noexcept;

  /// Throws what the dispatcher throws. With no dispatcher, the ticket goes to this thread's InlineQueue.
  void dispatch(DispatchedContinuation& coroutine, DispatcherCore* dispatcher, Placement placement);

  /// From the blocked thread: runs one resumption that is queued on a dispatcher that this thread holds. Unless it is
  /// `eager`, only one that no other thread can run now. False if there is none; each new ticket then wakes the thread.
  /// The other tickets are referred to whoever awaits `outer`, if that is not null.
  bool run_one(bool eager, TaskGroup* outer) noexcept;

  /// From the blocked thread, where it would sleep: turns a loop that it is inside and the group needs. False if there
  /// is none.
  bool serve_outside_work() noexcept;

  /// When run_one() will consider again the resumptions that it has passed over. Nothing says when another library's
  /// loop stops, another thread leaves a view, or one begins to wait for `outer`.
  Instant next_look() const noexcept { return next_look_; }

  /// From the thread that is about to block for it.
  void set_awaited() noexcept;
  bool is_awaited() const noexcept { return awaiter_.load() != 0; }
  /// Whether a task that the caller has taken from a queue is a ticket for which this thread is blocked.
  static bool is_awaited_here(const DispatchedTask& task) noexcept;

  void wake() noexcept { loop_ ? loop_->wake() : parker_.unpark(); }
  /// Only with no loop.
  void sleep(Instant deadline) noexcept { park_patiently(parker_, deadline); }

 private:
  friend class OutsideWork;

  class Shard;
  class Ticket;

  TaskGroup* parent() const noexcept { return parent_.load(); }
  Shard& own_shard();
  void look_again() noexcept;
  bool run_unseen(bool eager, TaskGroup* outer) noexcept;
  bool run_or_refer(Ticket& ticket, std::unique_lock<SpinLock>& lock, bool eager, TaskGroup* outer) noexcept;
  void turn_loop_for(Ticket& ticket, std::unique_lock<SpinLock>& lock) noexcept;
  void refer(Ticket& ticket) noexcept;
  void refer_nested(Ticket& ticket) noexcept;
  void refer_all(TaskGroup& inner) noexcept;
  void refer_all_nested(TaskGroup& group) noexcept;
  Ticket* pop_referred() noexcept;
  Ref<OutsideWork> find_outside_work() noexcept;

  const Ref<EventLoop> loop_;
  Parker parker_;
  std::atomic<std::size_t> awaiter_{0};  // The blocked thread's number.
  SpinLock outside_lock_;
  Ring<OutsideWork> outside_work_;
  std::array<std::atomic<Shard*>, 8> shards_{};  // Each is made on first use.
  std::mutex referred_mutex_;
  std::list<Ticket*> referred_;              // It is a holder of each.
  Instant next_look_ = Instant::max();       // The blocked thread's own.
  std::atomic<TaskGroup*> parent_{nullptr};  // It holds a reference.
  bool is_nested_load_ = false;              // Only in nest_late_in().
  std::mutex nesting_mutex_;                 // Guards `nested_`. It is taken before a nested group's locks.
  Ring<TaskGroup> nested_;
};

}  // namespace weft::detail
