// Where a worker puts a task, and which it runs next.
#include "worker.hpp"

#include <utility>
#include <weft/scheduler/os.hpp>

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

WEFT_THREAD_LOCAL LocalWorker* LocalWorker::this_thread_ = nullptr;

Worker::Worker(SchedulerState& pool, std::size_t index)
    : LocalWorker(pool.permits),
      pool_(pool),
      random_(static_cast<std::uint32_t>(index)),
      index_(index),
      cpu_queue_(pool.cpu_queue),
      blocking_queue_(pool.blocking_queue) {
  if (pool.phase() == SchedulerState::Phase::Running) open_pool_.store(&pool.scheduler, std::memory_order_relaxed);
}

void Worker::close() noexcept {
  open_pool_.store(this, std::memory_order_relaxed);
  raise(Arrival);
}

// Once it has retired, this object is another thread's.
void Worker::run() noexcept {
  const SchedulerOptions& options = pool_.options;
  os::name_this_thread(options.name, index_ + 1);
  this_threads_pool_ = &pool_;
  run_hook(options.on_worker_start, "on_worker_start");
  this_thread_ = this;
  Bias::set_mine(&queue_.bias());
  void (*cleanup)() noexcept = nullptr;
  for (bool woken = sleep(); woken && wake_reason_ != WakeReason::Exit; woken = go_idle()) {
    Runnable* task = nullptr;
    if (std::exchange(poller_gave_task_, false)) {
      task = next_task_slow();
    } else if (wake_reason_ == WakeReason::Search) {
      task = search(true);
    } else {
      task = blocking_queue_.pop();
      race_point();
      pool_.withdraw(WakeReason::Blocking);
      if (task != nullptr) pool_.recheck_blocking();
    }
    run_tasks(task);
    cleanup = at_exit_;
  }
  Bias::set_mine(nullptr);
  this_thread_ = nullptr;
  if (cleanup != nullptr) cleanup();
  run_hook(options.on_worker_stop, "on_worker_stop");
  this_threads_pool_ = nullptr;
}

std::string Worker::name() const { return pool_.options.name + "-" + std::to_string(index_ + 1); }

std::string Worker::describe() const {
  return "worker " + std::to_string(index_ + 1) + (parker_.is_sleeping() ? ": asleep" : ": not asleep") +
         ", tasks begun " + std::to_string(cpu_tasks_.value()) + ", in its line " + std::to_string(queue_.line_size()) +
         ", turns " + std::to_string(queue_.turn_count()) + (queue_.has_slot_task() ? ", one in its slot" : "");
}

// Null if the global queue is next.
WEFT_ALWAYS_INLINE inline Runnable* Worker::yield(Runnable& task) noexcept {
  const bool to_others = !turns_go_first_ && !pool_.cpu_queue.empty();
  if (!to_others && queue_.empty()) return &task;
  if ((lines_to_look_in_ | lines_before_awaited_) != 0 && queue_.line_size() != 0) [[unlikely]] {
    promote_as_line_yields();
  }
  if (!is_crowded_ && queue_.turn_count() >= kManyTurns) is_crowded_ = true;
  Runnable* const next = queue_.yield(task, to_others, is_crowded_);
  line_is_new_ = owes_turn_ = false;
  was_yielded_to_ = next != &task;
  if (!to_others) turns_have_moved_ = true;
  signal_spare_tasks();
  return next;
}

// The usual cases come first, in a row: a worker with a permit takes what was handed off, or a local task.
WEFT_ALWAYS_INLINE inline Runnable* Worker::next_task() noexcept {
  if (may_continue()) [[likely]] {
    Runnable* task = nullptr;
    if (handoff_.task == nullptr) {
      task = queue_.pop();
    } else if (handoff_.kind == TaskKind::Cpu) {
      task = std::exchange(handoff_.task, nullptr);
      if (handoff_.yielding) task = yield(*task);
    }
    if (task != nullptr) [[likely]] {
      count_cpu_task();
      return task;
    }
  }
  Runnable* const task = next_task_slow();
  if (task != nullptr) begin_task();
  return task;
}

void Worker::run_tasks(Runnable* first) noexcept {
  if (first != nullptr) begin_task();
  for (Runnable* task = first; task != nullptr; task = next_task()) task->run_on_worker();
}

