#pragma once

#include <concepts>
#include <exception>
#include <type_traits>
#include <utility>
#include <weft/continuation/context.hpp>
#include <weft/continuation/continuation_state.hpp>
#include <weft/continuation/failures.hpp>
#include <weft/continuation/result.hpp>

namespace weft {
namespace detail {

class ContinuationCore;

/// The continuation whose suspend_coroutine() block this thread is running.
WEFT_THREAD_LOCAL extern ContinuationCore* current_block;

/// What the handles to one continuation share.
class ContinuationCore : public Pooled {
 public:
  ContinuationCore(const ContinuationCore&) = delete;
  ContinuationCore& operator=(const ContinuationCore&) = delete;

  void retain() noexcept { state.add_handle(); }
  void release() noexcept {
    const auto drop = state.drop_handle();
    if (drop != ContinuationState::Drop::Nothing) after_last_handle(drop == ContinuationState::Drop::Broken);
  }

  /// True if the caller must now fill `result` and call deliver(); false after cancellation. Throws AlreadyResumed.
  bool take() {
    const auto resume = state.try_resume();
    if (resume == ContinuationState::Resume::Second) refuse_second_resume();
    return resume == ContinuationState::Resume::Taken;
  }

  void deliver(bool intercepted) noexcept {
    if (current_block != this) return deliver_outside_block(intercepted);
    over_in_block = true;
  }

  virtual Context context() const = 0;

  Outcome* result;  ///< A Result<T>. Only for whoever took the continuation.
  ContinuationState state;
  /// Resumed or cancelled by the thread that runs its block, so that no Decision is needed. Only that thread's.
  bool over_in_block = false;

 protected:
  explicit ContinuationCore(Outcome* destination) noexcept : result(destination) {}
  virtual ~ContinuationCore() = default;

 private:
  virtual void deliver_outside_block(bool intercepted) noexcept = 0;
  [[noreturn]] static void refuse_second_resume();
  void after_last_handle(bool broken) noexcept;
};

}  // namespace detail

/// The rest of a computation, to be resumed once with a T or an exception. A shared handle, safe on any thread at any
/// time. A second resume throws AlreadyResumed; dropping the last handle first resumes it with BrokenContinuation.
template <class T = void>
class Continuation {
 public:
  /// An empty handle. Using one throws std::logic_error.
  Continuation() = default;

  void resume() const
    requires std::is_void_v<T>
  {
    complete([](Result<T>& result) { result.emplace(); });
  }

  template <std::convertible_to<T> U = T>
  void resume(U&& value) const {
    complete([&](Result<T>& result) { result.emplace(std::forward<U>(value)); });
  }

  /// Throws std::invalid_argument if `exception` is null.
  void resume_with_exception(std::exception_ptr exception) const {
    if (!exception) throw std::invalid_argument("weft: resume_with_exception was given a null exception_ptr");
    complete([&](Result<T>& result) { result.set_exception(std::move(exception)); });
  }

  template <std::derived_from<std::exception> E>
  void resume_with_exception(E exception) const {
    resume_with_exception(detail::to_failure(exception));
  }

  void resume_with(Result<T> outcome) const {
    complete([&](Result<T>& result) { result = std::move(outcome); });
  }

  Context context() const { return core().context(); }

  /// A handle whose resume goes through the context's dispatcher. Only suspend_unintercepted() gives one that does not.
  Continuation intercepted() const { return {core_, true}; }

  explicit operator bool() const noexcept { return static_cast<bool>(core_); }

 protected:
  Continuation(detail::Ref<detail::ContinuationCore> core, bool intercepted) noexcept
      : core_(std::move(core)), intercepted_(intercepted) {}

  detail::ContinuationCore& core() const {
    if (!core_) detail::throw_empty("Continuation");
    return *core_;
  }

 private:
  friend struct detail::Access<Continuation<>>;

  template <class Fill>
  WEFT_ALWAYS_INLINE void complete(Fill fill) const {
    detail::ContinuationCore& shared = core();
    if (!shared.take()) return;
    auto& result = static_cast<Result<T>&>(*shared.result);
    try {
      fill(result);
    } catch (...) {
      result.set_exception(std::current_exception());  // The value's constructor threw.
    }
    shared.deliver(intercepted_);
  }

  detail::Ref<detail::ContinuationCore> core_;
  bool intercepted_ = true;
};

template <>
struct detail::Access<Continuation<>> {
  template <class Handle>
  static Handle make(Ref<ContinuationCore> core, bool intercepted) noexcept {
    return {std::move(core), intercepted};
  }
  template <class T>
  static Ref<ContinuationCore>& core(Continuation<T>& handle) noexcept {
    return handle.core_;
  }
};

namespace detail {

template <class T, class F>
class FunctionContinuation final : public ContinuationCore {
 public:
  FunctionContinuation(Context context, F function)
      : ContinuationCore(&result_), context_(std::move(context)), function_(std::move(function)) {}

  void deliver_outside_block(bool /*intercepted*/) noexcept override {
    try {
      function_(std::move(result_));
    } catch (...) {
      report_to_process(nullptr, std::current_exception());
    }
    if (state.leave()) delete this;
  }

  Context context() const override { return context_; }

 private:
  Result<T> result_;
  Context context_;
  F function_;
};

}  // namespace detail

/// A continuation that calls `function(Result<T>)` on the thread that resumes it. What the function throws goes to
/// the process-wide handler.
template <class T = void, std::invocable<Result<T>> F>
Continuation<T> make_continuation(Context context, F function) {
  return detail::Access<Continuation<>>::make<Continuation<T>>(
      detail::make_ref<detail::FunctionContinuation<T, F>>(std::move(context), std::move(function)), true);
}

}  // namespace weft
