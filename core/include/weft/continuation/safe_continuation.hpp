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
  SafeContinuation(CallbackWait& wait, Coroutine& coroutine, Outcome& destination) noexcept
      : ContinuationCore(&destination), wait_(wait), coroutine_(coroutine) {}
  ~SafeContinuation() override;

  void deliver(bool intercepted) noexcept override;
  Context context() const override { return coroutine_.context(); }

  /// Takes the handler over. Throws std::logic_error if there is one already.
  void set_handler(CancellationHandler* handler);
  void fire_handler() noexcept;
  bool handler_fired() const noexcept;

  /// The coroutine goes on.
  void leave() noexcept;

 private:
  void run(CancellationHandler* handler) noexcept;

  CallbackWait& wait_;    // Alive for whoever took the continuation.
  Coroutine& coroutine_;  // Alive while it waits; retained by leave() if handles remain.
  std::atomic<CancellationHandler*> handler_{nullptr};
  bool retains_coroutine_ = false;
};

/// The waiting side of a SafeContinuation.
class CallbackWait : public Wait {
 protected:
  explicit CallbackWait(OnCancel on_cancel) noexcept : on_cancel_(on_cancel) {}
  ~CallbackWait() = default;

  /// Before the block: makes the continuation, with one handle for the caller. Null if the block must not run.
  SafeContinuation* open(Frame& caller, Outcome& result);
  /// From the handler of what the block threw, which the coroutine gets instead of any result.
  void block_threw() noexcept;
  /// After the block: the result of Operation::start().
  bool close() noexcept;
  /// True if the coroutine gets `thrown_`, or Cancelled if that is null, instead of the result.
  bool conclude(const Outcome& result) noexcept;

  std::exception_ptr thrown_;

 private:
  friend class SafeContinuation;

  bool withdraw() noexcept override;

  SafeContinuation* continuation_ = nullptr;
  CallbackWait* outer_block_ = nullptr;
  OnCancel on_cancel_;
  bool over_in_block_ = false;  // Resumed or cancelled by the thread that runs the block: no Decision is needed.
};

}  // namespace weft::detail