void Worker::begin_task() noexcept {
  stop_if_abandoned();
  has_permit_ ? count_cpu_task() : blocking_tasks_.add();
}

inline void Worker::stop_if_abandoned() noexcept {
  while (pool_.phase() == SchedulerState::Phase::Abandoned) [[unlikely]] {
    parker_.park();
  }
}

WEFT_NOINLINE Runnable* Worker::next_task_slow() noexcept {
  if (handoff_.task != nullptr) {
    if (Runnable* task = take_handoff()) return task;
  }
  if (!has_permit_) {
    if (Runnable* task = next_without_permit(); task != nullptr || !has_permit_) return task;
  }
  if (Runnable* task = needs_attention() ? attend() : nullptr) return task;
  if (Runnable* task = queue_.pop()) return task;
  if (Runnable* task = next_line()) return task;
  if (Runnable* timers = pool_.monitor.take_own_due_timers()) return timers;
  return search(false);
}

inline void Worker::end_hop() noexcept {
  if (hops_.is_away()) hops_.come_back(Clock::now());
}

// Null if it has queued the task instead.
Runnable* Worker::take_handoff() noexcept {
  const Handoff handoff = std::exchange(handoff_, {});
  Runnable& task = *handoff.task;
  if (handoff.kind == TaskKind::Blocking) {
    const bool was_blocking = !has_permit_;
    if (!was_blocking) leave_for_blocking_task();
    if (was_blocking && pool_.workers.is_short_of_threads()) {
      pool_.share(task, TaskKind::Blocking);
      return nullptr;
    }
    Runnable* const other = handoff.yielding ? blocking_queue_.pop() : nullptr;
    if (other == nullptr) return &task;
    pool_.share(task, TaskKind::Blocking);
    return other;
  }
  // A task that came meanwhile could not have the permit, so it goes first now.
  if (offer_.load(std::memory_order_relaxed) == Offer::Kept && !pool_.cpu_queue.empty()) {
    line_is_new_ = false;
    raise(Arrival);
  }
  end_hop();
  if (!try_acquire_permit()) {
    share(task, TaskKind::Cpu);
    return nullptr;
  }
  Runnable* const next = handoff.yielding ? yield(task) : &task;
  if (next == nullptr || !needs_attention()) return next;
  accept(*next, TaskKind::Cpu, Placement::Woken);
  return nullptr;
}

// When no thread can be started, a free permit has nobody to use it but the workers that run blocking tasks.
Runnable* Worker::next_without_permit() noexcept {
  end_hop();
  release_permit();
  if (pool_.workers.is_short_of_threads() && --until_cpu_turn_ == 0) {
    until_cpu_turn_ = kBlockingTasksPerTurn;
    if ((pool_.has_cpu_tasks() || queue_.has_slot_task()) && try_acquire_permit()) return nullptr;
  }
  Runnable* const task = blocking_queue_.pop();
  if (task == nullptr && (!queue_.empty() || search_patiently_)) try_acquire_permit();
  return task;
}

// New work goes first, so that a backlog drains at once; but not for two slices in a row, nor if it is only a task
// that has yielded.
Runnable* Worker::next_line() noexcept {
  const bool turn_is_due = (std::exchange(owes_turn_, false) && pool_.cpu_queue.size() <= 1) || turns_go_first_;
  if (Runnable* task = turn_is_due || queue_.turn_count() == 0 ? nullptr : take_global()) return task;
  Runnable* const turn = queue_.pop_turn();
  line_is_new_ = false;
  turns_have_moved_ |= turn != nullptr;
  return turn;
}

void Worker::share(Runnable& task, TaskKind kind) noexcept {
  if (queue_.bias().is_on()) queue_.unbias(task);
  pool_.share(task, kind);
}

// The line stays where it is, for thieves: most blocking tasks are short, and this worker comes back to it.
inline void Worker::stop_using_permit() noexcept {
  if (queue_.has_slot_task()) {
    queue_.mark();
    signal_spare_tasks();
  }
  queue_.bias().turn_off();
  has_permit_ = false;
  permit_changes_.add();
}

