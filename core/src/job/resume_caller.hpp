// The return from a scope or a fork, for the ends of their jobs to inline.
#pragma once

#include <weft/job/scope_call.hpp>
#include <weft/scheduler/local_worker.hpp>

namespace weft::detail {

WEFT_ALWAYS_INLINE inline void ScopeCall::resume_caller(bool in_loop, LoopState& loop) noexcept {
  Coroutine& caller = waiter();
  if (!in_loop || path_ != Path::InPlace || loop.displaced) [[unlikely]] {
    if (path_ == Path::Hop) return caller.schedule(in_loop ? last_act(Placement::Handoff) : Placement::Woken);
    path_ = Path::Dispatched;
    return caller.schedule(Placement::Woken);
  }
  if (loop.worker == nullptr) [[unlikely]] {
    if (Coroutine::must_give_way() && dispatched(caller).yield()) return;
  } else if (!loop.worker->may_continue()) [[unlikely]] {
    return caller.schedule(Placement::Woken);
  }
  loop.next = next_of(caller.top());
  switch_to(caller, loop);
}

}  // namespace weft::detail
