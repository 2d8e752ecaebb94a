#include "scheduler_state.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <utility>

#include <weft/scheduler/os.hpp>

#include "long_task_watch.hpp"
#include "worker.hpp"

namespace weft::detail {

SchedulerState::SchedulerState(const CoroutineScheduler& owner, SchedulerOptions chosen)
    : scheduler(owner), options(std::move(chosen)), permits(options.core_threads), workers(*this), monitor(*this) {
  if (!options.long_task_limit.is_forever()) long_task_watch = std::make_unique<LongTaskWatch>(*this);
}

SchedulerState::~SchedulerState() {
  if (Poller* attached = poller()) attached->detached();
}

// The lane is held to the end. Once the task is queued it may run, and its owner may destroy the pool; shutdown
// waits for the lanes, so the pool outlives this call.
void SchedulerState::submit(Runnable& task, TaskKind kind) {
  os::refuse_if_threads_are_lost();
  GlobalQueue::Producer producer(queue_for(kind));
  if (phase() != Phase::Running) refuse();
  race_point();
  monitor.ensure_started();
  workers.ensure_started();
  if (try_give_to_blocked_worker(task, kind)) return;
  producer.push(task);
  signal_arrival(kind);
}

void SchedulerState::share(Runnable& task, TaskKind kind) noexcept {
  if (try_give_to_blocked_worker(task, kind)) return;
  queue_for(kind).push(task);
  signal_arrival(kind);
}

inline bool SchedulerState::try_give_to_blocked_worker(Runnable& task, TaskKind kind) noexcept {
  return kind == TaskKind::Cpu && stalled_.load() && blocked_workers.try_give(task);
}

// With no permit free, the task waits for a busy worker: the one that is told, or any whose slice ends.
void SchedulerState::signal_arrival(TaskKind kind) noexcept {
  if (kind == TaskKind::Blocking) return signal_blocking_work();
  race_point();
  const CpuPermits::Census now = permits.census();
  if (now.searchers != 0) return;
  if ((now.free != 0 || free_unused_permits()) && permits.try_start_search()) {
    return workers.wake_one(WakeReason::Search);
  }
  Worker* const busy = busy_worker_.load(std::memory_order_acquire);
  if (busy != nullptr && busy != Worker::current()) busy->raise(Worker::Arrival);
  monitor.watch();
}

bool SchedulerState::free_unused_permits() noexcept {
  if (!may_have_unused_permits_.load()) return false;
  may_have_unused_permits_.store(false);
  bool has_freed = false;
  for (Worker* worker : workers.all()) {
    if (!worker->try_take_unused_permit()) continue;
    static_cast<void>(permits.release());  // Its callers look at the queues.
    has_freed = true;
  }
  return has_freed;
}

// The release pairs with signal_arrival(), whose thread may never have seen this worker.
void SchedulerState::set_busy_worker(Worker& worker) noexcept {
  if (busy_worker_.load(std::memory_order_relaxed) != &worker) busy_worker_.store(&worker, std::memory_order_release);
}

void SchedulerState::signal_cpu_work(std::uint64_t searchers) noexcept {
  race_point();
  if (permits.try_start_search(searchers)) workers.wake_one(WakeReason::Search);
}

void SchedulerState::signal_blocking_work() noexcept {
  race_point();
  if (permits.census().searchers != 0) return;
  if (!blocking_signalled_.load() && !blocking_signalled_.exchange(true)) workers.wake_one(WakeReason::Blocking);
}

// What is left with no worker to wake for it needs time slices.
void SchedulerState::recheck_cpu() noexcept {
  race_point();
  if (!has_cpu_tasks()) return;
  signal_cpu_work();
  if (permits.census().searchers == 0) monitor.watch();
}

void SchedulerState::recheck_blocking() noexcept {
  if (!blocking_queue.empty()) signal_blocking_work();
}

void SchedulerState::withdraw(WakeReason reason) noexcept {
  if (reason == WakeReason::Search) {
    permits.abandon_search();
  } else {
    blocking_signalled_.store(false);
  }
}

bool SchedulerState::has_cpu_tasks() const noexcept {
  return !cpu_queue.empty() ||
         std::ranges::any_of(workers.all(), [](Worker* worker) { return worker->local_queue().has_spare_tasks(); });
}

bool SchedulerState::has_queued_tasks() const noexcept {
  return !cpu_queue.empty() || !blocking_queue.empty() ||
         std::ranges::any_of(workers.all(), [](Worker* worker) { return !worker->local_queue().empty(); });
}

// The lane keeps shutdown out meanwhile, as in submit().
void SchedulerState::attach(Poller& poller) {
  const GlobalQueue::Producer producer(cpu_queue);
  if (phase() != Phase::Running) refuse();
  monitor.ensure_started();
  workers.ensure_started();
  Poller* none = nullptr;
  if (!poller_.compare_exchange_strong(none, &poller)) throw std::logic_error("weft: this pool has a poller already");
  signal_cpu_work();
  monitor.watch();
}

bool SchedulerState::has_unattended_poller() const noexcept {
  return poller_.load() != nullptr && !poller_is_taken_.load() && phase_.load() == Phase::Running;
}

bool SchedulerState::has_neglected_poller() const noexcept {
  constexpr std::chrono::microseconds kShortAbsence{50};
  return has_unattended_poller() && Clock::now() - poller_left_at_.load(std::memory_order_relaxed) > kShortAbsence;
}

void SchedulerState::release_poller() noexcept {
  poller_left_at_.store(Clock::now(), std::memory_order_relaxed);
  poller_is_taken_.store(false);
}

// The phase is read again, since stop_accepting() wakes the poller only once.
Poller* SchedulerState::try_take_poller() noexcept {
  if (!has_unattended_poller() || poller_is_taken_.exchange(true)) return nullptr;
  if (phase_.load() == Phase::Running) return poller_.load();
  release_poller();
  workers.notify_if_idle();
  return nullptr;
}

void SchedulerState::note_poll(bool gave_task) noexcept {
  constexpr std::uint8_t kLivelyFor = 8;
  const std::uint8_t credit = poller_credit_.load(std::memory_order_relaxed);
  if (credit == (gave_task ? kLivelyFor : 0)) return;
  poller_credit_.store(gave_task ? kLivelyFor : static_cast<std::uint8_t>(credit - 1), std::memory_order_relaxed);
}

std::string SchedulerState::describe() const {
  using std::to_string;
  const CpuPermits::Census now = permits.census();
  std::string text = "pool " + detail::quoted(options.name) + ": threads " + to_string(workers.thread_count()) +
                     ", free permits " + to_string(now.free) + ", searchers " + to_string(now.searchers) +
                     (now.watched ? ", watched" : "") + ", queued CPU tasks " + to_string(cpu_queue.size()) +
                     ", queued blocking tasks " + to_string(blocking_queue.size()) + "\n";
  for (const Worker* worker : workers.all()) text += "  " + worker->describe() + "\n";
  return text;
}

void SchedulerState::stop_accepting() noexcept {
  Phase running = Phase::Running;
  phase_.compare_exchange_strong(running, Phase::Draining);
  workers.close_all();
  cpu_queue.wait_for_producers();
  blocking_queue.wait_for_producers();
  monitor.close_timers();
  if (poller_is_taken_.load()) wake_poller();
}

void SchedulerState::abandon() noexcept {
  phase_.store(Phase::Abandoned);
  workers.close_all();
  if (poller_is_taken_.load()) wake_poller();
}

void SchedulerState::refuse() const { throw SchedulerStopped(options.name); }

}  // namespace weft::detail
