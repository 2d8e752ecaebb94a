// What a Task can await.
#pragma once

#include <concepts>
#include <coroutine>
#include <exception>
#include <type_traits>
#include <utility>
#include <weft/continuation/foreign.hpp>
#include <weft/continuation/resume_loop.hpp>

namespace weft {
namespace detail {

/// The base of everything that weft's functions return to be awaited. It is movable until started, and has
///
///   bool start(Frame& caller)   true if the caller has suspended, or has said what to continue with; may throw
///   Result<T> finish()          when the caller goes on; may instead refer to the operation, as an rvalue reference or
///                               a stand-in with the same value()
///
/// so an error stays a value until it reaches the user's frame. start() may run other frames, and once it has returned
/// true the operation may be gone. Some also have
///
///   bool try_now(Frame& caller) for a caller that is not cancelled: start(), unless it would have to wait. If it is
///                               false, nothing has happened
template <class T>
struct Operation {
  using Value = T;

  /// Whether it counts as a suspension point even if it is ready, so that a coroutine may give way there.
  static constexpr bool kSpendsBudget = true;
  /// It was ready, but the caller gives way before finish().
  void gave_way(Frame& /*caller*/) noexcept {}
};

/// After an operation that was ready, if Coroutine::must_give_way(). The result is that of start().
WEFT_NOINLINE inline bool give_way(Frame& caller) noexcept {
  caller.coroutine().set_top(caller);
  return caller.coroutine().yield();
}

/// For an operation that does not always spend the budget, when it is ready. The result is that of start().
inline bool spend_budget(Frame& caller) noexcept { return Coroutine::must_give_way() && give_way(caller); }

template <class X>
concept IsOperation = std::derived_from<X, Operation<typename X::Value>>;

template <class X>
concept TriesNow = requires(X& operation, Frame& caller) { operation.try_now(caller); };

/// The first argument of the friend by which a handle makes its Operation.
struct OperationTag {};

/// An Operation, or a handle such as Task or Deferred that makes one.
template <class X>
concept OwnAwaitable =
    IsOperation<std::remove_cvref_t<X>> || requires(X&& x) { make_operation(OperationTag(), std::forward<X>(x)); };

template <class X>
concept Awaitable = OwnAwaitable<X> || StandardAwaitable<X>;

template <class X>
auto foreign_operation(X&& awaitable);  // In task.hpp.

template <Awaitable X>
decltype(auto) to_operation(X&& awaitable) {
  if constexpr (IsOperation<std::remove_cvref_t<X>>) {
    static_assert(!std::is_lvalue_reference_v<X>, "weft: this can be awaited only once, so pass it with std::move");
    return std::forward<X>(awaitable);
  } else if constexpr (OwnAwaitable<X>) {
    return make_operation(OperationTag(), std::forward<X>(awaitable));
  } else {
    return foreign_operation(std::forward<X>(awaitable));
  }
}

template <Awaitable X>
using OperationOf = std::remove_cvref_t<decltype(to_operation(std::declval<X>()))>;

template <Awaitable X>
using AwaitedValue = typename OperationOf<X>::Value;

/// Adapts an Operation to the language. A temporary one is referred to where it lies, since it outlives the await.
template <class X>
class Awaiter {
 public:
  explicit Awaiter(X&& awaitable) : operation_(to_operation(std::forward<X>(awaitable))) {}

  static constexpr bool await_ready() noexcept { return false; }

  template <class Promise>
  WEFT_INLINE_AWAIT_SUSPEND bool await_suspend(std::coroutine_handle<Promise> caller) {
    if (operation_.start(caller.promise())) return true;
    if (!OperationOf<X>::kSpendsBudget || !Coroutine::must_give_way()) [[likely]] {
      return false;
    }
    operation_.gave_way(caller.promise());
    return give_way(caller.promise());
  }

  WEFT_ALWAYS_INLINE AwaitedValue<X> await_resume() { return operation_.finish().value(); }

 private:
  decltype(to_operation(std::declval<X>())) operation_;
};

/// `Held` is an Operation, or a reference to one.
template <class Held, class Inner = std::remove_reference_t<Held>>
class WEFT_MUST_AWAIT Attempt : public Operation<Result<typename Inner::Value>> {
  using Attempted = Result<typename Inner::Value>;

 public:
  static constexpr bool kSpendsBudget = Inner::kSpendsBudget;

  explicit Attempt(Held&& inner) : inner_(std::forward<Held>(inner)) {}

  void gave_way(Frame& caller) noexcept { inner_.gave_way(caller); }

  bool start(Frame& caller) noexcept {
    try {
      return inner_.start(caller);
    } catch (...) {
      refusal_ = std::current_exception();
      return false;
    }
  }

  Result<Attempted> finish() {
    try {
      if (!refusal_) return Result<Attempted>::success(inner_.finish());
    } catch (...) {
      refusal_ = std::current_exception();
    }
    return Result<Attempted>::success(Attempted::from_exception(std::move(refusal_)));
  }

 private:
  Held inner_;
  std::exception_ptr refusal_;
};

}  // namespace detail

/// Awaits `awaitable` and gives its Result. It never throws, also when the coroutine is cancelled.
template <detail::Awaitable X>
auto attempt(X&& awaitable) {
  return detail::Attempt<detail::OperationOf<X>>(detail::to_operation(std::forward<X>(awaitable)));
}

}  // namespace weft
