// The pool behind Default and IO. It is made on first use, and never destroyed or joined.
#pragma once

#include "dispatch/pool_dispatchers.hpp"

namespace weft::detail {

struct ProcessPool : PoolDispatchers {
  explicit ProcessPool(const PoolOptions& options);

  /// Runs, in order, what has no thread of its own to run on, such as coroutines that outlive their run_blocking().
  Dispatcher strays = io.limited_parallelism(1);
  /// See timer_lane.hpp.
  Dispatcher timer_lane = io.limited_parallelism(1);
};

ProcessPool& process_pool();
bool has_process_pool() noexcept;

/// Gives a task to ProcessPool::strays, or runs it here if that refuses.
void run_stray(DispatchedTask& task) noexcept;

/// Whether the calling thread is one of its workers, or of those that fire other dispatchers' timers.
bool is_process_pool_thread() noexcept;

/// Set before main().
extern constinit void (*on_process_pool_created)();

}  // namespace weft::detail
