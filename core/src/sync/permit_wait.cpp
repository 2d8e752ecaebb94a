// When a coroutine that wants permits stands back, waits on the spot, or joins the queue.
#include <atomic>
#include <cstddef>
#include <stdexcept>
#include <weft/continuation/operation.hpp>
#include <weft/job/job_core.hpp>
#include <weft/scheduler/coroutine_scheduler.hpp>
#include <weft/scheduler/local_worker.hpp>
#include <weft/sync/permit_source.hpp>

#include "sync/lock_patience.hpp"

namespace weft::detail {
namespace {

/// The lock that this worker last had to wait for, in which of its tasks, and whether that left it to a waiter.
struct LastTurn {
  const PermitSource* source = nullptr;
  std::uint64_t task = 0;
  bool is_passed_on = false;
};
WEFT_THREAD_LOCAL LastTurn last_turn;
WEFT_THREAD_LOCAL LockPatience patience;

bool is_waiting_for(const Frame* outer, const Frame& innermost) noexcept {
  const JobCore* job = &job_of(innermost.coroutine());
  for (const Frame* frame = &innermost; frame != outer;) {
    frame = frame->caller();
    if (frame != nullptr) continue;
    if (!job->is(JobCore::kScoped)) return false;
    job = job->parent();
    frame = &job->top();
  }
  return true;
}

}  // namespace

void PermitWait::note_release(const PermitSource& source, bool has_waiters) noexcept {
  if (last_turn.source == &source) last_turn.is_passed_on = has_waiters;
}

bool PermitWait::start(Frame& caller, bool must_give_way) {
  bind(caller);
  if (waiter().is_cancelled()) return must_give_way && give_way(caller);
  if (const Frame* holder = source().holder_.load(std::memory_order_relaxed);
      holder != nullptr && is_waiting_for(holder, caller)) {
    throw std::logic_error("weft: this coroutine locked a Mutex that it holds already; a Mutex is not re-entrant");
  }
  if ((must_give_way || has_just_passed_on()) && has_rival_workers()) {
    source().stand_back(*this);
    waiter().set_queued(Coroutine::Queued::OnPool);
    loop_state.worker->accept(*this, TaskKind::Cpu, Placement::Yield);
    return suspend();
  }
  const bool has_taken = is_lock() && has_rival_workers() && try_take_soon();
  if (!has_taken && !source().take_or_queue(count_, this)) return suspend();
  stage_ = Stage::Granted;
  return must_give_way && give_way(caller);
}

// With one worker, or in a run inside another, the order of arrival could be observed.
bool PermitWait::has_rival_workers() const noexcept {
  const CoroutineScheduler* const pool = dispatched(waiter()).dispatcher().cpu_pool();
  return loop_state.worker != nullptr && loop_state.worker->serves(pool) && pool->options().core_threads > 1;
}

// A semaphore's permits are mostly held across suspensions, so its queue is there to stay.
inline bool PermitWait::is_lock() const noexcept {
  const WaitTarget::Kind kind = target().kind;
  return kind == WaitTarget::Kind::Mutex || kind == WaitTarget::Kind::ReadLock || kind == WaitTarget::Kind::WriteLock;
}

inline bool PermitWait::has_just_passed_on() const noexcept {
  return last_turn.is_passed_on && last_turn.source == &source() && loop_state.worker != nullptr &&
         last_turn.task == loop_state.worker->cpu_tasks();
}

bool PermitWait::try_take_soon() const noexcept {
  patience.let_queue_drain([this] { return source().is_guarded(); }, source().grants_);
  return !source().is_guarded() && patience.wait([this] { return source().take_if_open(count_); });
}

bool PermitWait::finish() const noexcept {
  if (is_lock() && loop_state.worker != nullptr)
    last_turn = {.source = &source(), .task = loop_state.worker->cpu_tasks()};
  return stage_ == Stage::Granted;
}

void PermitWait::come_back(Placement placement) noexcept {
  const bool has_taken = source().take_if_open(count_) || (is_lock() && try_take_soon());
  if (source().come_back(*this, has_taken)) resume(placement);
}

void PermitWait::unbias(Bias& bias) noexcept { Access<Runnable>::unbias(waiter(), bias); }

const void* PermitWait::group() const noexcept { return waiter().group_of_tree(); }

bool PermitWait::withdraw() noexcept { return source().withdraw(*this); }

}  // namespace weft::detail
