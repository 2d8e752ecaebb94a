#include "parallel/search.hpp"

#include <algorithm>
#include <thread>

#include "parallel/ticks.hpp"

namespace weft::detail {
namespace {

constexpr std::uint64_t kFirstInterval = 2 * kTicksPerMicrosecond;
constexpr std::uint64_t kLongestInterval = 64 * kTicksPerMicrosecond;

}  // namespace

void Search::restart() noexcept {
  last_round_ = ticks();
  interval_ = kFirstInterval;
}

bool Search::is_long() const noexcept { return interval_ == kLongestInterval; }

Piece Search::poll() noexcept {
  Team& team = lane_.team();
  if (const Piece piece = team.take_handed_over(within_)) return piece;
  const std::uint64_t now = ticks();
  if (now - last_round_ < interval_) return cpu_relax(), Piece();
  if (is_long()) std::this_thread::yield();  // The thread that has the work may be waiting for this core.
  last_round_ = now;
  interval_ = std::min(2 * interval_, kLongestInterval);
  has_prospect_ = false;
  // Each thread begins after its own lane, so that they spread over their victims.
  for (Lane* victim = &lane_;;) {
    victim = victim->next_lane_.load(std::memory_order_acquire);
    if (victim == nullptr) victim = &team.first_lane();
    if (victim == &lane_) return {};
    if (victim->newest_.load(std::memory_order_relaxed) == nullptr) continue;
    if (const Piece piece = visit(*victim)) return piece;
  }
}

// The oldest span is likely to hold the most work. While it is open, its loop and those around that cannot end.
Piece Search::visit(Lane& victim) noexcept {
  victim.bias_.lock_as_visitor();
  Span* oldest = nullptr;
  // Acquire, here and below, pairs with Lane::open().
  for (Span* span = victim.newest_.load(std::memory_order_acquire); span != nullptr; span = span->older) {
    if (middle_of(*span) == span->end || !is_within(span->loop, within_)) continue;
    const std::size_t worth = span->worth.load(std::memory_order_relaxed);
    if ((worth != 0 && span->end - span->next >= worth) || span->sightings != 0) oldest = span;
    ++span->sightings;
    has_prospect_ = true;
  }
  Piece piece;
  if (oldest != nullptr) {
    piece = split(*oldest);
    oldest->worth.store(0, std::memory_order_relaxed);
  }
  victim.bias_.unlock();
  return piece;
}

bool Search::has_work(Team& team) noexcept {
  bool has_work = false;
  for (Lane* lane = &team.first_lane(); lane != nullptr && !has_work; lane = lane->next_lane_.load()) {
    lane->bias_.lock_as_visitor();
    for (const Span* span = lane->newest_.load(std::memory_order_acquire); span != nullptr; span = span->older) {
      has_work |= middle_of(*span) != span->end;
    }
    lane->bias_.unlock();
  }
  return has_work;
}

}  // namespace weft::detail
