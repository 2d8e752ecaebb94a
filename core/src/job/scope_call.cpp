#include <memory>
#include <weft/job/scope_call.hpp>

#include "job/attach.hpp"

namespace weft::detail {

void ScopeJob::end() noexcept {
  outcome_ != nullptr ? end_body(*outcome_, true) : end_body(Result<>::cancelled(), true);
}

// A first cause that is a failure has been passed on already.
void ScopeJob::clean_up() noexcept {
  if (call_ == nullptr) return;
  const State sealed = state();
  if (!sealed.is(kCancelling)) return call_->child_returned(*this);
  if (!sealed.is(kFailedFirst)) call_->child_stopped(failure_);
  const StateLock lock(call_->waiter());
  call_->ending_ = call_->ending_ | sealed.bits();
}

void ScopeCall::child_stopped(const std::exception_ptr& failure) noexcept {
  if (!failure) return;
  StateLock lock(waiter());
  const bool is_suppressed = failure_ && failure_ != failure;
  if (!failure_) failure_ = failure;
  ending_ = ending_ | JobCore::kCancelling;
  lock.unlock();
  if (is_suppressed) report_suppressed(waiter(), failure);
}

ScopeJob& ScopeCall::open(Frame& caller, KindBits kind) {
  auto* const job = new ScopeJob(*this, kind, {}, caller.await_site);
  bind(caller);
  job->link_to(job_of(waiter()), nullptr);
  return *job;
}

void ScopeCall::open(Frame& caller, ScopeJob& job) noexcept {
  bind(caller);
  job.link_to(job_of(waiter()), nullptr);
}

bool ScopeCall::enter(Frame& caller, const Context& extra) {
  auto made = std::make_unique<ScopeJob>(*this, KindBits{}, StateBits{}, caller.await_site);
  bind(caller);
  made->attach_inline(job_of(waiter()), &extra);
  ScopeJob& job = *made.release();
  if (!job.is(JobCore::kOwnsDispatcher)) {
    switch_to(job);
    return run_in_place(job, begin_block(job));
  }
  path_ = Path::Hop;
  is_prompt_ = true;
  if (is_probing()) observer().woken(job);
  job.launch(last_act(Placement::Handoff));
  if (suspend_uncancellable()) return true;
  // An event loop's code relies on the order, so there a hop returns through the loop however quick it was.
  const auto& target = static_cast<const DispatcherCore&>(*parts_of(extra).dispatcher);
  if (dispatched(waiter()).dispatcher().pool() == nullptr && target.is_dispatch_needed()) return give_way(caller);
  path_ = Path::InPlace;
  return spend_budget(caller);
}

}  // namespace weft::detail
