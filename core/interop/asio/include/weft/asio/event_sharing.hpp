// When a pool's poller gives its events to several workers. It needs no Asio.
#pragma once

#include <chrono>
#include <cstdint>
#include <weft/scheduler/duration.hpp>

namespace weft::detail {

/// One worker takes events one at a time, and wakes nobody, for as long as it keeps up. A second worker costs a
/// wake-up. With no core free for it, the system also stops one of the two for milliseconds, with a request in hand.
/// So sharing is a trial, which goes on while the pool handles more events than the one worker did.
///
///   alone ──its rounds have been long for 2 ms, and no pause is on──▶ sharing ──a window does not pay──▶ alone
///
/// A round is the time that a new event waits behind the others. Sharing also ends after 1, 2, 4… windows that pay, so
/// that the lone worker is measured again. Only the thread that has the poller uses this.
class EventSharing {
 public:
  /// A time, and how many events had been handled by then.
  struct Mark {
    Instant time;
    std::uint64_t events = 0;
  };

  /// As many events as Asio takes from the kernel at once.
  static constexpr std::uint64_t kFullRound = 128;

  bool is_on() const noexcept { return is_on_; }
  /// The last round was long, so the next should be measured too.
  bool is_behind() const noexcept { return behind_for_ != Clock::duration::zero(); }

  /// While it is off.
  void note_round(Mark start, Mark end) noexcept;
  /// While it is on.
  void review(Mark now) noexcept;

 private:
  struct Round {
    Clock::duration time{};
    std::uint64_t events = 0;
  };

  bool is_on_ = false;
  Round last_round_;
  Clock::duration behind_for_{};  // The long rounds in a row.
  double rate_alone_ = 0;
  Mark window_start_;
  std::uint64_t windows_paid_ = 0;  // In this trial.
  std::uint64_t most_windows_ = 1;
  Clock::duration pause_{};
  Instant pause_end_;
};

}  // namespace weft::detail
