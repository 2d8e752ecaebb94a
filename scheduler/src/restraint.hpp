#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>
#include <weft/scheduler/counter.hpp>
#include <weft/scheduler/duration.hpp>

namespace weft::detail {

/// How much a worker has done. Tasks alone would mislead: the same work takes more of them when it is shared.
struct Steps {
  std::uint64_t value() const noexcept { return tasks.value() + ready_awaits.value(); }

  const Counter& tasks;
  const Counter& ready_awaits;
};

/// Keeps a thief away from a worker that does as well alone. Coroutines that pass small things to one another run
/// several times slower on two cores than on one, since each wake-up moves cache lines.
///
///   free ──steals independent tasks──▶ helping ──has run short ones for a while, and runs out──▶ sparing ──▶ free
///
/// It spares its victim for as long as that takes steps more quickly than it did with help, and about as quickly as
/// the two did together; up to a limit that doubles each time it is reached. Otherwise it helps for twice as long
/// before it tries again.
///
/// It also spares, for a short while, a victim that it keeps robbing in vain. That is one which awaits each child as
/// soon as it has started it, and every look at its queue costs it a cache miss.
class Restraint {
 public:
  /// At each steal. `own` is the thief's count of steps.
  void help(const Steps& victim, std::uint64_t own, Instant now) noexcept {
    if (helped_ == nullptr) {
      own_before_ = own;
      busy_ = {};
      start_ = {.steps = victim.value(), .time = now};
    } else if (helped_ != &victim) {
      start_.steps += victim.value() - helped_->value();
    }
    helped_ = &victim;
    spared_ = nullptr;
    stolen_at_ = now;
  }

  /// While it runs what it stole: whether it would spare its victim if it ran out now.
  bool would_spare(std::uint64_t own, Instant now) const noexcept {
    return now - start_.time >= least_help_ && are_short(own - own_before_, busy_ + (now - stolen_at_));
  }

  /// It has run out of what it stole.
  void run_out(std::uint64_t own, Instant now) noexcept {
    if (would_spare(own, now)) {
      spared_ = helped_;
      last_look_ = {.steps = spared_->value(), .time = now};
      const double victims = rate(last_look_.steps - start_.steps, now - start_.time);
      rate_to_beat_ = std::max(kFaster * victims, kNearly * (victims + rate(own - own_before_, now - start_.time)));
      rounds_ = 0;
      next_look_ = kFirstLook;
      is_brief_ = false;
    }
    busy_ += now - stolen_at_;
    if (now - start_.time >= least_help_) helped_ = nullptr;
  }

  /// The awaited task that it went for was gone, or was not worth the visit.
  void rob_in_vain(const Steps& victim) noexcept {
    in_vain_ = std::min(in_vain_ + 1, kMostInVain);
    if (in_vain_ < kFewestInVain) return;
    spared_ = &victim;
    rounds_ = 0;
    next_look_ = kShortestAbsence << (in_vain_ - kFewestInVain);
    is_brief_ = true;
  }
  void rob_with_gain() noexcept { in_vain_ = 0; }

  /// It turns to other work, or goes idle.
  void forget() noexcept { helped_ = spared_ = nullptr; }

  /// The count of the worker that is not to be robbed, or null.
  const Steps* spared() const noexcept { return spared_; }

  /// After each round. True if it is time for look(). A program has phases, so a look covers many rounds.
  bool count_round() noexcept { return spared_ != nullptr && ++rounds_ == next_look_; }

  /// The time until the first does not count, since the victim's cache is cold.
  void look(Instant now) noexcept {
    if (is_brief_) {
      spared_ = nullptr;
      return;
    }
    const Sample before = std::exchange(last_look_, {.steps = spared_->value(), .time = now});
    next_look_ += kBetweenLooks;
    if (rounds_ == kFirstLook && last_look_.steps != before.steps) {
      start_ = last_look_;
      return;
    }
    const bool does_well = are_short(last_look_.steps - before.steps, now - before.time) &&
                           rate(last_look_.steps - start_.steps, now - start_.time) >= rate_to_beat_;
    const Clock::duration spent = now - start_.time;
    if (does_well && spent < limit_) return;
    limit_ = std::min(does_well ? 2 * spent : limit_ / 2, kLongestSparing);
    least_help_ = does_well ? kShortestHelp : std::min(2 * least_help_, kLongestHelp);
    spared_ = nullptr;
  }

 private:
  struct Sample {
    std::uint64_t steps = 0;
    Instant time;
  };

  /// A longer step is worth its cache misses.
  static constexpr std::chrono::duration<double, std::micro> kShortStep{8};
  /// Under one, since the victim's cache is still warming up.
  static constexpr double kNearly = 0.8;
  /// If the help did not slow the victim, it was all gain, however few steps it counted.
  static constexpr double kFaster = 1.15;
  static constexpr std::chrono::microseconds kShortestHelp{64};
  static constexpr std::chrono::microseconds kLongestHelp{8192};
  static constexpr Clock::duration kLongestSparing = std::chrono::milliseconds(1);
  // In rounds of a search, each of about a microsecond.
  static constexpr int kFirstLook = 32;
  static constexpr int kBetweenLooks = 96;
  static constexpr int kShortestAbsence = 16;
  // In a row. The absence doubles with each.
  static constexpr int kFewestInVain = 3;
  static constexpr int kMostInVain = 5;

  static double rate(std::uint64_t steps, Clock::duration time) noexcept {
    return static_cast<double>(steps) / (std::max(time, Clock::duration(1)) / kShortStep);
  }
  static bool are_short(std::uint64_t steps, Clock::duration time) noexcept { return rate(steps, time) >= 1; }

  Sample start_;  // Of the help, and then of the sparing.

  const Steps* helped_ = nullptr;
  std::uint64_t own_before_ = 0;
  Instant stolen_at_;
  Clock::duration busy_{};
  std::chrono::microseconds least_help_ = kShortestHelp;

  const Steps* spared_ = nullptr;
  Sample last_look_;
  double rate_to_beat_ = 0;
  int rounds_ = 0;
  int next_look_ = 0;
  Clock::duration limit_{};
  bool is_brief_ = false;
  int in_vain_ = 0;
};

}  // namespace weft::detail
