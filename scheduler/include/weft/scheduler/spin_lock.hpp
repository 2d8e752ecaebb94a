#pragma once

#include <atomic>
#include <weft/scheduler/race_point.hpp>

namespace weft::detail {

/// Tells the core that this thread is in a spin loop.
inline void cpu_relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb" ::: "memory");
#endif
}

/// A one-byte lock for a few instructions' work: one atomic exchange to take, a plain store to release.
/// That store is unlock()'s last access, so the next holder may destroy the lock.
class SpinLock {
 public:
  void lock() noexcept {
    if (!try_lock()) [[unlikely]] {
      lock_contended();
    }
  }

  bool try_lock() noexcept {
    race_point();
    return !held_.exchange(true, std::memory_order_acquire);  // Pairs with unlock().
  }

  void unlock() noexcept {
    held_.store(false, std::memory_order_release);
    race_point();
  }

 private:
  void lock_contended() noexcept;

  std::atomic<bool> held_{false};
};

/// std::lock_guard for a SpinLock, which spares the public headers <mutex>.
class [[nodiscard]] SpinGuard {
 public:
  explicit SpinGuard(SpinLock& lock) noexcept : lock_(lock) { lock_.lock(); }
  SpinGuard(const SpinGuard&) = delete;
  SpinGuard& operator=(const SpinGuard&) = delete;
  ~SpinGuard() { lock_.unlock(); }

 private:
  SpinLock& lock_;
};

}  // namespace weft::detail
