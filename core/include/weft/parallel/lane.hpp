// The mechanism behind every parallel algorithm.
//
// An algorithm is a Loop: rounds of numbered items. A thread works through a Span of them from the front, a chunk at a
// time, and keeps the spans that it is in the middle of on its Lane. Nothing is split until a thread of the same Team
// is idle: it is then given the back half of one, or comes and takes that. src/parallel/team.hpp says how those threads
// come and go.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <type_traits>
#include <utility>
#include <weft/continuation/resume_loop.hpp>
#include <weft/scheduler/bias.hpp>
#include <weft/scheduler/cache_line.hpp>
#include <weft/scheduler/parker.hpp>

namespace weft::detail {

class Lane;
class Team;

/// One call of an algorithm. It lives with its caller, who waits until no piece of it is left with another thread.
class Loop {
 public:
  /// In `pieces`: the caller has suspended, and whoever ends the last piece goes on for it.
  static constexpr std::uint32_t kDetached = 1U << 31;

  Loop() noexcept {}  // NOLINT(modernize-use-equals-default): Lane::adopt() and Team::stop() fill it in.
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  /// Runs items of this round. Once `attention` is raised, it leaves the rest to the team. That may be null.
  /// True if it ran them all: no piece has left them, and it has not stopped the loop.
  virtual bool run(Lane& lane, std::size_t begin, std::size_t end, const std::atomic_uint8_t* attention) noexcept = 0;
  /// After a round: the size of the next, or zero.
  virtual std::size_t next_round() = 0;
  /// Spans are split only at multiples of this.
  virtual std::size_t alignment() const noexcept = 0;

  /// Acquire, pairing with the end of each piece.
  bool has_pieces() const noexcept { return pieces.load(std::memory_order_acquire) != 0; }
  /// Relaxed: `failure` is read only once no piece is left.
  bool is_stopped() const noexcept { return stopped.load(std::memory_order_relaxed) != 0; }

  Lane* home;                             ///< Its caller's.
  const Loop* parent;                     ///< The loop whose body called it, or null.
  std::atomic<std::uint32_t> pieces{0};   ///< Parts of this round that have left the caller's span, and have not ended.
  std::atomic<std::uint32_t> stopped{0};  ///< Zero or one. With no padding, one store clears this and `pieces`.
  union {
    std::exception_ptr failure;  ///< The first, or null. It lives from Team::stop() to Lane::conclude().
  };

 protected:
  ~Loop() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
};

/// The items of a loop that one thread has yet to claim. Its lane's lock guards it, but for `worth`.
struct Span {
  Loop* loop;
  std::size_t next;
  std::size_t end;
  Span* older;
  /// So many items are worth a theft at once. Zero until its owner has measured them, and again after a theft. Relaxed.
  std::atomic<std::uint32_t> worth{0};
  std::uint32_t sightings = 0;  ///< By thieves, who take from it if it is still there the second time.
};

/// Chooses the size of a span's chunks from the time that its items take: long enough to vectorise, and short enough
/// that the rest can be shared or cancelled.
class Pace {
 public:
  Pace(Lane& lane, Span& span, std::size_t begin, std::size_t end) noexcept;

  /// Where the chunk that starts at `next` should end.
  std::size_t chunk_end(Lane& lane, Span& span, std::size_t next) noexcept {
    if (next >= measure_again_ || span.worth.load(std::memory_order_relaxed) == 0) measure(lane, span, next);
    return (next + step_) & mask_;
  }

 private:
  void measure(Lane& lane, Span& span, std::size_t next) noexcept;

  std::size_t begin_;
  std::size_t end_;
  std::size_t measured_;
  std::uint64_t time_;
  std::size_t measure_again_ = 0;
  std::size_t step_ = 1;
  std::size_t mask_ = SIZE_MAX;
  bool has_fed_ = false;
  bool is_probing_ = false;  // This chunk is the short one that follows its first feed.
};

/// In place of a Pace, for items of which nothing is known.
struct OneByOne {
  OneByOne(Lane& /*lane*/, Span& /*span*/, std::size_t /*begin*/, std::size_t /*end*/) noexcept {}
  static std::size_t chunk_end(Lane& /*lane*/, Span& /*span*/, std::size_t next) noexcept { return next + 1; }
};

/// The same for items that are each worth a theft, and so are shared at once.
class BlockByBlock {
 public:
  BlockByBlock(Lane& lane, Span& span, std::size_t begin, std::size_t end) noexcept {
    if (end - begin > 1) share(lane, span, 1);
  }
  static std::size_t chunk_end(Lane& lane, Span& span, std::size_t next) noexcept {
    return share(lane, span, 2), next + 1;
  }

 private:
  /// Feeds idle helpers while `least` items are unclaimed.
  static void share(Lane& lane, Span& span, std::size_t least) noexcept;
};

/// A thread's place in a team. Its owner claims from and closes spans under a Bias, so with plain stores; a
/// thief takes that by force, and so can split the span of an owner who is stuck in a long item.
class Lane {
 public:
  /// In the team's signals: it has room for a helper, and none is looking for work.
  static constexpr std::uint32_t kWantsHelper = 1;
  /// The rest counts the team's loops that have been stopped, and have yet to return.
  static constexpr std::uint32_t kOneStopped = 2;

  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  /// The lane of the loop whose body this thread is in, unless it has entered another coroutine since. Else null.
  static Lane* current() noexcept {
    Lane* const lane = this_thread_;
    return lane != nullptr && lane->job_ == loop_state.running ? lane : nullptr;
  }

  Team& team() const noexcept { return team_; }

