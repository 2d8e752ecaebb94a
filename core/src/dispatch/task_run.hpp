#pragma once

#include <optional>
#include <weft/dispatch/dispatched_continuation.hpp>

namespace weft::detail {

/// Runs an event loop's tasks. Coroutines that follow one another share a NestedLoop, which costs more than a dispatch.
class TaskRun {
 public:
  void run(DispatchedTask& task) noexcept {
    if (!Access<DispatchedTask>::is_coroutine(task)) return pause(), task.run();
    if (!loop_) loop_.emplace();
    static_cast<DispatchedContinuation&>(task).run_in_callers_loop();
  }

  /// Before anything else that may run users' code.
  void pause() noexcept { loop_.reset(); }

 private:
  std::optional<NestedLoop> loop_;
};

}  // namespace weft::detail
