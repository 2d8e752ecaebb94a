// Lets another library's coroutine await a Deferred.
#pragma once

#include <atomic>
#include <coroutine>
#include <utility>
#include <weft/job/deferred.hpp>

namespace weft {
namespace detail {

/// What awaiting `completed` gives.
template <class T>
Result<T> result_of(Deferred<T>&& completed) {
  const Deferred<T> held = std::move(completed);
  return held.is_cancelled() ? Result<T>::from_exception(core_of(held).observe_failure())
                             : Await<T>::take(core_of(held));
}

/// The suspending thread and the completion handler each set `met_`. The second of them lets the coroutine go on.
template <class T>
class [[nodiscard]] DeferredAwaiter {
 public:
  explicit DeferredAwaiter(Deferred<T> deferred) noexcept : deferred_(std::move(deferred)) {}
  DeferredAwaiter(DeferredAwaiter&& other) noexcept : deferred_(std::move(other.deferred_)) {}
  ~DeferredAwaiter() { handler_.dispose(); }  // Its coroutine may be destroyed while it waits.

  bool await_ready() const {
    deferred_.start();
    return deferred_.is_completed();
  }

  WEFT_INLINE_AWAIT_SUSPEND bool await_suspend(std::coroutine_handle<> waiter) {
    handler_ = deferred_.on_completion([this, waiter](const Outcome& /*outcome*/) {
      if (met_.exchange(true)) waiter.resume();
    });
    return !met_.exchange(true);
  }

  T await_resume() {
    handler_ = {};  // It counts as a handle, and a sole handle's value is moved.
    return result_of(std::move(deferred_)).value();
  }

 private:
  Deferred<T> deferred_;
  CompletionHandle handler_;
  std::atomic<bool> met_{false};
};

}  // namespace detail

/// For a coroutine that is not a Task: gives the value, or throws the failure or Cancelled. The coroutine goes on as
/// a Job::on_completion() handler does, on the thread that completes the job.
template <class T>
detail::DeferredAwaiter<T> operator co_await(Deferred<T> deferred) noexcept {
  return detail::DeferredAwaiter<T>(std::move(deferred));
}

}  // namespace weft
