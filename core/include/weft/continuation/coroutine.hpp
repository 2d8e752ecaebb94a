#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <source_location>
#include <string>
#include <weft/continuation/dispatched_task.hpp>
#include <weft/continuation/next.hpp>
#include <weft/continuation/state.hpp>
#include <weft/scheduler/coroutine_scheduler.hpp>
#include <weft/scheduler/spin_lock.hpp>

namespace weft::detail {

class Inspector;
class Wait;

/// What suspending and resuming need of a coroutine: a chain of frames, a context and a state word.
/// DispatchedContinuation adds how it gets to its thread, and JobCore its place in the tree; all three are one object.
///
/// Anyone may read the state. It is changed under a StateLock, or by a Decision. While the coroutine is biased to the
/// worker that made it, that worker does both with plain stores: see state_lock.hpp.
///
/// Handles, which the state counts, are what users hold, and keep its result. retain() keeps only its memory. It is
/// freed when it has retired and has neither.
///
/// The context is set before the coroutine is shared and dropped, under the lock, as it completes: whoever is sure that
/// it has not completed needs no lock to read it.
class Coroutine : public DispatchedTask, public Pooled, public ContextParts::JobHolder {
 public:
  static constexpr StateBits kLocked{1U << 0};      // The next four are the Decision's.
  static constexpr StateBits kCancelling{1U << 6};  ///< Cancelled or failed. Stays set after completion.
  static constexpr StateBits kCompleted{1U << 7};   ///< Its closure and context are gone, and its outcome may be read.
  static constexpr StateBits kRetired{1U << 8};     ///< It no longer keeps itself alive.
  static constexpr StateBits kExposed{1U << 9};     ///< Someone other than its own frames has known of it.

  static constexpr KindBits kRunsAlways{1U << 0};       ///< Its block starts even if it has been cancelled.
  static constexpr KindBits kHasThreadLocals{1U << 1};  ///< Some element of its context installs one.
  static constexpr KindBits kGrouped{1U << 2};          ///< It belongs to the group that its elements name.

  Coroutine(const Coroutine&) = delete;
  Coroutine& operator=(const Coroutine&) = delete;

  /// The caller keeps it alive meanwhile.
  void retain() const noexcept;
  void release() const noexcept;

  /// Acquire, pairing with every change.
  State state() const noexcept { return State(word_.load(std::memory_order_acquire)); }
  /// Whether any of these bits is set.
  bool is(StateBits bits) const noexcept { return state().is(bits); }
  bool is(KindBits bits) const noexcept { return (kind_ & bits) != KindBits{}; }
  bool is_cancelled() const noexcept { return is(kCancelling); }

  /// Any thread, any time. Of a completed coroutine, only the job is left.
  Context context() const override;
  std::string name() const;
  const std::source_location& site() const noexcept { return site_; }

  /// Only before completion. Either may be null.
  const Elements* elements() const noexcept { return elements_; }
  Shared* group_of_tree() const noexcept { return is(kGrouped) ? elements_->group.get() : nullptr; }
  /// Its elements, if they mean anything to the thread that runs it; else null.
  const Elements* thread_context() const noexcept { return is(kGrouped | kHasThreadLocals) ? elements_ : nullptr; }

  /// For whoever runs it: begins the block, or else gives the frame that was suspended.
  Next enter() noexcept {
    if (top_ != nullptr) return next_of(*top_);
    return is_cancelled() && !is(kRunsAlways) ? next_of(*this) : begin();
  }
  /// For whoever runs it: the block has ended, and its frames are gone.
  virtual void end() noexcept = 0;

