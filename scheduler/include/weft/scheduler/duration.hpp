#pragma once

#include <weft/scheduler/compiler.hpp>

// libstdc++ keeps durations and clocks apart from calendars and formatting, which would double a file's compile time.
#if __has_include(<bits/chrono.h>)
#include <bits/chrono.h>
#else
#include <chrono>
#endif

namespace weft {

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;

/// A span of time, made from any std::chrono duration and rounded up to a nanosecond.
/// One too large for the clock means for ever; a negative one, or NaN, means zero.
class Duration {
 public:
  constexpr Duration() = default;

  template <class Rep, class Period>
  constexpr Duration(std::chrono::duration<Rep, Period> span) {
    const double estimate = std::chrono::duration<double, std::nano>(span).count();
    if (estimate >= kLongest) {
      span_ = std::chrono::nanoseconds::max();
    } else if (estimate > 0) {
      span_ = std::chrono::ceil<std::chrono::nanoseconds>(span);
    }
  }

  static constexpr Duration forever() { return std::chrono::nanoseconds::max(); }

  constexpr bool is_zero() const { return span_.count() == 0; }
  constexpr bool is_forever() const { return span_ == std::chrono::nanoseconds::max(); }
  constexpr std::chrono::nanoseconds nanoseconds() const { return span_; }

  /// The time this long after `start`, or Instant::max() if the clock does not reach that far.
  constexpr Instant after(Instant start) const {
    return span_ >= Instant::max() - start ? Instant::max() : start + span_;
  }

  friend constexpr bool operator==(Duration, Duration) = default;

 private:
  static constexpr double kLongest = 9e18;  // Just under what 64 bits of nanoseconds hold: 285 years.

  std::chrono::nanoseconds span_{};
};

}  // namespace weft
