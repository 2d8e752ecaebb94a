// The part of awaiting an operation that needs no Asio.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>
#include <weft/continuation/wait.hpp>
#include <weft/dispatch/outside_work.hpp>

namespace weft::detail {

class IoWait;

/// One operation, shared by its handler and by whatever is queued on its behalf.
///
///   waiting ──the handler is called or destroyed──▶ ended ──the outermost Turn ends──▶ left
///
/// Asio's cancellation slots are not thread-safe, and a composed operation refills its slot at every step, on any
/// thread that runs the context. So the start, every step and the cancellation each take a Turn: a strand for this
/// one operation. The coroutine goes on after the last Turn, so its frame is alive during any Turn before `left`.
///
/// A slot remembers nothing, and one between two steps has nothing to cancel. So once the call has been stopped, every
/// Turn ends by sending the cancellation again.
class IoCall : public OutsideWork {
 public:
  /// Re-entrant. The caller holds a reference to the call. `at_home`: this thread is in the call's executor.
  class [[nodiscard]] Turn {
   public:
    Turn(IoCall& call, bool at_home) noexcept;
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    IoCall& call_;
    bool at_home_;
  };

  /// Under a Turn: the handler has been called.
  void end() noexcept { ended_ = true; }
  /// The handler is being destroyed without having been called.
  void drop() noexcept;

  /// Under a Turn: whether stop() has been called.
  bool is_stopped() const noexcept { return stopped_; }

 protected:
  /// A step on its way to a strand. If ~OwnedScope has blocked that, it would never arrive, so the destructor's thread
  /// may take it first. Only its queue owns it, which may destroy it untaken.
  class ListedStep {
   public:
    void operator()() const { body_->try_take(); }

   private:
    friend class IoCall;

    struct Body {
      virtual ~Body() = default;
      virtual void take() = 0;
      bool try_take() { return !std::exchange(is_taken, true) && (take(), true); }

      bool is_taken = false;  // Only in the strand.
    };

    std::shared_ptr<Body> body_;
  };

  template <class F>
  ListedStep list_step(F function) {
    struct Step final : ListedStep::Body {
      explicit Step(F&& given) : held(std::move(given)) {}
      void take() override { held(); }
      F held;
    };
    return list(std::make_shared<Step>(std::move(function)));
  }
  /// In the strand. False if there is none.
  bool take_listed_step() noexcept;

  /// `in_place`: the call's executor is the coroutine's dispatcher.
  IoCall(IoWait& wait, bool in_place) noexcept : wait_(&wait), in_place_(in_place) {}

  /// Asks the operation to stop, unless it has ended.
  void stop(bool at_home) noexcept;
  /// Whether the coroutine has been cancelled. Only a hint.
  bool is_stop_wanted() const noexcept { return stop_wanted_.load(std::memory_order_relaxed); }

  /// Before the operation can end: ~OwnedScope may have to turn its context.
  void depend_on_outside() noexcept;

  /// Says once, on standard error, that an operation started outside its strand.
  static void warn_of_unknown_strand() noexcept;

  /// Has stop() called in the call's executor, later. False if any thread may call it.
  virtual bool post_stop() = 0;
  virtual void emit_cancellation() = 0;

 private:
  friend class IoWait;

  void send_cancellation() noexcept;
  ListedStep list(std::shared_ptr<ListedStep::Body> step);

  std::recursive_mutex mutex_;
  IoWait* wait_;  // Null once left.
  int depth_ = 0;
  bool in_place_;
  bool ended_ = false;
  bool stopped_ = false;
  std::atomic<bool> stop_wanted_{false};
  SpinLock steps_lock_;
  std::vector<std::weak_ptr<ListedStep::Body>> steps_;
};

/// The coroutine's side. It holds no reference to the call, whose executor must not outlive its context: `call_` is
/// cleared, under `lock_`, as the call is left. Cancellation never takes the wait back.
class IoWait : public Wait {
 protected:
  IoWait() = default;
  IoWait(IoWait&& /*unstarted*/) noexcept : Wait() {}
  ~IoWait() = default;

  /// Before the call is shared. `on_own_pool`: the coroutine's pool drives it, so its shutdown can wait for the call.
  void attach(IoCall& call, bool on_own_pool) noexcept;

  /// What the coroutine gets if the handler was never called. Null for a cancellation.
  std::exception_ptr error_without_result() const noexcept;

  std::exception_ptr refusal_;  ///< What starting the operation threw.
  bool was_stopped_ = false;    ///< The operation was asked to stop before it ended.

 private:
  friend class IoCall;

  WaitTarget target() const noexcept final { return {.kind = WaitTarget::Kind::Io}; }
  bool withdraw() noexcept final;
  void go_on(bool in_place) noexcept;

  SpinLock lock_;
  bool is_on_own_pool_ = false;
  IoCall* call_ = nullptr;
};

}  // namespace weft::detail
