#pragma once

#include <exception>
#include <weft/continuation/resume_loop.hpp>
#include <weft/dispatch/dispatcher.hpp>

namespace weft::detail {

/// A coroutine as the task that resumes it. It is suspended in one place at a time, so the one Runnable inside it
/// serves every dispatch, and dispatching allocates nothing.
class DispatchedContinuation : public Coroutine {
 public:
  void schedule(Placement placement) noexcept final;
  void run_here() noexcept final;
  void run() noexcept final { host(*this, false); }
  void run_on_worker() noexcept final { host(*this, true); }

  /// From the coroutine itself: lets the dispatcher's other tasks go first. False if it need not suspend for that.
  bool yield() noexcept;

  /// Runs a strand, this one or a branch below it, in this one's context.
  void host(Strand& strand, bool on_worker) const noexcept;

  /// Only before completion.
  DispatcherBase& dispatcher() const noexcept { return static_cast<DispatcherBase&>(*dispatcher_); }
  /// Any time. Null after completion.
  Ref<DispatcherBase> shared_dispatcher() const noexcept;
  /// Only before completion. Null outside an OwnedScope.
  Shared* claims() const noexcept { return is(Owned) ? elements_->claims.get() : nullptr; }

 protected:
  using Coroutine::Coroutine;

  /// The dispatcher has refused the coroutine, which is about to run on this thread: cancel it, with this failure if
  /// there is one.
  virtual void refused(const std::exception_ptr& failure) noexcept = 0;

 private:
  bool try_dispatch(Placement placement);
};

/// Every Coroutine is one.
inline DispatchedContinuation& dispatched(Coroutine& coroutine) noexcept {
  return static_cast<DispatchedContinuation&>(coroutine);
}

}  // namespace weft::detail
