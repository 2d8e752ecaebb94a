// The one word that a thread looks at as it takes up a strand. While it is zero, being observable costs that load.
#pragma once

#include <atomic>
#include <cstdint>

namespace weft {
class Context;
class Outcome;
}  // namespace weft

namespace weft::detail {

class Coroutine;
class Strand;

enum Observer : std::uint32_t {
  Pausing = 1U << 0,     ///< A dump is reading frames: no thread may take up a strand.
  Probing = 1U << 1,     ///< Probes are installed.
  Simulating = 1U << 2,  ///< A test runs in virtual time, and counts the jobs that other threads are completing.
  Labelling = 1U << 8,   ///< From here up, a count of the pools that report long tasks, and so want to know what runs.
};

/// Bits of Observer. Spelt so that the model checker, which has no observer, does not explore its loads.
constinit inline std::atomic_uint32_t observers{0};

/// Acquire, pairing with whoever changed a bit: a strand that goes on after a pause is ordered after the dump's reads.
inline std::uint32_t current_observers() noexcept { return observers.load(std::memory_order_acquire); }

/// Relaxed: the probes order themselves.
inline bool is_probing() noexcept { return (observers.load(std::memory_order_relaxed) & Probing) != 0; }

// What the probes are told if is_probing(), with no lock held. debug/probe_events.cpp has these.

/// Before anything can run or end the coroutine. Its context will be its parent's plus `extra`, which may be null.
[[gnu::cold]] void probe_created(const Coroutine& coroutine, const Coroutine& parent, const Context* extra) noexcept;
/// From whoever has the right to run a job, before it hands that on.
[[gnu::cold]] void probe_woken(const Coroutine& coroutine) noexcept;
/// Before the job can complete.
[[gnu::cold]] void probe_body_ended(const Coroutine& coroutine, const Outcome& outcome) noexcept;
/// Calls `run` as one run of a coroutine, for the probes and the labels that `bits` asks for.
void observe_run(Strand& strand, Coroutine& host, std::uint32_t bits, void (*run)(Strand&, Coroutine&)) noexcept;

/// While it exists, threads stop where they would take up a strand. One at a time, and its own thread must run none.
///
/// A thread clears its strand's `queued` mark and then loads `observers`, with no fence between. The pauser sets
/// Pausing, has every thread pass a fence (membarrier), and then loads the mark. So a strand that it finds queued stays
/// where it is. So does a coroutine that it finds suspended, which needs no fence: see Decision::inspect().
class [[nodiscard]] LoopPause {
 public:
  /// Waits until the threads that the last pause stopped have gone on, so that a row of pauses starves nobody.
  LoopPause() noexcept;
  LoopPause(const LoopPause&) = delete;
  LoopPause& operator=(const LoopPause&) = delete;
  ~LoopPause();
};

}  // namespace weft::detail
