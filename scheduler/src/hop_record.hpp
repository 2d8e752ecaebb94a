#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <weft/scheduler/duration.hpp>

namespace weft::detail {

/// Whether a worker should keep its permit during a hop to a blocking task, although CPU tasks wait. Handing it to
/// another thread takes microseconds, which is wasted if the worker is back by then; keeping it leaves a core idle for
/// as long as the hop lasts.
///
/// So each such hop earns the cost of a hand-over, less its own length. The worker keeps its permit from when it has
/// earned what one wrong guess can cost, until it has lost that again.
class HopRecord {
 public:
  void leave(Instant now) noexcept { left_at_.store(now, std::memory_order_relaxed); }
  bool is_away() const noexcept { return left_at() != Instant(); }
  void come_back(Instant now) noexcept {
    earned_ = std::clamp(earned_ + kHandOver - (now - left_at()), Clock::duration(), kWrongGuess);
    leave(Instant());
    keeps_permit_ = earned_ == kWrongGuess || (keeps_permit_ && earned_ != Clock::duration());
  }

  bool keeps_permit() const noexcept { return keeps_permit_; }

  /// Any thread. Only a hint.
  bool is_overdue(Instant now) const noexcept {
    const Instant left = left_at();
    return left != Instant() && now - left > kOverdue;
  }

 private:
  static constexpr std::chrono::microseconds kHandOver{8};
  static constexpr std::chrono::microseconds kOverdue{100};
  /// The monitor takes the permit of an overdue hop at its next tick, which is about this many hand-overs away.
  static constexpr int kHandOversInTick = 128;
  static constexpr Clock::duration kWrongGuess = kHandOversInTick * kHandOver;

  Instant left_at() const noexcept { return left_at_.load(std::memory_order_relaxed); }

  std::atomic<Instant> left_at_{Instant()};
  Clock::duration earned_{};
  bool keeps_permit_ = false;
};

}  // namespace weft::detail
