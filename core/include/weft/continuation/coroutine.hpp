#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <source_location>
#include <string>
#include <weft/continuation/decision.hpp>
#include <weft/continuation/dispatched_task.hpp>
#include <weft/continuation/state_bits.hpp>
#include <weft/scheduler/coroutine_scheduler.hpp>
#include <weft/scheduler/spin_lock.hpp>

namespace weft::detail {

struct Frame;
class Inspector;
class Wait;

/// One line of execution: a chain of frames, each awaiting the next. It is a Coroutine, or a branch of await_all()
/// that has not needed to become one.
class Strand : public DispatchedTask {
 public:
  /// From the resume loop: starts the block, or continues the frame that was suspended.
  virtual void enter() noexcept = 0;
  /// From the resume loop: the block has ended, and its frames are gone.
  virtual void end() noexcept = 0;

  /// Only from the strand itself. May throw std::bad_alloc.
  Coroutine& coroutine();
  bool is_branch() const noexcept { return is_branch_; }

  /// Set from the dispatch of a coroutine until a thread takes it up. Release, pairing with Inspector: see LoopPause.
  void set_queued(bool queued) noexcept { queued_.store(queued ? kQueued : 0, std::memory_order_release); }
  /// The same on a dispatcher other than a pool's CPU one. A worker then knows that without looking the dispatcher up.
  void set_queued_elsewhere() noexcept { queued_.store(kQueuedElsewhere, std::memory_order_release); }
  /// Only for whoever was given it to run, so the queue has ordered this.
  bool is_queued_elsewhere() const noexcept { return queued_.load(std::memory_order_relaxed) == kQueuedElsewhere; }

 protected:
  explicit Strand(bool is_branch) noexcept : is_branch_(is_branch) {}
  ~Strand() = default;

 private:
  friend class Inspector;

  virtual Coroutine& branch_coroutine();

  static constexpr std::uint8_t kQueued = 1;
  static constexpr std::uint8_t kQueuedElsewhere = 2;

  bool is_branch_;
  std::atomic_uint8_t queued_{0};  // Spelt as `observers` is, and for the same reason.
};

/// What suspending and resuming need of a coroutine. DispatchedContinuation adds how it gets to its thread, and
/// JobCore its place in the tree; all three are one object.
///
/// `lock_` guards every write to `state_`, which anyone may read. The context is set before the coroutine is shared
/// and dropped, under the lock, as it completes: whoever is sure that it has not completed needs no lock to read it.
/// A child borrows its parent's context, so launching one writes to no shared reference count.
class Coroutine : public Strand, public Pooled, public StateBits, public ContextParts::JobHolder {
 public:
  Coroutine(const Coroutine&) = delete;
  Coroutine& operator=(const Coroutine&) = delete;

  void retain() const noexcept { refs_.fetch_add(kHandleRef, std::memory_order_relaxed); }  // The caller holds one.
  void release() const noexcept {
    race_point();
    // The acquire load pairs with other releases, and saves the last holder an atomic write.
    if (refs_.load(std::memory_order_acquire) == kHandleRef ||
        refs_.fetch_sub(kHandleRef, std::memory_order_acq_rel) == kHandleRef) {
      delete this;
    }
  }
  bool has_one_handle() const noexcept { return refs_.load(std::memory_order_acquire) / kHandleRef == 1; }

  /// Whether any of these bits is set. Acquire, pairing with set_state().
  bool is(std::uint32_t bits) const noexcept { return (state_.load(std::memory_order_acquire) & bits) != 0; }
  bool is_cancelled() const noexcept { return is(Cancelling); }

  /// Any thread, any time. Of a completed coroutine, only the job is left.
  Context context() const override;
  std::string name() const;
  const std::source_location& site() const noexcept { return site_; }
  /// Only before completion. May be null.
  const Elements* elements() const noexcept { return elements_; }

  /// Has the coroutine run on its dispatcher. Only for whoever has the right to run it.
  virtual void schedule(Placement placement) noexcept = 0;
  /// The same, but on this thread and now.
  virtual void run_here() noexcept = 0;

  /// weft cannot run it as it should: cancels it, with this failure if there is one. Only for whoever keeps it from
  /// completing meanwhile.
  virtual void abort(const std::exception_ptr& failure) noexcept = 0;

  /// It has completed, and is `LoopState::lingering`: it and the rest of that list now leave their parent.
  virtual void stop_lingering() noexcept = 0;

  /// Whether it is suspended until a callback comes, cancelled or not. Only a hint, for shutdown.
  bool awaits_callback() const noexcept {
    return awaits_callback_.load(std::memory_order_relaxed) && decision_.is_suspended();
  }
  void set_awaits_callback(bool awaits) noexcept { awaits_callback_.store(awaits, std::memory_order_relaxed); }

  /// Before a suspension: the frame to go on with.
  void set_top(Frame& frame) noexcept { top_ = &frame; }

 protected:
  static constexpr std::uint32_t kHandleRef = 2;
  static constexpr std::uint32_t kSelfRef = 1;

  Coroutine(std::uint32_t state, std::uint32_t refs, std::source_location site) noexcept
      : Strand(false), state_(state), refs_(refs), site_(site) {}
  virtual ~Coroutine() {
    if (name_ != nullptr) [[unlikely]] {
      name_->release();
    }
  }

  /// Under `lock_`, or before the coroutine is shared.
  std::uint32_t state() const noexcept { return state_.load(std::memory_order_relaxed); }
  void set_state(std::uint32_t state) noexcept { state_.store(state, std::memory_order_release); }

  /// After Decision::interrupt() has pinned the wait, with no lock held. The coroutine may be gone when it returns.
  void end_pinned_wait(Placement placement) noexcept;

  mutable SpinLock lock_;
  Decision<> decision_;
  std::atomic<bool> awaits_callback_{false};
  // JobCore's, here where they fill padding.
  SpinLock fork_lock_;
  bool seen_by_cancellation_ = false;  // Under the parent's lock.
  std::atomic<std::uint32_t> state_;
  mutable std::atomic<std::uint32_t> refs_;
  Frame* top_ = nullptr;  // Null until the first suspension.
  Shared* dispatcher_ = nullptr;
  union {
    const Elements* elements_ = nullptr;
    const ElementBox* name_;  // Once Completed.
  };

 private:
  friend class Inspector;
  friend class Wait;

  Wait* wait_ = nullptr;  // Published by `decision_`.
  std::source_location site_;
};

inline Coroutine& Strand::coroutine() { return is_branch_ ? branch_coroutine() : static_cast<Coroutine&>(*this); }

}  // namespace weft::detail
