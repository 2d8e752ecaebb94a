#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>
#include <weft/asio/event_sharing.hpp>

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

// Several times what it takes to wake a worker.
constexpr Clock::duration kLongRound = 100us;
// By then, the workers of an earlier trial have gone to sleep.
constexpr Clock::duration kBehindBeforeTrial = 2ms;
constexpr Clock::duration kSlowEvent = 30us;
constexpr Clock::duration kSlice = 1ms;
constexpr Clock::duration kWindow = 4ms;
constexpr double kLeastGain = 1.125;
constexpr Clock::duration kShortestPause = 128ms;
constexpr Clock::duration kLongestPause = 1s;

double rate_of(std::uint64_t events, Clock::duration time) noexcept {
  return static_cast<double>(events) / static_cast<double>(time.count());
}

}  // namespace

// The system may have stopped the worker during a round, so it goes by the better of the last two.
//
// A trial can fail by chance. So there is no pause where that would cost much: if events are slow, or rounds are as
// long as a slice, or are full, and so may have any number of events waiting behind them.
void EventSharing::note_round(Mark start, Mark end) noexcept {
  const Round round{.time = end.time - start.time, .events = end.events - start.events};
  const Round before = std::exchange(last_round_, round);
  behind_for_ = round.time >= kLongRound ? behind_for_ + round.time : Clock::duration::zero();
  if (behind_for_ < kBehindBeforeTrial || behind_for_ == round.time) return;
  rate_alone_ = std::max(rate_of(before.events, before.time), rate_of(round.events, round.time));
  is_on_ = end.time >= pause_end_ || rate_alone_ < rate_of(1, kSlowEvent) ||
           std::min(before.time, round.time) >= kSlice || round.events >= kFullRound;
  behind_for_ = {};
  window_start_ = end;
  windows_paid_ = 0;
}

void EventSharing::review(Mark now) noexcept {
  const Clock::duration time = now.time - window_start_.time;
  if (time < kWindow) return;
  const bool pays = rate_of(now.events - window_start_.events, time) > kLeastGain * rate_alone_;
  window_start_ = now;
  if (pays && ++windows_paid_ < most_windows_) return;
  is_on_ = false;
  most_windows_ = pays ? 2 * most_windows_ : 1;
  pause_ = windows_paid_ != 0 ? Clock::duration::zero() : std::clamp(8 * pause_, kShortestPause, kLongestPause);
  pause_end_ = now.time + pause_;
}

}  // namespace weft::detail
