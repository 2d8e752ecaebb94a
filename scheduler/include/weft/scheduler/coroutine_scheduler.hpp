#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>
#include <weft/scheduler/duration.hpp>
#include <weft/scheduler/held_place.hpp>
#include <weft/scheduler/metrics.hpp>
#include <weft/scheduler/object_pool.hpp>
#include <weft/scheduler/report.hpp>
#include <weft/scheduler/runnable.hpp>

namespace weft {

namespace detail {
class SchedulerState;
}  // namespace detail

/// The CPUs that this process may use, honouring its affinity mask and its cgroup's quota.
std::size_t usable_cpus();

/// usable_cpus(), but at least 2.
std::size_t default_core_threads();

/// The bytes of stack that weft's threads have, unless an option or the system's default says more.
inline constexpr std::size_t kDefaultStackSize = std::size_t{8} << 20;

/// The settings of a CoroutineScheduler.
struct SchedulerOptions {
  /// How many CPU tasks run at once.
  std::size_t core_threads = default_core_threads();
  /// The most threads, for CPU and blocking tasks together. Past it, tasks wait for a thread.
  std::size_t max_threads = 4096;
  /// How long a thread above the core count stays idle before it retires.
  Duration keep_alive = std::chrono::seconds(60);
  /// Threads are named NAME-1, NAME-2 and so on.
  std::string name = "weft";
  /// Run on each worker's thread, before its first task and after its last. They must not wait for the pool's tasks.
  /// An exception from one is printed on standard error, and the worker goes on as usual.
  std::function<void()> on_worker_start = nullptr;
  std::function<void()> on_worker_stop = nullptr;
  /// A task that holds a CPU permit for this long is reported, once, while it still runs.
  Duration long_task_limit = Duration::infinite();
  /// Takes those reports, on a thread of its own. Without it they are printed on standard error.
  std::function<void(const LongTask&)> on_long_task = nullptr;
  /// The bytes of each worker's stack. From kDefaultStackSize up, the system's default is used if that is larger.
  std::size_t stack_size = kDefaultStackSize;
};

/// Whether a task computes or may block.
enum class TaskKind : std::uint8_t {
  Cpu,       ///< Runs under one of the `core_threads` permits.
  Blocking,  ///< Gets a thread of its own, and holds no permit.
};

/// Where a worker puts a task that it dispatches. From any other thread, every task goes to a global queue.
enum class Placement : std::uint8_t {
  Child,    ///< On its deque: it runs the newest first, and thieves take the oldest.
  Woken,    ///< In its slot: it runs next, and is stolen only if this worker is stuck.
  Shared,   ///< In the global queue.
  Handoff,  ///< Next on this thread, with no wake-up. Only as the last act of Runnable::run_on_worker().
  Yield,    ///< Behind the tasks that are waiting. Only as the last act of Runnable::run_on_worker().
  Awaited,  ///< As Child, for a part of a computation that will be waited for: it is less urgent, if it stays buried.
};

/// Thrown for a task dispatched after shutdown began. The task has not run and will not.
class SchedulerStopped : public std::runtime_error {
 public:
  explicit SchedulerStopped(const std::string& name);
};

/// A work-stealing pool in which one set of threads serves CPU and blocking tasks. No thread starts before a task
/// needs it. All members may be called from any thread.
class CoroutineScheduler {
 public:
  /// Throws std::invalid_argument if `core_threads` is zero or above `max_threads`, if `long_task_limit` is zero, or
  /// if there is an `on_long_task` with no limit.
  explicit CoroutineScheduler(SchedulerOptions options = {});
  CoroutineScheduler(const CoroutineScheduler&) = delete;
  CoroutineScheduler& operator=(const CoroutineScheduler&) = delete;
  /// Shuts down, waiting as long as it takes. In one of its own tasks it waits for the others, and its threads end
  /// later.
  ~CoroutineScheduler();

  /// Queues a task. Throws SchedulerStopped, or std::system_error if the pool has no thread and cannot start one.
  void dispatch(Runnable& task, TaskKind kind = TaskKind::Cpu, Placement placement = Placement::Child);

