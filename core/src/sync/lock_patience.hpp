#pragma once

#include <algorithm>
#include <chrono>
#include <weft/scheduler/counter.hpp>
#include <weft/scheduler/duration.hpp>
#include <weft/scheduler/spin_lock.hpp>

#include "dispatch/spin_ration.hpp"

namespace weft::detail {

/// A worker's short wait for a lock, before its coroutine joins the queue. The holder is likely to be running on
/// another worker, and about to let go. If the two keep meeting, this one stays away for longer: the other then has the
/// lock's cache line to itself, and is quicker than both were together.
class LockPatience {
 public:
  /// Whether `try_take` has succeeded.
  template <class TryTake>
  bool wait(TryTake try_take) noexcept {
    if (!ration_.take()) return false;
    const bool met_just_now = Clock::now() - last_end_ < kJustNow;
    absence_ = std::min(met_just_now ? (4 * absence_) + 1 : absence_ / 2, kLongestAbsence);
    pause(absence_);
    bool has_taken = false;
    for (int look = 1; look <= kPatientRounds && !has_taken; ++look) {
      pause(look);
      has_taken = try_take();
    }
    ration_.note_spin(has_taken);
    last_end_ = Clock::now();
    return has_taken;
  }

  /// Waits while the queue moves. If newcomers kept joining it, it would never end.
  template <class HasQueue>
  void let_queue_drain(HasQueue has_queue, const Counter& turns) noexcept {
    if (!has_queue() || !drains_.take()) return;
    const std::uint64_t first = turns.value();
    for (int looks = 0, in_vain = 0; looks < kMostLooks && in_vain < kMostLooksInVain && has_queue(); ++looks) {
      const std::uint64_t before = turns.value();
      pause(kBetweenLooks);
      in_vain = turns.value() == before ? in_vain + 1 : 0;
    }
    drains_.note_spin(turns.value() != first);
  }

 private:
  static constexpr std::chrono::microseconds kJustNow{2};
  // In steps of about 50 ns.
  static constexpr int kLongestAbsence = 160;
  static constexpr int kBetweenLooks = 20;
  static constexpr int kMostLooks = 64;
  static constexpr int kMostLooksInVain = 4;
  static constexpr int kPatientRounds = 10;
  static constexpr int kPausesPerRound = 2;

  static void pause(int steps) noexcept {
    for (int i = 0; i < steps * kPausesPerRound; ++i) cpu_relax();
  }

  SpinRation ration_;
  SpinRation drains_;
  int absence_ = 0;
  Instant last_end_;
};

}  // namespace weft::detail
