// Calling what users give to operators, which may be plain or return something to await.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>
#include <weft/continuation/count.hpp>
#include <weft/flow/step.hpp>

namespace weft::flows::detail {

template <class F, class... Args>
concept Takes = std::invocable<F&, Args&&...> || std::invocable<F&, Args&...>;

template <class... Args, class R, class... Parameters>
  requires(sizeof...(Args) == sizeof...(Parameters))
std::bool_constant<(std::same_as<Args, std::remove_cvref_t<Parameters>> && ...)> has_parameters(
    const std::function<R(Parameters...)>&);

/// Whether a call is sure to make no temporary for a parameter.
template <class F, class... Args>
concept TakesAsTheyAre = requires(F& function) {
  { detail::has_parameters<std::remove_cvref_t<Args>...>(std::function(function)) } -> std::same_as<std::true_type>;
};

WEFT_BEGIN_COROUTINE_TEMPLATES

template <class F, class... Args>
Relay<AwaitedValue<std::invoke_result_t<F&, Args&&...>>> call_and_await(F& function, Args&&... args) {
  co_return co_await attempt(function(std::forward<Args>(args)...));
}

WEFT_END_COROUTINE_TEMPLATES

/// std::invoke(), for arguments that outlive the await of its result. So must a converted one, which a coroutine may
/// take by reference.
template <class F, class... Args>
auto call_with(F& function, Args&&... args) {
  if constexpr (Awaitable<std::invoke_result_t<F&, Args&&...>> && !std::is_member_pointer_v<F> &&
                !TakesAsTheyAre<F, Args...>) {
    return detail::call_and_await(function, std::forward<Args>(args)...);
  } else {
    return std::invoke(function, std::forward<Args>(args)...);
  }
}

/// Calls `function` with the arguments as rvalues, or as lvalues if that is what it takes.
template <class F, class... Args>
auto give(F& function, Args&... args) {
  if constexpr (std::invocable<F&, Args&&...>) {
    return detail::call_with(function, std::move(args)...);
  } else {
    return detail::call_with(function, args...);
  }
}

template <class Returned>
struct Settled : std::type_identity<Returned> {};

template <Awaitable Returned>
struct Settled<Returned> : std::type_identity<AwaitedValue<Returned>> {};

/// What `function` gives in the end: its result, or the result of awaiting that.
template <class F, class... Args>
using Given = std::remove_cvref_t<typename Settled<decltype(give(std::declval<F&>(), std::declval<Args&>()...))>::type>;

template <class F, class... Args>
concept Gives = Takes<F, Args...> && !std::is_void_v<Given<F, Args...>>;

template <class F, class... Args>
concept Tests = Takes<F, Args...> && std::constructible_from<bool, Given<F, Args...>>;

/// A conversion that loses no fraction in silence.
template <class From, class To>
concept Becomes = std::convertible_to<From, To> && !(std::floating_point<From> && std::integral<To>);

/// The answer of a callable that returns void.
struct Nothing {};

template <class T>
auto answer_in(Result<T>& result) {
  if constexpr (std::is_void_v<T>) {
    return Nothing{};
  } else {
    return std::move(result).value();
  }
}

WEFT_BEGIN_COROUTINE_TEMPLATES

template <class T, class Next, class Ask, class Use>
Step consult_in_frame(T value, Next& next, Ask ask, Use use) {
  auto answer = co_await attempt(ask(value));
  if (!answer.ok()) co_return Result<>::from_error(answer);
  Coroutine* const here = &running_coroutine();
  auto checked = [here, &next]<class U>(U&& out) { return emit_to(*here, next, std::forward<U>(out)); };
  const Step step = use(checked, value, answer_in(answer));
  co_return co_await step;
}

WEFT_END_COROUTINE_TEMPLATES

/// A stage's work on one element: `use(next, value, ask(value))`, in a frame only if the answer has to be awaited.
template <class T, class Next, class Ask, class Use>
Step consult(T& value, Next& next, Ask ask, Use use) {
  using Returned = decltype(ask(value));
  if constexpr (Awaitable<Returned>) {
    return consult_in_frame(std::move(value), next, ask, use);
  } else if constexpr (std::is_void_v<Returned>) {
    ask(value);
    return use(next, value, Nothing{});
  } else {
    return use(next, value, ask(value));
  }
}

/// An `ask` that gives the element away.
template <class F>
auto giving(F& function) noexcept {
  return [&function](auto& value) { return give(function, value); };
}

/// An `ask` that only shows it.
template <class F>
auto showing(F& function) noexcept {
  return [&function](const auto& value) { return detail::call_with(function, value); };
}

}  // namespace weft::flows::detail
