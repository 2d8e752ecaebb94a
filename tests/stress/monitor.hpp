// What the user sees: progress, the report of a fault or a hang, and the summary line.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <thread>
#include <weft/scheduler/coroutine_scheduler.hpp>

namespace stress {

/// Totals for the summary. Like all the checks' counters they are relaxed, so that they hide no race from a sanitizer.
struct Totals {
  std::atomic<std::uint64_t> rounds, tasks, failures, elements, pauses;
};

inline Totals totals;

inline void count(std::atomic<std::uint64_t>& total) { total.fetch_add(1, std::memory_order_relaxed); }

/// Prints the fault, how to run its round again and the summary, and exits with status 1. Any thread.
[[noreturn]] void fault(std::string_view what);

inline void require(bool condition, std::string_view otherwise) {
  if (!condition) fault(otherwise);
}

/// While it exists, a round that lasts longer than `patience` is a fault, and a crash prints the round's seed.
class Watchdog {
 public:
  Watchdog(std::uint64_t seed, std::chrono::duration<double> patience);
  /// Prints the summary.
  ~Watchdog();

  /// `flags` are those that run this round alone.
  static void begin_round(const std::string& flags);

  /// Returns when `count` is zero. If the round's time runs out first, `otherwise` is the fault.
  static void await_zero(const std::atomic<int>& count, const char* otherwise);

 private:
  std::jthread thread_;
};

/// While it exists, the report of a hang has the state of this pool's workers.
class WatchedPool {
 public:
  explicit WatchedPool(const weft::CoroutineScheduler& pool);
  WatchedPool(const WatchedPool&) = delete;
  WatchedPool& operator=(const WatchedPool&) = delete;
  ~WatchedPool();

 private:
  const weft::CoroutineScheduler& pool_;
};

}  // namespace stress
