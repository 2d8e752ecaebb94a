#include <weft/dispatch/dispatched_continuation.hpp>
#include <weft/dispatch/dispatchers.hpp>

#include "dispatch/claims.hpp"
#include "dispatch/inline_queue.hpp"
#include "dispatch/schedule.hpp"

namespace weft::detail {

void DispatchedContinuation::schedule(Placement placement) noexcept {
  if (is_probing()) [[unlikely]] {
    return schedule_probed(placement);
  }
  if (placement == Placement::Woken) [[likely]] {
    return schedule_inline<Placement::Woken>();
  }
  Worker* worker = worker_for(dispatcher());
  if (worker == nullptr) return schedule_slow(placement);
  set_queued(true);
  worker->accept(*this, TaskKind::Cpu, placement);
}

[[gnu::noinline]] void DispatchedContinuation::schedule_probed(Placement placement) noexcept {
  probe_woken(*this);
  schedule_slow(placement);
}

[[gnu::noinline]] void DispatchedContinuation::schedule_slow(Placement placement) noexcept {
  bool is_refused = true;
  std::exception_ptr failure;
  try {
    if (CoroutineScheduler* pool = dispatcher().cpu_pool()) {
      set_queued(true);
      return pool->dispatch(*this, TaskKind::Cpu, placement);
    }
    set_queued_elsewhere();
    if (try_dispatch(placement)) return;
    is_refused = false;
  } catch (const SchedulerStopped&) {  // NOLINT(bugprone-empty-catch): a cancellation with no failure.
  } catch (const NoMainLoop&) {
    if (!is_cancelled()) failure = std::current_exception();  // Else the loop cancelled it as it ended.
  } catch (...) {
    failure = std::current_exception();
  }
  // Outside the handlers, whose exception the coroutine would otherwise see as its own.
  if (is_refused) abort(failure);
  if (is(Owned) && InlineQueue::is_open()) {
    try {
      return static_cast<Claims*>(claims())->dispatch(*this, nullptr, placement);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it still runs, but cannot be claimed.
    }
  }
  InlineQueue::run(*this);
}

// False if no dispatch is needed.
[[gnu::always_inline]] inline bool DispatchedContinuation::try_dispatch(Placement placement) {
  const Ref target(&dispatcher());  // Once queued, the coroutine may end, and drop its own reference.
  const bool yielding = placement == Placement::Yield || placement == Placement::Shared;
  if (!yielding && !target->is_dispatch_needed()) return false;
  if (is(Owned)) {
    static_cast<Claims*>(claims())->dispatch(*this, target.get(), placement);
  } else {
    target->dispatch_as(*this, placement);
  }
  return true;
}

bool DispatchedContinuation::yield() noexcept {
  if (!loop_state.on_worker || dispatcher().cpu_pool() == nullptr) [[unlikely]] {
    return yield_slow();
  }
  schedule_inline<Placement::Yield>();
  return true;
}

[[gnu::noinline]] bool DispatchedContinuation::yield_slow() noexcept {
  const bool unconfined = dispatcher().is_unconfined();
  if (unconfined && !InlineQueue::has_tasks()) return false;
  schedule_slow(unconfined ? Placement::Woken : last_act(Placement::Yield));
  return true;
}

void DispatchedContinuation::host(Strand& strand) noexcept {
  const RunMarker marker(&dispatcher(), claims());
  run_resume_loop(strand, *this);
}

void DispatchedContinuation::host_on_worker_slow(Strand& strand) noexcept {
  if (dispatcher().cpu_pool() != nullptr && !is(Owned)) return run_resume_loop_on_worker(strand, *this);
  const RunMarker marker(&dispatcher(), claims());
  if (take_up(strand) != 0 || is(HasThreadLocals)) return run_resume_loop_on_worker(strand, *this);
  run_plain_loop_on_worker(strand);
}

void DispatchedContinuation::run_here() noexcept {
  const RunMarker marker(nullptr, claims());
  run_resume_loop(*this, *this);
}

Ref<DispatcherBase> DispatchedContinuation::shared_dispatcher() const noexcept {
  const SpinGuard guard(lock_);
  return Ref(is(Completed) ? nullptr : &dispatcher());
}

}  // namespace weft::detail
