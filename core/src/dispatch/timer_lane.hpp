// Where unconfined coroutines go on when a timer has resumed them: on a thread of IO, so that they hold up no timer,
// and one at a time, so that they keep the timers' order.
#pragma once

#include <weft/continuation/dispatched_task.hpp>

namespace weft::detail {

/// Runs the task here if the process's pool refuses it.
void run_in_timer_lane(DispatchedTask& task) noexcept;

/// For a call that blocks. If the thread is in the lane, it lets the others pass, which the call may be waiting for.
class [[nodiscard]] OutOfTimerLane {
 public:
  OutOfTimerLane() noexcept;
  OutOfTimerLane(const OutOfTimerLane&) = delete;
  OutOfTimerLane& operator=(const OutOfTimerLane&) = delete;
  ~OutOfTimerLane();

 private:
  bool was_in_lane_;
};

}  // namespace weft::detail
