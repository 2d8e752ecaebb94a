#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>
#include <weft/continuation/errors.hpp>
#include <weft/continuation/near_throw.hpp>
#include <weft/scheduler/access.hpp>

namespace weft {

/// How something ended: well, cancelled, or with a failure. Cancellation is a state, not a stored exception, so
/// passing it along costs nothing.
class Outcome {
 public:
  bool ok() const noexcept { return state_ == State::Ok; }
  explicit operator bool() const noexcept { return ok(); }
  bool is_cancelled() const noexcept { return state_ == State::Cancelled; }
  bool is_failure() const noexcept { return state_ == State::Failed; }

  /// The exception if this is a failure, else null.
  const std::exception_ptr& failure() const noexcept { return is_failure() ? failure_ : kNoFailure; }

  /// Throws Cancelled or the failure, unless ok().
  WEFT_ALWAYS_INLINE void rethrow() const {
    if (!ok()) [[unlikely]] {
      detail::throw_error(*this);
    }
  }

 protected:
  enum class State : std::uint8_t { Cancelled, Ok, Failed };

  Outcome() noexcept {}  // NOLINT(modernize-use-equals-default): `failure_` exists only in a failure.
  Outcome(const Outcome& other) noexcept { *this = other; }
  Outcome& operator=(const Outcome& other) noexcept {  // NOLINT(bugprone-unhandled-self-assignment): it copies first.
    if (is_failure() || other.is_failure()) [[unlikely]] {
      assign_exception(other.failure());
    }
    state_ = other.state_;
    return *this;
  }
  ~Outcome() { drop_failure(); }

  /// A null exception, or Cancelled, makes it cancelled.
  void assign_exception(std::exception_ptr exception) noexcept;

  void drop_failure() noexcept {
    if (is_failure()) [[unlikely]] {
      destroy_failure();
    }
  }

  void set_state(State state) noexcept { state_ = state; }

 private:
  friend struct detail::Access<Outcome>;

  void destroy_failure() noexcept;

  static const std::exception_ptr kNoFailure;

  union {
    std::exception_ptr failure_;
  };
  State state_ = State::Cancelled;
};

template <>
struct detail::Access<Outcome> {
  /// Fails a Result of any type that holds no value.
  static void fail_pending(Outcome& outcome, std::exception_ptr exception) noexcept {
    outcome.assign_exception(std::move(exception));
  }

  /// Fills a Result that holds no failure. It may hold a value, if a destructor has thrown after a co_return.
  template <class R, class... Args>
  WEFT_ALWAYS_INLINE static void set_returned(R& result, Args&&... args) {
    WEFT_ASSUME(result.state_ != Outcome::State::Failed);
    result.emplace(std::forward<Args>(args)...);
  }
};

/// A value, a failure or a cancellation. A default-constructed one is cancelled.
template <class T = void>
class [[nodiscard]] Result : public Outcome {
  static_assert(!std::is_reference_v<T>, "weft: a result cannot be an rvalue reference; return the value");

 public:
  Result() noexcept {}  // NOLINT(modernize-use-equals-default): the union's member may have no default constructor.
  Result(const Result& other)
    requires std::is_copy_constructible_v<T>
      : Result() {
    other.ok() ? emplace(other.value_) : set_error(other);
  }
  Result(Result&& other) noexcept(std::is_nothrow_move_constructible_v<T>) {
    if (!other.is_cancelled()) *this = std::move(other);
  }
  Result& operator=(const Result& other)
    requires std::is_copy_constructible_v<T>
  {
    return *this = Result(other);
  }
  Result& operator=(Result&& other) noexcept(std::is_nothrow_move_constructible_v<T>) {
    if (this != &other) other.ok() ? emplace(std::move(other.value_)) : set_error(other);
    return *this;
  }
  ~Result() {
    if (ok()) std::destroy_at(std::addressof(value_));
  }

