// Awaiting what another library made. Its awaiter is never given the Task's own handle, whose frame only the resume
// loop may run, but that of a stand-in: a tiny coroutine that collects the result and has the Task dispatched.
#pragma once

#include <coroutine>
#include <cstddef>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>
#include <weft/continuation/wait.hpp>

namespace weft::detail {

class ForeignWait;

/// The stand-in's promise. Its frame goes when it has been resumed, or when the other library destroys it.
struct StandIn {
  static void* operator new(std::size_t size) { return pool_allocate(size); }
  static void operator delete(void* frame, std::size_t size) noexcept { pool_free(frame, size); }

  ~StandIn();

  std::coroutine_handle<StandIn> get_return_object() { return std::coroutine_handle<StandIn>::from_promise(*this); }
  static std::suspend_always initial_suspend() noexcept { return {}; }
  static std::suspend_never final_suspend() noexcept { return {}; }
  static void return_void() noexcept {}
  static void unhandled_exception() noexcept { std::terminate(); }

  ForeignWait* wait = nullptr;
};

template <class X>
decltype(auto) get_awaiter(X&& awaitable) {
  if constexpr (requires { std::forward<X>(awaitable).operator co_await(); }) {
    return std::forward<X>(awaitable).operator co_await();
  } else if constexpr (requires { operator co_await(std::forward<X>(awaitable)); }) {
    return operator co_await(std::forward<X>(awaitable));
  } else {
    return std::forward<X>(awaitable);
  }
}

/// Awaitable by the language's rules, from a coroutine of any type.
template <class X>
concept StandardAwaitable = requires(decltype(get_awaiter(std::declval<X>())) awaiter) {
  awaiter.await_ready();
  awaiter.await_suspend(std::coroutine_handle<StandIn>());
  awaiter.await_resume();
};

/// It is deaf to cancellation, since the language has no way to take an await back.
class ForeignWait : public Wait {
 protected:
  ForeignWait() = default;
  ~ForeignWait() = default;

  /// The result is that of Operation::start(). Throws what hand_over() throws.
  bool start(Frame& caller, Outcome& result);

  /// Gives the stand-in to the awaiter, and returns what to resume next.
  virtual std::coroutine_handle<> hand_over(std::coroutine_handle<StandIn> stand_in) = 0;
  /// Fills the result in. It runs inside the other library's resume(), as that library expects of await_resume().
  virtual void collect() = 0;

  void collect_into(Outcome& result) noexcept;

 private:
  friend struct StandIn;
  struct Launch;

  static Launch make_stand_in(ForeignWait& wait);
  bool withdraw() noexcept final { return false; }

  Outcome* unfilled_ = nullptr;
};

template <class X>
class ForeignAwaiter final : ForeignWait {
  using Inner = decltype(get_awaiter(std::declval<X>()));

 public:
  using Given = decltype(std::declval<Inner&>().await_resume());

  explicit ForeignAwaiter(X&& awaitable) : inner_(get_awaiter(std::forward<X>(awaitable))) {}

  bool await_ready() {
    if (!inner_.await_ready()) return false;
    collect_into(result_);
    return true;
  }

  template <class Promise>
  WEFT_INLINE_AWAIT_SUSPEND bool await_suspend(std::coroutine_handle<Promise> caller) {
    return start(caller.promise(), result_);
  }

  WEFT_ALWAYS_INLINE Given await_resume() {
    if constexpr (std::is_reference_v<Given>) {
      return static_cast<Given>(*result_.value());
    } else if constexpr (kCollectsLate) {
      result_.rethrow();
      return inner_.await_resume();
    } else {
      return std::move(result_).value();
    }
  }

 private:
  /// A value that cannot be moved has to be made in its place, so it is asked for when the Task goes on.
  static constexpr bool kCollectsLate =
      std::is_object_v<Given> && !std::is_move_constructible_v<std::remove_cv_t<Given>>;
  using Kept = std::conditional_t<std::is_reference_v<Given>, std::add_pointer_t<Given>, std::remove_cv_t<Given>>;

  std::coroutine_handle<> hand_over(std::coroutine_handle<StandIn> stand_in) override {
    using Answer = decltype(inner_.await_suspend(std::coroutine_handle<StandIn>()));
    if constexpr (std::is_void_v<Answer>) {
      inner_.await_suspend(std::coroutine_handle<StandIn>(stand_in));
    } else if constexpr (std::is_same_v<Answer, bool>) {
      if (!inner_.await_suspend(std::coroutine_handle<StandIn>(stand_in))) return stand_in;
    } else {
      return inner_.await_suspend(std::coroutine_handle<StandIn>(stand_in));
    }
    return std::noop_coroutine();
  }

  void collect() override {
    if constexpr (kCollectsLate) {
      result_.emplace();
    } else if constexpr (std::is_void_v<Given>) {
      inner_.await_resume();
      result_.emplace();
    } else if constexpr (std::is_reference_v<Given>) {
      Given given = inner_.await_resume();
      result_.emplace(std::addressof(given));
    } else {
      result_.emplace(inner_.await_resume());
    }
  }

  Inner inner_;
  Result<std::conditional_t<kCollectsLate, void, Kept>> result_;
};

}  // namespace weft::detail
