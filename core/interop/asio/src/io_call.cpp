#include <cstdio>
#include <weft/asio/executor_dispatcher.hpp>
#include <weft/asio/io_call.hpp>
#include <weft/dispatch/dispatched_continuation.hpp>

namespace weft::detail {

IoCall::Turn::Turn(IoCall& call, bool at_home) noexcept : call_(call), at_home_(at_home) {
  call_.mutex_.lock();
  ++call_.depth_;
}

IoCall::Turn::~Turn() {
  if (call_.depth_ == 1 && call_.stopped_ && !call_.ended_) call_.send_cancellation();
  IoWait* const wait = --call_.depth_ == 0 && call_.ended_ ? std::exchange(call_.wait_, nullptr) : nullptr;
  const bool in_place = at_home_ && call_.in_place_;
  call_.mutex_.unlock();
  if (wait == nullptr) return;
  wait->go_on(in_place && !NestedTurning::is_active());
}

void IoCall::drop() noexcept {
  const Turn turn(*this, false);
  in_place_ = false;  // An exception may be on its way through this thread.
  end();
}

void IoCall::stop(bool at_home) noexcept {
  const Turn turn(*this, at_home);
  if (!ended_) stopped_ = wait_->was_stopped_ = true;
}

void IoCall::send_cancellation() noexcept {
  try {
    emit_cancellation();
  } catch (...) {
    report_to_process(&wait_->waiter(), std::current_exception());
  }
}

IoCall::ListedStep IoCall::list(std::shared_ptr<ListedStep::Body> step) {
  const SpinGuard guard(steps_lock_);
  std::erase_if(steps_, [](const auto& earlier) { return earlier.expired(); });
  steps_.emplace_back(step);
  ListedStep listed;
  listed.body_ = std::move(step);
  return listed;
}

bool IoCall::take_listed_step() noexcept {
  std::unique_lock lock(steps_lock_);
  if (steps_.empty()) return false;
  const std::shared_ptr<ListedStep::Body> step = steps_.front().lock();
  steps_.erase(steps_.begin());
  lock.unlock();
  try {
    if (step) step->try_take();
  } catch (...) {
    report_to_process(nullptr, std::current_exception());
  }
  return true;
}

void IoCall::depend_on_outside() noexcept { enlist(wait_->waiter()); }

void IoCall::warn_of_unknown_strand() noexcept {
  static constinit std::atomic<bool> has_warned{false};
  if (has_warned.exchange(true)) return;
  std::fputs(
      "weft: an Asio operation started outside its object's strand, since its initiation has no get_executor(). Pass "
      "weft::use_task.on(object.get_executor()) instead of weft::use_task.\n",
      stderr);
}

void IoWait::attach(IoCall& call, bool on_own_pool) noexcept {
  call_ = &call;
  is_on_own_pool_ = on_own_pool;
  waiter().set_awaits_callback(!on_own_pool);
}

std::exception_ptr IoWait::error_without_result() const noexcept {
  return refusal_ || waiter().is_cancelled() ? refusal_ : make_failure<BrokenContinuation>();
}

bool IoWait::withdraw() noexcept {
  Ref<IoCall> call;
  {
    const SpinGuard guard(lock_);
    if (call_ == nullptr) return false;
    call_->stop_wanted_.store(true, std::memory_order_relaxed);
    if (is_on_own_pool_) call_->enlist(waiter());
    try {
      if (call_->post_stop()) return false;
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
    std::exchange(call_, nullptr)->delist();
  }
  waiter().set_awaits_callback(false);
  if (!in_place) return resume();
  const RunMarker marker(&dispatched(waiter()).dispatcher(), nullptr);
  resume_here();
}

}  // namespace weft::detail
