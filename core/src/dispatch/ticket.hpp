// What stands for a TaskGroup's coroutine in a dispatcher's queue.
#pragma once

#include <mutex>
#include <utility>
#include <weft/continuation/ring.hpp>
#include <weft/scheduler/thread_number.hpp>

#include "dispatch/limited_dispatcher.hpp"
#include "dispatch/task_group.hpp"

namespace weft::detail {

class TaskGroup::Shard final : public Shared {
 public:
  SpinLock lock;
  Ring<Ticket> tickets;
  Ring<Ticket> passed_over;  // Seen by this group's blocked thread. One that blocks for its parent may need them.
};

/// It is listed only once its dispatcher has accepted it. Else the blocked thread could run the coroutine, and destroy
/// the owner of the dispatcher's queue, before the ticket arrived there. Its shard's lock guards it.
class TaskGroup::Ticket final : public DispatchedTask, public RingNode<Ticket>, public Pooled {
 public:
  Ticket(Shard& list, DispatchedContinuation& resumed, const DispatcherCore* target) noexcept
      : shard(&list), coroutine(resumed), dispatcher(target) {}

  void run() noexcept override {
    if (DispatchedContinuation* redeemed = leave_queue()) redeemed->run();
  }

  void run_on_worker() noexcept override {
    if (DispatchedContinuation* redeemed = leave_queue()) redeemed->run_on_worker();
  }

  Context context() const override {
    const std::lock_guard lock(shard->lock);
    return is_redeemed ? Context() : coroutine.context();
  }

  bool needs_this_thread(bool eager) const noexcept {
    if (dispatcher == nullptr) return thread == this_thread_number();
    if (!dispatcher->is_held_by_this_thread()) return false;
    return eager || dispatcher->runs_on_this_thread() || dispatcher->is_full();
  }

  /// Redeems it, lets go and runs its coroutine. False, having only unlocked, if other threads fill a view from `top`
  /// down.
  bool try_run(const DispatcherCore* top, std::unique_lock<SpinLock>& lock) noexcept {
    for (; top != nullptr; top = top->inner()) {
      if (const auto* view = dynamic_cast<const LimitedDispatcher*>(top)) {
        const LimitedDispatcher::Seat seat(*view);
        return seat.was_refused() ? (lock.unlock(), false) : try_run(top->inner(), lock);
      }
    }
    is_redeemed = true;
    DispatchedContinuation& redeemed = coroutine;
    let_go(lock);
    redeemed.run();
    return true;
  }

  /// For the sender, the queue and each later holder: the last frees the ticket.
  void let_go(std::unique_lock<SpinLock>& lock) noexcept {
    const bool is_last = --holders == 0;
    lock.unlock();
    if (is_last) delete this;
  }

  const Ref<Shard> shard;
  DispatchedContinuation& coroutine;  // It and the dispatcher are alive until the ticket is redeemed.
  const DispatcherCore* const dispatcher;
  const std::size_t thread = this_thread_number();
  bool is_redeemed = false;
  bool is_passed_over = false;
  bool is_past_views = false;
  std::size_t turned_for_by = 0;  // The last thread to turn a loop for it.
  Instant first_passed_over = Instant::max();
  int holders = 2;

 private:
  DispatchedContinuation* leave_queue() noexcept {
    std::unique_lock lock(shard->lock);
    if (is_linked()) (is_passed_over ? shard->passed_over : shard->tickets).remove(*this);
    DispatchedContinuation* const redeemed = std::exchange(is_redeemed, true) ? nullptr : &coroutine;
    let_go(lock);
    return redeemed;
  }
};

}  // namespace weft::detail
