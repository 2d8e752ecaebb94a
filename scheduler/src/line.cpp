#include <algorithm>
#include <new>
#include <utility>
#include <weft/scheduler/line.hpp>
#include <weft/scheduler/object_pool.hpp>

namespace weft::detail {
namespace {

constexpr std::size_t kFirstCapacity = 16;
constexpr std::size_t kLargestKept = 256;

void swap_hints(std::atomic<Entry*>& one, std::atomic<Entry*>& other) noexcept {
  Entry* const first = one.load(std::memory_order_relaxed);
  one.store(other.load(std::memory_order_relaxed), std::memory_order_relaxed);
  other.store(first, std::memory_order_relaxed);
}

}  // namespace

Line::~Line() {
  stop_counting();
  free_buffer();
}

void Line::free_buffer() noexcept {
  if (buffer_ != nullptr) pool_free(buffer_, static_cast<std::size_t>(limit_ - buffer_) * sizeof(Entry));
}

Entry Line::pop_oldest() noexcept {
  Entry* const oldest = begin();
  begin_.store(oldest + 1, std::memory_order_relaxed);
  return std::exchange(*oldest, Entry(nullptr));
}

// The others close up towards the newest, so the cost is `count` however long the line is.
void Line::close_gaps(std::size_t count) noexcept {
  Entry* const first = begin();
  const auto kept = std::remove_if(std::reverse_iterator(first + count), std::reverse_iterator(first),
                                   [](Entry entry) { return !entry; });
  if (kept.base() == first) return;
  kept.base()[-1] = Entry(nullptr);
  begin_.store(kept.base(), std::memory_order_relaxed);
}

void Line::swap(Line& other) noexcept {
  swap_hints(begin_, other.begin_);
  swap_hints(end_, other.end_);
  std::swap(limit_, other.limit_);
  std::swap(buffer_, other.buffer_);
  std::swap(counted_in_, other.counted_in_);
  std::swap(yielder_, other.yielder_);
  std::swap(yielded_at_, other.yielded_at_);
  std::swap(yields_, other.yields_);
}

// Relaxed: the count is only a hint.
void Line::count_in(std::atomic_size_t& lines) noexcept {
  lines.fetch_add(1, std::memory_order_relaxed);
  counted_in_ = &lines;
}

void Line::stop_counting() noexcept {
  if (is_counted()) std::exchange(counted_in_, nullptr)->fetch_sub(1, std::memory_order_relaxed);
}

void Line::close() noexcept {
  stop_counting();
  if (buffer_ != nullptr && static_cast<std::size_t>(limit_ - buffer_) > kLargestKept) Line().swap(*this);
}

std::uint32_t Line::count_yield(const Runnable& task) noexcept {
  const bool same_task = std::exchange(yielder_, &task) == &task;
  const bool same_line = std::exchange(yielded_at_, end()) == end();
  return yields_ = same_task && same_line ? yields_ + 1 : 1;
}

bool Line::make_room() noexcept {
  const std::size_t count = size();
  std::size_t capacity = buffer_ != nullptr ? static_cast<std::size_t>(limit_ - buffer_) : 0;
  Entry* buffer = buffer_;
  if (2 * count >= capacity) {
    capacity = std::max(2 * capacity, kFirstCapacity);
    try {
      buffer = static_cast<Entry*>(pool_allocate(capacity * sizeof(Entry)));
    } catch (const std::bad_alloc&) {
      return false;
    }
  }
  std::copy(begin() - 1, end(), buffer);
  if (buffer != buffer_) free_buffer();
  buffer_ = buffer;
  limit_ = buffer + capacity;
  begin_.store(buffer + 1, std::memory_order_relaxed);
  end_.store(buffer + 1 + count, std::memory_order_relaxed);
  return true;
}

}  // namespace weft::detail
