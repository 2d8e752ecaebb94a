// What the parallel algorithms ask of their ranges and callables, and the errors that they give otherwise.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <ranges>
#include <type_traits>
#include <utility>
#include <weft/parallel/operation.hpp>
#include <weft/scheduler/prefetch.hpp>

namespace weft::detail {

/// Each check_ function is true, or else fails to compile with a message.
template <class R>
consteval bool check_splittable() {
  constexpr bool kIsRight = std::ranges::random_access_range<R> && std::ranges::sized_range<R>;
  static_assert(kIsRight,
                "weft: a parallel algorithm splits its range, so that needs a size and random access. Use "
                "for_each_concurrent for any other range, or copy it to a vector");
  return kIsRight;
}

template <class R>
consteval bool check_writable() {
  if constexpr (check_splittable<R>()) {
    using Reference = std::ranges::range_reference_t<R>;
    constexpr bool kIsPacked = std::same_as<std::ranges::range_value_t<R>, bool> && !std::is_reference_v<Reference> &&
                               std::is_assignable_v<Reference, bool>;
    static_assert(!kIsPacked,
                  "weft: threads cannot write to one std::vector<bool> at once. Use a vector of char, or std::as_const "
                  "to read it");
    return !kIsPacked;
  }
  return false;
}

template <class F, class... Args>
consteval bool check_callable() {
  if constexpr (std::invocable<const F&, Args...>) {
    constexpr bool kIsPlain = !Awaitable<std::invoke_result_t<const F&, Args...>>;
    static_assert(kIsPlain,
                  "weft: a parallel algorithm calls plain functions. For a coroutine, use for_each_concurrent");
    return kIsPlain;
  } else {
    static_assert(sizeof(F) == 0,
                  "weft: the callable of a parallel algorithm must take what the range gives it, and must not be "
                  "mutable, since several threads call it at once");
    return false;
  }
}

template <class R, class Projection>
using Projected = std::invoke_result_t<const Projection&, std::ranges::range_reference_t<R>>;

/// The range can be split, and `F` takes `Before...` and one of its projected elements.
template <class R, class Projection, class F, class... Before>
consteval bool check_elementwise() {
  if constexpr (check_splittable<R>()) {
    if constexpr (check_callable<Projection, std::ranges::range_reference_t<R>>()) {
      return check_callable<F, Before..., Projected<R, Projection>>();
    }
  }
  return false;
}

/// A chunk's own copy of a small callable, which the compiler then knows that the chunk's writes leave alone.
template <class F>
using LocalCopy = std::conditional_t<std::is_trivially_copy_constructible_v<F> && sizeof(F) <= 64, const F, const F&>;

/// A range that is borrowed if it was an lvalue, and else owned.
template <class R>
class Items {
 public:
  using Iterator = std::ranges::iterator_t<std::views::all_t<R>>;

  explicit Items(R&& range) : view_(std::views::all(std::forward<R>(range))) {}

  /// Once it will move no more, and before at(). Returns the size.
  std::size_t open() {
    first_ = std::ranges::begin(view_);
    return size_ = static_cast<std::size_t>(std::ranges::size(view_));
  }

  std::size_t size() const noexcept { return size_; }
  Iterator at(std::size_t index) const { return first_ + static_cast<std::iter_difference_t<Iterator>>(index); }

  /// Where to pause on the way from `begin` to `end`. An array too large for a cache goes in short strips, and each
  /// asks for memory that a later one needs: a processor's own prefetcher stops at every page.
  std::size_t strip_end(std::size_t begin, std::size_t end) const noexcept {
    if constexpr (std::contiguous_iterator<Iterator> && sizeof(std::iter_value_t<Iterator>) <= kCacheLine) {
      constexpr std::size_t kItemBytes = sizeof(std::iter_value_t<Iterator>);
      constexpr std::size_t kAhead = 4 * kStripBytes / kItemBytes;
      if (size_ >= kLargeBytes / kItemBytes && size_ - begin > kAhead) {
        prefetch_to_write(const_cast<const std::iter_value_t<Iterator>*>(std::to_address(at(begin + kAhead))),
                          kStripBytes);
        return (std::min)(end, begin + (kStripBytes / kItemBytes));
      }
    }
    return end;
  }

 private:
  static constexpr std::size_t kLargeBytes = std::size_t{32} << 20;
  static constexpr std::size_t kStripBytes = 512;

  std::views::all_t<R> view_;
  Iterator first_{};
  std::size_t size_ = 0;
};

/// Throws std::invalid_argument if the output is the shorter.
void check_output_size(std::size_t input, std::size_t output);

}  // namespace weft::detail
