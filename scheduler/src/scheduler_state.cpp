#include "scheduler_state.hpp"

#include <algorithm>
#include <utility>

#include "long_task_watch.hpp"
#include "worker.hpp"

namespace weft::detail {

SchedulerState::SchedulerState(SchedulerOptions chosen)
    : options(std::move(chosen)), permits(options.core_threads), crew(*this) {
  if (!options.long_task_limit.is_forever()) long_task_watch = std::make_unique<LongTaskWatch>(*this);
}

SchedulerState::~SchedulerState() = default;

// The lane is held to the end. Once the task is queued it may run, and its owner may destroy the pool; shutdown
// waits for the lanes, so the pool outlives this call.
void SchedulerState::submit(Runnable& task, TaskKind kind) {
  GlobalQueue::Producer producer(queue_for(kind));
  if (phase() != Phase::Running) refuse();
  race_point();
  crew.ensure_started();
  producer.push(task);
  signal(kind);
}

void SchedulerState::share(Runnable& task, TaskKind kind) noexcept {
  queue_for(kind).push(task);
  signal(kind);
}

void SchedulerState::summon_searcher(bool for_slot) noexcept {
  if (permits.try_start_search(for_slot)) crew.summon(Summons::Search);
}

void SchedulerState::signal_blocking() noexcept {
  race_point();
  if (!blocking_summoned_.load() && !blocking_summoned_.exchange(true)) crew.summon(Summons::Blocking);
}

void SchedulerState::recheck_cpu() noexcept {
  race_point();
  if (has_cpu_tasks()) {
    signal_cpu();
  } else if (has_slot_tasks()) {
    signal_slot();
  }
}

void SchedulerState::recheck_blocking() noexcept {
  if (!blocking_queue.empty()) signal_blocking();
}

void SchedulerState::withdraw(Summons summons) noexcept {
  if (summons == Summons::Search) {
    permits.abandon_search();
  } else {
    blocking_summoned_.store(false);
  }
}

bool SchedulerState::has_cpu_tasks() const noexcept {
  return !cpu_queue.empty() || std::ranges::any_of(crew.workers(), &Worker::has_deque_tasks);
}

bool SchedulerState::has_slot_tasks() const noexcept {
  return std::ranges::any_of(crew.workers(), &Worker::has_slot_task);
}

std::string SchedulerState::describe() const {
  using std::to_string;
  std::string text = "pool " + detail::quoted(options.name) + ": threads " + to_string(crew.thread_count()) + ", " +
                     permits.describe() + ", queued CPU tasks " + to_string(cpu_queue.size()) +
                     ", queued blocking tasks " + to_string(blocking_queue.size()) + "\n";
  for (const Worker* worker : crew.workers()) text += "  " + worker->describe() + "\n";
  return text;
}

void SchedulerState::stop_accepting() noexcept {
  Phase running = Phase::Running;
  phase_.compare_exchange_strong(running, Phase::Draining);
  cpu_queue.wait_for_producers();
  blocking_queue.wait_for_producers();
}

void SchedulerState::refuse() const { throw SchedulerStopped(options.name); }

}  // namespace weft::detail
