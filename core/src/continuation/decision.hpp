#pragma once

#include <cstdint>
#include <weft/continuation/coroutine.hpp>

namespace weft::detail {

/// The bits of a coroutine's state that decide whether it suspends, and who runs it next. Each transition is one CAS,
/// through StateLock::update(), or part of a hold of the lock. Three parties meet here:
///
///   the coroutine   has registered a Wait with some source, and calls suspend();
///   the resumer     has taken that Wait from the source, and calls settle();
///   the canceller   calls interrupt(), once in the coroutine's life.
///
///   undecided ──settle──▶ resumed ──suspend──▶ undecided        no suspension, no dispatch
///   undecided ──suspend──▶ suspended ──settle──▶ undecided      the resumer dispatches
///   suspended ──interrupt──▶ pinned ──unpin──▶ undecided        the canceller dispatches
///                                          └──▶ suspended       too late to withdraw, and the resumer has yet to come
///   undecided ──listen──▶ listening ──interrupt──▶ pinned       a callback's block is still running
///
/// The source, not this word, picks between the resumer and the canceller: only one can take the Wait from it. While
/// pinned the coroutine cannot go on, so the canceller may use the Wait, which lives in the coroutine's frame.
/// Exactly one call tells its caller to run the coroutine, and that caller sees all that the others wrote.
struct Decision {
  static constexpr StateBits kSuspended{1U << 1};
  static constexpr StateBits kCancellable{1U << 2};
  static constexpr StateBits kResumed{1U << 3};
  static constexpr StateBits kPinned{1U << 4};

  enum class Verdict : std::uint8_t { Suspended, Resumed, Interrupted };

  /// After Suspended, the caller no longer owns the coroutine. After Interrupted, nothing has changed. A coroutine
  /// is marked as cancelled before it is interrupted, so either this sees the mark or interrupt() sees the wait.
  static Verdict suspend(State& state, bool cancellable) noexcept {
    if (state.is(kResumed)) [[unlikely]] {
      state.clear(kResumed);
      return Verdict::Resumed;
    }
    if (cancellable && state.is(Coroutine::kCancelling)) return Verdict::Interrupted;
    state.set(cancellable ? kSuspended | kCancellable : kSuspended);
    return Verdict::Suspended;
  }

  /// Lets the canceller pin the Wait while the coroutine still runs.
  static void listen(State& state) noexcept { state.set(kCancellable); }

  /// Ends that, before suspend(). True if it is pinned just now: it has then suspended, and unpin() lets it go on if
  /// the wait `is_over`.
  static bool stop_listening(State& state, bool is_over) noexcept {
    if (state.is(kPinned)) return state.set(is_over ? kSuspended | kResumed : kSuspended), true;
    state.clear(is_over ? kCancellable | kResumed : kCancellable);
    return false;
  }

  /// True if the caller must run the coroutine.
  [[nodiscard]] static bool settle(State& state) noexcept {
    const bool ours = (state.bits() & (kSuspended | kPinned)) == kSuspended;
    ours ? state.clear(kSuspended | kCancellable) : state.set(kResumed);
    return ours;
  }

  /// True if a cancellable wait is now pinned: the caller must try to withdraw it, then call unpin().
  [[nodiscard]] static bool interrupt(State& state) noexcept {
    const bool pin = state.is(kCancellable);
    if (pin) state.set(kPinned);
    return pin;
  }

  /// True if the caller must run the coroutine.
  [[nodiscard]] static bool unpin(State& state, bool withdrawn) noexcept {
    if (!state.is(kSuspended)) {  // It is listening, and finds the outcome when it stops.
      state.clear(kCancellable | kPinned);
      if (withdrawn) state.set(kResumed);
      return false;
    }
    const bool ours = withdrawn || state.is(kResumed);
    state.clear(ours ? kSuspended | kCancellable | kResumed | kPinned : kCancellable | kPinned);
    return ours;
  }
};

}  // namespace weft::detail
