// Turning a callback into a suspension. Each function calls `block` at once with a continuation, and gives what
// that is resumed with. A resume inside the block costs no suspension and no dispatch. If the block throws, the
// coroutine gets that exception instead.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>
#include <weft/continuation/operation.hpp>
#include <weft/continuation/safe_continuation.hpp>

namespace weft {

/// A continuation that hears of its coroutine's cancellation.
template <class T = void>
class CancellableContinuation : public Continuation<T> {
 public:
  using Continuation<T>::Continuation;

  /// Calls `handler` at most once, on the cancelling thread, with the coroutine's thread-locals and before it goes on;
  /// or at once if it is already cancelled. The block may still be running. It should be quick, and what it throws is
  /// reported. Throws std::logic_error for a second handler.
  template <std::invocable F>
  void on_cancellation(F handler) const {
    struct Handler final : detail::CancellationHandler {
      explicit Handler(F&& given) : function(std::move(given)) {}
      void run() override { function(); }
      F function;
    };
    detail::SafeContinuation& shared = safe();
    shared.set_handler(new Handler(std::move(handler)));
  }

  /// Whether a resume would still be delivered.
  bool is_active() const { return safe().is_active(); }
  /// Whether cancellation has reached this wait.
  bool is_cancelled() const { return safe().is_cancelled(); }

 private:
  detail::SafeContinuation& safe() const { return static_cast<detail::SafeContinuation&>(this->core()); }
};

namespace detail {

template <class T, class Handle, class F>
class WEFT_MUST_AWAIT Suspend final : public Operation<T>, CallbackWait {
  static_assert(std::invocable<F&, Handle>, "weft: the block must take the continuation, by value or const reference");

 public:
  Suspend(F block, OnCancel on_cancel, bool intercepted)
      : on_cancel_(on_cancel), intercepted_(intercepted), block_(std::move(block)) {}

  bool start(Frame& caller) { return run_block<Handle>(caller, result_, block_, on_cancel_, intercepted_); }

  Result<T>&& finish() noexcept {
    if (conclude(result_)) result_.set_exception(std::move(thrown_));
    return std::move(result_);
  }

 private:
  OnCancel on_cancel_;
  bool intercepted_;
  F block_;
  Result<T> result_;
};

}  // namespace detail

/// Waits for the continuation whether or not the coroutine is cancelled, then goes on on its dispatcher.
template <class T = void, class F>
auto suspend_coroutine(F block) {
  return detail::Suspend<T, Continuation<T>, F>(std::move(block), detail::OnCancel::Ignore, true);
}

/// Throws Cancelled as soon as the coroutine is cancelled. The first resume after that is ignored. A value that was
/// on its way is destroyed, and the cancellation handler runs then too.
template <class T = void, class F>
auto suspend_cancellable(F block) {
  return detail::Suspend<T, CancellableContinuation<T>, F>(std::move(block), detail::OnCancel::Abandon, true);
}

/// For an operation that borrows a buffer: cancellation only runs the handler, which asks the operation to stop, and
/// the coroutine gets whatever the callback gives. In a coroutine that is already cancelled it throws Cancelled, and
/// the block does not run.
template <class T = void, class F>
auto suspend_stoppable(F block) {
  return detail::Suspend<T, CancellableContinuation<T>, F>(std::move(block), detail::OnCancel::AskToStop, true);
}

/// For library authors: as suspend_coroutine(), but a resume runs the coroutine on the resuming thread, inside that
/// call. Continuation::intercepted() gives a handle that dispatches.
template <class T = void, class F>
auto suspend_unintercepted(F block) {
  return detail::Suspend<T, Continuation<T>, F>(std::move(block), detail::OnCancel::Ignore, false);
}

}  // namespace weft
