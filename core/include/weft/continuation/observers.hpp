// The one word that a thread looks at as it takes up a coroutine. While it is zero, being observable costs that load.
#pragma once

#include <atomic>
#include <cstdint>

namespace weft {
class Context;
class DispatchedTask;
class Outcome;
class Timer;
}  // namespace weft

namespace weft::detail {

class Coroutine;

enum Observed : std::uint32_t {
  Pausing = 1U << 0,     ///< A dump is reading frames: no thread may take up a coroutine.
  Probing = 1U << 1,     ///< Probes are installed.
  Simulating = 1U << 2,  ///< A test runs in virtual time, and counts the jobs that other threads are completing.
  Exiting = 1U << 3,     ///< exit() has begun, and `exit_gate` is set.
  Spreading = 1U << 4,   ///< From here up, a count of the cancellations that are walking a large tree.
  Labelling = 1U << 16,  ///< From here up, a count of the pools that report long tasks, and so want to know what runs.
  AnySpreading = Labelling - Spreading,
};

/// Bits of Observed. Spelt so that the model checker, which has no observer, does not explore its loads.
extern constinit std::atomic_uint32_t observers;

/// Acquire, pairing with whoever changed a bit: a coroutine that goes on after a pause is ordered after the dump's
/// reads.
inline std::uint32_t current_observers() noexcept { return observers.load(std::memory_order_acquire); }

/// Relaxed: the probes order themselves.
inline bool is_probing() noexcept { return (observers.load(std::memory_order_relaxed) & Probing) != 0; }

/// What the debugging tools register with this layer. It is called with no lock held, and but for run() only if
/// is_probing().
class Observer {
 public:
  /// Before anything can run or end the coroutine. Its context will be its parent's plus `extra`, which may be null.
  virtual void created(const Coroutine& coroutine, const Coroutine& parent, const Context* extra) noexcept = 0;
  /// From whoever has the right to run the coroutine, before it hands that on.
  virtual void woken(const Coroutine& coroutine) noexcept = 0;
  /// Before the coroutine can complete.
  virtual void body_ended(const Coroutine& coroutine, const Outcome& outcome) noexcept = 0;
  /// Calls `drive` as one run of the coroutine, for the probes and the labels that `bits` asks for.
  virtual void run(Coroutine& coroutine, std::uint32_t bits, void (*drive)(Coroutine&)) noexcept = 0;

 protected:
  ~Observer() = default;
};

/// Set before main(), and before any bit that needs it.
extern constinit Observer* registered_observer;
inline Observer& observer() noexcept { return *registered_observer; }

/// What the job layer registers as exit() begins. Whatever it holds, the caller must not run.
class Gate {
 public:
  /// A coroutine that has been taken up, or else its `timer`, which is due.
  virtual bool hold(Coroutine& coroutine, Timer* timer) noexcept = 0;
  /// A plain task, unless it was made when admits_new_task().
  virtual bool hold(DispatchedTask& task) noexcept = 0;
  virtual bool admits_new_task() noexcept = 0;

 protected:
  ~Gate() = default;
};

extern constinit Gate* exit_gate;

/// While it exists, threads stop where they would take up a coroutine. One at a time, and its own thread must run none.
///
/// A thread clears its coroutine's `queued` mark and then loads `observers`, with no fence between. The pauser sets
/// Pausing, has every thread pass a fence (membarrier), and then loads the mark. So a coroutine that it finds queued
/// stays where it is. So does a coroutine that it finds suspended, which needs no fence: the pauser reads that under
/// its lock.
class [[nodiscard]] LoopPause {
 public:
  /// Waits until the threads that the last pause stopped have gone on, so that a row of pauses starves nobody.
  LoopPause() noexcept;
  LoopPause(const LoopPause&) = delete;
  LoopPause& operator=(const LoopPause&) = delete;
  ~LoopPause();
};

}  // namespace weft::detail
