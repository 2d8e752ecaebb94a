// A job's states, and every transition between them. Each is called under the job's StateLock, on its copy of the word.
//
//   state        bits                                 is_active  is_cancelled  is_completed
//   new          Unstarted                            no         no            no
//   open         Open                                 yes        no            no
//   queued       Revocable                            yes        no            no
//   running      none, or the Decision's              yes        no            no
//   waiting      BodyDone                             yes        no            no
//   sealed       BodyDone Sealed                      yes        no            no
//   completed    BodyDone Sealed Completed            no         no            yes
//   retired      BodyDone Sealed Completed Retired    no         no            yes
//
// With Cancelling, each state from running on is neither active nor lets new children run, and is cancelled. The first
// three do not have it: their canceller marks them Abandoned, and takes them to waiting itself.
//
//   new ─start─▶ running ─make_revocable─▶ queued ─claim─▶ running ─end_body─▶ waiting ─try_seal─▶ sealed
//   open ─close─▶ running                                  sealed ─complete─▶ completed ─retire─▶ retired
//   open ─try_seal_open─▶ sealed                           any before sealed ─try_cancel─▶ the same, Cancelling
//   waiting ─open_cohort─▶ open
//
// A job is sealed, which fixes its outcome and bars new children, when its body is done and its last child has left.
// The one thread that seals it then frees its closure and resources, reports its failure, marks it completed, tells its
// hooks, drops a result that no handle can read, and retires it as it takes it out of its parent; in that order. A
// CompletableDeferred is retired while it is open, since only its handles can end it.
//
// The other bits only record something: see JobCore::note(). decision.hpp has the bits of suspending and resuming, and
// DispatchedContinuation::claim() the one transition that needs no job.
#pragma once

#include <weft/job/job_core.hpp>

#include "continuation/decision.hpp"
#include "continuation/state_lock.hpp"

namespace weft::detail::transition {

/// False if it had started, or been cancelled.
inline bool start(State& state) noexcept {
  const bool is_new = state.is(JobCore::kUnstarted);
  state.clear(JobCore::kUnstarted);
  return is_new;
}

/// False if it is cancelled already, and so need not be queued at all.
inline bool make_revocable(State& state) noexcept {
  if (state.is(JobCore::kCancelling)) return false;
  state.set(JobCore::kRevocable);
  return true;
}

/// For a thread that has taken the job from its own queue, and has seen that it is revocable.
inline void claim(State& state) noexcept { state.clear(JobCore::kRevocable); }

/// True if the caller must end its body.
inline bool close(State& state) noexcept {
  const bool was_open = state.is(JobCore::kOpen);
  state.clear(JobCore::kOpen);
  state.set(JobCore::kClosed);
  return was_open;
}

/// For a new cohort, which has had no child.
inline void open_cohort(State& state) noexcept {
  state.clear(JobCore::kBodyDone);
  state.set(JobCore::kOpen);
}

/// It then keeps itself alive, since a waiter that runs inline may destroy the caller's handle.
inline bool try_seal_open(State& state) noexcept {
  if (!state.is(JobCore::kOpen)) return false;
  state.clear(JobCore::kOpen | JobCore::kRetired);
  state.set(JobCore::kSealed);
  return true;
}

/// True for the first cause: the caller must then spread it. A queue that still holds the job gets one of `pins`.
inline bool try_cancel(State& state, std::uint32_t& pins, StateBits reason) noexcept {
  if (state.is(JobCore::kCancelling | JobCore::kSealed)) return false;
  if (state.is(JobCore::kRevocable)) {
    state.set(JobCore::kRevoked);
    ++pins;
  }
  constexpr StateBits kUnbegun = JobCore::kUnstarted | JobCore::kOpen | JobCore::kRevocable;
  if (state.is(kUnbegun)) state.set(JobCore::kAbandoned);
  state.clear(kUnbegun);
  state.set(JobCore::kCancelling | reason);
  return true;
}

inline void end_body(State& state) noexcept { state.set(JobCore::kBodyDone); }

/// After end_body(), and after each child has left. It is true for one thread, which completes the job.
inline bool try_seal(State& state, bool has_children) noexcept {
  if (!state.is(JobCore::kBodyDone) || has_children) return false;
  state.set(JobCore::kSealed);
  return true;
}

inline void complete(State& state) noexcept { state.set(JobCore::kCompleted); }

/// For one that has completed. Whoever sees this must take the result, and drop it.
inline bool has_unread_result(State state) noexcept { return state.is(JobCore::kHoldsResult) && state.handles() == 0; }
inline void take_result(State& state) noexcept { state.clear(JobCore::kHoldsResult); }

inline void retire(State& state) noexcept { state.set(JobCore::kRetired); }

}  // namespace weft::detail::transition