bool Worker::release_permit() noexcept {
  const bool had_offered = end_offer();
  if (!has_permit_) return false;
  stop_using_permit();
  if (pool_.permits.release()) pool_.recheck_cpu();
  return !had_offered;
}

// In a busy pool, a worker with nothing else to do only offers its permit, so that a hop there and back writes no word
// that workers share. It makes the offer and then looks at the global queue; a dispatcher does the reverse.
//
// If tasks wait, one that expects to be back at once lets only the monitor take the permit. Were it open to every
// dispatcher, each worker that lost its own would queue its task globally, and so take the others'.
void Worker::leave_for_blocking_task() noexcept {
  if (!pool_.permits.is_watched()) return static_cast<void>(release_permit());
  if (hops_.keeps_permit() && !(queue_.empty() && pool_.cpu_queue.empty())) {
    hops_.leave(Clock::now());
    stop_using_permit();
    return offer_.store(Offer::Kept);
  }
  if (queue_.empty()) {
    stop_using_permit();
    offer_.store(Offer::Unused);
    pool_.note_unused_permit();
    race_point();
    if (queue_.empty() && pool_.cpu_queue.empty()) return;
  }
  release_permit();
  hops_.leave(Clock::now());
}

bool Worker::try_acquire_permit() noexcept {
  end_offer();
  if (!has_permit_ && pool_.permits.try_acquire()) {
    has_permit_ = true;
    permit_changes_.add();
  }
  return has_permit_;
}

void Worker::offer_permit() noexcept {
  if (!has_permit_ || offer_.load(std::memory_order_relaxed) != Offer::None) return;  // Only it leaves None.
  permit_changes_.add();
  offer_.store(Offer::InUse);
  pool_.monitor.watch();
}

// True if it had offered its permit. It may have lost it.
bool Worker::end_offer() noexcept {
  if (offer_.load(std::memory_order_relaxed) == Offer::None) [[likely]] {
    return false;
  }
  has_permit_ = offer_.exchange(Offer::None) != Offer::Taken;
  if (has_permit_) permit_changes_.add();
  return true;
}

bool Worker::try_take_offer(Offer offer) noexcept {
  return offer_.load() == offer && offer_.compare_exchange_strong(offer, Offer::Taken);
}

bool Worker::try_take_permit_at_tick(bool is_stuck) noexcept {
  const Offer offer = offer_.load();
  if (offer == Offer::None || offer == Offer::Taken) return false;
  return (is_stuck || (offer == Offer::Kept && hops_.is_overdue(Clock::now()))) && try_take_offer(offer);
}

void LocalWorker::between_tasks() noexcept {
  if (handoff_.task != nullptr) queue_handoff();
  static_cast<Worker*>(this)->begin_task();
}

void LocalWorker::queue_handoff() noexcept {
  const Handoff handoff = std::exchange(handoff_, {});
  accept(*handoff.task, handoff.kind, handoff.yielding ? Placement::Shared : Placement::Woken);
}

// A worker that sleeps in the poller keeps the first CPU task that comes of that.
void LocalWorker::accept_globally(Runnable& task, TaskKind kind, Placement placement) noexcept {
  auto& worker = static_cast<Worker&>(*this);
  worker.owes_turn_ |= kind == TaskKind::Cpu && placement == Placement::Shared && !queue_.empty();
  const bool may_keep = kind == TaskKind::Cpu && placement != Placement::Shared && worker.is_polling();
  if (!may_keep || !worker.pool_.workers.try_resume(worker)) return worker.share(task, kind);
  has_permit_ = worker.poller_gave_task_ = true;
  worker.permit_changes_.add();
  accept(task, kind, Placement::Woken);
}

void LocalWorker::signal_others() noexcept {
  SchedulerState& pool = static_cast<Worker*>(this)->pool_;
  pool.signal_cpu_work();
  if (!permits_.is_watched()) pool.monitor.watch();
}

void LocalWorker::signal_slot() noexcept {
  const std::uint8_t credit = slot_credit_.load(std::memory_order_relaxed);
  if (credit == 0) return static_cast<Worker*>(this)->pool_.monitor.watch();
  slot_credit_.store(static_cast<std::uint8_t>(credit - 1), std::memory_order_relaxed);
  signal_spare_tasks();
}

}  // namespace weft::detail
