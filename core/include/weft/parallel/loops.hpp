// The algorithms that visit each element by itself.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <ranges>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <weft/parallel/ranges.hpp>

namespace weft {
namespace detail {

template <class Index, class F>
struct ForIndices : Algorithm {
  using Unsigned = std::make_unsigned_t<Index>;

  std::size_t start() const noexcept {
    return first < last ? static_cast<Unsigned>(static_cast<Unsigned>(last) - static_cast<Unsigned>(first)) : 0;
  }

  bool operator()(std::size_t begin, std::size_t end) const {
    LocalCopy<F> call = body;
    for (Index index = at(begin), stop = at(end); index < stop; ++index) std::invoke(call, Index{index});
    return true;
  }

  Index at(std::size_t offset) const noexcept { return static_cast<Index>(static_cast<Unsigned>(first) + offset); }

  Index first;
  Index last;
  F body;
};

template <class R>
using Chunk = std::ranges::subrange<typename Items<R>::Iterator>;

template <class R, class F>
consteval bool check_chunkwise() {
  if constexpr (check_writable<R>()) return check_callable<F, Chunk<R>>();
  return false;
}

template <class R, class F>
struct ForChunks : Algorithm {
  std::size_t start() { return items.open(); }

  bool operator()(std::size_t begin, std::size_t end) const {
    LocalCopy<F> call = body;
    std::invoke(call, Chunk<R>(items.at(begin), items.at(end)));
    return true;
  }

  Items<R> items;
  F body;
};

template <class R, class Projection, class F>
consteval bool check_changes() {
  if constexpr (check_writable<R>()) return check_elementwise<R, Projection, F>();
  return false;
}

template <class R, class F, class Projection>
struct ForElements : Algorithm {
  std::size_t start() { return items.open(); }

  bool operator()(std::size_t begin, std::size_t end) const {
    LocalCopy<F> call = body;
    LocalCopy<Projection> project = projection;
    for (auto each = items.at(begin); begin != end;) {
      for (const std::size_t stop = items.strip_end(begin, end); begin != stop; ++begin, ++each) {
        std::invoke(call, std::invoke(project, *each));
      }
    }
    return true;
  }

  Items<R> items;
  F body;
  Projection projection;
};

template <class R, class Out, class F, class Projection>
struct Transform : Algorithm {
  std::size_t start() {
    const std::size_t size = input.open();
    check_output_size(size, output.open());
    return size;
  }

  bool operator()(std::size_t begin, std::size_t end) const {
    LocalCopy<F> call = function;
    auto out = output.at(begin);
    for (auto each = input.at(begin); begin != end; ++begin, ++each, ++out) {
      *out = std::invoke(call, std::invoke(projection, *each));
    }
    return true;
  }

  Items<R> input;
  Items<Out> output;
  F function;
  Projection projection;
};

/// The least index that any thread has offered. Relaxed: the end of the round orders it.
class LeastIndex {
 public:
  LeastIndex() = default;
  LeastIndex(LeastIndex&& /*unused*/) noexcept {}

  std::size_t get() const noexcept { return index_.load(std::memory_order_relaxed); }
  void offer(std::size_t index) noexcept {
    for (std::size_t least = get(); index < least;) {
      if (index_.compare_exchange_weak(least, index, std::memory_order_relaxed)) return;
    }
  }

 private:
  std::atomic<std::size_t> index_{SIZE_MAX};
};

template <class R, class Predicate, class Projection>
struct FindIf : Algorithm {
  using Value = std::conditional_t<std::ranges::borrowed_range<R>, typename Items<R>::Iterator, std::ranges::dangling>;

  std::size_t start() { return items.open(); }

  bool operator()(std::size_t begin, std::size_t end) {
    if (found.get() < begin) return false;
    for (auto each = items.at(begin); begin != end; ++begin, ++each) {
      if (matches(each)) return found.offer(begin), false;
    }
    return true;
  }