  template <class... Args>
  static Result success(Args&&... args) {
    Result result;
    result.emplace(std::forward<Args>(args)...);
    return result;
  }
  static Result cancelled() noexcept { return {}; }
  static Result from_exception(std::exception_ptr exception) noexcept {
    Result result;
    result.set_exception(std::move(exception));
    return result;
  }
  /// The failure or cancellation of `error`.
  static Result from_error(const Outcome& error) noexcept {
    Result result;
    result.set_error(error);
    return result;
  }

  /// Throws Cancelled or the failure, unless ok().
  WEFT_ALWAYS_INLINE T& value() & { return rethrow(), value_; }
  WEFT_ALWAYS_INLINE const T& value() const& { return rethrow(), value_; }
  WEFT_ALWAYS_INLINE T value() && { return rethrow(), std::move(value_); }

  template <class... Args>
  void emplace(Args&&... args) {
    if (!is_cancelled()) [[unlikely]] {
      set_cancelled();
    }
    std::construct_at(std::addressof(value_), std::forward<Args>(args)...);
    set_state(State::Ok);
  }
  void set_exception(std::exception_ptr exception) noexcept {
    drop_value();
    assign_exception(std::move(exception));
  }
  WEFT_NOINLINE void set_error(const Outcome& error) noexcept { set_exception(error.failure()); }
  void set_cancelled() noexcept {
    drop_value();
    drop_failure();
  }

 private:
  void drop_value() noexcept {
    if (!ok()) return;
    set_state(State::Cancelled);
    std::destroy_at(std::addressof(value_));
  }

  union {
    T value_;
  };
};

/// The same for a reference: it holds the object's address.
template <class T>
class [[nodiscard]] Result<T&> : public Outcome {
 public:
  Result() = default;

  template <class U>
  static Result success(U&& object) noexcept {
    Result result;
    result.emplace(std::forward<U>(object));
    return result;
  }
  static Result cancelled() noexcept { return {}; }
  static Result from_exception(std::exception_ptr exception) noexcept {
    Result result;
    result.set_exception(std::move(exception));
    return result;
  }
  static Result from_error(const Outcome& error) noexcept { return from_exception(error.failure()); }

  WEFT_ALWAYS_INLINE T& value() const { return rethrow(), *object_; }

  template <class U>
  void emplace(U&& object) noexcept {
    // Unlike a const reference, a volatile one never binds to a temporary.
    static_assert(std::is_convertible_v<U, volatile T&>,
                  "weft: this result is a reference, and would refer to a temporary");
    T& referred = std::forward<U>(object);
    object_ = std::addressof(referred);
    drop_failure();
    set_state(State::Ok);
  }
  void set_exception(std::exception_ptr exception) noexcept { assign_exception(std::move(exception)); }
  WEFT_NOINLINE void set_error(const Outcome& error) noexcept { set_exception(error.failure()); }
  void set_cancelled() noexcept {
    drop_failure();
    set_state(State::Cancelled);
  }

 private:
  T* object_ = nullptr;
};

template <>
class [[nodiscard]] Result<void> : public Outcome {
 public:
  Result() = default;

  static Result success() noexcept {
    Result result;
    result.set_state(State::Ok);
    return result;
  }
  static Result cancelled() noexcept { return {}; }
  static Result from_exception(std::exception_ptr exception) noexcept {
    Result result;
    result.set_exception(std::move(exception));
    return result;
  }
  static Result from_error(const Outcome& error) noexcept { return from_exception(error.failure()); }

  WEFT_ALWAYS_INLINE void value() const { rethrow(); }

  void emplace() noexcept {
    drop_failure();
    set_state(State::Ok);
  }
  void set_exception(std::exception_ptr exception) noexcept { assign_exception(std::move(exception)); }
  WEFT_NOINLINE void set_error(const Outcome& error) noexcept { set_exception(error.failure()); }
  void set_cancelled() noexcept {
    drop_failure();
    set_state(State::Cancelled);
  }
};

}  // namespace weft
