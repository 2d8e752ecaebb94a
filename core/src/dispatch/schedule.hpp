// The usual dispatch, from a worker to its own pool, for the library's hot paths to inline. With the placement known,
// it is some twenty instructions and no call.
#pragma once

#include <weft/dispatch/dispatched_continuation.hpp>

#include "worker.hpp"

namespace weft::detail {

/// This thread's worker, if a task for `dispatcher` can go straight to it. Else null.
[[gnu::always_inline]] inline Worker* worker_for(const DispatcherBase& dispatcher) noexcept {
  const CoroutineScheduler* pool = dispatcher.cpu_pool();
  return pool != nullptr ? Worker::current_of(*pool) : nullptr;
}

template <Placement Where>
[[gnu::always_inline]] inline void DispatchedContinuation::schedule_inline() noexcept {
  Worker* worker = worker_for(dispatcher());
  if (worker == nullptr) [[unlikely]] {
    return schedule_slow(Where);
  }
  set_queued(true);
  worker->accept(*this, TaskKind::Cpu, Where);
}

}  // namespace weft::detail
