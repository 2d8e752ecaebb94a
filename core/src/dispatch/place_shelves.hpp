#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <vector>
#include <weft/scheduler/cache_line.hpp>
#include <weft/scheduler/thread_number.hpp>

namespace weft::detail {

/// Where each thread leaves a free place of a LimitedDispatcher for its own next dispatch, so that threads that come
/// and go write to no line that they share.
///
/// No place stays on a shelf while a task waits for one. Both sides write and then read, all seq_cst: a thread shelves
/// a place and then reads `is_closed_`, and close() sets that and then looks at every shelf.
class PlaceShelves {
 public:
  /// With no threads it is always empty.
  explicit PlaceShelves(std::size_t threads) : shelves_(threads != 0 ? std::bit_ceil(2 * threads) : 0) {}

  bool try_take() noexcept { return is_open() && mine().try_take(); }

  /// False if the caller still has the place.
  bool try_put() noexcept {
    if (!is_open()) return false;
    Shelf& own = mine();
    return !own.has_place.exchange(true) && (is_open() || !own.try_take());
  }

  // These two are for the holder of the dispatcher's lock.

  /// Before a task waits. False if it has taken a place for that task instead, and stays open.
  bool try_close() noexcept {
    if (!is_open()) return true;
    is_closed_.store(true);
    for (std::size_t left = shelves_.size(); left != 0; --left) {
      if (shelf(++last_robbed_).try_take()) return open(), false;
    }
    return true;
  }
  /// No task waits any more. Release, pairing with is_open().
  void open() noexcept { is_closed_.store(false, std::memory_order_release); }

 private:
  struct alignas(kCacheLine) Shelf {
    bool try_take() noexcept { return has_place.load() && has_place.exchange(false); }

    std::atomic<bool> has_place{false};
  };

  bool is_open() const noexcept { return !shelves_.empty() && !is_closed_.load(); }
  Shelf& shelf(std::size_t number) noexcept { return shelves_[number & (shelves_.size() - 1)]; }
  Shelf& mine() noexcept { return shelf(this_thread_number()); }

  std::vector<Shelf> shelves_;
  std::atomic<bool> is_closed_{false};
  // Going round reaches the places of threads that have stopped. Else two busy ones could rob each other for ever.
  std::size_t last_robbed_ = 0;
};

}  // namespace weft::detail
