#include <algorithm>
#include <chrono>
#include <cstdint>
#include <weft/asio/event_sharing.hpp>

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

// Several times what it takes to wake a worker.
constexpr Clock::duration kLongRound = 100us;
constexpr Clock::duration kSlice = 1ms;
constexpr Clock::duration kWindow = 4ms;
constexpr double kLeastGain = 1.25;
constexpr Clock::duration kShortestPause = 16ms;
constexpr Clock::duration kLongestPause = 1s;

double rate_of(std::uint64_t events, Clock::duration time) noexcept {
  return static_cast<double>(events) / static_cast<double>(time.count());
}

}  // namespace

// A full round may have any number of events waiting behind it. So that, or one as long as a slice, ignores the pause.
void EventSharing::note_round(Mark start, Mark end) noexcept {
  const Clock::duration time = end.time - start.time;
  const std::uint64_t events = end.events - start.events;
  if (time >= kLongRound) {
    behind_for_ += time;
    events_behind_ += events;
    if (behind_for_ < kSlice) return;
    is_on_ = end.time >= pause_end_ || time >= kSlice || events >= kFullRound;
    rate_alone_ = rate_of(events_behind_, behind_for_);
    window_start_ = end;
    windows_paid_ = 0;
  }
  behind_for_ = {};
  events_behind_ = 0;
}

void EventSharing::review(Mark now) noexcept {
  const Clock::duration time = now.time - window_start_.time;
  if (time < kWindow) return;
  const bool pays = rate_of(now.events - window_start_.events, time) > kLeastGain * rate_alone_;
  window_start_ = now;
  if (pays && ++windows_paid_ < most_windows_) return;
  is_on_ = false;
  most_windows_ = pays ? 2 * most_windows_ : 1;
  pause_ = windows_paid_ != 0 ? Clock::duration::zero() : std::clamp(4 * pause_, kShortestPause, kLongestPause);
  pause_end_ = now.time + pause_;
}

}  // namespace weft::detail
