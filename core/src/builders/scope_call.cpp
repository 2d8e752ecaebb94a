#include <weft/builders/scope_call.hpp>

namespace weft::detail {

void ScopeJob::begin() noexcept { call_.begin_block(); }

void ScopeJob::end() noexcept { call_.end_block(); }

void ScopeJob::resume_caller(bool in_loop) noexcept {
  ScopeCall& call = call_;
  if (!call.in_place_) return call.resume(in_loop ? last_act(Placement::Handoff) : Placement::Woken);
  // A caller that ran the scope in place has suspended by the time it ends, so there is nothing to decide.
  if (in_loop) {
    switch_to(call.waiter());
    continue_with(*call.caller_);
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

bool ScopeCall::enter(Frame& caller, std::uint32_t kind, const Context* extra) {
  Coroutine& parent = caller.coroutine();
  job_ = make_ref<ScopeJob>(*this, kind, caller.await_site);
  attach(parent, caller, extra);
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
