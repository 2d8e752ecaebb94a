#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/builders/await_all.hpp>
#include <weft/parallel/operation.hpp>

namespace weft {
namespace detail {

/// As std::optional, for a value that needs no record of whether it is there. It is moved only while it is empty.
template <class T>
class PlainRoom {
 public:
  PlainRoom() noexcept {}  // NOLINT(modernize-use-equals-default): emplace() fills it in.
  PlainRoom(PlainRoom&& /*empty*/) noexcept {}

  template <class... Args>
  void emplace(Args&&... args) {
    std::construct_at(std::addressof(value_), std::forward<Args>(args)...);
  }
  T& operator*() noexcept { return value_; }

 private:
  union {
    T value_;
  };
};

template <class T>
using Room = std::conditional_t<std::is_trivially_destructible_v<T>, PlainRoom<T>, std::optional<T>>;

/// A callable of parallel_invoke(), and its value.
template <class F>
struct Invocation {
  using Returned = std::remove_cvref_t<std::invoke_result_t<F&>>;

  explicit Invocation(F&& given) : function(std::move(given)) {}

  WEFT_ALWAYS_INLINE void run() {
    if constexpr (std::is_void_v<Returned>) {
      std::invoke(function);
      value.emplace();
    } else {
      value.emplace(std::invoke(function));
    }
  }

  F function;
  Room<UnitIfVoid<Returned>> value;
};

template <class... Fs>
class Invoke : public Algorithm {
 public:
  using Value = std::conditional_t<(std::is_void_v<std::invoke_result_t<Fs&>> && ...), void,
                                   std::tuple<UnitIfVoid<typename Invocation<Fs>::Returned>...>>;
  using Pacing = OneByOne;

  explicit Invoke(Fs&&... functions) : calls_(std::move(functions)...) {}

  static constexpr std::size_t start() noexcept { return sizeof...(Fs); }

  WEFT_ALWAYS_INLINE bool operator()(std::size_t index, std::size_t /*end*/) {
    return run(index, std::index_sequence_for<Fs...>());
  }

  Value result() {
    if constexpr (!std::is_void_v<Value>) {
      return std::apply([](auto&... call) { return Value(std::move(*call.value)...); }, calls_);
    }
  }

 private:
  template <std::size_t... I>
  WEFT_ALWAYS_INLINE bool run(std::size_t index, std::index_sequence<I...> /*indices*/) {
    return ((index == I && (std::get<I>(calls_).run(), true)) || ...);
  }

  std::tuple<Invocation<Fs>...> calls_;
};

template <class F>
concept PlainFunction = std::invocable<F&> && !Awaitable<std::invoke_result_t<F&>>;

}  // namespace detail

/// Calls each of the functions, at the same time if workers are free and else from left to right. Gives their values as
/// a tuple, with Unit for void, or nothing if all are void.
template <class F, class... Fs>
auto parallel_invoke(F first, Fs... rest) {
  if constexpr (detail::PlainFunction<F> && (detail::PlainFunction<Fs> && ...)) {
    return Parallel(detail::Invoke<F, Fs...>(std::move(first), std::move(rest)...));
  } else {
    static_assert(sizeof(F) == 0,
                  "weft: parallel_invoke takes plain functions with no parameters. For coroutines, use await_all");
    return Parallel(detail::Refused());
  }
}

}  // namespace weft
