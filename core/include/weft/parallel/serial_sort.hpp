// What one thread does for a parallel sort. Unlike the standard library's, each of these leaves every element in a
// known place if a comparison throws, and stays in bounds if the comparison is no strict weak order.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/parallel/ranges.hpp>

namespace weft::detail {

/// A comparison of projections.
template <class Compare, class Projection>
struct Order {
  template <class A, class B>
  bool operator()(A&& left, B&& right) const {
    return static_cast<bool>(std::invoke(compare, std::invoke(projection, std::forward<A>(left)),
                                         std::invoke(projection, std::forward<B>(right))));
  }

  [[no_unique_address]] Compare compare;
  [[no_unique_address]] Projection projection;
};

template <class R, class Compare, class Projection>
consteval bool check_sortable() {
  if constexpr (check_writable<R>()) {
    constexpr bool kIsRight = std::sortable<std::ranges::iterator_t<R>, const Compare&, const Projection&>;
    static_assert(kIsRight,
                  "weft: a parallel sort needs elements that it can move and assign, and a comparison of two of them "
                  "that is not mutable");
    return kIsRight;
  }
  return false;
}

/// Elements that are quicker to copy needlessly than to branch on.
template <class I, class T = std::iter_value_t<I>>
inline constexpr bool kIsLight = std::is_trivially_copyable_v<T> && std::copyable<T> && sizeof(T) <= 16 &&
                                 std::is_same_v<std::iter_reference_t<I>, T&>;

/// The most elements that a sort works on without a look at cancellation.
template <class I>
std::size_t sort_grain(std::size_t size) noexcept {
  return std::clamp<std::size_t>(size / 32, 2048, kIsLight<I> ? 65536 : 8192);
}

/// Light elements are compared in batches, which vectorise.
template <class I, class Less>
bool is_in_order(I first, I last, const Less& less) {
  constexpr int kBatch = 32;
  for (; kIsLight<I> && last - first > kBatch; first += kBatch) {
    unsigned descents = 0;
    for (int i = 0; i != kBatch; ++i) descents |= less(first[i + 1], first[i]) ? 1U : 0U;
    if (descents != 0) return false;
  }
  return std::ranges::adjacent_find(first, last, [&](auto&& left, auto&& right) { return less(right, left); }) == last;
}

/// Stable.
template <class I, class Less>
void insertion_sort(I first, I last, const Less& less) {
  for (I next = first; next != last; ++next) {
    if constexpr (kIsLight<I>) {
      auto least = *next;
      for (I place = next; place != first; --place) {
        auto before = *(place - 1);
        const bool goes_on = less(least, before);
        *place = goes_on ? before : least;
        *(place - 1) = least = goes_on ? least : before;
      }
    } else {
      I place = next;
      while (place != first && less(*next, *(place - 1))) --place;
      if (place == next) continue;
      std::iter_value_t<I> moved(std::ranges::iter_move(next));
      std::ranges::move_backward(place, next, next + 1);
      *place = std::move(moved);
    }
  }
}

template <class I, class Less>
void heap_sort(I first, I last, const Less& less) {
  using Index = std::iter_difference_t<I>;
  const auto sink = [&](Index parent, Index size) {
    for (Index child = 0; (child = (2 * parent) + 1) < size; parent = child) {
      if (child + 1 < size && less(first[child], first[child + 1])) ++child;
      if (!less(first[parent], first[child])) return;
      std::ranges::iter_swap(first + parent, first + child);
    }
  };
  for (Index parent = (last - first) / 2; parent != 0;) sink(--parent, last - first);
  for (Index size = last - first; size > 1;) {
    std::ranges::iter_swap(first, first + --size);
    sink(0, size);
  }
}

/// What is not on its side already, as far as whole batches show, which vectorise. So a part of equal elements is only
/// read, and little of one that is nearly in order is moved.
template <class I, class GoesLeft>
std::pair<I, I> misplaced(I first, I last, GoesLeft goes_left) {
  constexpr int kBatch = 32;
  const auto count_left = [&](I batch) {
    int count = 0;
    for (int i = 0; i != kBatch; ++i) count += goes_left(batch[i]) ? 1 : 0;
    return count;
  };
  while (last - first >= kBatch && count_left(first) == kBatch) first += kBatch;
  while (last - first >= kBatch && count_left(last - kBatch) == 0) last -= kBatch;
  return {first, last};
}

/// Returns the end of those that go left.
template <class I, class GoesLeft>
I partition_by(I first, I last, GoesLeft goes_left) {
  if constexpr (kIsLight<I>) {
    constexpr int kLong = 1024;  // Beside so many comparisons, two batches in vain cost little.
    if (last - first >= kLong) std::tie(first, last) = misplaced(first, last, goes_left);
    for (I each = first; each != last; ++each) {
      auto element = *each;
      const bool is_left = goes_left(element);
      *each = *first;
      *first = element;
      first += is_left ? 1 : 0;
    }
  } else {
    for (; first != last; ++first) {
      if (goes_left(*first)) continue;
      --last;
      while (last != first && !goes_left(*last)) --last;
      if (last == first) break;
      std::ranges::iter_swap(first, last);
    }
  }
  return first;
}

/// Moves left what is less than the pivot, which lies outside; or `with_equals`, what is not greater.
template <class I, class Less>
I partition_around(I pivot, bool with_equals, I first, I last, const Less& less) {
  std::conditional_t<kIsLight<I>, std::iter_value_t<I>, std::iter_reference_t<I>> value = *pivot;
  if (with_equals) return partition_by(first, last, [&](auto&& element) { return !less(value, element); });
  return partition_by(first, last, [&](auto&& element) { return less(element, value); });
}

/// Puts a pivot first, in a part with 9 or more elements. If the part does not begin the range, the element before it
/// is in its final place, and the result says whether the pivot equals that. All its equals then need no more sorting,
/// which makes few values quick, as in pdqsort.
template <class I, class Less>
bool choose_pivot(I first, I last, bool is_leftmost, const Less& less) {
  const auto median = [&](I a, I b, I c) {
    const bool a_is_below_b = less(*a, *b);
    const I outer = a_is_below_b == less(*a, *c) ? c : a;
    return a_is_below_b == less(*b, *c) ? b : outer;
  };
  const auto gap = (last - first) / 9;
  const auto sample = [&](int index) { return first + ((gap * index) + (gap / 2)); };
  const auto third = [&](int index) { return median(sample(index), sample(index + 3), sample(index + 6)); };
  const I pivot = gap < 8 ? third(1) : median(third(0), third(1), third(2));
  if (pivot != first) std::ranges::iter_swap(first, pivot);
  return !is_leftmost && !less(*(first - 1), *first);
}

/// After a partition of what follows the pivot: returns where that belongs, and has been put.
template <class I>
I place_pivot(I pivot, I middle) {
  if (--middle != pivot) std::ranges::iter_swap(pivot, middle);
  return middle;
}

/// After so many partitions in a row, the pivots are too bad to go on with.
inline int most_partitions(std::size_t size) noexcept { return 2 * static_cast<int>(std::bit_width(size)); }

template <class I, class Less>
void quick_sort(I first, I last, bool is_leftmost, int partitions_left, const Less& less) {
  for (; last - first > 16; is_leftmost = false) {
    if (partitions_left-- <= 0) return heap_sort(first, last, less);
    const bool with_equals = choose_pivot(first, last, is_leftmost, less);
    const I pivot = place_pivot(first, partition_around(first, with_equals, first + 1, last, less));
    if (!with_equals) quick_sort(first, pivot, is_leftmost, partitions_left, less);
    first = pivot + 1;
  }
  insertion_sort(first, last, less);
}

/// Moves two runs to `out` as one, stably. If a comparison throws, it still moves them all.
template <class I, class Out, class Less>
void merge_runs(I left, I left_end, I right, I right_end, Out out, const Less& less) {
  const auto move_rest = [&] { std::ranges::move(right, right_end, std::ranges::move(left, left_end, out).out); };
  try {
    if (left != left_end && right != right_end && less(*right, *(left_end - 1))) {
      for (; left != left_end && right != right_end; ++out) {
        const bool takes_right = less(*right, *left);
        *out = std::ranges::iter_move(takes_right ? right : left);
        right += takes_right ? 1 : 0;
        left += takes_right ? 0 : 1;
      }
    }
  } catch (...) {
    move_rest();
    throw;
  }
  move_rest();
}

}  // namespace weft::detail