  bool matches(const Items<R>::Iterator& each) const { return std::invoke(predicate, std::invoke(projection, *each)); }

  Value result() const { return items.at(found.get() < items.size() ? found.get() : items.size()); }

  Items<R> items;
  Predicate predicate;
  Projection projection;
  LeastIndex found;
};

}  // namespace detail

/// Calls `body(index)` for each index from `first` up to `last`, in their common type. Throws std::invalid_argument if
/// `first` is negative and that type is unsigned.
template <std::integral First, std::integral Last, class F>
auto parallel_for(First first, Last last, F body) {
  using Index = std::common_type_t<First, Last>;
  if constexpr (detail::check_callable<F, Index>()) {
    const bool is_empty = std::cmp_greater_equal(+first, +last);
    if (std::is_unsigned_v<Index> && !is_empty && std::cmp_less(+first, 0)) {
      throw std::invalid_argument("weft: parallel_for starts below zero, but its end is unsigned; give both one type");
    }
    const auto from = static_cast<Index>(first);
    return Parallel(
        detail::ForIndices<Index, F>{{}, from, is_empty ? from : static_cast<Index>(last), std::move(body)});
  } else {
    return Parallel(detail::Refused());
  }
}

/// Calls `body(chunk)` with std::ranges::subrange objects that are not empty, and together cover the range once. Their
/// sizes differ from run to run.
template <std::ranges::range R, class F>
auto parallel_for_chunks(R&& range, F body) {
  if constexpr (detail::check_chunkwise<R, F>()) {
    return Parallel(detail::ForChunks<R, F>{{}, detail::Items<R>(std::forward<R>(range)), std::move(body)});
  } else {
    return Parallel(detail::Refused());
  }
}

/// Calls `body(element)` for each element. As in all the parallel algorithms, an lvalue range is borrowed.
template <std::ranges::range R, class F, class Projection = std::identity>
auto parallel_for(R&& range, F body, Projection projection = {}) {
  if constexpr (detail::check_changes<R, Projection, F>()) {
    return Parallel(detail::ForElements<R, F, Projection>{
        {}, detail::Items<R>(std::forward<R>(range)), std::move(body), std::move(projection)});
  } else {
    return Parallel(detail::Refused());
  }
}

/// Assigns `function(input[i])` to `output[i]`. The two may be the same range. Throws std::invalid_argument if the
/// output is the shorter.
template <std::ranges::range R, std::ranges::range Out, class F, class Projection = std::identity>
auto parallel_transform(R&& input, Out&& output, F function, Projection projection = {}) {
  if constexpr (detail::check_elementwise<R, Projection, F>() && detail::check_writable<Out>()) {
    return Parallel(detail::Transform<R, Out, F, Projection>{{},
                                                             detail::Items<R>(std::forward<R>(input)),
                                                             detail::Items<Out>(std::forward<Out>(output)),
                                                             std::move(function),
                                                             std::move(projection)});
  } else {
    return Parallel(detail::Refused());
  }
}

/// Gives an iterator to the first element that satisfies the predicate, or to the end. It may test later ones too.
template <std::ranges::range R, class Predicate, class Projection = std::identity>
auto parallel_find_if(R&& range, Predicate predicate, Projection projection = {}) {
  if constexpr (detail::check_elementwise<R, Projection, Predicate>()) {
    // The iterator may point into a view, so that is not copied.
    constexpr bool kIsLent = std::is_lvalue_reference_v<R> && !std::ranges::borrowed_range<std::remove_cvref_t<R>>;
    using Held = std::conditional_t<kIsLent, std::ranges::ref_view<std::remove_reference_t<R>>, R>;
    return Parallel(detail::FindIf<Held, Predicate, Projection>{
        {}, detail::Items<Held>(std::forward<R>(range)), std::move(predicate), std::move(projection), {}});
  } else {
    return Parallel(detail::Refused<std::ranges::iterator_t<R>>());
  }
}

}  // namespace weft
