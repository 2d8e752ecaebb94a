#pragma once

#include <weft/continuation/resume_loop.hpp>
#include <weft/dispatch/dispatcher.hpp>

namespace weft::detail {

/// A coroutine as the task that resumes it. It is suspended in one place at a time, so the one Runnable inside it
/// serves every dispatch, and dispatching allocates nothing.
///
///   revocable ──a thread takes it from the queue──▶ running
///        └──────it is cancelled──▶ revoked: the canceller ends it, and the queue keeps only its memory
class DispatchedContinuation : public Coroutine {
 public:
  static constexpr StateBits kRevocable{1U << 10};  ///< It is queued on a pool or a view of one, and has not begun.
  static constexpr StateBits kRevoked{1U << 11};

  void schedule(Placement placement) noexcept final;
  void run_here(bool displaced) noexcept final;
  bool yield() noexcept final;

  void run() noexcept final;
  void run_on_worker() noexcept final;
  /// As run(), for a caller that has made the NestedLoop.
  void run_in_callers_loop() noexcept;
  /// As run_on_worker(), for one that is on this worker's CPU dispatcher, and is not revocable.
  void run_on_own_pool() noexcept;

  /// Only before completion.
  DispatcherCore& dispatcher() const noexcept { return static_cast<DispatcherCore&>(*dispatcher_); }
  /// Any time. Null after completion.
  Ref<DispatcherCore> shared_dispatcher() const noexcept;

 protected:
  using Coroutine::Coroutine;

  /// schedule() for any dispatcher and from any thread, with no word to the probes. It is for a coroutine that may be
  /// revoked meanwhile, so `target` and `group`, which may be null, are the coroutine's own and the caller holds them.
  void dispatch(DispatcherCore& target, Shared* group, Placement placement) noexcept;

 private:
  const void* group() const noexcept final;
  bool is_coroutine() const noexcept final { return true; }
  bool holds_back_wake_ups() const noexcept;
  void dispatch(Placement placement) noexcept;
  bool try_dispatch(DispatcherCore& target, Shared* group, Placement placement);
  void run_undispatched(const std::exception_ptr* refusal, Shared* group, Placement placement) noexcept;
  bool claim() noexcept;
  void run_elsewhere_on_worker() noexcept;
};

/// Every Coroutine is one.
inline DispatchedContinuation& dispatched(Coroutine& coroutine) noexcept {
  return static_cast<DispatchedContinuation&>(coroutine);
}

}  // namespace weft::detail
