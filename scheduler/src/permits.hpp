#pragma once

#include <cstdint>
#include <string>
#include <weft/scheduler/atomics.hpp>

namespace weft::detail {

/// The word that decides who is woken: free CPU permits, searching workers, and whether an idle worker is watching.
///
/// Invariant: while a CPU task is queued, a worker is searching, or no permit is free, or some thread is about to
/// call try_start_search(). A task in a slot is also covered by the watcher.
///
/// It holds because both sides write and then read, all seq_cst:
///   a dispatcher                               queues its task,    then reads this word;
///   the last searcher, a watcher that stops,
///   and whoever frees the only free permit     change this word,   then look at every queue.
/// A searcher always holds a permit, taken for it before it is woken, so it can run whatever it finds.
template <class Atomics = StdAtomics>
class Permits {
 public:
  explicit Permits(std::uint64_t count) : word_(count * kFree) {}

  /// The read with which every dispatch ends: whether try_start_search() might succeed.
  bool wants_searcher(bool for_slot) const noexcept {
    const std::uint64_t word = word_.load(std::memory_order_seq_cst);
    if ((word & kFrees) == 0) [[likely]] {
      return false;
    }
    return (word & (for_slot ? kSearchers | kWatching : kSearchers)) == 0;
  }

  /// If a permit is free and nobody is searching, takes it for a searcher, whom the caller must then wake. A task in a
  /// slot needs none while an idle worker watches.
  bool try_start_search(bool for_slot) noexcept {
    return try_take(for_slot ? kSearchers | kWatching : kSearchers, kSearcher);
  }

  /// Takes a permit for a worker that already has a task.
  bool try_acquire() noexcept { return try_take(0, 0); }

  /// True if the caller must now look at the queues: dispatchers may have found no permit to wake a worker with.
  [[nodiscard]] bool release() noexcept { return (word_.fetch_add(kFree, std::memory_order_seq_cst) & kFrees) == 0; }

  /// A permit's holder has run out of tasks.
  void start_search() noexcept { word_.fetch_add(kSearcher, std::memory_order_seq_cst); }

  /// A searcher has found a task. True if it must now look at the queues for more.
  [[nodiscard]] bool end_search() noexcept {
    const std::uint64_t word = word_.fetch_sub(kSearcher, std::memory_order_seq_cst);
    return (word & kSearchers) == kSearcher && (word & kFrees) != 0;
  }

  /// A searcher gives up, and frees its permit. It must then look at the queues.
  void abandon_search() noexcept { word_.fetch_add(kFree - kSearcher, std::memory_order_seq_cst); }

  bool try_start_watch() noexcept { return (word_.fetch_or(kWatching, std::memory_order_seq_cst) & kWatching) == 0; }

  /// The watcher must then look at the slots.
  void end_watch() noexcept { word_.fetch_and(~kWatching, std::memory_order_seq_cst); }

  struct Census {
    std::size_t free;
    std::size_t searchers;
    bool watched;
  };

  Census census() const noexcept {
    const std::uint64_t word = word_.load();
    return {.free = word & kFrees, .searchers = (word & kSearchers) / kSearcher, .watched = (word & kWatching) != 0};
  }

  std::string describe() const {
    const Census now = census();
    return "free permits " + std::to_string(now.free) + ", searchers " + std::to_string(now.searchers) +
           (now.watched ? ", a watcher" : "");
  }

 private:
  static constexpr std::uint64_t kFree = 1;
  static constexpr std::uint64_t kFrees = (std::uint64_t{1} << 31) - 1;
  static constexpr std::uint64_t kSearcher = kFrees + 1;
  static constexpr std::uint64_t kSearchers = kFrees * kSearcher;
  static constexpr std::uint64_t kWatching = std::uint64_t{1} << 62;

  bool try_take(std::uint64_t unless, std::uint64_t add) noexcept {
    std::uint64_t word = word_.load(std::memory_order_seq_cst);
    while ((word & kFrees) != 0 && (word & unless) == 0) {
      if (word_.compare_exchange_weak(word, word - kFree + add, std::memory_order_seq_cst)) return true;
    }
    return false;
  }

  alignas(kCacheLine) typename Atomics::template Atomic<std::uint64_t> word_;
};

}  // namespace weft::detail
