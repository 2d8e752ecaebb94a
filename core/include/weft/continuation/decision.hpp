#pragma once

#include <cstdint>
#include <weft/scheduler/atomics.hpp>

namespace weft::detail {

/// The one atomic that decides whether a coroutine suspends, and who runs it next. Three parties meet here:
///
///   the coroutine   has registered a Wait with some source, and calls suspend();
///   the resumer     has taken that Wait from the source, and calls settle();
///   the canceller   calls interrupt(), once in the coroutine's life.
///
///   undecided ──settle──▶ resumed ──suspend──▶ undecided        no suspension, no dispatch
///   undecided ──suspend──▶ suspended ──settle──▶ undecided      the resumer dispatches
///   suspended ──interrupt──▶ pinned ──unpin──▶ undecided        the canceller dispatches
///                                          └──▶ suspended       too late to withdraw, and the resumer has yet to come
///
/// The source, not this word, picks between the resumer and the canceller: only one can take the Wait from it. While
/// pinned the coroutine cannot go on, so the canceller may use the Wait, which lives in the coroutine's frame.
/// Exactly one call tells its caller to run the coroutine. Every change is acq_rel, so that caller sees all that the
/// others wrote.
template <class Atomics = StdAtomics>
class Decision {
 public:
  enum class Verdict : std::uint8_t { Suspended, Resumed, Interrupted };

  /// After Suspended, the caller no longer owns the coroutine. After Interrupted, nothing has changed.
  Verdict suspend(bool cancellable) noexcept {
    const Word suspended = cancellable ? kSuspended | kCancellable : kSuspended;
    for (Word word = load();;) {
      if ((word & kResumed) != 0) {
        if (change(word, word & kInterrupted)) return Verdict::Resumed;
      } else if (cancellable && (word & kInterrupted) != 0) {
        return Verdict::Interrupted;
      } else if (change(word, word | suspended)) {
        return Verdict::Suspended;
      }
    }
  }

  /// True if the caller must run the coroutine.
  [[nodiscard]] bool settle() noexcept {
    for (Word word = load();;) {
      const bool ours = (word & (kSuspended | kPinned)) == kSuspended;
      if (change(word, ours ? word & kInterrupted : word | kResumed)) return ours;
    }
  }

  /// True if a cancellable wait is now pinned: the caller must try to withdraw it, then call unpin().
  [[nodiscard]] bool interrupt() noexcept {
    for (Word word = load();;) {
      const bool pin = (word & kCancellable) != 0;
      if (change(word, word | kInterrupted | (pin ? kPinned : 0))) return pin;
    }
  }

  /// True if the caller must run the coroutine.
  [[nodiscard]] bool unpin(bool withdrawn) noexcept {
    for (Word word = load();;) {
      const bool ours = withdrawn || (word & kResumed) != 0;
      if (change(word, ours ? kInterrupted : kInterrupted | kSuspended)) return ours;
    }
  }

  bool is_suspended() const noexcept { return (load() & kSuspended) != 0; }

  enum class Suspension : std::uint8_t { None, Cancellable, Uncancellable };

  /// For a dump. It writes, though it changes nothing, so that whoever settles later sees what the caller wrote before.
  Suspension inspect() noexcept {
    const Word word = word_.fetch_add(0, std::memory_order_acq_rel);
    if ((word & kSuspended) == 0) return Suspension::None;
    return (word & kCancellable) != 0 ? Suspension::Cancellable : Suspension::Uncancellable;
  }

 private:
  using Word = std::uint8_t;

  static constexpr Word kSuspended = 1;
  static constexpr Word kCancellable = 2;
  static constexpr Word kResumed = 4;
  static constexpr Word kPinned = 8;
  static constexpr Word kInterrupted = 16;  // Stays set.

  // Both acquire: suspend() acts on kInterrupted without a change. They pair with interrupt()'s.
  Word load() const noexcept { return word_.load(std::memory_order_acquire); }
  bool change(Word& from, int to) noexcept {
    race_point();
    return word_.compare_exchange_weak(from, static_cast<Word>(to), std::memory_order_acq_rel,
                                       std::memory_order_acquire);
  }

  typename Atomics::template Atomic<Word> word_{0};
};

}  // namespace weft::detail
