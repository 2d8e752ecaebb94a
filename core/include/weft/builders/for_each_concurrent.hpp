#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <weft/builders/await_all.hpp>
#include <weft/builders/scopes.hpp>
#include <weft/builders/waiting.hpp>
#include <weft/scheduler/cache_line.hpp>

namespace weft {
namespace detail {

/// An input iterator's reference dies as it advances. Packed bits are copied, since threads cannot write to them at
/// once.
template <class R, class Reference = std::ranges::range_reference_t<R>, class Value = std::ranges::range_value_t<R>>
using ForEachItem = std::conditional_t<
    std::ranges::forward_range<R> && std::is_lvalue_reference_v<Reference>,
    std::reference_wrapper<std::remove_reference_t<Reference>>,
    std::conditional_t<std::ranges::forward_range<R> && !std::is_reference_v<Reference> && !std::is_same_v<Value, bool>,
                       std::remove_cv_t<Reference>, Value>>;

/// Whose turn it is to read a range that several coroutines share, and how many more of them there is room for.
///
/// Nobody waits long for a turn, since reading may block. A coroutine that does not get one soon gives its place up and
/// ends, and the reader launches another when it has its item. Both are changes of one word, so no place is lost.
class ReadingTurn {
 public:
  explicit ReadingTurn(std::size_t room) noexcept : word_((room < SIZE_MAX / 4 ? room : SIZE_MAX / 4) * kPlace) {}

  /// False if the caller must end. That is never so unless the reader `may_block`.
  bool take(bool may_block) noexcept {
    std::size_t word = word_.load(std::memory_order_relaxed) & ~kTaken;
    // Acquire, pairing with give_back().
    return word_.compare_exchange_strong(word, word | kTaken, std::memory_order_acquire) || take_contended(may_block);
  }

  /// True if the caller is to launch another coroutine, which it is only if there are `more` items.
  bool give_back(bool may_block, bool more) noexcept {
    for (std::size_t word = word_.load(std::memory_order_relaxed);;) {
      const bool grows = more && word >= kPlace;
      const std::size_t next = word - kTaken - (grows ? kPlace : 0);
      if (!may_block) return word_.store(next, std::memory_order_release), grows;
      if (word_.compare_exchange_weak(word, next, std::memory_order_release)) return grows;
    }
  }

 private:
  static constexpr std::size_t kTaken = 1;
  static constexpr std::size_t kPlace = 2;

  bool take_contended(bool may_block) noexcept;

  alignas(kCacheLine) std::atomic<std::size_t> word_;
};

WEFT_BEGIN_COROUTINE_TEMPLATES

/// Up to `limit` coroutines that share one iterator. Each that takes an item launches the next, while there is room.
template <class R, class F>
class ForEach {
  using Item = ForEachItem<R>;
  using Argument = std::unwrap_reference_t<Item>&&;

  /// Whether reading an item runs any code of the user's.
  static constexpr bool kMayBlock = !(std::ranges::contiguous_range<R> && std::ranges::common_range<R>);
  /// So the function may erase its own item. An input range may wait for its next, and so is not read ahead.
  static constexpr bool kAdvancesAtOnce = std::ranges::forward_range<R>;
  /// An item may lie in its iterator, as a regular expression's match does. So each coroutine reads through a copy.
  static constexpr bool kCopiesIterator = std::ranges::forward_range<R> && !std::ranges::random_access_range<R>;
  using OwnIterator = std::conditional_t<kCopiesIterator, std::ranges::iterator_t<R>, Unit>;

 public:
  ForEach(R& range, std::size_t limit, F& function, Scope& scope)
      : turn_(limit - 1),
        next_(std::ranges::begin(range)),
        end_(std::ranges::end(range)),
        function_(function),
        scope_(scope) {}

  void launch() {
    scope_.launch([this] { return work(); });
  }

 private:
  Relay<void> work() {
    Coroutine* const here = &running_coroutine();
    Result<> outcome;
    try {
      for (OwnIterator own{};;) {
        std::optional<Item> item = take(own);
        if (!item) {
          if (scope_.is_active()) outcome.emplace();
          break;
        }
        if constexpr (Awaitable<std::invoke_result_t<F&, Argument>>) {
          const auto result = co_await attempt(function_(static_cast<Argument>(*item)));
          if (!result.ok()) {
            outcome.set_error(result);
            break;
          }
        } else {
          static_cast<void>(function_(static_cast<Argument>(*item)));
        }
        if (Coroutine::must_give_way()) static_cast<void>(co_await attempt(yield()));
        if (here->is_cancelled()) break;
      }
    } catch (...) {
      outcome.set_exception(std::current_exception());
    }
    if (outcome.is_cancelled()) cancel_all();
    co_return std::move(outcome);
  }

  // An item that is cancelled by itself cancels them all. Its coroutine may end before the scope's cancellation has
  // reached it, so this says that it was cut short.
  void cancel_all() const noexcept {
    JobCore& all = Access<Scope>::core(scope_);
    all.note(JobCore::kLostChild);
    all.cancel();
  }

  // If reading throws, the turn stays taken: the others end, as they are about to be cancelled anyway.
  std::optional<Item> take([[maybe_unused]] OwnIterator& own) {
    std::optional<Item> item;
    if (!scope_.is_active() || !turn_.take(kMayBlock)) return item;
    if (!kAdvancesAtOnce && std::exchange(is_next_read_, false)) ++next_;
    if (next_ != end_) {
      if constexpr (kCopiesIterator) {
        item.emplace(*(own = next_));
      } else {
        item.emplace(*next_);
      }
      kAdvancesAtOnce ? static_cast<void>(++next_) : static_cast<void>(is_next_read_ = true);
    }
    if (turn_.give_back(kMayBlock, item && (!kAdvancesAtOnce || next_ != end_))) launch();
    return item;
  }

  ReadingTurn turn_;
  std::ranges::iterator_t<R> next_;
  std::ranges::sentinel_t<R> end_;
  bool is_next_read_ = false;
  alignas(kCacheLine) F& function_;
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
/// returns if that is awaitable. Items are read in order and one at a time, as they are needed; an lvalue range is
/// borrowed. The first failure cancels the rest, and is thrown when all have ended. Throws std::invalid_argument for a
/// limit below 1.
template <std::ranges::input_range R, class F>
auto for_each_concurrent(R&& range, detail::Count limit, F function) {
  [[maybe_unused]] const std::size_t most = limit.positive("for_each_concurrent");
  if constexpr (std::invocable<F&, std::unwrap_reference_t<detail::ForEachItem<R>>>) {
    return coroutine_scope(detail::ForEachBlock<R, F>{std::forward<R>(range), most, std::move(function)});
  } else {
    static_assert(sizeof(F) == 0, "weft: the function of for_each_concurrent must take one item of the range");
    return Task<>();  // Keeps the message above the only error.
  }
}

}  // namespace weft
