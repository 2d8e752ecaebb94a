#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <weft/continuation/continuation.hpp>
#include <weft/continuation/wait.hpp>

namespace weft::detail {

class CancellationHandler : public Pooled {
 public:
  CancellationHandler() = default;
  CancellationHandler(const CancellationHandler&) = delete;
  CancellationHandler& operator=(const CancellationHandler&) = delete;
  virtual ~CancellationHandler() = default;
  virtual void run() = 0;
};

/// What cancellation does to a callback's wait.
enum class OnCancel : std::uint8_t {
  Ignore,
  Abandon,    ///< Runs the handler and throws Cancelled; the callback's resume is ignored.
  AskToStop,  ///< Runs the handler, and waits for the callback all the same.
};

class CallbackWait;

/// The continuation of a suspended coroutine. It is on the heap, since its handles may outlive the frame.
///
/// The handler is `null → set → fired` or `null → fired`, by one atomic pointer; whichever of setting and firing
/// comes second runs it.
class SafeContinuation final : public ContinuationCore {
 public:
  SafeContinuation(CallbackWait& wait, Coroutine& coroutine, Outcome& destination, OnCancel on_cancel) noexcept
      : ContinuationCore(&destination), on_cancel_(on_cancel), wait_(wait), coroutine_(coroutine) {}
  ~SafeContinuation() override {
    if (handler_.load(std::memory_order_relaxed) != nullptr || retains_coroutine_) [[unlikely]] {
      drop_belongings();
    }
  }

  Context context() const override { return coroutine_.context(); }

  /// Takes the handler over. Throws std::logic_error if there is one already.
  void set_handler(CancellationHandler* handler);
  void fire_handler() noexcept;
  bool is_active() const noexcept;
  bool is_cancelled() const noexcept;

  /// The coroutine goes on.
  void leave() noexcept;

 private:
  friend class CallbackWait;

  void deliver_outside_block(bool intercepted) noexcept override;
  void run(CancellationHandler* handler) noexcept;
  void drop_belongings() noexcept;

  bool retains_coroutine_ = false;
  bool is_listening_ = false;  // Only for the thread that runs its block.
  const OnCancel on_cancel_;
  CallbackWait& wait_;    // Alive for whoever took the continuation.
  Coroutine& coroutine_;  // Alive while it waits; retained by leave() if handles remain.
  std::atomic<CancellationHandler*> handler_{nullptr};
};

/// The waiting side of a SafeContinuation.
class CallbackWait : public Wait {
 protected:
  CallbackWait() noexcept {}  // NOLINT(modernize-use-equals-default): that would have it zeroed.
  CallbackWait(CallbackWait&& /*unstarted*/) noexcept : CallbackWait() {}
  ~CallbackWait() = default;

  /// Operation::start(): calls `block` with a Handle, whose resume fills `result`.
  template <class Handle, class F>
  WEFT_ALWAYS_INLINE bool run_block(Frame& caller, Outcome& result, F& block, OnCancel on_cancel, bool intercepted) {
    bind(caller);
    Coroutine& coroutine = waiter();
    const bool cancelled = on_cancel != OnCancel::Ignore && coroutine.is_cancelled();
    if (cancelled && on_cancel == OnCancel::AskToStop) return continuation_ = nullptr, false;
    auto* const continuation = new SafeContinuation(*this, coroutine, result, on_cancel);
    continuation_ = continuation;
    if (cancelled) [[unlikely]] {
      continuation->over_in_block = withdraw();
    }
    ContinuationCore* const outer = std::exchange(current_block, continuation);
    auto handle = Access<Continuation<>>::make<Handle>(Ref<ContinuationCore>::adopt(continuation), intercepted);
    Ref<ContinuationCore>& kept = Access<Continuation<>>::core(handle);
    try {
      block(std::move(handle));
    } catch (...) {
      block_threw();
    }

    // Resumed inside the block, which kept no handle: nobody else can reach the continuation, so it goes at once.
    // A block that takes a reference leaves the handle here.
    const std::uint32_t own_handles = kept.get() == continuation ? 1 : 0;
    if (continuation->over_in_block && continuation->state.handles() == own_handles && !continuation->is_listening_ &&
        !coroutine.is_cancelled()) [[likely]] {
      if (own_handles != 0) kept.leak();
      current_block = outer;
      continuation_ = nullptr;
      delete continuation;
      return false;
    }
    return close(std::move(kept), outer);
  }

  /// True if the coroutine gets `thrown_`, or Cancelled if that is null, instead of the result.
  bool conclude(const Outcome& result) noexcept { return (continuation_ != nullptr && leave(result)) || thrown_; }

  std::exception_ptr thrown_;

 private:
  friend class SafeContinuation;

  /// From the block, which has a handler: it may go on to block until that is called.
  void listen_in_block() noexcept;
  /// From the handler of what the block threw, which the coroutine gets instead of any result.
  void block_threw() noexcept;
  bool close(Ref<ContinuationCore> handle, ContinuationCore* outer_block) noexcept;
  bool leave(const Outcome& result) noexcept;
  bool withdraw() noexcept override;

  SafeContinuation* continuation_;  // Unset until it starts.
};

}  // namespace weft::detail
