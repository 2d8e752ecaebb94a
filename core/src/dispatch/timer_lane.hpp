// Where unconfined coroutines go on when a timer has resumed them: on a thread of IO, so that they hold up no timer,
// and one at a time, so that they keep the timers' order. One that is known to block lets the others pass, which it may
// be waiting for.
#pragma once

#include <weft/continuation/dispatched_task.hpp>

namespace weft::detail {

/// Runs the task here if the process's pool refuses it.
void run_in_timer_lane(DispatchedTask& task) noexcept;

}  // namespace weft::detail
