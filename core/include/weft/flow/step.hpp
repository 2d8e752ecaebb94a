// How one element goes down a flow.
//
// A *sink* is a callable `Step(T&&)`. It is done with its argument when it returns, and a failure is an exception. A
// plain stage returns the Step of the next sink, so a run of them is one inlined call. Only a sink that has to wait
// makes a frame, which it returns as a pending Step.
//
// A stop, such as that of take(), travels upstream as a cancellation. The stage that began it notes that, and is the
// only one to turn it into a success.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <weft/continuation/task.hpp>

namespace weft::flows::detail {

using namespace weft::detail;

class AwaitStep;

/// What a sink returns: done, stop, or a frame that has not begun. It is one word with no destructor, so that it comes
/// back in a register; whoever gets a pending one must await it or pass it on.
class [[nodiscard]] Step {
 public:
  struct promise_type : Relay<void>::promise_type {
    Step get_return_object() noexcept { return Step(reinterpret_cast<std::uintptr_t>(static_cast<Frame*>(this))); }
  };

  static Step done() noexcept { return Step(kDone); }
  static Step stop() noexcept { return Step(kStop); }

  bool is_done() const noexcept { return word_ == kDone; }
  bool is_pending() const noexcept { return word_ > kStop; }

  /// Of a pending one.
  Task<> task() const noexcept { return Access<Task<>>::make<void>(*std::bit_cast<Frame*>(word_)); }
  /// Awaiting it gives a Result, and never throws.
  friend AwaitStep make_operation(OperationTag tag, Step step) noexcept;

 private:
  static constexpr std::uintptr_t kDone = 0;
  static constexpr std::uintptr_t kStop = 1;

  explicit Step(std::uintptr_t word) noexcept : word_(word) {}

  std::uintptr_t word_;
};

template <class T>
struct FlowOperation : Operation<T> {
  static constexpr bool kSpendsBudget = false;  // See emit_to().
};

/// The part of an operation that awaits a Step. One that is done costs it a store and a test.
class StepCall {
 public:
  StepCall() noexcept {}  // NOLINT(modernize-use-equals-default): begin() fills it in.
  StepCall(StepCall&& /*other*/) noexcept {}
  ~StepCall() {}  // NOLINT(modernize-use-equals-default): `call` lives from begin() to end().

  /// As Operation::start().
  bool begin(Step step, Frame& caller) {
    is_done_ = step.is_done();
    if (is_done_) [[likely]] {
      return false;
    }
    return begin_unfinished(step, caller);
  }

  Result<> end() noexcept {
    if (is_done_) [[likely]] {
      return Result<>::success();
    }
    return end_unfinished();
  }

  /// Unless it is done.
  Coroutine& coroutine() const { return caller_->coroutine(); }

 private:
  bool begin_unfinished(Step step, Frame& caller);
  Result<> end_unfinished() noexcept;

  bool is_done_;
  bool has_call_;
  Frame* caller_;
  union {
    Call<void> call;
  };
};

class AwaitStep : public FlowOperation<Result<>> {
 public:
  explicit AwaitStep(Step step) noexcept : step_(step) {}

  bool start(Frame& caller) { return call_.begin(step_, caller); }
  Result<Result<>> finish() noexcept { return Result<Result<>>::success(call_.end()); }

 private:
  Step step_;
  StepCall call_;
};

inline AwaitStep make_operation(OperationTag /*tag*/, Step step) noexcept { return AwaitStep(step); }

/// `step`, and then a yield.
Step give_way_after(Step step);

/// Every emit of every flow: `coroutine`, which is the running one, gives `value` to `sink` unless it is cancelled.
/// This is where a flow spends the coroutine's budget, so its operations do not.
template <class Sink, class T>
WEFT_ALWAYS_INLINE inline Step emit_to(Coroutine& coroutine, Sink&& sink, T&& value) {
  if (coroutine.is_cancelled()) [[unlikely]] {
    return Step::stop();
  }
  const Step step = sink(std::forward<T>(value));
  if (Coroutine::must_give_way()) [[unlikely]] {
    return give_way_after(step);
  }
  return step;
}

/// A sink that refers to another.
template <class Sink>
auto borrowed(Sink& sink) noexcept {
  return [&sink]<class T>(T&& value) { return sink(std::forward<T>(value)); };
}

Step stop_after_pending(Task<> pending, bool& stopped);

/// Stops upstream once `step` is done, and only then sets `stopped`: if downstream stops first, the stop is not ours.
inline Step stop_after(Step step, bool& stopped) {
  if (step.is_pending()) return stop_after_pending(step.task(), stopped);
  stopped = step.is_done();
  return Step::stop();
}

}  // namespace weft::flows::detail
