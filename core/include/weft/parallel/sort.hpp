#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <ranges>
#include <utility>
#include <vector>
#include <weft/parallel/loops.hpp>
#include <weft/parallel/serial_sort.hpp>

namespace weft {
namespace detail {

/// The rounds of a quicksort that goes down one level at a time, as indices. It only ever swaps, so it can stop after
/// any item.
///
///   Check ──▶ Partition ──▶ Exchange ──▶ Finish
///                 ▲────────────┘ while some part is longer than the grain
///
/// Check looks for elements out of order. Partition cuts each long part into blocks, and partitions each block by
/// itself. Exchange swaps what that leaves on the wrong side of its part. Finish sorts each short part on one thread.
class SortPlan : public Algorithm {
 public:
  using Pacing = BlockByBlock;
  static constexpr bool kHasRounds = true;

 protected:
  enum class Phase : std::uint8_t { Check, Partition, Exchange, Finish };

  struct Part {
    std::size_t begin;  // Its pivot, while it is being partitioned.
    std::size_t end;
    int partitions_left;
    bool with_equals = false;
    std::size_t middle = 0;  // The end of what goes left.
  };
  struct Block {
    std::size_t part;
    std::size_t begin;
    std::size_t end;
    std::size_t middle = 0;
  };
  struct Swap {
    std::size_t left;
    std::size_t right;
    std::size_t count;
  };

  /// Each of these begins a round, and returns its size.
  std::size_t plan_check(std::size_t size, std::size_t grain) noexcept;
  std::size_t plan_partition();
  std::size_t plan_exchange();

  /// Lists a part as long or as short.
  void add_part(std::size_t begin, std::size_t end, int partitions_left);

  Phase phase_ = Phase::Check;
  std::size_t grain_ = 0;
  std::vector<Part> long_parts_;
  std::vector<Part> short_parts_;
  std::vector<Block> blocks_;
  std::vector<Swap> swaps_;
};

template <class R, class Less>
class Sort : public SortPlan {
  using Iterator = typename Items<R>::Iterator;

 public:
  Sort(R&& range, Less&& less) : items_(std::forward<R>(range)), less_(std::move(less)) {}

  std::size_t start() {
    const std::size_t size = items_.open();
    return plan_check(size, sort_grain<Iterator>(size));
  }

  bool operator()(std::size_t index, std::size_t /*end*/) { return run(index); }

  std::size_t next_round() {
    if (phase_ == Phase::Finish || disorder_.get() == SIZE_MAX) return 0;
    if (phase_ == Phase::Check) {
      add_part(0, items_.size(), most_partitions(items_.size()));
    } else {
      if (const std::size_t swaps = phase_ == Phase::Partition ? plan_exchange() : 0) return swaps;
      for (const Part& part : std::exchange(long_parts_, {})) {
        place_pivot(at(part.begin), at(part.middle));
        if (!part.with_equals) add_part(part.begin, part.middle - 1, part.partitions_left - 1);
        add_part(part.middle, part.end, part.partitions_left - 1);
      }
    }
    for (Part& part : long_parts_)
      part.with_equals = choose_pivot(at(part.begin), at(part.end), part.begin == 0, less_);
    return plan_partition();
  }

 private:
  Iterator at(std::size_t index) const { return items_.at(index); }

  WEFT_NOINLINE bool run(std::size_t index) {
    switch (phase_) {
      case Phase::Check:
        return check(index);
      case Phase::Partition:
        return partition(blocks_[index]), true;
      case Phase::Exchange:
        return exchange(swaps_[index]), true;
      case Phase::Finish:
        return finish(short_parts_[index]), true;
    }
    return false;
  }

  // A range of one block is sorted at once, with no plan.
  bool check(std::size_t block) {
    if (disorder_.get() != SIZE_MAX) return false;
    const std::size_t size = items_.size();
    if (is_in_order(at(block * grain_), at((std::min)(size, ((block + 1) * grain_) + 1)), less_)) return true;
    size <= grain_ ? finish({.begin = 0, .end = size, .partitions_left = most_partitions(size)})
                   : disorder_.offer(block);
    return false;
  }

  void partition(Block& block) const {
    const Part& part = long_parts_[block.part];
    const Iterator middle = partition_around(at(part.begin), part.with_equals, at(block.begin), at(block.end), less_);
    block.middle = static_cast<std::size_t>(middle - at(0));
  }

  void exchange(const Swap& swap) const {
    std::ranges::swap_ranges(at(swap.left), at(swap.left + swap.count), at(swap.right), at(swap.right + swap.count));
  }

  void finish(const Part& part) const {
    quick_sort(at(part.begin), at(part.end), part.begin == 0, part.partitions_left, less_);
  }

  Items<R> items_;
  Less less_;
  LeastIndex disorder_;
};

}  // namespace detail

/// Sorts the range in place. Equal elements may change order, in the same way on every run. If it is cancelled or a
/// comparison throws, the range still holds all its elements, in some order.
template <std::ranges::range R, class Compare = std::ranges::less, class Projection = std::identity>
auto parallel_sort(R&& range, Compare compare = {}, Projection projection = {}) {
  if constexpr (detail::check_sortable<R, Compare, Projection>()) {
    using Less = detail::Order<Compare, Projection>;
    return Parallel(detail::Sort<R, Less>(std::forward<R>(range), Less{std::move(compare), std::move(projection)}));
  } else {
    return Parallel(detail::Refused());
  }
}

}  // namespace weft
