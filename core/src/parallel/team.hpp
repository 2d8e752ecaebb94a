#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>
#include <weft/continuation/wait.hpp>
#include <weft/parallel/lane.hpp>

namespace weft::detail {

class Search;

/// Items that have left a span. They count as one of their loop's `pieces` until they have run.
struct Piece {
  Loop* loop = nullptr;
  std::size_t begin = 0;
  std::size_t end = 0;

  explicit operator bool() const noexcept { return loop != nullptr; }
};

/// Where the back half of a span begins, or what follows `most_kept` items. Its end, if it cannot be split.
inline std::size_t middle_of(const Span& span, std::size_t most_kept = SIZE_MAX) noexcept {
  if (span.next == span.end) return span.end;
  const std::size_t alignment = span.loop->alignment();
  const std::size_t half = span.next + std::min((span.end - span.next) / 2, most_kept);
  const std::size_t below = half - (half % alignment);
  return below >= span.next ? below : std::min(below + alignment, span.end);
}

/// Under its lane's lock, if it can be split: takes what follows middle_of().
inline Piece split(Span& span, std::size_t most_kept = SIZE_MAX) noexcept {
  const std::size_t middle = middle_of(span, most_kept);
  span.loop->pieces.fetch_add(1);
  return {.loop = span.loop, .begin = middle, .end = std::exchange(span.end, middle)};
}

/// The threads that work on one outermost call and the calls inside it: its caller, and helpers from one pool. Together
/// they are no more than the pool has CPU workers. A thread keeps its team for its next call, helpers included.
///
/// A helper is a task of the pool, and is queued and stolen as any other:
///
///   absent ──invite()──▶ looking ──takes a piece──▶ working ──the piece ends, or is handed over──▶ looking
///                        looking ──finds nothing for a while──▶ absent
///
/// Invariant: while a span can be split and there is room, a helper is looking. Whoever opens such a span invites one
/// if none is, and so does the last that stops looking. Nobody waits for a helper to come: a caller that blocks can run
/// all that is left of its loop by itself, and one that suspends makes sure of a helper, who stays while any piece is
/// handed over.
///
/// `lock_` guards the counts, the lists and the loops' failures, and is taken before a lane's lock. The job and the
/// caller's wait are set before the first span opens, and are read only by whoever holds a piece.
class Team final : public Shared {
 public:
  /// Use enter().
  Team(CoroutineScheduler* pool, std::size_t workers);
  ~Team() override;

  /// Makes this thread the caller of a team, for `job`, which may be null. May throw std::bad_alloc.
  static Team& enter(Coroutine* job);
  /// From the thread that entered: it is in the call no longer.
  void step_out() noexcept;
  /// The call has ended: the team is kept for this thread's next.
  void retire() noexcept;

  Lane& first_lane() noexcept { return first_; }
  /// Null in virtual time, where the caller does it all.
  CoroutineScheduler* pool() const noexcept { return pool_; }

  /// Queues a helper, unless one is looking or there is no room. False if the team has none even so.
  bool invite() noexcept;

  /// Leaves the rest of a span, which it closes, to whoever comes. False with no memory for that.
  bool try_hand_over(Lane& lane, Span& span) noexcept;
  bool try_hand_over(const Piece& piece) noexcept;
  /// A hint: more helpers are spinning than pieces wait for them.
  bool is_hungry() const noexcept {
    return spinning_.load(std::memory_order_relaxed) > waiting_pieces_.load(std::memory_order_relaxed);
  }
  /// From a span's owner: hands each of those its back half or more, while `worth` items are left. That costs the owner
  /// one cache miss, where a theft holds it up for several. And a loop that is repeated is split alike, so its data
  /// stay in the same cores' caches.
  void feed(Lane& lane, Span& span, std::size_t worth, std::size_t most_kept) noexcept;
  /// One that was handed over, of `within` or a loop inside it. With null, of any.
  Piece take_handed_over(const Loop* within) noexcept;

  /// The caller is about to suspend, and gives its place to a helper. False if none will come.
  bool try_replace_caller(Wait& wait) noexcept;

  /// `failure` is null for a cancellation.
  void stop(Loop& loop, const std::exception_ptr& failure) noexcept;
  void forget_stopped() noexcept { signals_.fetch_sub(Lane::kOneStopped); }

  /// True if it was the last piece of a loop whose caller has suspended.
  static bool run(Lane& lane, const Piece& piece, const std::atomic_uint8_t* attention) noexcept;

 private:
  class Helper;

  struct FirstLane final : Lane {
    explicit FirstLane(Team& team) : Lane(team, team.signals_) {}
  };

  static Team& take(CoroutineScheduler* pool);
  bool is_kept_by_this_thread() const noexcept;
  Helper* try_admit() noexcept;
  void dismiss(Helper& helper) noexcept;
  bool try_make_room() noexcept;
  /// It has been counted.
  void add_handed_over(const Piece& piece) noexcept;

  CoroutineScheduler* const pool_;
  const std::size_t workers_;
  alignas(kCacheLine) std::atomic<std::uint32_t> signals_;
  std::atomic<bool> was_refused_{false};  // Its pool may be gone, and another at the same address.
  FirstLane first_{*this};
  alignas(kCacheLine) Lane* outer_lane_ = nullptr;  // The caller's own.
  std::atomic<Wait*> suspended_{nullptr};

  alignas(kCacheLine) SpinLock lock_;
  std::atomic<std::uint32_t> spinning_{0};        // Helpers that are looking, and on a thread. Only a hint.
  std::atomic<std::uint32_t> waiting_pieces_{0};  // The size of `handed_over_`. Likewise.
  std::size_t present_ = 0;
  std::size_t looking_ = 0;
  Helper* absent_ = nullptr;
  std::vector<Piece> handed_over_;
};

class Team::Helper final : public Lane, public Runnable {
 public:
  explicit Helper(Team& team) : Lane(team, team.signals_) {}

  void run() noexcept override;

  Helper* next_absent = nullptr;

 private:
  bool has_waited_enough(const Search& search) const noexcept;
  bool must_give_way(const LocalWorker& worker) const noexcept;
  /// Empty if it should leave, or its worker is needed elsewhere.
  Piece await_piece(Search& search, const LocalWorker& worker) noexcept;
  /// True if that ended the call, and it has resumed the caller.
  bool work_on(Piece piece, const std::atomic_uint8_t* attention) noexcept;
  bool try_leave() noexcept;
};

/// Whether `loop` is `outer`, or was called by its body at any depth. Every loop is within null.
inline bool is_within(const Loop* loop, const Loop* outer) noexcept {
  while (outer != nullptr && loop != outer && loop != nullptr) loop = loop->parent;
  return outer == nullptr || loop == outer;
}

}  // namespace weft::detail