  /// Has the coroutine run on its dispatcher. Only for whoever has the right to run it.
  virtual void schedule(Placement placement) noexcept = 0;
  /// The same, but on this thread and now. It is `displaced` if that may not be its dispatcher's.
  virtual void run_here(bool displaced) noexcept = 0;
  /// From the coroutine itself: lets the dispatcher's other tasks go first. False if it need not suspend for that.
  virtual bool yield() noexcept = 0;
  /// From the coroutine itself, after an await that did not suspend: whether it has used up its budget, and should
  /// yield.
  WEFT_READS_THREAD_LOCAL static bool must_give_way() noexcept;

  /// weft cannot run it as it should: cancels it, with this failure if there is one. Only for whoever keeps it from
  /// completing meanwhile.
  virtual void abort(const std::exception_ptr& failure) noexcept = 0;

  /// From a worker that has taken it up: waits a moment if a cancellation is on its way to it.
  virtual void let_cancellation_catch_up() noexcept = 0;

  /// Other threads are about to use it: spares them the revocation of its bias. With no lock held.
  void share() const noexcept {
    if (bias_.load(std::memory_order_acquire) != nullptr) end_bias();  // Pairs with Runnable::unbias().
  }

  /// Whether it is suspended until a callback comes, cancelled or not. Only a hint, for shutdown.
  bool awaits_callback() const noexcept;
  void set_awaits_callback(bool awaits) noexcept { awaits_callback_.store(awaits, std::memory_order_relaxed); }

  /// Before a suspension: the frame to go on with.
  void set_top(Frame& frame) noexcept { top_ = &frame; }
  Frame& top() const noexcept { return *top_; }

  /// Where it is from its dispatch until a thread takes it up. One that is Cached is between two blocks, and is unseen.
  enum class Queued : std::uint8_t { No, OnPool, Elsewhere, Cached };
  /// Release, pairing with Inspector: see LoopPause.
  void set_queued(Queued queued) noexcept {
    queued_.store(static_cast<std::uint8_t>(queued), std::memory_order_release);
  }
  Queued queued() const noexcept { return static_cast<Queued>(queued_.load(std::memory_order_acquire)); }
  bool is_cached() const noexcept { return queued() == Queued::Cached; }

  /// The system's id of the thread that went into its frames last. Relaxed: it is for dumps, and a hint.
  std::uint32_t thread() const noexcept { return thread_.load(std::memory_order_relaxed); }
  void set_thread(std::uint32_t id) noexcept { thread_.store(id, std::memory_order_relaxed); }

 protected:
  Coroutine(State state, KindBits kind, std::source_location site) noexcept
      : word_(state.word()), kind_(kind), site_(site) {}
  virtual ~Coroutine() = default;

  /// Gives the block's first frame. A block that has none runs here, and this gives the coroutine's end.
  virtual Next begin() noexcept = 0;

  /// Only while it is cached, or before another thread can see it.
  void set_site(std::source_location site) noexcept { site_ = site; }

  /// After Decision::interrupt() has pinned the wait, with no lock held. The coroutine may be gone when it returns.
  void end_pinned_wait(Placement placement) noexcept;

  /// Under the lock.
  bool is_unreachable(State state) const noexcept { return state.is(kRetired) && state.handles() == 0 && pins_ == 0; }

  mutable std::atomic<std::uint64_t> word_;
  std::atomic<Bias*> bias_{nullptr};  // Null once it is shared, which is for good.
  Frame* top_ = nullptr;              // Null until the first suspension.
  Shared* dispatcher_ = nullptr;
  union {
    const Elements* elements_ = nullptr;
    const ElementBox* name_;  // Once it has completed.
  };
  mutable std::uint32_t pins_ = 0;  // Counts retain(). Under the lock.
  KindBits kind_;

 private:
  friend class Inspector;
  friend class StateLock;
  friend class Wait;

  void end_bias() const noexcept;

  std::atomic_uint8_t queued_{0};  // Both are spelt so that the model checker does not explore their loads.
  std::atomic_bool awaits_callback_{false};
  Wait* wait_;  // Published by the Decision.
  std::source_location site_;
  std::atomic_uint32_t thread_{0};
};

}  // namespace weft::detail
