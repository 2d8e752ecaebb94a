#pragma once

#include <weft/continuation/coroutine.hpp>
#include <weft/scheduler/bias.hpp>

namespace weft::detail {

/// The one way to change a coroutine's state word, and the lock for all else that it guards. The holder works on a
/// copy, `state`, which unlock() stores. No user code runs under it.
///
///   biased   to the worker that made it, while that has its Bias on: the lock is that Bias, and costs no atomic write.
///   shared   the lock is a bit of the word: one CAS takes it, and the store of the new state gives it back.
///
/// Whoever meets a coroutine that is biased to another thread takes that thread's Bias, and makes the coroutine shared
/// for good. That takes microseconds, so the owner does it beforehand where it can tell: see Coroutine::share().
///
/// A thread inside its Bias must not wait. So while it holds a biased coroutine it may lock only others that are sure
/// to be biased too, and must use try_lock() for the rest. JobCore says which are.
class [[nodiscard]] StateLock {
 public:
  StateLock() = default;
  WEFT_ALWAYS_INLINE explicit StateLock(const Coroutine& coroutine) noexcept { lock(coroutine); }
  StateLock(const StateLock&) = delete;
  StateLock& operator=(const StateLock&) = delete;
  WEFT_ALWAYS_INLINE ~StateLock() {
    if (held_ != nullptr) unlock();
  }

  WEFT_ALWAYS_INLINE void lock(const Coroutine& coroutine) noexcept {
    if (try_enter(coroutine)) [[likely]] {
      return;
    }
    bias_ = nullptr;
    if (!try_set_bit_if_shared(coroutine, state)) [[unlikely]] {
      state = lock_shared(coroutine);
    }
    held_ = &coroutine;
  }

  WEFT_ALWAYS_INLINE bool try_lock(const Coroutine& coroutine) noexcept {
    if (try_enter(coroutine)) [[likely]] {
      return true;
    }
    if (!try_set_bit_if_shared(coroutine, state)) return false;
    bias_ = nullptr;
    held_ = &coroutine;
    return true;
  }

  /// The store is its last access to the coroutine, so the next holder may free that.
  WEFT_ALWAYS_INLINE void unlock() noexcept {
    held_->word_.store(state.word(), std::memory_order_release);  // Pairs with every load of the word.
    if (bias_ != nullptr) bias_->leave();
    held_ = nullptr;
    race_point();
  }

  /// Null if the coroutine is shared.
  Bias* bias() const noexcept { return bias_; }

  /// Calls `change(State&)`, which must touch nothing else, and returns what that does. A shared coroutine is not
  /// locked for it: the change is one CAS, acq_rel, and is tried again if the word has changed.
  template <class Change>
  WEFT_ALWAYS_INLINE static auto update(const Coroutine& coroutine, Change change) noexcept {
    if (StateLock biased; biased.try_enter(coroutine)) return change(biased.state);
    coroutine.share();
    for (std::uint64_t word = coroutine.word_.load(std::memory_order_acquire);;) {
      if (State(word).is(Coroutine::kLocked)) [[unlikely]] {
        word = wait_for_holder(coroutine);
      }
      State next(word);
      const auto result = change(next);
      race_point();
      if (next.word() == word || coroutine.word_.compare_exchange_weak(word, next.word(), std::memory_order_acq_rel,
                                                                       std::memory_order_acquire)) {
        return result;
      }
    }
  }

  /// For a holder that cannot keep an object for each lock: makes the coroutine shared, and locks it.
  static State lock_shared(const Coroutine& coroutine) noexcept;
  static void unlock_unchanged(const Coroutine& coroutine) noexcept;

  State state{0};

 private:
  WEFT_ALWAYS_INLINE bool try_enter(const Coroutine& coroutine) noexcept {
    Bias* const bias = Bias::mine();
    // Relaxed: only this thread has ever stored its own Bias there.
    if (coroutine.bias_.load(std::memory_order_relaxed) != bias || !bias->try_enter()) return false;
    bias_ = bias;
    held_ = &coroutine;
    state = State(coroutine.word_.load(std::memory_order_relaxed));
    return true;
  }

  WEFT_ALWAYS_INLINE static bool try_set_bit(const Coroutine& coroutine, State& before) noexcept {
    race_point();
    before = State(coroutine.word_.load(std::memory_order_relaxed));
    before.clear(Coroutine::kLocked);
    State locked = before;
    locked.set(Coroutine::kLocked);
    std::uint64_t expected = before.word();
    // Acquire, pairing with unlock().
    return coroutine.word_.compare_exchange_strong(expected, locked.word(), std::memory_order_acq_rel,
                                                   std::memory_order_relaxed);
  }

  WEFT_ALWAYS_INLINE static bool try_set_bit_if_shared(const Coroutine& coroutine, State& before) noexcept {
    return coroutine.bias_.load(std::memory_order_acquire) == nullptr && try_set_bit(coroutine, before);
  }

  /// Returns the word once it is not locked.
  static std::uint64_t wait_for_holder(const Coroutine& coroutine) noexcept;

  const Coroutine* held_ = nullptr;
  Bias* bias_ = nullptr;
};

}  // namespace weft::detail
