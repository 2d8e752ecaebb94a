#pragma once

#include <algorithm>
#include <utility>
#include <weft/scheduler/duration.hpp>

namespace weft::flows::detail {

/// Whether the receiver of an empty buffer spins before it suspends, when its producer is on another dispatcher.
///
/// A buffer fills in a microsecond, and waking a thread takes tens of them. So two threads that both sleep take turns
/// at that price for ever, and one of them has to wait up for the other once. The receiver does, if it has just woken a
/// sender; and from then on for a moment each time, while elements keep coming. Each long spin that is in vain, as when
/// the two share a core, doubles the number of chances that it lets pass.
class Patience {
 public:
  void note_woken_sender() noexcept { has_woken_sender_ = true; }

  /// Whether its last spin found elements.
  bool is_streaming() const noexcept { return is_streaming_; }

  /// True if `poll()`, which pauses, came true in time.
  template <class Poll>
  bool spin_until(Poll poll) {
    bool is_long = std::exchange(has_woken_sender_, false);
    if (is_long && passes_ != 0) {
      --passes_;
      is_long = false;
    }
    if (!is_long && !is_streaming_) return false;
    const Instant deadline = Clock::now() + (is_long ? kLongSpin : kShortSpin);
    do {
      is_streaming_ = poll();
    } while (!is_streaming_ && Clock::now() < deadline);
    if (is_long) passes_ = penalty_ = is_streaming_ ? 0 : std::min((2 * penalty_) + 1, kMostPasses);
    return is_streaming_;
  }

 private:
  static constexpr std::chrono::microseconds kLongSpin{100};
  static constexpr std::chrono::microseconds kShortSpin{3};
  static constexpr unsigned kMostPasses = 1023;

  bool has_woken_sender_ = false;
  bool is_streaming_ = false;
  unsigned passes_ = 0;
  unsigned penalty_ = 0;
};

}  // namespace weft::flows::detail
