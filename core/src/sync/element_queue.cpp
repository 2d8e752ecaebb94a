#include <algorithm>
#include <new>
#include <stdexcept>
#include <string>
#include <weft/sync/element_queue.hpp>

namespace weft::detail {
namespace {

constexpr std::size_t kSegmentBytes = 512;
constexpr std::size_t kFewestInSegment = 8;
// A full queue's two ends are in the middle of theirs, and one may be held up by an element that is being destroyed.
// Beyond these, the pool serves.
constexpr std::size_t kExtraSegments = 3;

std::size_t round_up(std::size_t size, std::size_t unit) noexcept { return (size + unit - 1) / unit * unit; }

std::size_t elements_in_segment(const ElementType& type, Capacity capacity) noexcept {
  const std::size_t fit = (kSegmentBytes - sizeof(ElementQueue::Segment)) / type.size;
  return std::max<std::size_t>(1, std::min(fit, std::max(capacity.elements() / 2, kFewestInSegment)));
}

}  // namespace

ElementQueue::ElementQueue(const ElementType& type, Capacity capacity)
    : type_(type),
      header_size_(std::max(type.alignment, sizeof(Segment))),
      elements_in_segment_(elements_in_segment(type, capacity)),
      segment_size_(round_up(header_size_ + (elements_in_segment_ * type.size), header_size_)) {
  if (capacity.elements() == 0 || capacity.is_unlimited()) return;
  const std::size_t segments = capacity.elements() / elements_in_segment_;
  if (segments > (PTRDIFF_MAX / segment_size_) - kExtraSegments) {
    throw std::length_error("weft: a buffer of " + std::to_string(capacity.elements()) +
                            " elements cannot be allocated; for no limit, use weft::unlimited");
  }
  block_size_ = (segments + kExtraSegments) * segment_size_;
  block_ = static_cast<std::byte*>(pool_allocate(block_size_));
}

ElementQueue::~ElementQueue() {
  destroy(Remains{.first = front_, .rest = front_.segment->next, .count = pushed_.load() - popped_.load()});
  if (front_.segment != &origin_) recycle(*front_.segment);
  if (block_ != nullptr) pool_free(block_, block_size_);
}

ElementQueue::Cursor ElementQueue::start_of(Segment& segment) const noexcept {
  std::byte* const first = reinterpret_cast<std::byte*>(&segment) + header_size_;
  return {.segment = &segment, .element = first, .end = first + (elements_in_segment_ * type_.size)};
}

void* ElementQueue::take_memory() {
  if (block_ != nullptr && back_.segment != &origin_) {
    const SpinGuard guard(spare_lock_);
    if (spare_ != nullptr) return std::exchange(spare_, spare_->next);
  }
  if (block_used_ == block_size_) return pool_allocate(segment_size_);
  return block_ + std::exchange(block_used_, block_used_ + segment_size_);
}

// Another core may have had the memory last. Each push takes a lock, which waits for the stores before it, so without
// the prefetch the lines would come one at a time.
WEFT_NOINLINE void ElementQueue::add_segment() {
  auto* const memory = static_cast<std::byte*>(take_memory());
  for (std::size_t offset = kCacheLine; offset < std::min(segment_size_, kSegmentBytes); offset += kCacheLine) {
    WEFT_PREFETCH_TO_WRITE(memory + offset);
  }
  auto* const segment = ::new (memory) Segment;
  back_.segment->next = segment;  // Published with its first element.
  back_ = start_of(*segment);
  shut_back();
}

WEFT_NOINLINE void ElementQueue::leave_segment() noexcept {
  Segment& left = *front_.segment;
  front_ = start_of(*left.next);
  popped_at_end_ += elements_in_segment_;
  if (--left.users == 0) recycle(left);
}

void ElementQueue::recycle(Segment& segment) noexcept {
  const auto offset = reinterpret_cast<std::uintptr_t>(&segment) - reinterpret_cast<std::uintptr_t>(block_);
  if (offset >= block_size_) return pool_free(&segment, segment_size_);
  const SpinGuard guard(spare_lock_);
  segment.next = std::exchange(spare_, &segment);
}

bool ElementQueue::confirm_full(std::size_t count, bool watch) noexcept {
  const SpinGuard guard(front_lock_);
  if (has_fewer_than(count)) return false;
  if (watch) {
    is_watched_.store(true, std::memory_order_relaxed);
    front_limit_.store(popped_.load(std::memory_order_relaxed), std::memory_order_relaxed);
  }
  return true;
}

ElementQueue::Cell ElementQueue::pop_beyond(std::size_t count) noexcept {
  const SpinGuard guard(front_lock_);
  return !has_fewer_than(count + 1) && front() != nullptr ? pop(/*is_inert=*/false) : Cell();
}

// The front keeps its segment, in which others may still be destroying elements.
ElementQueue::Remains ElementQueue::pop_all() noexcept {
  const SpinGuard guard(front_lock_);
  const std::size_t pushed = pushed_.load(std::memory_order_relaxed);
  pushed_seen_.store(pushed, std::memory_order_relaxed);
  front_limit_.store(pushed, std::memory_order_relaxed);
  return {.first = front_,
          .rest = std::exchange(front_.segment->next, nullptr),
          .count = pushed - popped_.exchange(pushed)};
}

WEFT_NOINLINE void ElementQueue::destroy(Cell cell) noexcept {
  type_.destroy(cell.element);
  const SpinGuard guard(front_lock_);
  if (--cell.segment->users == 0) recycle(*cell.segment);
}

void ElementQueue::destroy(Remains remains) noexcept {
  const auto destroy_from = [&](Cursor cursor) {
    for (; type_.destroy != nullptr && remains.count != 0 && cursor.element != cursor.end; --remains.count) {
      type_.destroy(std::exchange(cursor.element, cursor.element + type_.size));
    }
  };
  destroy_from(remains.first);
  while (remains.rest != nullptr) {
    Segment& segment = *std::exchange(remains.rest, remains.rest->next);
    destroy_from(start_of(segment));
    recycle(segment);
  }
}

}  // namespace weft::detail
