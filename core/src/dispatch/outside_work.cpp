#include <weft/dispatch/outside_work.hpp>

#include "dispatch/task_group.hpp"

namespace weft::detail {
namespace {

WEFT_THREAD_LOCAL OutsideWork* loop_around_this_thread = nullptr;

}  // namespace

OutsideWork::Around::Around(OutsideWork& loop) noexcept { loop_around_this_thread = &loop; }

OutsideWork::Around::~Around() { loop_around_this_thread = nullptr; }

bool OutsideWork::Around::try_serve() noexcept {
  OutsideWork* const loop = loop_around_this_thread;
  if (loop != nullptr) loop->serve();
  return loop != nullptr;
}

void OutsideWork::enlist(const Coroutine& waiter) noexcept {
  auto* const group = static_cast<TaskGroup*>(waiter.group_of_tree());
  if (group == nullptr || group->loop_) return;
  group_ = group;
  {
    const SpinGuard guard(group->outside_lock_);
    group->outside_work_.push_back(*this);
  }
  if (group->is_awaited_.load()) group->wake();
}

void OutsideWork::delist() noexcept {
  if (auto* const group = static_cast<TaskGroup*>(group_)) {
    const SpinGuard guard(group->outside_lock_);
    group->outside_work_.remove(*this);
  }
}

}  // namespace weft::detail
