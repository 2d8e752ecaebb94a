#pragma once

#include <utility>
#include <weft/scheduler/duration.hpp>

#include "dispatch/spin_ration.hpp"

namespace weft::flows::detail {

/// Whether the receiver of an empty buffer spins before it suspends, when its producer is on another dispatcher.
///
/// A buffer fills in a microsecond, and waking a thread takes tens of them. So two threads that both sleep take turns
/// at that price for ever, and one of them has to wait up for the other once. The receiver does, if it has just woken a
/// sender; and from then on for a moment each time, while elements keep coming.
class Patience {
 public:
  void note_woken_sender() noexcept { has_woken_sender_ = true; }

  /// Whether its last spin found elements.
  bool is_streaming() const noexcept { return is_streaming_; }

  /// True if `poll()`, which pauses, came true in time.
  template <class Poll>
  bool spin_until(Poll poll) {
    const bool is_long = std::exchange(has_woken_sender_, false) && long_spins_.take();
    if (!is_long && !is_streaming_) return false;
    const Instant deadline = Clock::now() + (is_long ? kLongSpin : kShortSpin);
    do {
      is_streaming_ = poll();
    } while (!is_streaming_ && Clock::now() < deadline);
    if (is_long) long_spins_.note_spin(is_streaming_);
    return is_streaming_;
  }

 private:
  static constexpr std::chrono::microseconds kLongSpin{100};
  static constexpr std::chrono::microseconds kShortSpin{3};

  bool has_woken_sender_ = false;
  bool is_streaming_ = false;
  weft::detail::SpinRation long_spins_;
};

}  // namespace weft::flows::detail
