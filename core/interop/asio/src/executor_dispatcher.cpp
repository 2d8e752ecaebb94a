#include <weft/asio/executor_dispatcher.hpp>
#include <weft/job/job.hpp>
#include <weft/job/roots.hpp>
#include <weft/scheduler/thread_number.hpp>

#include "builders/blocking_wait.hpp"
#include "dispatch/residents.hpp"
#include "dispatch/task_group.hpp"

namespace weft::detail {
namespace {

/// The task that this thread is posting. It turns null if the executor destroys it on the spot.
constinit thread_local DispatchedTask* being_posted = nullptr;
constinit thread_local bool is_turning_nested = false;
constinit thread_local int nested_turnings = 0;
constinit thread_local std::uintptr_t outermost_turning = 0;  // Its place on the stack.

}  // namespace

// Each handler that blocks runs the next on top of it. A worker's stack has twice this much.
NestedTurning::NestedTurning() noexcept : was_active_(std::exchange(is_turning_nested, true)) {
  constexpr std::uintptr_t kMostBytes = std::uintptr_t{4} << 20;
  if (nested_turnings++ == 0) outermost_turning = WEFT_STACK_ADDRESS();
  constexpr int kSurelySafe = 256;  // Fewer may also be on stacks of their own, whose distance means nothing.
  if (nested_turnings > kSurelySafe && outermost_turning - WEFT_STACK_ADDRESS() > kMostBytes) {
    fatal(
        "thousands of Asio handlers are blocked in ~OwnedScope on one thread, each on top of the last. Await the "
        "scope's close() before it is destroyed, or destroy it in a coroutine on Default");
  }
}

NestedTurning::~NestedTurning() {
  is_turning_nested = was_active_;
  --nested_turnings;
}

bool NestedTurning::is_active() noexcept { return is_turning_nested; }

// The blocked thread may hold locks that a stranger needs.
void PostedTask::operator()() {
  std::atomic<std::size_t>& lone_thread = dispatcher_->watch_->lone_thread;
  if (const std::size_t lone = lone_thread.load(); lone != 0 && lone != this_thread_number()) lone_thread.store(0);
  if (is_turning_nested && !TaskGroup::is_awaited_here(*task_)) {
    dispatcher_->dispatch(*task_);
    task_ = nullptr;
    return;
  }
  const bool was_turning = std::exchange(is_turning_nested, false);
  std::exchange(task_, nullptr)->run();
  is_turning_nested = was_turning;
}

class ExecutorDispatcher::Occupancy final : Residents::Listener {
 public:
  explicit Occupancy(ExecutorDispatcher& dispatcher) noexcept : dispatcher_(dispatcher) {}

  Residents residents{*this};

 private:
  void resident_came() noexcept override {
    const std::lock_guard lock(dispatcher_.mutex_);
    if (count_++ == 0 && !dispatcher_.closed_) dispatcher_.count_as_work(true);
  }
  void resident_left() noexcept override {
    const std::lock_guard lock(dispatcher_.mutex_);
    if (--count_ == 0 && !dispatcher_.closed_) dispatcher_.count_as_work(false);
  }

  ExecutorDispatcher& dispatcher_;
  std::size_t count_ = 0;
};

ExecutorDispatcher::ExecutorDispatcher(Ref<ContextWatch> watch)
    : ContextUser(std::move(watch)), occupancy_(std::make_unique<Occupancy>(*this)) {
  set_residents(&occupancy_->residents);
}

ExecutorDispatcher::~ExecutorDispatcher() = default;

void PostedTask::abandon() noexcept {
  if (task_ == being_posted) {
    being_posted = nullptr;
    return;
  }
  if (const auto job = task_->context().get<Job>()) job->cancel();
  task_->run();
}

void ContextWatch::shut_down() noexcept {
  bool had_users = false;
  for (;; had_users = true) {
    std::shared_ptr<void> dropped;
    const std::lock_guard lock(mutex_);
    if (open_.empty()) break;
    dropped = open_.front()->close_under_watch();
  }
  if (!had_users) return;
  for (const LiveJob& live : live_jobs()) {
    const Ref<DispatcherCore> own = live.job->shared_dispatcher();
    for (const DispatcherCore* each = own.get(); each != nullptr; each = each->inner()) {
      const auto* dispatcher = dynamic_cast<const ExecutorDispatcher*>(each);
      if (dispatcher != nullptr && dispatcher->watch_.get() == this) live.job->cancel();
    }
  }
}

void ExecutorDispatcher::dispatch(DispatchedTask& task) {
  const std::lock_guard lock(mutex_);
  if (!closed_) {
    being_posted = &task;
    post(PostedTask(*this, task));
    if (std::exchange(being_posted, nullptr) != nullptr) return;
  }
  throw SchedulerStopped("Asio's execution context");
}

bool ExecutorDispatcher::runs_on_this_thread() const noexcept {
  const std::lock_guard lock(mutex_);
  return !closed_ && (is_in_executor() || (BlockingWait::is_in_destructor() && is_stopped()));
}

bool ExecutorDispatcher::is_lone_thread(bool is_stuck) const noexcept {
  if (is_stuck) watch_->lone_thread.store(this_thread_number());
  return watch_->lone_thread.load() == this_thread_number();
}

void ContextUser::open() noexcept {
  const std::lock_guard lock(watch_->mutex_);
  watch_->open_.push_back(*this);
}

void ContextUser::close() noexcept {
  std::shared_ptr<void> dropped;
  const std::lock_guard lock(watch_->mutex_);
  if (is_linked()) dropped = close_under_watch();
}

std::shared_ptr<void> ContextUser::close_under_watch() noexcept {
  watch_->open_.remove(*this);
  const std::lock_guard lock(mutex_);
  closed_ = true;
  return drop_executor();
}

}  // namespace weft::detail
