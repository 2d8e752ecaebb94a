// What a busy worker does when its time slice ends, or a task arrives that no other worker is free for.
#include <algorithm>
#include <utility>

#include "worker.hpp"

namespace weft::detail {

// Leaves the line empty if other work should go first. Returns a task only if that is a blocking one.
Runnable* Worker::attend() noexcept {
  const std::uint8_t attention = attention_.exchange(0);
  if ((attention & Migrants) != 0) review_help();
  if ((attention & SliceOver) != 0) return end_slice();
  if (!line_is_new_ && !turns_go_first_ && !pool_.cpu_queue.empty()) {
    queue_.set_aside(/*first=*/true);
    signal_spare_tasks();
  }
  return nullptr;
}

// A line that began during the slice has not had a whole one, so it keeps its place.
Runnable* Worker::end_slice() noexcept {
  slices_.add();
  pool_.set_busy_worker(*this);
  turns_go_first_ = !std::exchange(turns_have_moved_, false) && line_is_new_ && queue_.turn_count() != 0;
  const bool has_just_come = line_is_new_ && !turns_go_first_;
  const bool keeps_place = has_just_come || was_yielded_to_;
  line_is_new_ = was_yielded_to_ = false;
  if (!has_just_come) promote_buried_tasks();

  Poller* const poller = pool_.has_neglected_poller() ? pool_.try_take_poller() : nullptr;
  if (poller != nullptr || queue_.turn_count() != 0 || !pool_.cpu_queue.empty()) {
    queue_.set_aside(keeps_place);
    signal_spare_tasks();
  }
  if (poller != nullptr) {
    poll(*poller, /*may_sleep=*/false);
    line_is_new_ = queue_.has_slot_task() || queue_.line_size() != 0;
    pool_.note_poll(line_is_new_);
    pool_.release_poller();
  }

  // Blocking tasks have threads of their own unless none can be started.
  Runnable* const blocking = pool_.workers.is_short_of_threads() ? blocking_queue_.pop() : nullptr;
  if (blocking != nullptr) release_permit();
  return blocking;
}

// A task that gave way as its slice ended would wait behind all the turns, with a request in hand. As an event it is
// new work, so it goes first; but then it must not take a slice that is due to the turns.
bool Worker::may_end_at_once() noexcept {
  constexpr int kMostAheadOfOthers = 4;
  if (!has_permit_ || !queue_.has_spare_tasks() || has_offer()) return true;
  if ((attention_.load(std::memory_order_relaxed) & SliceOver) != 0) return false;
  if (queue_.line_size() == 0 && !turns_go_first_) return true;
  if (std::exchange(counted_task_, cpu_tasks_.value()) != cpu_tasks_.value()) ended_at_once_ = 0;
  if (ended_at_once_ == kMostAheadOfOthers) return false;
  ++ended_at_once_;
  return true;
}

void Worker::promote_buried_tasks() noexcept {
  const std::size_t lines = std::min(queue_.turn_count(), kManyTurns) + 1;
  if (++slices_since_awaited_ > pool_.slices_before_awaited_line()) {
    if (lines_before_awaited_ == 0 && lines > 1) lines_before_awaited_ = random_below(lines) + 1;
    promote_awaited_task(/*newest_waits=*/false);
  }
  if (++slices_since_independent_ <= pool_.slices_before_independent_line()) return;
  lines_to_look_in_ = lines;
  promote_independent_tasks(/*newest_waits=*/false);
}

// Beside a line that does not yield, one that does is never running when a slice ends.
void Worker::promote_as_line_yields() noexcept {
  if (lines_to_look_in_ != 0 && (is_crowded_ || queue_.line_size() > 1))
    promote_independent_tasks(/*newest_waits=*/is_crowded_);
  if (lines_before_awaited_ == 0) return;
  if (--lines_before_awaited_ == 0) promote_awaited_task(/*newest_waits=*/true);
}

void Worker::promote_independent_tasks(bool newest_waits) noexcept {
  --lines_to_look_in_;
  if (queue_.promote_independent(pool_.open_lines.independent, newest_waits))
    slices_since_independent_ = lines_to_look_in_ = 0;
}

void Worker::promote_awaited_task(bool newest_waits) noexcept {
  if (queue_.promote_oldest(pool_.open_lines.awaited, newest_waits)) slices_since_awaited_ = 0;
}

}  // namespace weft::detail
