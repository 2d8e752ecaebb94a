#include <algorithm>
#include <memory>
#include <weft/parallel/lane.hpp>

#include "parallel/search.hpp"
#include "parallel/ticks.hpp"

namespace weft::detail {
namespace {

// Items may grow dearer with no warning, so a chunk is bounded in time, in items, and as a share of its span.
constexpr float kTicksPerChunk = 16.0F * kTicksPerMicrosecond;
constexpr std::size_t kLongestEarlyChunk = 256;
constexpr std::size_t kLongestChunk = 4096;
constexpr std::size_t kFewestChunks = 4;
// Long chunks end at multiples of this, so that a vectorised body has no remainder.
constexpr std::size_t kVector = 32;

// What a theft costs, in time and in the cheapest of items.
constexpr float kTicksPerTheft = 2.0F * kTicksPerMicrosecond;
constexpr std::size_t kItemsPerTheft = 8192;
// A reading of the clock, and the start of a chunk.
constexpr std::uint64_t kTicksOfOverhead = kTicksPerMicrosecond / 10;
// A few cache misses, such as the last call's split leaves behind.
constexpr std::uint64_t kTicksOfNoise = 2 * kTicksPerMicrosecond / 3;

// A caller that sleeps is woken by the end of its loop, but not by a new span that it could help with.
constexpr std::chrono::microseconds kNap{500};

std::size_t items_in(float time, float items_per_tick, std::size_t most) noexcept {
  return static_cast<std::size_t>(static_cast<int>(std::min(time * items_per_tick, static_cast<float>(most)))) + 1;
}

}  // namespace

WEFT_THREAD_LOCAL Lane* Lane::this_thread_ = nullptr;

Pace::Pace(Lane& /*lane*/, Span& /*span*/, std::size_t begin, std::size_t end) noexcept
    : begin_(begin), end_(end), measured_(begin), time_(end - begin > 1 ? ticks() : 0) {}

void Pace::measure(Lane& lane, Span& span, std::size_t next) noexcept {
  const std::uint64_t now = ticks();
  const std::uint64_t elapsed = now - std::exchange(time_, now);
  const float rate = static_cast<float>(next - std::exchange(measured_, next)) / static_cast<float>(elapsed | 1);
  const std::size_t affordable = items_in(kTicksPerChunk, rate, 4 * kLongestChunk);
  step_ = std::min({affordable, std::clamp(next - begin_, kLongestEarlyChunk, kLongestChunk),
                    ((end_ - begin_) / kFewestChunks) + 1});
  measure_again_ = next + (4 * affordable);
  const std::size_t worth =
      elapsed > kTicksOfOverhead ? items_in(kTicksPerTheft, rate, kItemsPerTheft) : kItemsPerTheft;
  span.worth.store(static_cast<std::uint32_t>(worth), std::memory_order_relaxed);

  const bool was_probing = std::exchange(is_probing_, false);
  if (end_ - next >= worth && lane.team_.is_hungry()) {
    const bool is_sure = elapsed > kTicksOfNoise;
    const bool feeds = is_sure || end_ - next >= kItemsPerTheft;
    if (feeds) {
      // If helpers have done all that they were given during one short chunk, the work is at the front, and halving
      // would take too long to reach it.
      lane.team_.feed(lane, span, worth, was_probing && !span.loop->has_pieces() ? 2 * worth : SIZE_MAX);
      is_probing_ = !std::exchange(has_fed_, true) && is_sure && worth < step_;
    }
    if (is_probing_ || !feeds) {
      step_ = std::min(step_, worth);
      measure_again_ = next + 1;
    }
  }
  mask_ = step_ >= 2 * kVector ? ~(kVector - 1) : SIZE_MAX;
  step_ = (step_ + ~mask_) & mask_;
}

void BlockByBlock::share(Lane& lane, Span& span, std::size_t least) noexcept {
  span.worth.store(1, std::memory_order_relaxed);
  if (lane.team_.is_hungry()) lane.team_.feed(lane, span, least, SIZE_MAX);
}

Lane::~Lane() {
  bias_.turn_off();
  bias_.give_back();
}

void Lane::close(Span& span) noexcept {
  const OwnerLock lock(*this);
  newest_.store(span.older, std::memory_order_relaxed);
}

bool Lane::announce(Span& span) noexcept {
  bool can_split = false;
  {
    const OwnerLock lock(*this);
    can_split = middle_of(span) != span.end;
  }
  if (can_split && (signals_.load(std::memory_order_relaxed) & kWantsHelper) != 0) team_.invite();
  return !must_stop(*span.loop);
}

bool Lane::try_hand_over(Span& span) noexcept { return team_.try_hand_over(*this, span); }

bool Lane::inherit_stop(Loop& loop) noexcept {
  bool is_stopped = is_cancelled();
  for (const Loop* each = &loop; each != nullptr && !is_stopped; each = each->parent) is_stopped = each->is_stopped();
  if (is_stopped && !loop.is_stopped()) team_.stop(loop, nullptr);
  return is_stopped;
}

void Lane::fail(Loop& loop) noexcept { team_.stop(loop, Result<>::from_exception(std::current_exception()).failure()); }

// It keeps its CPU permit, if it has one: to give that up would start a thread.
void Lane::join(Loop& loop) noexcept {
  for (Search search(*this, &loop); loop.has_pieces();) {
    if (const Piece piece = search.poll()) {
      Team::run(*this, piece, nullptr);
      search.restart();
    } else if (search.is_in_vain()) {
      parker_.park(Clock::now() + kNap);
    }
  }
}

std::size_t Lane::advance(Loop& loop) noexcept {
  if (loop.is_stopped()) return 0;
  try {
    return loop.next_round();
  } catch (...) {
    fail(loop);
    return 0;
  }
}

Result<> Lane::conclude(Loop& loop) noexcept {
  team_.forget_stopped();
  Result<> outcome = Result<>::from_exception(std::move(loop.failure));
  std::destroy_at(&loop.failure);
  return outcome;
}

}  // namespace weft::detail
