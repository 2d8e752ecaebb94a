#pragma once

#include <weft/job/job_core.hpp>
#include <weft/scheduler/blocked_worker.hpp>

#include "dispatch/task_group.hpp"
#include "dispatch/virtual_clock.hpp"

namespace weft::detail {

/// A thread that blocks until a job has completed, and meanwhile runs what that job needs it for: the tasks of the
/// job's tree on its own line, if it is a worker, and those that wait for a dispatcher that it holds.
class BlockingWait final : BlockedWorker {
 public:
  /// `group` is that of the job's tree. It may be null if this thread holds nothing that the tree could need.
  BlockingWait(TaskGroup* group, bool has_loop) noexcept;
  ~BlockingWait();

  /// So a thread that blocks for the caller in turn also serves the tree's outside work.
  void nest_in_callers_group() noexcept;

  /// Runs one task of the tree. Unless it is `eager`, only one that no other thread can run. False if there is none.
  bool help(bool eager) noexcept;

  static bool is_in_any() noexcept;
  /// Whether the calling thread's innermost wait is that of ~OwnedScope.
  static bool is_in_destructor() noexcept;

  using BlockedWorker::offer_permit;

  /// With nothing to run. True if the caller is to sleep until the group is woken; false if it is to look again.
  bool prepare_to_sleep(const std::atomic<bool>& done) noexcept;
  /// It is to sleep no longer than until then.
  Instant next_look() const noexcept { return group_ != nullptr ? group_->next_look() : Instant::max(); }

 private:
  void wake() noexcept override { group_->wake(); }

  Ref<TaskGroup> find_outer_group() const noexcept;

  TaskGroup* const group_;
  const BlockingWait* const enclosing_;  // On this thread.
  const Ref<TaskGroup> outer_group_;     // The nearest that this call is a part of, and this thread is not blocked for.
  VirtualClock::BlockedCall call_;
  bool has_helped_ = false;
};

}  // namespace weft::detail
