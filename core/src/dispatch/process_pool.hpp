// The pool behind Default and IO. It is made on first use, and never destroyed or joined.
#pragma once

#include "dispatch/pool_dispatchers.hpp"

namespace weft::detail {

struct ProcessPool : PoolDispatchers {
  using PoolDispatchers::PoolDispatchers;

  /// Runs, in order, what has no thread of its own to run on: coroutines that outlive their run_blocking(), and
  /// unconfined ones that a timer resumes.
  Dispatcher strays = io.limited_parallelism(1);
};

ProcessPool& process_pool();

/// Gives a task to ProcessPool::strays, or runs it here if that refuses.
void run_stray(DispatchedTask& task) noexcept;

/// Whether exit() has begun. From then on the pool starts no task and no timer fires.
bool is_process_exiting() noexcept;

}  // namespace weft::detail
