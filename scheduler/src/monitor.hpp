#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <weft/scheduler/parker.hpp>
#include <weft/scheduler/thread.hpp>
#include <weft/scheduler/timer_queue.hpp>

#include "global_queue.hpp"

namespace weft::detail {

class SchedulerState;
class Worker;

/// A pool's clock, on a thread that runs no task. While the pool is busy it ticks once a time slice: it ends the
/// workers' slices, and moves what a stuck worker holds to the global queue. It also sleeps until the first timer is
/// due, and then queues that timer's shard as a task. An idle pool with no timer never wakes it.
///
/// Whoever sets a timer wakes it only for a deadline before `alarm_`. It raises `alarm_` to the end of time and then
/// reads every shard, so under a shard's lock one side always sees the other.
///
/// monitor.cpp has the thread and the timers, and monitor_tick.cpp what a tick does.
class Monitor {
 public:
  explicit Monitor(SchedulerState& pool);
  ~Monitor();

  /// Throws std::system_error or std::bad_alloc.
  void ensure_started() {
    if (!started_.load(std::memory_order_acquire)) [[unlikely]] {  // Pairs with start().
      start();
    }
  }

  /// Makes sure that it ticks.
  void watch() noexcept;

  /// False once the pool has begun to shut down. Throws as ensure_started().
  bool try_add(TimerNode& timer, Duration delay, bool ordered);
  TimerQueue& ordered_timers() noexcept { return shards_[0].timers; }
  /// A timer has been added with this deadline.
  void wake_by(Instant deadline) noexcept;
  void close_timers() noexcept;
  /// For a worker that has run out of tasks: the task that expires its own shard, if that is due and not yet queued.
  /// So it need not search or sleep until the monitor has noticed.
  Runnable* take_own_due_timers() noexcept;

  /// Before the thread starts.
  void set_time_slice(Duration slice) noexcept { time_slice_ = slice; }

  /// Ends the thread, unless a task is queued or a worker is busy.
  bool try_stop() noexcept;

 private:
  /// Some of the pool's timers, and the task that expires those that are due. If it does not get on,
  /// because no worker is free or a timer is slow, the monitor starts a blocking task that does the same.
  /// Only the thread that has the turn expires timers, so they keep their order unless it stalls and loses that.
  struct alignas(kCacheLine) Shard final : Runnable {
    void run() noexcept override;
    /// True if the caller must now queue it, or run it.
    bool try_claim(Instant now) noexcept;
    /// False if another thread has the turn.
    bool try_expire_due() noexcept;
    Instant stalls_at(std::uint64_t of_turn) const noexcept;

    Monitor* monitor = nullptr;
    TimerQueue timers;
    std::atomic<bool> is_dispatched{false};
    std::atomic<bool> is_helper_queued{false};
    std::atomic<std::uint64_t> turn{0};          // Odd while a thread has it.
    std::atomic<std::uint64_t> slow_turn{0};     // That of a thread in a timer that may be slow. A hint.
    std::atomic<Instant> last_begun{Instant()};  // When it was dispatched, or began a row of timers. A hint.
  };

  std::span<Shard> shards() const noexcept { return {shards_.get(), shard_count_}; }
  Shard& own_shard() const noexcept;
  void start();
  void run() noexcept;
  Instant dispatch_due_shards(Instant now) noexcept;
  void help_stalled_shard(Shard& shard) noexcept;

  void tick() noexcept;
  void inspect(Worker& worker, bool has_free_permit) noexcept;
  void handle_stall(bool cpu_moves, bool anything_moves) noexcept;
  void give_to_blocked_workers() noexcept;
  bool is_needed() const noexcept;

  SchedulerState& pool_;
  const std::size_t shard_count_;
  const std::unique_ptr<Shard[]> shards_;
  Duration time_slice_ = std::chrono::milliseconds(1);
  std::atomic<bool> started_{false};
  alignas(kCacheLine) std::atomic<Instant> alarm_{Instant::min()};
  Parker parker_;

  // The thread's own.
  alignas(kCacheLine) GlobalQueue::Consumer cpu_queue_;
  std::uint64_t cpu_tasks_seen_ = 0;
  std::uint64_t blocking_tasks_seen_ = 0;
  int ticks_with_no_cpu_task_ = 0;
  int ticks_with_no_task_ = 0;
  bool has_reported_exhaustion_ = false;

  std::mutex round_mutex_;  // Held while it is awake, and so may have a task in hand.
  bool stopping_ = false;
  std::mutex thread_mutex_;
  os::Thread thread_;
};

}  // namespace weft::detail
