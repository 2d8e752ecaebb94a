// What the scenarios that grow job trees share.
#pragma once

#include <functional>
#include <weft/continuation/task.hpp>

#include "round.hpp"

namespace stress {

/// Where a block is in its tree, and what it may do. A closure that holds only this has no destructor.
struct Spot {
  Round* round;
  const Place* place;
  Node* node;
  Random random;
  int depth;                   // How many more levels may follow.
  bool inside_bridge = false;  // A thread is blocked until this ends, so it must not need that thread.
  bool traced = false;         // The root of the tree has handlers for its failures.
  bool watched = false;        // Another thread takes handles to the tree's jobs, which keep their results alive.
  bool hurried = false;        // Its work seldom pauses, so a parent usually runs its own children.
  bool plain = false;          // No job of the tree adds an element to its context.
  unsigned tag = 0;            // Of the Tag in its context.

  Spot below();
  Spot elsewhere();
  /// What a child of `parent` adds to its context to be at this spot: perhaps nothing, perhaps an element too.
  weft::Context vary_context(const Spot& parent);

  /// A moment's work, which checks the thread, its limits and its thread-local.
  void work();
  [[noreturn]] void fail() const { round->failures.raise(traced); }
  bool may_bridge() const { return round->allows_blocking_bridges() && place->may_block && !inside_bridge; }
};

/// What every block returns.
inline constexpr int kValue = 42;

inline void check_value(int value) { require(value == kValue, "a block's value changed on its way"); }

/// Some failures are caught here, and the rest go on up.
void conclude(Spot& spot, const weft::Result<int>& result);

/// Yields, or sleeps for a moment.
weft::Task<> linger(Spot spot);

/// Ends on an outside thread, with no dispatch. Whoever waits for its job must still go on on its own dispatcher.
weft::Task<> end_on_outsider(Spot spot);

using Tree = weft::Task<int> (*)(Spot);

/// Runs some trees to their ends, each in another kind of context, and `meanwhile` on a thread of its own.
void grow_forest(Round& round, Random random, Tree tree, const std::function<void()>& meanwhile = nullptr);

/// One level of the `children` scenario, of any kind.
weft::Task<int> descend(Spot spot);
/// A level that is a deep or wide fork, or a scope that many threads launch in.
weft::Task<int> fan_out(Spot spot);
/// One in which threads race to end a CompletableDeferred, a callback's wait, a blocking child or a wide scope.
weft::Task<int> contested_end(Spot spot);

}  // namespace stress
