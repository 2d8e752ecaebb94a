#pragma once

#include <atomic>
#include <weft/scheduler/cache_line.hpp>
#include <weft/scheduler/spin_lock.hpp>

namespace weft::flows::detail {

/// Hints by which two threads take turns at a buffer's lock, a batch at a time. The one that waits watches this cache
/// line, and so leaves the lock's to the other. All are relaxed: the lock orders the elements, and no wake-up depends
/// on a hint.
class alignas(weft::detail::kCacheLine) Turns {
 public:
  /// Whether the buffer holds a whole batch, or all that it can get for now. Set under the lock.
  bool has_batch() const noexcept { return has_batch_.load(std::memory_order_relaxed); }
  void set_has_batch(bool has_one) noexcept { has_batch_.store(has_one, std::memory_order_relaxed); }

  /// Whether the receiver has caught up, on another thread, since a sender last waited for it in vain.
  bool is_receiver_quick() const noexcept { return is_receiver_quick_.load(std::memory_order_relaxed); }
  void set_receiver_quick(bool is_quick) noexcept {
    if (is_receiver_quick() != is_quick) is_receiver_quick_.store(is_quick, std::memory_order_relaxed);
  }

  /// From the receiver: spins between two looks, and for longer if it `expects` a whole batch.
  void await_batch(bool expects) const noexcept {
    spin_while_has_batch_is(false, expects ? kPausesForBatch : kPausesBetweenLooks);
  }
  /// From a sender that has found no room: spins for a few microseconds at most.
  void await_room() const noexcept { spin_while_has_batch_is(true, kPausesForRoom); }

 private:
  static constexpr int kPausesBetweenLooks = 16;
  // A turn is several cache misses long.
  static constexpr int kPausesForBatch = 64;
  static constexpr int kPausesForRoom = 192;

  void spin_while_has_batch_is(bool value, int pauses) const noexcept {
    for (; pauses != 0 && has_batch() == value; --pauses) weft::detail::cpu_relax();
  }

  std::atomic<bool> has_batch_{false};
  std::atomic<bool> is_receiver_quick_{false};
};

}  // namespace weft::flows::detail
