#pragma once

#include <atomic>
#include <weft/scheduler/spin_lock.hpp>

namespace weft::detail {

class Arbiter;

/// One of the things of which an Arbiter lets only one take effect.
struct Contender {
  Arbiter* arbiter;  ///< Unset until it contends.
};

/// Decides a select or a race, once, under `lock_`. A channel holds that lock while it moves the element, so a move
/// that throws decides nothing for the other side. A channel's lock is taken first, and two arbiters' in the order of
/// their addresses.
class Arbiter {
 public:
  /// Whether `contender`, which may be null, has won by this call.
  bool try_decide(const Contender* contender) noexcept {
    const SpinGuard guard(lock_);
    if (is_decided()) return false;
    decide(contender);
    return true;
  }

  /// Sure only under the lock.
  bool is_decided() const noexcept { return decided_.load(std::memory_order_relaxed); }
  /// Only for a thread that is ordered after the decision.
  const Contender* winner() const noexcept { return winner_; }

 protected:
  /// Under the lock, or before any contender is known to another thread.
  void decide(const Contender* contender) noexcept {
    winner_ = contender;
    decided_.store(true, std::memory_order_relaxed);
  }

 private:
  template <bool>
  friend class Claim;

  const Contender* winner_ = nullptr;
  SpinLock lock_;
  std::atomic<bool> decided_{false};
};

}  // namespace weft::detail
