#include <cstdint>
#include <stdexcept>
#include <string>
#include <weft/parallel/ranges.hpp>
#include <weft/scheduler/local_worker.hpp>

#include "builders/blocking_wait.hpp"
#include "parallel/search.hpp"

namespace weft::detail {
namespace {

/// An awaiting caller that is on the pool helps for as long as there is work, and its worker is not needed elsewhere.
void help_while_free(Lane& lane, Loop& loop, const LocalWorker& worker) noexcept {
  for (Search search(lane, &loop); loop.has_pieces() && worker.may_continue() && !search.is_long();) {
    if (const Piece piece = search.poll()) {
      Team::run(lane, piece, &worker.attention());
      search.restart();
    }
  }
}

/// False if no piece is left, and the caller goes on by itself.
bool try_detach(Lane& lane, Loop& loop, Wait& wait) noexcept {
  if (!lane.team().try_replace_caller(wait)) return lane.join(loop), false;
  std::uint32_t pieces = loop.pieces.load();
  while (pieces != 0 && !loop.pieces.compare_exchange_weak(pieces, pieces + Loop::kDetached)) {
  }
  return pieces != 0;
}

}  // namespace

void check_output_size(std::size_t input, std::size_t output) {
  if (output >= input) return;
  throw std::invalid_argument("weft: the output of a parallel algorithm has " + std::to_string(output) +
                              " elements, but its input has " + std::to_string(input) + "; resize it first");
}

// A worker that is in run_blocking() runs no stranger's task, such as a helper. It is blocked anyway, so it stays.
bool LoopWait::run(Frame& caller, Loop& loop, std::size_t size) {
  bind(caller);
  Team& team = Team::enter(&waiter());
  Lane& lane = team.first_lane();
  lane.adopt(loop);
  if (waiter().is_cancelled()) {
    team.stop(loop, nullptr);
    size = 0;
  }
  const LocalWorker* const worker = loop_state.worker;
  const bool is_on_pool = worker != nullptr && worker->serves(team.pool());
  const bool stays = team.pool() == nullptr || (BlockingWait::is_in_any() && LocalWorker::of(team.pool()) != nullptr);
  for (; size != 0; size = lane.advance(loop)) {
    if (stays || is_on_pool || !team.try_hand_over({.loop = &loop, .begin = 0, .end = size})) {
      loop.run(lane, 0, size, is_on_pool && !stays ? &worker->attention() : nullptr);
    }
    if (loop.has_pieces() && (stays || is_on_pool)) stays ? lane.join(loop) : help_while_free(lane, loop, *worker);
    if (loop.has_pieces() && try_detach(lane, loop, *this)) {
      team.step_out();
      return suspend();
    }
  }
  team.step_out();
  return false;
}

Result<> LoopWait::conclude(Loop& loop) noexcept {
  Lane& lane = *loop.home;
  Result<> outcome = loop.is_stopped() ? lane.conclude(loop) : Result<>::success();
  lane.team().retire();
  if (outcome.ok()) return unless_cancelled();
  return outcome;
}

}  // namespace weft::detail
