#pragma once

#include <weft/dispatch/timer.hpp>

namespace weft::detail {

/// Timers by deadline, in a pairing heap (Fredman, Sedgewick, Sleator and Tarjan, 1986). It is intrusive, so it never
/// allocates; adding is O(1), and removing O(log n) amortised. Its owner does the locking.
class TimerHeap {
 public:
  /// Instant::max() if empty.
  Instant next_deadline() const noexcept { return root_ != nullptr ? root_->deadline_ : Instant::max(); }
  bool empty() const noexcept { return root_ == nullptr; }

  /// Adds a timer that is due `delay` after `now`, and returns its deadline. Equal delays keep their order, even if
  /// the clock has not moved.
  Instant add(Timer& timer, Instant now, Duration delay) noexcept;
  /// Adds a timer, taken from another heap, with the deadline that it has.
  void add(Timer& timer) noexcept;

  /// False if it has been popped.
  bool remove(Timer& timer) noexcept;

  /// The first timer, if it is due by `time`.
  Timer* pop_due(Instant time) noexcept;

 private:
  static Timer* meld(Timer* first, Timer* second) noexcept;
  static Timer* meld_siblings(Timer* first) noexcept;

  Timer* root_ = nullptr;
  Instant last_added_{};
};

}  // namespace weft::detail
