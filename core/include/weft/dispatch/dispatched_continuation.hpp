#pragma once

#include <weft/continuation/resume_loop.hpp>
#include <weft/dispatch/dispatcher.hpp>

namespace weft::detail {

/// A coroutine as the task that resumes it. It is suspended in one place at a time, so the one Runnable inside it
/// serves every dispatch, and dispatching allocates nothing.
class DispatchedContinuation : public Coroutine {
 public:
  void schedule(Placement placement) noexcept final;
  /// The same, inlined, and no wake-up to the probes: for a launch or a yield. Only for sources that include
  /// dispatch/schedule.hpp.
  template <Placement Where>
  void schedule_inline() noexcept;
  void run_here() noexcept final;
  void run() noexcept final { host(*this); }

  /// From the coroutine itself: lets the dispatcher's other tasks go first. False if it need not suspend for that.
  bool yield() noexcept;

  /// Runs a strand, this one or a branch below it, in this one's context.
  void host(Strand& strand) noexcept;

  /// The same from Runnable::run_on_worker().
  template <class S>
  [[gnu::always_inline]] void host_on_worker(S& strand) noexcept {
    // Owned and HasThreadLocals are constant.
    if (strand.is_queued_elsewhere() || (take_up(strand) | (state() & (Owned | HasThreadLocals))) != 0) [[unlikely]] {
      return host_on_worker_slow(strand);
    }
    run_plain_loop_on_worker(strand);
  }

  /// Only before completion.
  DispatcherBase& dispatcher() const noexcept { return static_cast<DispatcherBase&>(*dispatcher_); }
  /// Any time. Null after completion.
  Ref<DispatcherBase> shared_dispatcher() const noexcept;
  /// Only before completion. Null outside an OwnedScope.
  Shared* claims() const noexcept { return is(Owned) ? elements_->claims.get() : nullptr; }

 protected:
  using Coroutine::Coroutine;

 private:
  void schedule_probed(Placement placement) noexcept;
  void schedule_slow(Placement placement) noexcept;
  bool try_dispatch(Placement placement);
  bool yield_slow() noexcept;
  void host_on_worker_slow(Strand& strand) noexcept;
};

/// Every Coroutine is one.
inline DispatchedContinuation& dispatched(Coroutine& coroutine) noexcept {
  return static_cast<DispatchedContinuation&>(coroutine);
}

}  // namespace weft::detail
