#pragma once

#include <weft/continuation/dispatched_task.hpp>

namespace weft::detail {

/// For a task that has been accepted, and so must run somewhere: here, if `dispatch()` throws.
template <class Dispatch>
void dispatch_or_run(DispatchedTask& task, Dispatch dispatch) noexcept {
  try {
    return dispatch();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the task should not run inside a handler.
  }
  task.run();
}

}  // namespace weft::detail
