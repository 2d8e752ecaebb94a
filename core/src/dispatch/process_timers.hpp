#pragma once

#include <array>
#include <atomic>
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
  /// Starts the thread on first use, or throws.
  static ProcessTimers& instance();

  void add(Timer& timer, Duration delay) noexcept;
  /// Takes over a timer from another heap, keeping its deadline.
  void add(Timer& timer) noexcept;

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

  ProcessTimers();

  template <class Add>
  void add_to_own_shard(Timer& timer, Add add) noexcept;
  Front front() noexcept;
  void run() noexcept;
  static void fire_until(Shard& shard, Instant time) noexcept;

  std::array<Shard, kShards> shards_;
  alignas(kCacheLine) std::atomic<Instant> alarm_{Instant::min()};  // Instant::min() while the thread is awake.
  Parker parker_;
};

}  // namespace weft::detail
