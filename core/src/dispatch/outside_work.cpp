#include <weft/dispatch/outside_work.hpp>

#include "dispatch/task_group.hpp"

namespace weft::detail {

void OutsideWork::enlist(const Coroutine& waiter) noexcept {
  auto* const group = static_cast<TaskGroup*>(waiter.group_of_tree());
  if (group == nullptr || !group->is_owned_scopes() || is_enlisted()) return;
  group_ = group;
  {
    const SpinGuard guard(group->outside_lock_);
    group->outside_work_.push_back(*this);
  }
  for (TaskGroup* around = group; around != nullptr; around = around->parent()) {
    if (around->is_awaited()) around->wake();
  }
}

void OutsideWork::delist() noexcept {
  if (auto* const group = static_cast<TaskGroup*>(group_)) {
    const SpinGuard guard(group->outside_lock_);
    group->outside_work_.remove(*this);
  }
}

Ref<OutsideWork> TaskGroup::find_outside_work() noexcept {
  {
    const SpinGuard guard(outside_lock_);
    OutsideWork* work = outside_work_.front();
    while (work != nullptr && !work->needs_this_thread()) work = outside_work_.after(*work);
    if (work != nullptr) {
      outside_work_.remove(*work);
      outside_work_.push_back(*work);
      return Ref(work);
    }
  }
  const std::lock_guard lock(nesting_mutex_);
  for (TaskGroup* inner = nested_.front(); inner != nullptr; inner = nested_.after(*inner)) {
    if (Ref<OutsideWork> work = inner->find_outside_work()) return work;
  }
  return {};
}

bool TaskGroup::serve_outside_work() noexcept {
  const Ref<OutsideWork> work = is_owned_scopes() ? find_outside_work() : Ref<OutsideWork>();
  if (work) work->serve();
  return static_cast<bool>(work);
}

}  // namespace weft::detail
