#pragma once

#include <algorithm>
#include <chrono>
#include <thread>
#include <weft/scheduler/duration.hpp>

namespace weft::detail {

/// Has a searcher offer its core to other threads. With more threads than cores, it may be spinning in the way of the
/// very one that is to give it a task.
///
/// A thread that only computes keeps the core for milliseconds, and no other worker is woken while this one searches.
/// So after such a yield there is none for a hundred times as long.
class Courtesy {
 public:
  /// False if it is too soon.
  bool try_yield() noexcept {
    const Instant start = Clock::now();
    if (!is_due(start)) return false;
    std::this_thread::yield();
    note_yield(start, Clock::now());
    return true;
  }

  bool is_due(Instant now) const noexcept { return now >= next_; }
  void note_yield(Instant start, Instant end) noexcept {
    if (end - start > kLong) next_ = end + std::min<Clock::duration>(100 * (end - start), kLongestPause);
  }

 private:
  static constexpr std::chrono::microseconds kLong{500};
  static constexpr std::chrono::seconds kLongestPause{1};

  Instant next_;
};

}  // namespace weft::detail
