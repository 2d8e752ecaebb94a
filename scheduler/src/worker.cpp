// Where a worker puts a task, and which it runs next.
#include "worker.hpp"

#include <utility>

#include "os/os.hpp"

namespace weft::detail {
namespace {

void run_hook(const std::function<void()>& hook, const char* name) noexcept {
  try {
    if (hook) hook();
  } catch (...) {
    print_failure(name, std::current_exception());
  }
}

}  // namespace

Worker::Worker(SchedulerState& pool, std::size_t index)
    : pool_(pool),
      next_victim_(index),
      index_(index),
      cpu_queue_(pool.cpu_queue),
      blocking_queue_(pool.blocking_queue) {}

void Worker::run() noexcept {
  const SchedulerOptions& options = pool_.options;  // Once it has retired, this object is another thread's.
  os::name_this_thread(options.name, index_ + 1);
  this_threads_pool_ = &pool_;
  run_hook(options.on_worker_start, "on_worker_start");
  this_thread_ = this;
  for (bool summoned = sleep(); summoned && summons_ != Summons::Exit; summoned = go_idle()) run_tasks();
  this_thread_ = nullptr;
  run_hook(options.on_worker_stop, "on_worker_stop");
  this_threads_pool_ = nullptr;
}

std::string Worker::name() const { return pool_.options.name + "-" + std::to_string(index_ + 1); }

std::string Worker::describe() const {
  return "worker " + std::to_string(index_ + 1) + (parker_.is_sleeping() ? ": asleep" : ": not asleep") +
         ", tasks begun " + std::to_string(ticks_.load(std::memory_order_relaxed)) + ", in its deque " +
         std::to_string(deque_.size()) + (has_slot_task() ? ", one in its slot" : "");
}

void Worker::run_tasks() noexcept {
  Runnable* task = nullptr;
  if (summons_ == Summons::Search) {
    has_permit_ = searching_ = true;
    task = search();
  } else {
    task = blocking_queue_.pop();
    race_point();
    pool_.withdraw(Summons::Blocking);
    if (task != nullptr) pool_.recheck_blocking();
  }
  for (task = counted(task); task != nullptr; task = next_task()) {
    stop_if_abandoned();
    task->run_on_worker();
  }
}

inline Runnable* Worker::counted(Runnable* task) noexcept {
  if (task != nullptr) count_task();
  return task;
}

inline void Worker::stop_if_abandoned() noexcept {
  while (pool_.phase() == SchedulerState::Phase::Abandoned) [[unlikely]] {
    parker_.park();
  }
}

void Worker::between_tasks() noexcept {
  count_task();
  if (handoff_.task != nullptr || pool_.phase() == SchedulerState::Phase::Abandoned) between_tasks_slow();
}

[[gnu::noinline]] void Worker::between_tasks_slow() noexcept {
  share_handoff();
  stop_if_abandoned();
}

void Worker::push(Runnable& task) noexcept {
  if (!deque_.push(&task)) pool_.cpu_queue.push(task);
  pool_.signal_cpu();
}

void Worker::replace_handoff(Runnable& task, TaskKind kind, Placement placement) noexcept {
  share_handoff();
  handoff_ = {.task = &task, .kind = kind, .yielding = placement == Placement::Yield};
}

void Worker::share_handoff() noexcept {
  if (handoff_.task == nullptr) return;
  accept(*std::exchange(handoff_.task, nullptr), handoff_.kind,
         handoff_.yielding ? Placement::Shared : Placement::Woken);
}

void Worker::share_local_tasks() noexcept {
  if (Runnable* task = slot_.take()) pool_.share(*task, TaskKind::Cpu);
  while (has_deque_tasks()) {
    if (Runnable* task = deque_.steal()) pool_.share(*task, TaskKind::Cpu);
  }
}

// The deque stays where it is, for thieves: most blocking tasks are short, and this worker comes back to it.
bool Worker::release_permit() noexcept {
  if (!has_permit_) return false;
  if (Runnable* task = slot_.take()) push(*task);
  has_permit_ = false;
  permit_changes_.add();
  if (pool_.permits.release()) pool_.recheck_cpu();
  return true;
}

bool Worker::try_acquire_permit() noexcept {
  if (!has_permit_ && pool_.permits.try_acquire()) {
    has_permit_ = true;
    permit_changes_.add();
  }
  return has_permit_;
}

// Whether the task that was handed off needs no change of permit, and has nobody to yield to.
inline bool Worker::is_free_to_continue() const noexcept {
  if (handoff_.kind != TaskKind::Cpu) return false;
  return !handoff_.yielding || (!has_slot_task() && !has_deque_tasks() && pool_.cpu_queue.empty());
}

// When no thread can be started, a free permit has nobody to use it but the workers that run blocking tasks.
void Worker::take_turn_at_cpu() noexcept {
  if (!pool_.crew.is_short_of_threads() || --until_cpu_turn_ != 0) return;
  until_cpu_turn_ = kPollPeriod;
  if ((pool_.has_cpu_tasks() || pool_.has_slot_tasks()) && try_acquire_permit()) share_handoff();
}

// The usual cases, in a line: a worker with a permit and no poll due takes what was handed off, or a local task.
[[gnu::always_inline]] inline Runnable* Worker::next_task() noexcept {
  if (has_permit_ && until_poll_ != 1) [[likely]] {
    Runnable* task = nullptr;
    if (handoff_.task == nullptr) {
      task = take_local();
    } else if (is_free_to_continue()) {
      task = std::exchange(handoff_.task, nullptr);
    }
    if (task != nullptr) [[likely]] {
      count_local_task();
      return task;
    }
  }
  return counted(next_task_slow());
}

[[gnu::noinline]] Runnable* Worker::next_task_slow() noexcept {
  if (!has_permit_) take_turn_at_cpu();
  if (handoff_.task != nullptr) {
    if (Runnable* task = take_handoff()) return task;
  }
  if (!has_permit_) return take_blocking();
  if (--until_poll_ == 0) [[unlikely]] {
    if (Runnable* task = take_overdue()) return task;
  }
  if (Runnable* task = take_local()) return task;
  return search();
}

[[gnu::always_inline]] inline Runnable* Worker::take_local() noexcept {
  if (slot_.occupied() && ++streak_ < kStreakLimit) {
    if (Runnable* task = slot_.take()) return task;
  }
  streak_ = 0;
  if (Runnable* task = deque_.pop()) return task;
  return slot_.take();
}

Runnable* Worker::take_handoff() noexcept {
  Runnable& task = *std::exchange(handoff_.task, nullptr);
  if (handoff_.kind == TaskKind::Blocking) {
    release_permit();
    return handoff_.yielding ? take_instead_of_yielder(task, TaskKind::Blocking) : &task;
  }
  if (!try_acquire_permit()) {
    pool_.share(task, TaskKind::Cpu);
    return nullptr;
  }
  // A chain of hand-offs is one more way to keep a worker for ever, so it takes its turn at being fair.
  Runnable* other = nullptr;
  if (--until_poll_ == 0) [[unlikely]] {
    other = take_overdue();
    if (other == nullptr && !handoff_.yielding) other = take_local();
  }
  if (other == nullptr) return handoff_.yielding ? take_instead_of_yielder(task, TaskKind::Cpu) : &task;
  if (handoff_.yielding) share_local_tasks();
  accept(task, TaskKind::Cpu, handoff_.yielding ? Placement::Shared : Placement::Woken);
  return other;
}

// The yielder goes to the back of the global queue, behind all that this worker had queued.
inline Runnable* Worker::take_instead_of_yielder(Runnable& yielder, TaskKind kind) noexcept {
  if (has_slot_task() || has_deque_tasks()) share_local_tasks();
  Runnable* other = (kind == TaskKind::Cpu ? cpu_queue_ : blocking_queue_).pop();
  if (other == nullptr) return &yielder;
  taking_turns_ = true;
  pool_.share(yielder, kind);
  return other;
}

Runnable* Worker::take_overdue() noexcept {
  until_poll_ = kPollPeriod;
  if (--until_rescue_ == 0) {
    until_rescue_ = kPollsPerRescue;
    if (Runnable* task = rescue()) return task;
  }
  return cpu_queue_.pop();
}

Runnable* Worker::take_blocking() noexcept {
  Runnable* task = blocking_queue_.pop();
  if (task != nullptr) release_permit();
  return task;
}

}  // namespace weft::detail
