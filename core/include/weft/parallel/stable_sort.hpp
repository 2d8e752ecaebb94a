#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <ranges>
#include <utility>
#include <vector>
#include <weft/parallel/serial_sort.hpp>

namespace weft {
namespace detail {

/// A merge sort. The first round sorts blocks. Each later one merges pairs of runs from the range into a buffer or
/// back, and is cut into merges of one block's length.
///
/// Invariant: a merge that has begun moves all its elements, whatever throws. So after any item it is known where each
/// element is, and abandon() can bring them home.
template <class R, class Less>
class StableSort : public Algorithm {
  using Iterator = typename Items<R>::Iterator;
  using Element = std::iter_value_t<Iterator>;

 public:
  using Pacing = BlockByBlock;
  static constexpr bool kHasRounds = true;

  StableSort(R&& range, Less&& less) : items_(std::forward<R>(range)), less_(std::move(less)) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): as its parts'.
  StableSort(StableSort&& other) : items_(std::move(other.items_)), less_(std::move(other.less_)) {}
  ~StableSort() {
    for (std::size_t block = 0; block != is_constructed_.size(); ++block) {
      if (is_constructed_[block] != 0)
        std::destroy(buffer_ + (block * grain_), buffer_ + end_of(block * grain_, grain_));
    }
    if (buffer_ != nullptr) std::allocator<Element>().deallocate(buffer_, items_.size());
  }

  std::size_t start() {
    const std::size_t size = items_.open();
    if (size < 2) return 0;
    run_ = grain_ = sort_grain<Iterator>(size);
    buffer_ = std::allocator<Element>().allocate(size);
    is_constructed_.resize((size + grain_ - 1) / grain_);
    return is_constructed_.size();
  }

  bool operator()(std::size_t index, std::size_t /*end*/) {
    merges_.empty() ? sort_block(index) : run(merges_[index], less_);
    return true;
  }

  // With one run left in the buffer, a last round of merges with nothing moves it home.
  std::size_t next_round() {
    if (!merges_.empty()) {
      merges_.clear();
      is_in_buffer_ = !is_in_buffer_;
      run_ *= 2;
    }
    if (run_ >= items_.size() && !is_in_buffer_) return 0;
    merges_ = is_in_buffer_ ? plan(buffer_) : plan(items_.at(0));
    return merges_.size();
  }

  void abandon() {
    for (Merge& merge : merges_) {
      if (!merge.has_begun) run(merge, kNoOrder);
    }
    const bool has_moved = !merges_.empty();
    if (is_in_buffer_ != has_moved) std::ranges::move(buffer_, buffer_ + items_.size(), items_.at(0));
  }

 private:
  static constexpr std::size_t kFirstRun = 8;
  static constexpr auto kNoOrder = [](auto&& /*left*/, auto&& /*right*/) { return false; };

  struct Merge {
    std::size_t left;
    std::size_t left_end;
    std::size_t right;
    std::size_t right_end;
    std::size_t out;
    bool has_begun = false;
  };

  template <class I>
  static I at(I first, std::size_t index) {
    return first + static_cast<std::iter_difference_t<I>>(index);
  }

  std::size_t end_of(std::size_t begin, std::size_t length) const { return (std::min)(begin + length, items_.size()); }

  template <class Order>
  void run(Merge& merge, const Order& less) {
    merge.has_begun = true;
    const auto between = [&](auto from, auto to) {
      merge_runs(at(from, merge.left), at(from, merge.left_end), at(from, merge.right), at(from, merge.right_end),
                 at(to, merge.out), less);
    };
    is_in_buffer_ ? between(buffer_, items_.at(0)) : between(items_.at(0), buffer_);
  }

  // Each cut is a binary search for how much of the left run comes before it.
  template <class I>
  std::vector<Merge> plan(I from) const {
    std::vector<Merge> merges;
    for (std::size_t begin = 0; begin < items_.size(); begin += 2 * run_) {
      const std::size_t middle = end_of(begin, run_);
      const std::size_t end = end_of(middle, run_);
      for (std::size_t out = begin, left = begin, right = middle; out != end;) {
        const std::size_t count = (std::min)(grain_, end - out);
        std::size_t least = count - (std::min)(count, end - right);
        for (std::size_t most = (std::min)(count, middle - left); least < most;) {
          const std::size_t taken = (least + most) / 2;
          less_(*at(from, right + count - taken - 1), *at(from, left + taken)) ? most = taken : least = taken + 1;
        }
        merges.push_back({left, left + least, right, right + count - least, out});
        left += least;
        right += count - least;
        out += count;
      }
    }
    return merges;
  }

  /// Leaves the block in the range, also if it throws.
  void sort_block(std::size_t block) {
    const std::size_t size = end_of(block * grain_, grain_) - (block * grain_);
    const Iterator home = items_.at(block * grain_);
    Element* const spare = buffer_ + (block * grain_);
    for (std::size_t begin = 0; begin < size; begin += kFirstRun) {
      insertion_sort(at(home, begin), at(home, (std::min)(begin + kFirstRun, size)), less_);
    }
    std::ranges::uninitialized_move(home, at(home, size), spare, spare + size);
    is_constructed_[block] = 1;
    for (std::size_t run = kFirstRun;; run *= 4) {
      merge_pass(spare, home, size, run);
      if (2 * run >= size) return;
      try {
        merge_pass(home, spare, size, 2 * run);
      } catch (...) {
        std::ranges::move(spare, spare + size, home);
        throw;
      }
    }
  }

  /// Moves all the elements, also if it throws.
  template <class From, class To>
  void merge_pass(From from, To to, std::size_t size, std::size_t run) const {
    for (std::size_t begin = 0; begin < size; begin += 2 * run) {
      const From middle = at(from, (std::min)(begin + run, size));
      const std::size_t end = (std::min)(begin + (2 * run), size);
      try {
        merge_runs(at(from, begin), middle, middle, at(from, end), at(to, begin), less_);
      } catch (...) {
        std::ranges::move(at(from, end), at(from, size), at(to, end));
        throw;
      }
    }
  }

  Items<R> items_;
  Less less_;
  std::size_t grain_ = 0;
  std::size_t run_ = 0;  // The length of the runs that this round merges.
  Element* buffer_ = nullptr;
  std::vector<char> is_constructed_;  // For each block of the buffer.
  std::vector<Merge> merges_;
  bool is_in_buffer_ = false;  // As this round began.
};

}  // namespace detail

/// As parallel_sort(), but equal elements keep their order. It allocates room for a copy of the range.
template <std::ranges::range R, class Compare = std::ranges::less, class Projection = std::identity>
auto parallel_stable_sort(R&& range, Compare compare = {}, Projection projection = {}) {
  if constexpr (detail::check_sortable<R, Compare, Projection>()) {
    using Less = detail::Order<Compare, Projection>;
    return Parallel(
        detail::StableSort<R, Less>(std::forward<R>(range), Less{std::move(compare), std::move(projection)}));
  } else {
    return Parallel(detail::Refused());
  }
}

}  // namespace weft
