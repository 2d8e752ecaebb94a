#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <weft/scheduler/atomics.hpp>
#include <weft/scheduler/parker.hpp>
#include <weft/scheduler/spin_lock.hpp>

#include "dispatch/timer_heap.hpp"

namespace weft::detail {

/// The timers of every dispatcher that has none of its own. One thread fires them, in deadline order, so they keep
/// firing whatever the workers do. It runs no coroutine itself.
///
/// Threads add to different shards, and wake the timer thread only for a deadline before `alarm_`. The timer thread
/// sets `alarm_` and then reads every shard again, so under a shard's lock one side always sees the other.
class ProcessTimers {
 public:
  static ProcessTimers& instance() noexcept;

  /// Starts the thread on first use, or throws.
  void add(Timer& timer, Duration delay);

  /// Takes over a timer from another heap, keeping its deadline. Call start_or_abort() after the last.
  void adopt(Timer& timer) noexcept;
  /// If the thread cannot be started, fails the adopted timers' coroutines.
  void start_or_abort() noexcept;

  /// False if it has been taken to be fired, or was never added.
  static bool remove(Timer& timer) noexcept;
  static bool has(const Timer& timer) noexcept { return timer.shard_ != 0; }

 private:
  static constexpr std::size_t kShards = 16;

  struct alignas(kCacheLine) Shard {
    SpinLock lock;
    TimerHeap heap;
  };

  /// The shard with the first deadline, and the first deadline of the others.
  struct Front {
    Shard* shard = nullptr;
    Instant deadline = Instant::max();
    Instant runner_up = Instant::max();
  };

  void start();
  template <class Add>
  void add_to_own_shard(Timer& timer, Add add) noexcept;
  Front front() noexcept;
  void run() noexcept;
  static void fire_until(Shard& shard, Instant time) noexcept;

  std::array<Shard, kShards> shards_;
  alignas(kCacheLine) std::atomic<Instant> alarm_{Instant::min()};  // Instant::min() while the thread is awake.
  std::atomic<bool> started_{false};
  Parker parker_;
  std::mutex start_mutex_;
};

}  // namespace weft::detail