  /// Makes this the lane of the loop's caller, who is in the loop until disown().
  void adopt(Loop& loop) noexcept {
    loop.home = this;
    loop.parent = std::exchange(innermost_, &loop);
  }
  void disown(const Loop& loop) noexcept { innermost_ = loop.parent; }

  /// Loop::run(). `body(begin, end)` runs a chunk, and is false if the rest of the span need not run.
  template <class Pacing, class Body>
  WEFT_ALWAYS_INLINE bool work(Loop& loop, std::size_t begin, const std::size_t end,
                               const std::atomic_uint8_t* attention, Body& body) noexcept {
    constexpr bool kIsPaced = std::is_same_v<Pacing, Pace>;
    // Other threads read what is near it on the stack, for each chunk of theirs.
    alignas(kIsPaced ? kCacheLine : alignof(Span))
        Span span{.loop = &loop, .next = begin + 1, .end = end, .older = newest_.load(std::memory_order_relaxed)};
    try {
      if (bool is_open = end - begin > 1; is_open ? open(span) : !must_stop(loop)) [[likely]] {
        Pacing pace(*this, span, begin, end);
        for (std::size_t next = begin + 1; body(begin, next);) {
          if (next == end) return true;
          if (!is_open || must_stop(loop)) break;
          if (attention != nullptr && attention->load(std::memory_order_relaxed) != 0 && try_hand_over(span)) break;
          begin = next;
          const std::size_t wanted = pace.chunk_end(*this, span, next);
          const std::size_t claimed = claim(span, wanted, end, is_open);
          if (claimed == begin) break;
          next = kIsPaced ? claimed : wanted;  // They are equal for single items. This lets a short round be unrolled.
        }
      }
    } catch (...) {
      fail(loop);
    }
    if (newest_.load(std::memory_order_relaxed) == &span) close(span);
    return false;
  }

  /// Runs pieces of the loop, and of the loops inside it, until it has none left.
  void join(Loop& loop) noexcept;
  /// With no piece left: Loop::next_round(), or zero if the loop is stopped or that throws.
  std::size_t advance(Loop& loop) noexcept;
  /// The end of a loop that was stopped: its failure, or else a cancellation.
  Result<> conclude(Loop& loop) noexcept;

 protected:
  /// May throw std::bad_alloc.
  Lane(Team& team, const std::atomic<std::uint32_t>& flags) : team_(team), signals_(flags), bias_(Bias::take()) {}
  ~Lane();

  WEFT_THREAD_LOCAL static Lane* this_thread_;

  Coroutine* job_ = nullptr;  // The team's, while its owner is in a loop. May be null.

 private:
  friend class BlockByBlock;
  friend class Pace;
  friend class Search;
  friend class Team;

  // It refers to the lane, which its users keep in a register anyway.
  class [[nodiscard]] OwnerLock {
   public:
    WEFT_ALWAYS_INLINE explicit OwnerLock(Lane& lane) noexcept : lane_(lane), has_entered_(lane.bias_.try_enter()) {
      if (!has_entered_) [[unlikely]] {
        lane.bias_.lock_as_owner();
      }
    }
    OwnerLock(const OwnerLock&) = delete;
    OwnerLock& operator=(const OwnerLock&) = delete;
    WEFT_ALWAYS_INLINE ~OwnerLock() { has_entered_ ? lane_.bias_.leave() : lane_.bias_.unlock(); }

   private:
    Lane& lane_;
    bool has_entered_;
  };

  /// False if the loop must stop. A thief may be among the older spans meanwhile, so this needs no lock.
  ///
  /// A helper that leaves raises the signal and then takes the lock. While the bias is on, that makes this thread pass
  /// a fence; otherwise announce() takes the lock too. So the helper sees the span, or this sees the signal.
  WEFT_ALWAYS_INLINE bool open(Span& span) noexcept {
    newest_.store(&span, std::memory_order_release);      // Pairs with Search.
    std::atomic_signal_fence(std::memory_order_seq_cst);  // Pairs with the visitor's fence_all_threads().
    if (bias_.is_on() && signals_.load(std::memory_order_relaxed) == 0 && !is_cancelled()) [[likely]] {
      return true;
    }
    return announce(span);
  }

  /// Claims the items up to `wanted`, or those that are left, and returns their end. The last close the span, which
  /// ended at `first_end` when it opened.
  WEFT_ALWAYS_INLINE std::size_t claim(Span& span, std::size_t wanted, std::size_t first_end, bool& is_open) noexcept {
    const OwnerLock lock(*this);
    if (wanted < first_end && wanted < span.end) return span.next = wanted;
    newest_.store(span.older, std::memory_order_relaxed);
    is_open = false;
    return span.end;
  }

  bool is_cancelled() const noexcept { return job_ != nullptr && job_->is_cancelled(); }

  WEFT_ALWAYS_INLINE bool must_stop(Loop& loop) noexcept {
    if (signals_.load(std::memory_order_relaxed) < kOneStopped && !is_cancelled()) [[likely]] {
      return false;
    }
    return inherit_stop(loop);
  }

  void close(Span& span) noexcept;
  /// The rest of open().
  bool announce(Span& span) noexcept;
  bool try_hand_over(Span& span) noexcept;
  bool inherit_stop(Loop& loop) noexcept;
  /// From a handler.
  void fail(Loop& loop) noexcept;

  Team& team_;
  const std::atomic<std::uint32_t>& signals_;
  Bias& bias_;
  std::atomic<Span*> newest_{nullptr};  // Only its owner writes it, and closes a span under the lock.
  const Loop* innermost_ = nullptr;     // Its owner's own.

  // What other threads use without the lock.
  alignas(kCacheLine) std::atomic<Lane*> next_lane_{nullptr};  // Release and acquire publish the lane.
  Parker parker_;
};

}  // namespace weft::detail
