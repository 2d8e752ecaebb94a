#include <weft/builders/scope_call.hpp>

#include "job/attach.hpp"

namespace weft::detail {

void ScopeJob::begin() noexcept { call_.begin_block(); }

void ScopeJob::end() noexcept { call_.end_block(); }

void ScopeJob::resume_caller(bool in_loop) noexcept {
  ScopeCall& call = call_;
  if (!call.in_place_) [[unlikely]] {
    return call.resume(in_loop ? last_act(Placement::Handoff) : Placement::Woken);
  }
  // A caller that ran the scope in place has suspended by the time it ends, so there is nothing to decide.
  if (in_loop) [[likely]] {
    continue_with(*call.caller_);
    switch_to(call.waiter());
  } else {
    call.dispatched_ = true;
    call.waiter().schedule(Placement::Woken);
  }
}

void ScopeCall::attach(Coroutine& parent, Frame& caller, const Context* extra) {
  caller_ = &caller;
  bind(parent, caller);
  job_->attach(job_of(parent), extra);
}

void ScopeCall::run_in_place() noexcept {
  switch_to(*job_);
  begin_block();
}

void ScopeCall::open(Frame& caller, std::uint32_t kind) {
  Coroutine& parent = caller.coroutine();
  auto* const job = new ScopeJob(*this, kind, caller.await_site);
  job_.fill(job);
  caller_ = &caller;
  bind(parent, caller);
  if (!job->try_attach_inline(job_of(parent))) job->attach(job_of(parent), nullptr);
}

bool ScopeCall::enter(Frame& caller, const Context& extra) {
  Coroutine& parent = caller.coroutine();
  job_.fill(new ScopeJob(*this, 0, caller.await_site));
  attach(parent, caller, &extra);
  if (&job_->dispatcher() == &dispatched(parent).dispatcher()) {
    run_in_place();
    return true;
  }
  in_place_ = false;
  dispatched_ = true;
  job_->schedule(last_act(Placement::Handoff));
  if (suspend_uncancellable()) return true;
  dispatched_ = false;
  return false;
}

}  // namespace weft::detail
