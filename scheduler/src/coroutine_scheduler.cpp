#include <algorithm>
#include <memory>
#include <thread>
#include <weft/scheduler/coroutine_scheduler.hpp>

#include <weft/scheduler/os.hpp>
#include "long_task_watch.hpp"
#include "scheduler_state.hpp"
#include "worker.hpp"

namespace weft {
namespace {

using detail::SchedulerState;
using detail::Worker;

constexpr std::size_t kMostThreads = std::size_t{1} << 20;

SchedulerOptions checked(SchedulerOptions options) {
  if (options.core_threads == 0) throw std::invalid_argument("weft: core_threads must be at least 1");
  if (options.max_threads < options.core_threads || options.max_threads > kMostThreads) {
    throw std::invalid_argument("weft: max_threads is " + std::to_string(options.max_threads) +
                                ", but must be from core_threads (" + std::to_string(options.core_threads) + ") to " +
                                std::to_string(kMostThreads));
  }
  if (options.keep_alive.is_negative()) throw std::invalid_argument("weft: keep_alive cannot be negative");
  if (options.stack_size > PTRDIFF_MAX) throw std::invalid_argument("weft: stack_size cannot be negative");
  if (options.long_task_limit.is_zero()) throw std::invalid_argument("weft: long_task_limit must be above zero");
  if (options.on_long_task && options.long_task_limit.is_forever()) {
    throw std::invalid_argument("weft: on_long_task would never be called; set long_task_limit too");
  }
  return options;
}

// After stop_accepting().
bool drain(SchedulerState& state, Instant deadline) {
  do {
    if (!state.workers.wait_until_drained(deadline)) return false;
  } while (!state.monitor.try_stop());
  state.workers.join_all();
  if (state.long_task_watch) state.long_task_watch->stop();
  return true;
}

}  // namespace

std::size_t usable_cpus() { return detail::os::usable_cpus(); }

std::size_t default_core_threads() { return std::max<std::size_t>(2, usable_cpus()); }

SchedulerStopped::SchedulerStopped(const std::string& name)
    : std::runtime_error("weft: the pool " + detail::quoted(name) + " has shut down and takes no more tasks") {}

CoroutineScheduler::CoroutineScheduler(SchedulerOptions options)
    : state_(new SchedulerState(*this, checked(std::move(options)))) {}

CoroutineScheduler::~CoroutineScheduler() {
  if (is_abandoned() || detail::os::has_lost_threads()) return;  // Its threads still refer to the state.
  if (!owns_this_thread()) {
    shutdown();
    delete state_;
    return;
  }
  state_->stop_accepting();
  const BlockingRegion region;
  while (!detail::Access<CoroutineScheduler>::tasks_run_if_quiet(*this)) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  try {
    detail::os::Thread({}, [state = state_] {
      drain(*std::unique_ptr<SchedulerState>(state), Instant::max());
    }).detach();
  } catch (const std::exception&) {
    abandon();
  }
}

std::optional<std::uint64_t> detail::Access<CoroutineScheduler>::tasks_run_if_quiet(const CoroutineScheduler& pool) {
  SchedulerState& own = state(pool);
  const bool has_queued = own.has_queued_tasks() && !own.workers.is_short_of_threads();
  if (has_queued || own.workers.busy_workers().size() > 1) return std::nullopt;
  const PoolMetrics metrics = own.metrics();
  return metrics.cpu_tasks + metrics.blocking_tasks;
}

void CoroutineScheduler::dispatch(Runnable& task, TaskKind kind, Placement placement) {
  if (detail::LocalWorker* worker = Worker::of(this)) {
    worker->accept(task, kind, placement);
  } else {
    state_->submit(task, kind);
  }
}

bool CoroutineScheduler::shutdown(Duration timeout) {
  if (owns_this_thread()) throw std::logic_error("weft: a pool cannot be shut down by one of its own tasks");
  detail::os::refuse_if_threads_are_lost();
  if (is_abandoned()) return false;
  const Instant deadline = timeout.after(Clock::now());
  state_->stop_accepting();
  const BlockingRegion region;
  return drain(*state_, deadline);
}

void CoroutineScheduler::abandon() noexcept { state_->abandon(); }

bool CoroutineScheduler::is_abandoned() const noexcept { return state_->phase() == SchedulerState::Phase::Abandoned; }

bool CoroutineScheduler::owns_this_thread() const noexcept { return Worker::pool_of_this_thread() == state_; }

std::size_t CoroutineScheduler::thread_count() const noexcept { return state_->workers.live_thread_count(); }

std::vector<std::string> CoroutineScheduler::busy_threads() const { return state_->workers.busy_workers(); }

const SchedulerOptions& CoroutineScheduler::options() const noexcept { return state_->options; }

PoolMetrics CoroutineScheduler::metrics() const noexcept { return state_->metrics(); }

std::string CoroutineScheduler::describe() const { return state_->describe(); }

void detail::Access<CoroutineScheduler>::set_time_slice(const CoroutineScheduler& pool, Duration slice) noexcept {
  state(pool).monitor.set_time_slice(slice);
}

Poller* Poller::of(const CoroutineScheduler& pool) noexcept {
  return detail::Access<CoroutineScheduler>::state(pool).poller();
}

bool Poller::is_held_by_this_thread() noexcept {
  const Worker* const worker = Worker::current();
  return worker != nullptr && worker->is_in_poll();
}

bool Poller::may_end_at_once() noexcept {
  Worker* const worker = Worker::current();
  return worker == nullptr || worker->may_end_at_once();
}

void Poller::attach_to(CoroutineScheduler& pool) { detail::Access<CoroutineScheduler>::state(pool).attach(*this); }

BlockingRegion::BlockingRegion() noexcept
    : had_permit_(Worker::current() != nullptr && Worker::current()->release_permit()) {
  if (Worker::current() != nullptr) Worker::current()->stop_idling_in_poller();
}

BlockingRegion::~BlockingRegion() {
  if (had_permit_) Worker::current()->try_acquire_permit();
}

}  // namespace weft
