#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <weft/builders/scopes.hpp>

namespace weft {
namespace detail {

/// An input iterator's reference dies as it advances.
template <class R, class Reference = std::ranges::range_reference_t<R>>
using ForEachItem =
    std::conditional_t<std::ranges::forward_range<R> && std::is_lvalue_reference_v<Reference>,
                       std::reference_wrapper<std::remove_reference_t<Reference>>, std::ranges::range_value_t<R>>;

WEFT_BEGIN_COROUTINE_TEMPLATES

/// Up to `limit` coroutines that share one iterator. Each that takes an item launches the next, while there is room.
template <class R, class F>
class ForEach {
  using Item = ForEachItem<R>;

 public:
  ForEach(R& range, std::size_t limit, F& function, Scope& scope)
      : next_(std::ranges::begin(range)),
        end_(std::ranges::end(range)),
        room_(limit - 1),
        function_(function),
        scope_(scope) {}

  void launch() {
    scope_.launch([this] { return work(); });
  }

 private:
  Relay<void> work() {
    while (std::optional<Item> item = take()) {
      auto step = [&] { return function_(static_cast<std::unwrap_reference_t<Item>&&>(*item)); };
      const auto outcome = co_await attempt(coroutine_scope(step));
      if (outcome.is_cancelled()) scope_.cancel();
      if (!outcome.ok()) co_return Result<>::from_error(outcome);
    }
    co_return Result<>::success();
  }

  std::optional<Item> take() {
    std::optional<Item> item;
    bool grow = false;
    if (scope_.is_active()) {
      const SpinGuard guard(lock_);
      if (next_ == end_) return item;
      item.emplace(*next_);
      ++next_;
      grow = room_ != 0 && next_ != end_;
      if (grow) --room_;
    }
    if (grow) launch();
    return item;
  }

  SpinLock lock_;
  std::ranges::iterator_t<R> next_;
  std::ranges::sentinel_t<R> end_;
  std::size_t room_;
  F& function_;
  Scope& scope_;
};

WEFT_END_COROUTINE_TEMPLATES

template <class R, class F>
struct ForEachBlock {
  void operator()(Scope& scope) {
    scope.make<ForEach<std::remove_reference_t<R>, F>>(range, limit, function, scope).launch();
  }

  R range;  // A reference, for an lvalue.
  std::size_t limit;
  F function;
};

}  // namespace detail

/// Awaited: calls `function(item)` for each item, in children of which at most `limit` run at once, and awaits what it
/// returns if that is awaitable. Items are read in order, as they are needed, under a lock, so reading one
/// should not block; an lvalue range is borrowed. The first
/// failure cancels the rest, and is thrown when all have ended. Throws std::invalid_argument for a limit of zero.
template <std::ranges::input_range R, class F>
auto for_each_concurrent(R&& range, std::size_t limit, F function) {
  if (limit == 0) throw std::invalid_argument("weft: for_each_concurrent needs a limit of at least 1");
  if constexpr (std::invocable<F&, std::unwrap_reference_t<detail::ForEachItem<R>>>) {
    return coroutine_scope(detail::ForEachBlock<R, F>{std::forward<R>(range), limit, std::move(function)});
  } else {
    static_assert(sizeof(F) == 0, "weft: the function of for_each_concurrent must take one item of the range");
    return Task<>();  // Keeps the message above the only error.
  }
}

}  // namespace weft
