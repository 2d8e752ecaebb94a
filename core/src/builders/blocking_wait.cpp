#include "builders/blocking_wait.hpp"

#include "dispatch/inline_queue.hpp"

namespace weft::detail {
namespace {

// Some tens of microseconds: about what it costs to hand the permit to a new thread.
constexpr int kPausesBeforeSleep = 1024;

constinit thread_local const BlockingWait* innermost_wait = nullptr;

}  // namespace

BlockingWait::BlockingWait(TaskGroup* group, bool has_loop) noexcept
    : BlockedWorker(static_cast<Shared*>(group)),
      group_(group),
      enclosing_(std::exchange(innermost_wait, this)),
      outer_group_(find_outer_group()),
      call_{.group = group, .has_own_timers = has_loop} {
  if (group != nullptr) group->set_awaited();
}

void BlockingWait::nest_in_callers_group() noexcept {
  if (outer_group_) group_->nest_late_in(*outer_group_);
}

BlockingWait::~BlockingWait() {
  innermost_wait = enclosing_;
  leave();
}

bool BlockingWait::is_in_any() noexcept { return innermost_wait != nullptr; }

bool BlockingWait::is_in_destructor() noexcept {
  return innermost_wait != nullptr && !innermost_wait->call_.has_own_timers;
}

// The running coroutine keeps its group alive.
Ref<TaskGroup> BlockingWait::find_outer_group() const noexcept {
  auto* const callers = static_cast<TaskGroup*>(const_cast<Shared*>(loop_state.group));
  for (const BlockingWait* wait = enclosing_; callers != nullptr && wait != nullptr; wait = wait->enclosing_) {
    const bool is_inside = wait->outer_group_ ? TaskGroup::is_within(callers, wait->group_) : callers == wait->group_;
    if (is_inside) return wait->outer_group_;
  }
  return Ref(callers);
}

bool BlockingWait::help(bool eager) noexcept {
  if (group_ == nullptr) return false;
  if (InlineQueue::run_held_wake_up()) return true;
  if (is_worker()) {
    const NestedLoop loop;
    if (run_one(eager)) return has_helped_ = true;
  }
  return group_->run_one(eager, outer_group_.get());
}

// Those of its tasks that thieves have taken may be about to end.
bool BlockingWait::prepare_to_sleep(const std::atomic<bool>& done) noexcept {
  if (std::exchange(has_helped_, false) && has_permit()) {
    for (int i = 0; i < kPausesBeforeSleep && !done.load(); ++i) cpu_relax();
  }
  if (done.load()) return false;
  BlockedWorker::prepare_to_sleep();
  if (group_ != nullptr && group_->serve_outside_work()) return false;
  return !VirtualClock::run_during(call_);
}

}  // namespace weft::detail
