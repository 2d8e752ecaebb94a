#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <weft/continuation/ring.hpp>
#include <weft/continuation/wait.hpp>
#include <weft/scheduler/counter.hpp>
#include <weft/scheduler/object_pool.hpp>
#include <weft/scheduler/race_point.hpp>
#include <weft/scheduler/runnable.hpp>
#include <weft/scheduler/spin_lock.hpp>

namespace weft::detail {

class PermitSource;

/// A place in the queue of a PermitSource.
///
/// A coroutine that gave way with permits in hand would have all their other users queue up, and as each of those came
/// back for more, the queue would never end. So on a pool it *stands back*: the wait yields as a task, and only then
/// asks. So does one that has just passed a lock on, so that a queue drains. No other coroutine can tell that, or a
/// wait on the spot (LockPatience), from its thread being stopped just before the await.
class PermitWait final : public NamedWait, public RingNode<PermitWait>, Runnable {
 public:
  PermitWait(PermitSource& permits, std::size_t count, WaitTarget::Kind kind) noexcept
      : NamedWait(kind, &permits), count_(count) {}

  /// As Operation::start(). Throws std::logic_error if the caller would wait for a Mutex that it holds.
  bool start(Frame& caller, bool must_give_way);
  /// From the coroutine, as it goes on: whether it has the permits.
  bool finish() const noexcept;

 private:
  friend class PermitSource;

  enum class Stage : std::uint8_t { Asking, StandingBack, Withdrawn, Granted };

  /// This thread gives permits back, to a waiter or not.
  static void note_release(const PermitSource& source, bool has_waiters) noexcept;

  bool has_rival_workers() const noexcept;
  bool is_lock() const noexcept;
  bool has_just_passed_on() const noexcept;
  bool try_take_soon() const noexcept;
  void come_back(Placement placement) noexcept;
  void run() noexcept override { come_back(Placement::Woken); }
  void run_on_worker() noexcept override { come_back(Placement::Handoff); }
  void unbias(Bias& bias) noexcept override;
  const void* group() const noexcept override;

  bool withdraw() noexcept override;
  PermitSource& source() const noexcept { return *static_cast<PermitSource*>(const_cast<void*>(target().object)); }

  std::size_t count_;
  Stage stage_ = Stage::Asking;  // The source's lock guards it.
};

/// The state of a Semaphore. One word has the number of free permits, and a bit that says who may change it:
///
///   open      anyone, with a CAS. Nobody waits, and the Semaphore exists.
///   guarded   only the holder of `lock_`, which also guards the queue. Each holder guards the word, and opens it again
///             if it can.
///
/// Permits go straight to the first waiter as soon as enough are free, so there are waiters only while too few are, and
/// nobody overtakes them. What takes permits or guards the word is acquire; what returns them or opens it is release.
///
/// It lives until its Semaphore is gone and every permit is back. A waiter needs no claim of its own on it: until the
/// waiter is withdrawn, either others hold some permits or it has been granted its own. Those that stand back are
/// counted.
class PermitSource : public Pooled {
 public:
  explicit PermitSource(std::size_t count) noexcept : word_(count), count_(count) {}

  /// False if too few are free, the word is guarded, or another thread changes it just then.
  /// For a caller that knows `count` to be all of them, only one word will do. Loading it first would hold up the CAS.
  WEFT_ALWAYS_INLINE bool take_if_open(std::size_t count, bool is_all = false) noexcept {
    std::size_t word = is_all ? count : word_.load(std::memory_order_relaxed);
    if (static_cast<std::ptrdiff_t>(word) < static_cast<std::ptrdiff_t>(count)) [[unlikely]] {
      return false;
    }
    race_point();
    return word_.compare_exchange_strong(word, word - count, std::memory_order_acquire, std::memory_order_relaxed);
  }

  /// False if it would have to wait.
  bool try_take(std::size_t count) noexcept { return take_if_open(count) || take_or_queue(count, nullptr); }

  WEFT_ALWAYS_INLINE void release(std::size_t count) noexcept {
    holder_.store(nullptr, std::memory_order_relaxed);
    std::size_t word = count == count_ ? 0 : word_.load(std::memory_order_relaxed);
    while ((word & kGuarded) == 0) {
      race_point();
      if (word_.compare_exchange_weak(word, word + count, std::memory_order_release, std::memory_order_relaxed))
          [[likely]] {
        return;
      }
    }
    release_guarded(count);
  }

  void disown() noexcept;

  std::size_t count() const noexcept { return count_; }
  std::size_t available() const noexcept { return word_.load(std::memory_order_acquire) & ~kGuarded; }

  /// A Mutex's guard now lies at `guard`. `frame` is the one whose await made it there, or null. Anything else that an
  /// await can initialise is the user's own allocation, and does not lie so close behind a frame.
  void set_holder(const Frame* frame, const void* guard) noexcept {
    const auto distance = reinterpret_cast<std::uintptr_t>(guard) - reinterpret_cast<std::uintptr_t>(frame);
    holder_.store(distance < pool_block_size(kPoolBins - 1) ? frame : nullptr, std::memory_order_relaxed);
    if (frame != nullptr && holding_coroutine_.load(std::memory_order_relaxed) != frame->owner) {
      holding_coroutine_.store(frame->owner, std::memory_order_relaxed);
    }
  }
  /// The coroutine of that frame, or null. It may have ended since, so it is only to be compared.
  const Coroutine* holder() const noexcept { return holder_.load() != nullptr ? holding_coroutine_.load() : nullptr; }

 private:
  friend class PermitWait;

  static constexpr std::size_t kGuarded = ~(SIZE_MAX >> 1);  // The sign bit.

  bool take_or_queue(std::size_t count, PermitWait* waiter) noexcept;
  void release_guarded(std::size_t count) noexcept;
  bool withdraw(PermitWait& waiter) noexcept;
  void stand_back(PermitWait& waiter) noexcept;
  /// True if the waiter is to go on: it has the permits, or has been withdrawn meanwhile.
  bool come_back(PermitWait& waiter, bool has_taken) noexcept;
  bool is_guarded() const noexcept { return (word_.load(std::memory_order_relaxed) & kGuarded) != 0; }  // A hint.

  // `free` is the number of free permits, from lock() until it is unlocked.
  std::size_t lock() noexcept;
  void unlock(std::size_t free) noexcept;
  bool take_or_queue_locked(std::size_t count, PermitWait* waiter, std::size_t& free) noexcept;
  void unlock_and_grant(std::size_t free) noexcept;
  void unlock_and_grant_more(PermitWait& first, std::size_t free) noexcept;
  PermitWait* grant_first(std::size_t& free) noexcept;

  std::atomic<std::size_t> word_;
  // The frame that has a Mutex's guard as a local variable, if that is known. The guard clears it before the frame
  // goes. Relaxed: a coroutine acts only on a frame of its own, and so on a write that it is ordered after.
  std::atomic<const Frame*> holder_{nullptr};
  std::atomic<const Coroutine*> holding_coroutine_{nullptr};  // For dumps. Stale while `holder_` is null.
  SpinLock lock_;
  bool owned_ = true;
  std::uint32_t standing_back_ = 0;
  const std::size_t count_;
  Ring<PermitWait> waiters_;
  Counter grants_;
};

}  // namespace weft::detail
