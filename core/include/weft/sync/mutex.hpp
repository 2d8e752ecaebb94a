#pragma once

#include <optional>
#include <utility>
#include <weft/sync/semaphore.hpp>

namespace weft {

/// Holds a Mutex, and unlocks it when destroyed: on any thread, even after the mutex.
class [[nodiscard("the mutex is unlocked as soon as this is destroyed")]] MutexGuard {
 public:
  /// Holds none.
  MutexGuard() = default;
  /// For weft's own use.
  explicit MutexGuard(detail::PermitSource& permits) noexcept : permit_(permits) {}
  explicit MutexGuard(Permit permit) noexcept : permit_(std::move(permit)) {}

  /// Unlocks now, if it is still held.
  void unlock() noexcept { permit_.release(); }

  explicit operator bool() const noexcept { return static_cast<bool>(permit_); }

 private:
  Permit permit_;
};

/// A lock that may be held across suspensions. Waiters hold no thread, and get it in the order they came.
/// It is not re-entrant: a holder that locks it again waits until it is cancelled.
class Mutex {
 public:
  /// Awaited: gives a MutexGuard. Throws Cancelled.
  detail::Acquire<MutexGuard> lock() noexcept { return detail::Acquire<MutexGuard>(*semaphore_.permits_); }

  /// A MutexGuard if the mutex is free, from any thread.
  [[nodiscard]] std::optional<MutexGuard> try_lock() noexcept {
    std::optional<Permit> permit = semaphore_.try_acquire();
    if (!permit) return std::nullopt;
    return MutexGuard(std::move(*permit));
  }

  bool is_locked() const noexcept { return semaphore_.available() == 0; }

 private:
  Semaphore semaphore_{1};
};

}  // namespace weft