  /// Queues a copy of a callable. An exception that escapes it is printed on standard error.
  template <std::invocable F>
  void dispatch(F&& callable, TaskKind kind = TaskKind::Cpu);

  /// Refuses new tasks, lets the accepted ones run, and joins the threads. False if tasks are still running after
  /// `timeout`; it may be called again. Throws std::logic_error on one of this pool's own threads.
  bool shutdown(Duration timeout = Duration::infinite());

  /// Refuses new tasks and starts no queued one, ever. For a pool that is left behind as the process exits.
  void abandon() noexcept;
  bool is_abandoned() const noexcept;

  /// Whether the calling thread is one of this pool's.
  bool owns_this_thread() const noexcept;
  /// The threads that exist now, busy or idle.
  std::size_t thread_count() const noexcept;
  /// The names of those that are not idle.
  std::vector<std::string> busy_threads() const;
  const SchedulerOptions& options() const noexcept;
  /// Workers by state, queue depths and totals. It holds up no worker that has tasks to run.
  PoolMetrics metrics() const noexcept;
  /// For a report of a hang: the permits, the queues and a line for each worker. It takes no lock, so the figures may
  /// be from different moments.
  std::string describe() const;

 private:
  friend struct detail::Access<CoroutineScheduler>;

  detail::SchedulerState* state_;
};

/// Declares that this thread blocks until the object is destroyed. On a worker it gives up the CPU permit, so that
/// another thread runs the queued tasks; elsewhere it does nothing. The destructor never waits: if no permit is
/// free, the current task ends without one.
class [[nodiscard]] BlockingRegion {
 public:
  BlockingRegion() noexcept;
  BlockingRegion(const BlockingRegion&) = delete;
  BlockingRegion& operator=(const BlockingRegion&) = delete;
  ~BlockingRegion();

 private:
  bool had_permit_;
  detail::HeldPlace::Left left_;
};

namespace detail {

template <>
struct Access<CoroutineScheduler> {
  static SchedulerState& state(const CoroutineScheduler& pool) noexcept { return *pool.state_; }
  /// Before its first task. With for ever, what a worker runs next does not depend on time.
  static void set_time_slice(const CoroutineScheduler& pool, Duration slice) noexcept;
  /// From one of its tasks: how many it has begun, if no other is running or could start.
  static std::optional<std::uint64_t> tasks_run_if_quiet(const CoroutineScheduler& pool);
};

/// A callable as a task of type Base, which deletes itself when it has run. Base::failed() takes what it throws, and
/// Base::is_held() may keep it to be run later.
template <class Base, class F>
class CallableTask final : public Base, public Pooled {
 public:
  /// Makes one and gives it to `dispatch`, which either queues it or throws.
  template <class Callable, class Dispatch>
  static void submit(Callable&& callable, Dispatch dispatch) {
    auto* task = new CallableTask(std::in_place, std::forward<Callable>(callable));
    try {
      dispatch(*task);
    } catch (...) {
      delete task;
      throw;
    }
  }

  void run() noexcept override {
    if (Base::is_held()) return;
    try {
      callable_();
    } catch (...) {
      Base::failed(std::current_exception());
    }
    delete this;
  }

 private:
  template <class Callable>
  CallableTask(std::in_place_t, Callable&& callable) : callable_(std::forward<Callable>(callable)) {}

  F callable_;
};

struct SchedulerTask : Runnable {
  static bool is_held() noexcept { return false; }
  static void failed(const std::exception_ptr& failure) noexcept { print_failure("a scheduler task", failure); }
};

}  // namespace detail

template <std::invocable F>
void CoroutineScheduler::dispatch(F&& callable, TaskKind kind) {
  detail::CallableTask<detail::SchedulerTask, std::decay_t<F>>::submit(std::forward<F>(callable),
                                                                       [&](Runnable& task) { dispatch(task, kind); });
}

}  // namespace weft
