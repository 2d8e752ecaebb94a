#include <memory>
#include <weft/continuation/safe_continuation.hpp>
#include <weft/scheduler/prefetch.hpp>

namespace weft::detail {
namespace {

struct Marker final : CancellationHandler {
  void run() override {}
};

constinit Undying<Marker> fired_marker;
constinit Undying<Marker> spent_marker;

CancellationHandler* const kFired = &fired_marker.value;  // Cancellation came before any handler.
CancellationHandler* const kSpent = &spent_marker.value;  // The handler has been run.

bool is_handler(const CancellationHandler* handler) {
  return handler != nullptr && handler != kFired && handler != kSpent;
}

}  // namespace

WEFT_THREAD_LOCAL ContinuationCore* current_block = nullptr;

void ContinuationCore::refuse_second_resume() { throw AlreadyResumed(); }

void ContinuationCore::after_last_handle(bool broken) noexcept {
  if (!broken) {
    delete this;
    return;
  }
  Access<Outcome>::fail_pending(*result, make_failure<BrokenContinuation>());
  deliver(true);
}

void SafeContinuation::drop_belongings() noexcept {
  if (CancellationHandler* handler = handler_.load(std::memory_order_relaxed); is_handler(handler)) delete handler;
  if (retains_coroutine_) coroutine_.release();
}

// The frame and the job may both be in another core's cache, and need not come one after the other. Likewise in
// close().
void SafeContinuation::deliver_outside_block(bool intercepted) noexcept {
  prefetch_to_write(&coroutine_, kCacheLine);
  intercepted ? wait_.resume() : wait_.resume_here(/*displaced=*/true);
}

void SafeContinuation::set_handler(CancellationHandler* handler) {
  if (current_block == this) wait_.listen_in_block();
  CancellationHandler* found = nullptr;
  if (handler_.compare_exchange_strong(found, handler)) return;
  if (found == kFired && handler_.compare_exchange_strong(found, kSpent)) return run(handler);
  delete handler;
  throw std::logic_error("weft: this continuation already has a cancellation handler");
}

void SafeContinuation::fire_handler() noexcept {
  CancellationHandler* found = nullptr;
  if (!handler_.compare_exchange_strong(found, kFired) && is_handler(found)) run(handler_.exchange(kSpent));
}

// A block that has set no handler does not listen, so these two look at the coroutine too.
bool SafeContinuation::is_active() const noexcept {
  return state.is_open() && !(on_cancel_ == OnCancel::Abandon && coroutine_.is_cancelled());
}

bool SafeContinuation::is_cancelled() const noexcept {
  const CancellationHandler* handler = handler_.load();
  return handler == kFired || handler == kSpent || (state.is_open() && coroutine_.is_cancelled());
}

void SafeContinuation::run(CancellationHandler* handler) noexcept {
  const std::unique_ptr<CancellationHandler> owned(handler);
  const NestedLoop loop;
  NestedLoop::install_thread_locals_of(coroutine_);
  try {
    owned->run();
  } catch (...) {
    report_failure(coroutine_, std::current_exception());
  }
}

void SafeContinuation::leave() noexcept {
  if (!state.has_handles()) {
    delete this;
    return;
  }
  // The handler may borrow from the frame, or hold a handle to this.
  if (is_handler(handler_.load())) delete handler_.exchange(nullptr);
  coroutine_.retain();
  retains_coroutine_ = true;
  if (state.leave()) delete this;
}

void CallbackWait::listen_in_block() noexcept {
  if (continuation_->is_listening_ || continuation_->over_in_block) return;
  continuation_->is_listening_ = listen();
  if (!continuation_->is_listening_) continuation_->over_in_block = withdraw();
}

// If a resume got in first on another thread, it is about to touch this Wait, so close() must still wait for it.
void CallbackWait::block_threw() noexcept {
  thrown_ = std::current_exception();
  if (continuation_->state.try_cancel()) continuation_->over_in_block = true;
}

bool CallbackWait::close(Ref<ContinuationCore> handle, ContinuationCore* outer_block) noexcept {
  prefetch_to_write(&waiter(), kCacheLine);
  handle = {};  // If it is the last, this resumes the continuation, still inside its block.
  current_block = outer_block;
  const bool is_over = continuation_->over_in_block;
  if (!is_over) waiter().set_awaits_callback(continuation_->on_cancel_ != OnCancel::Abandon);
  if (continuation_->is_listening_) return suspend_after_listening(is_over);
  if (is_over) return false;
  return continuation_->on_cancel_ == OnCancel::Ignore ? suspend_uncancellable() : suspend();
}

bool CallbackWait::withdraw() noexcept {
  if (continuation_->on_cancel_ == OnCancel::AskToStop) {
    if (continuation_->state.is_open()) continuation_->fire_handler();
    return false;
  }
  if (!continuation_->state.try_cancel()) return false;
  continuation_->fire_handler();
  return true;
}

// True if the value is discarded.
bool CallbackWait::leave(const Outcome& result) noexcept {
  waiter().set_awaits_callback(false);
  const bool discard = continuation_->on_cancel_ == OnCancel::Abandon && result.ok() && waiter().is_cancelled();
  if (discard) continuation_->fire_handler();
  continuation_->leave();
  return discard;
}

}  // namespace weft::detail
