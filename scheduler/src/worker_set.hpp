#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>
#include <weft/scheduler/cache_line.hpp>
#include <weft/scheduler/duration.hpp>
#include <weft/scheduler/metrics.hpp>
#include <weft/scheduler/parker.hpp>
#include <weft/scheduler/thread.hpp>

namespace weft::detail {

class SchedulerState;
class Worker;

/// What a worker is woken or started for.
enum class WakeReason : std::uint8_t {
  Search,    ///< It has been given a CPU permit, and counts as searching.
  Blocking,  ///< It is the one worker on its way to the blocking queue.
  Exit,
};

/// The pool's threads: which are idle, and their start, retirement and end. None of this is on the usual dispatch,
/// so one mutex guards it all. It is not held while a thread is made, apart from the first.
///
/// A worker joins the idle list before its last look at the queues. So when wake_one() finds no thread, every thread
/// is busy and has that look ahead of it: the task is delayed, not lost.
/// A Worker object lives as long as the pool, and serves a new thread after its own has retired.
class WorkerSet {
 public:
  explicit WorkerSet(SchedulerState& pool);
  ~WorkerSet();

  /// Wakes the worker that went idle last, or starts one. If there is none to be had, it withdraws the wake-up, and the
  /// monitor tries again.
  void wake_one(WakeReason reason) noexcept;

  /// Makes sure that a thread exists, or throws. The last thread never retires.
  void ensure_started() {
    if (!has_started_.load(std::memory_order_relaxed)) [[unlikely]] {  // Checked again under the mutex.
      start_first();
    }
  }

  /// Puts a worker on the idle list, and frees its permit if it was searching.
  void add_idle(Worker& worker, bool searching) noexcept;

  /// Takes a worker off the idle list and gives it a permit, if it is there and one is free.
  bool try_resume(Worker& worker) noexcept;
  /// The same with no permit. If false, it has been or will be woken.
  bool try_remove_idle(Worker& worker) noexcept;

  /// True if the worker was idle and above the core count. Its thread must then end without touching it again.
  bool try_retire(Worker& worker) noexcept;

  /// The pool's phase has changed: no worker takes a dispatch from now on.
  void close_all() noexcept;

  /// Whether every worker is idle, and no task is queued.
  bool is_drained() noexcept;
  /// Waits for that. False if the deadline came first.
  bool wait_until_drained(Instant deadline);
  /// Something other than the idle list has changed that is_drained() looks at.
  void notify_if_idle() noexcept;
  /// Once it is drained for good: ends and joins the threads.
  void join_all();

  /// The names of the workers that have a thread and are not idle.
  std::vector<std::string> busy_workers();

  /// If every worker is idle, has the next wake-up wake `sleeper` too, and returns true.
  bool wake_when_busy(Parker& sleeper) noexcept;

  /// Fills in the workers' states, and adds what each has counted, under every thread that it has had.
  void add_to(PoolMetrics& metrics) noexcept;

  /// Every worker that may hold a task. Any thread, with no lock.
  std::span<Worker* const> all() const noexcept { return {roster_.get(), roster_size_.load()}; }

  /// With those that it is trying to start.
  std::size_t thread_count() const noexcept { return threads_.load(std::memory_order_relaxed); }
  /// Without them.
  std::size_t live_thread_count() const noexcept { return live_threads_.load(std::memory_order_relaxed); }

  /// Whether a wake-up has found no thread since a worker last went idle or started. Only a hint.
  bool is_short_of_threads() const noexcept { return short_of_threads_.load(std::memory_order_relaxed); }

 private:
  struct Member {
    std::unique_ptr<Worker> worker;
    os::Thread thread;
    bool has_thread = false;  // Also while that is being made.
  };

  void start_first();
  Worker* try_create_worker(std::unique_lock<std::mutex>& lock) noexcept;
  Worker& reserve_worker();
  os::Thread make_thread(Worker& worker) const;
  void add_thread(Worker& worker, os::Thread thread) noexcept;
  void release_worker(Worker& worker) noexcept;
  void wake_sleeper() noexcept;
  bool is_drained_locked() const noexcept;

  SchedulerState& pool_;
  std::unique_ptr<Worker*[]> roster_;  // Each entry is written once, before `roster_size_` first covers it.
  std::atomic<std::size_t> roster_size_{0};
  std::atomic<std::size_t> threads_{0};
  std::atomic_size_t live_threads_{0};  // Only reported. Spelt so that the model checker does not explore its loads.
  std::atomic<bool> has_started_{false};
  std::atomic<bool> short_of_threads_{false};

  alignas(kCacheLine) std::mutex mutex_;
  std::condition_variable all_idle_;
  std::vector<Member> members_;
  std::vector<Worker*> idle_;  // Has room for every member, so that add_idle() cannot fail.
  os::Thread last_retired_;    // Joined by the next thread to retire, or by join_all().
  bool joining_ = false;       // join_all() is joining: nobody else may touch the threads of `members_`.
  Parker* sleeper_ = nullptr;  // See wake_when_busy().
  std::uint64_t threads_started_ = 0;
  Instant retry_at_;  // After a thread could not be started.
  Clock::duration retry_pause_{0};
};

}  // namespace weft::detail
