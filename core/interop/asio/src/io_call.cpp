#include <weft/asio/io_call.hpp>
#include <weft/dispatch/dispatched_continuation.hpp>

namespace weft::detail {

IoCall::Turn::Turn(IoCall& call, bool at_home) noexcept : call_(call), at_home_(at_home) {
  call_.mutex_.lock();
  ++call_.depth_;
}

IoCall::Turn::~Turn() {
  IoWait* const wait = --call_.depth_ == 0 && call_.ended_ ? std::exchange(call_.wait_, nullptr) : nullptr;
  const bool in_place = at_home_ && call_.in_place_;
  call_.mutex_.unlock();
  if (wait != nullptr) wait->go_on(in_place);
}

void IoCall::drop() noexcept {
  const Turn turn(*this, false);
  in_place_ = false;  // An exception may be on its way through this thread.
  end();
}

void IoCall::stop(bool at_home) noexcept {
  const Turn turn(*this, at_home);
  stopped_ = true;
  try {
    if (!ended_) emit_cancellation();
  } catch (...) {
    report_to_process(&wait_->waiter(), std::current_exception());
  }
}

void IoWait::attach(IoCall& call) noexcept {
  call_ = &call;
  waiter().set_awaits_callback(true);
}

std::exception_ptr IoWait::error_without_result() const noexcept {
  return refusal_ || waiter().is_cancelled() ? refusal_ : make_failure<BrokenContinuation>();
}

bool IoWait::withdraw() noexcept {
  Ref<IoCall> call;
  {
    const SpinGuard guard(lock_);
    try {
      if (call_ == nullptr || call_->post_stop()) return false;
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): stopping it from here beats never stopping it.
    }
    call = Ref(call_);
  }
  call->stop(false);
  return false;
}

void IoWait::go_on(bool in_place) noexcept {
  {
    const SpinGuard guard(lock_);
    call_ = nullptr;
  }
  waiter().set_awaits_callback(false);
  if (!in_place) return resume();
  const RunMarker marker(&dispatched(waiter()).dispatcher(), nullptr);
  resume_here();
}

}  // namespace weft::detail
