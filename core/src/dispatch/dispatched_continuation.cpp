#include <optional>
#include <weft/dispatch/dispatched_continuation.hpp>
#include <weft/dispatch/dispatchers.hpp>
#include <weft/scheduler/local_worker.hpp>

#include "continuation/state_lock.hpp"
#include "dispatch/inline_queue.hpp"
#include "dispatch/process_dispatchers.hpp"
#include "dispatch/task_group.hpp"
#include "dispatch/timer_lane.hpp"
#include "dispatch/virtual_clock.hpp"

namespace weft {

// Coroutines that need no dispatch could block this thread, which may be a worker of any pool.
void Timer::expire() noexcept {
  if ((detail::current_observers() & detail::Exiting) != 0 && detail::exit_gate->hold(coroutine(), this)) return;
  const detail::InlineQueue queue;
  fire();
  while (DispatchedTask* task = detail::InlineQueue::pop()) detail::run_in_timer_lane(*task);
}

void Timer::fail(const std::exception_ptr& cause) noexcept { coroutine().abort(cause); }

void Timer::expire_early(const std::exception_ptr& cause) noexcept {
  fail(cause);
  fire();
}

namespace detail {
namespace {

/// `worker` is null for coroutines that are not on its pool's CPU dispatcher.
WEFT_NOINLINE void prepare_workers_loop(LocalWorker* worker) noexcept {
  if (!std::exchange(loop_state.on_worker, true)) prepare_loop();
  loop_state.worker = worker;
  loop_state.attention = worker != nullptr ? &worker->attention() : &kNoAttention;
}

}  // namespace

void DispatchedContinuation::schedule(Placement placement) noexcept {
  if (is_probing()) [[unlikely]] {
    observer().woken(*this);
  }
  LocalWorker* const worker = LocalWorker::of(dispatcher().cpu_pool());
  if (worker == nullptr) return dispatch(placement);
  set_queued(Queued::OnPool);
  if (placement != Placement::Woken) return worker->accept(*this, TaskKind::Cpu, placement);
  if (thread() != loop_state.thread) worker->count_migrant();
  worker->accept(*this, TaskKind::Cpu, Placement::Woken);
}

// Once queued, the coroutine may end, and drop its own reference to the dispatcher. A pool outlives a dispatch anyway.
WEFT_NOINLINE WEFT_FLATTEN void DispatchedContinuation::dispatch(Placement placement) noexcept {
  const Ref keep = RunMarker::keep(dispatcher().cpu_pool() == nullptr ? &dispatcher() : nullptr);
  dispatch(dispatcher(), group_of_tree(), placement);
}

void DispatchedContinuation::dispatch(DispatcherCore& target, Shared* group, Placement placement) noexcept {
  share();
  VirtualClock::note_dispatch(target);
  bool is_refused = true;
  std::exception_ptr failure;
  try {
    if (try_dispatch(target, group, placement)) return;
    is_refused = false;
  } catch (const SchedulerStopped&) {  // NOLINT(bugprone-empty-catch): a cancellation with no failure.
  } catch (const NoMainLoop&) {
    if (!is_cancelled()) failure = std::current_exception();  // Else the loop cancelled it as it ended.
  } catch (...) {
    failure = std::current_exception();
  }
  run_undispatched(is_refused ? &failure : nullptr, group, placement);
}

// It needs no dispatch, or else its dispatcher has refused it: with `*refusal`, or by cancelling it if that is null.
WEFT_NOINLINE void DispatchedContinuation::run_undispatched(const std::exception_ptr* refusal, Shared* group,
                                                            Placement placement) noexcept {
  if (!claim()) return;
  if (refusal != nullptr) abort(*refusal);
  if (top_ == nullptr && InlineQueue::try_run_now(*this)) return;
  if (InlineQueue::is_open() && main_event_loop().runs_on_this_thread()) main_event_loop().wake_if_idle();
  if (group != nullptr && InlineQueue::is_open()) {
    try {
      return static_cast<TaskGroup*>(group)->dispatch(*this, nullptr, placement);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it still runs, but cannot be taken back.
    }
  }
  InlineQueue::run(*this);
}

// False if no dispatch is needed.
WEFT_ALWAYS_INLINE inline bool DispatchedContinuation::try_dispatch(DispatcherCore& target, Shared* group,
                                                                    Placement placement) {
  if (CoroutineScheduler* pool = target.cpu_pool()) {
    set_queued(Queued::OnPool);
    pool->dispatch(*this, TaskKind::Cpu, placement);
    return true;
  }
  set_queued(Queued::Elsewhere);
  const bool yielding = placement == Placement::Yield || placement == Placement::Shared;
  if (!yielding && !target.is_dispatch_needed()) return false;
  if (auto* tasks = static_cast<TaskGroup*>(group); tasks != nullptr && tasks->may_hold_up(target)) {
    tasks->dispatch(*this, &target, placement);
  } else {
    target.dispatch_as(*this, placement);
  }
  return true;
}

bool DispatchedContinuation::yield() noexcept {
  if (LocalWorker* worker = loop_state.worker; worker != nullptr && worker->serves(dispatcher().cpu_pool())) {
    set_queued(Queued::OnPool);
    worker->accept(*this, TaskKind::Cpu, Placement::Yield);
    return true;
  }
  const bool unconfined = dispatcher().is_unconfined();
  if (unconfined && !InlineQueue::has_tasks()) return false;
  dispatch(unconfined ? Placement::Woken : last_act(Placement::Yield));
  return true;
}

// False if it has been revoked: the queue's reference is then given up.
WEFT_ALWAYS_INLINE inline bool DispatchedContinuation::claim() noexcept {
  if (!is(kRevocable | kRevoked)) return true;
  const bool is_revoked = StateLock::update(*this, [](State& state) {
    state.clear(kRevocable);
    return state.is(kRevoked);
  });
  if (is_revoked) [[unlikely]] {
    release();
  }
  return !is_revoked;
}

void DispatchedContinuation::run() noexcept {
  if (!claim()) return;
  const RunMarker marker(&dispatcher(), nullptr);
  run_here(false);
}

// Whoever an OwnedScope's coroutine wakes inline may destroy that scope, and so waits until the coroutine suspends. Not
// on a pool, where the coroutine may block for it in ways that weft cannot see.
inline bool DispatchedContinuation::holds_back_wake_ups() const noexcept {
  const auto* group = static_cast<const TaskGroup*>(group_of_tree());
  return group != nullptr && group->is_owned_scopes() && !InlineQueue::is_open() && dispatcher().runs_on_this_thread();
}

void DispatchedContinuation::run_in_callers_loop() noexcept {
  if (!claim()) return;
  const RunMarker marker(&dispatcher(), nullptr);
  std::optional<InlineQueue> woken;
  if (holds_back_wake_ups()) woken.emplace(InlineQueue::Holds::WakeUps);
  run_resume_loop(*this);
}

void DispatchedContinuation::run_here(bool displaced) noexcept {
  std::optional<InlineQueue> woken;
  if (holds_back_wake_ups()) woken.emplace(InlineQueue::Holds::WakeUps);
  const NestedLoop loop;
  loop_state.displaced = displaced;
  run_resume_loop(*this);
}

void DispatchedContinuation::run_on_worker() noexcept {
  if (!claim()) return;
  queued() == Queued::OnPool ? run_on_own_pool() : run_elsewhere_on_worker();
}

// A worker's loop is never inside another, but for that of a BlockedWorker, which is inside a NestedLoop.
void DispatchedContinuation::run_on_own_pool() noexcept {
  if (loop_state.worker == nullptr) [[unlikely]] {
    prepare_workers_loop(LocalWorker::current());
  }
  run_resume_loop(*this);
  if (loop_state.budget != kAwaitBudget) renew_budget();
}

void DispatchedContinuation::run_elsewhere_on_worker() noexcept {
  const RunMarker marker(&dispatcher(), nullptr);
  if (!loop_state.on_worker || loop_state.worker != nullptr) prepare_workers_loop(nullptr);
  run_resume_loop(*this);
}

const void* DispatchedContinuation::group() const noexcept {
  if (!is(kGrouped)) return nullptr;
  const StateLock lock(*this);
  return lock.state.is(kCompleted) ? nullptr : group_of_tree();
}

Ref<DispatcherCore> DispatchedContinuation::shared_dispatcher() const noexcept {
  const StateLock lock(*this);
  return Ref(lock.state.is(kCompleted) ? nullptr : &dispatcher());
}

}  // namespace detail
}  // namespace weft
