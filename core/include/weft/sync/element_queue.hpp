#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <weft/scheduler/cache_line.hpp>
#include <weft/scheduler/object_pool.hpp>
#include <weft/scheduler/spin_lock.hpp>
#include <weft/sync/capacity.hpp>
#include <weft/sync/element_type.hpp>

namespace weft::detail {

/// A channel's buffer. Its back is under the channel's lock and its front under a lock of its own, so a sender and a
/// receiver work side by side. Each end counts its elements, and reads the other's count only when it has caught up
/// with what it saw last. Both counts are stored with release and read with acquire.
///
/// It is a list of segments rather than a ring, so that an element can leave the queue and be destroyed with no lock
/// held, while others take its place. A bounded queue's segments are in one block, made at the start. An unlimited
/// one's come from the object pool, and go back as it drains.
///
/// Each end has a window: the places ahead of it, in its segment, that can be used with no further check. The back's
/// are free, and the channel opens it only while a send has nothing else to do. The front's are filled, and it is shut
/// while the queue is watched.
class ElementQueue {
 public:
  /// Followed by its elements.
  struct Segment {
    Segment* next = nullptr;
    std::size_t users = 1;  // The front, until it has left; and each Cell. Under the front's lock.
  };

  /// A place in the list.
  struct Cursor {
    Segment* segment;
    std::byte* element = nullptr;
    std::byte* end = nullptr;
  };

  /// An element that has left the queue, and has yet to be destroyed. Empty if that takes nothing.
  struct Cell {
    Segment* segment = nullptr;
    void* element = nullptr;
  };

  /// The same for all that were left.
  struct Remains {
    Cursor first;
    Segment* rest;
    std::size_t count;
  };

  /// Throws std::length_error or std::bad_alloc if the block cannot be had.
  ElementQueue(const ElementType& type, Capacity capacity);
  ElementQueue(const ElementQueue&) = delete;
  ElementQueue& operator=(const ElementQueue&) = delete;
  ~ElementQueue();

  const ElementType& type() const noexcept { return type_; }

  // With no lock held.

  /// Only a hint.
  bool seems_filled() const noexcept {
    return popped_.load(std::memory_order_relaxed) != pushed_seen_.load(std::memory_order_relaxed) || !is_empty();
  }
  /// Sure under the front's lock.
  bool is_front_open() const noexcept {
    return popped_.load(std::memory_order_relaxed) != front_limit_.load(std::memory_order_relaxed);
  }
  /// Adds the number of pushes so far to `pushes`. If it is true twice with the same number, the queue was empty and
  /// unwatched between the calls.
  bool is_idle(std::size_t& pushes) const noexcept {
    const std::size_t pushed = pushed_.load(std::memory_order_acquire);
    pushes += pushed;
    // Acquire, pairing with unwatch().
    return pushed == popped_.load(std::memory_order_acquire) && !is_watched_.load(std::memory_order_acquire);
  }
  void destroy(Cell cell) noexcept;
  void destroy(Remains remains) noexcept;

  // Under the channel's lock. Elements may leave meanwhile, so only a true answer is sure.

  bool is_empty() const noexcept {
    return pushed_.load(std::memory_order_acquire) == popped_.load(std::memory_order_acquire);
  }
  bool has_fewer_than(std::size_t count) noexcept {
    const std::size_t pushed = pushed_.load(std::memory_order_relaxed);
    if (pushed - popped_seen_ < count) return true;
    popped_seen_ = popped_.load(std::memory_order_acquire);
    return pushed - popped_seen_ < count;
  }

  /// Shuts the window. If it throws, nothing has changed.
  WEFT_ALWAYS_INLINE void push(void* element) {
    if (back_.element == back_.end) [[unlikely]] {
      add_segment();
    }
    type_.move_to_storage(back_.element, element);
    advance_back(type_.size);
    shut_back();
  }

  /// Opens the window as far as the queue is known to hold no more than `count`.
  void open_back(std::size_t count) noexcept {
    const std::size_t room = count - (pushed_.load(std::memory_order_relaxed) - popped_seen_);
    const auto left = static_cast<std::size_t>(back_.end - back_.element);
    back_limit_ = back_.element + (std::min)((std::min)(room, elements_in_segment_) * type_.size, left);
  }
  void shut_back() noexcept { back_limit_ = back_.element; }
  bool is_back_open() const noexcept { return back_.element != back_limit_; }
  /// Where the next element goes, if the window is open.
  void* back_place() const noexcept { return back_.element; }
  /// An element has been made there.
  WEFT_ALWAYS_INLINE void advance_back(std::size_t size) noexcept {
    back_.element += size;
    pushed_.store(pushed_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }

  /// Whether it has `count`, once a pop that is under way has ended. If so and with `watch`, each later pop() sees
  /// is_watched(), until unwatch().
  bool confirm_full(std::size_t count, bool watch) noexcept;
  void unwatch() noexcept { is_watched_.store(false, std::memory_order_release); }
  /// Pops one if it has more than `count`.
  Cell pop_beyond(std::size_t count) noexcept;
  /// Nothing may be pushed afterwards.
  Remains pop_all() noexcept;

  // Under the front's lock, which is taken after the channel's.

  SpinLock& front_lock() noexcept { return front_lock_; }

  /// Null if it is empty.
  WEFT_ALWAYS_INLINE void* front() noexcept {
    const std::size_t popped = popped_.load(std::memory_order_relaxed);
    if (popped == pushed_seen_.load(std::memory_order_relaxed)) {
      const std::size_t pushed = pushed_.load(std::memory_order_acquire);
      if (pushed == popped) return nullptr;
      pushed_seen_.store(pushed, std::memory_order_relaxed);
    }
    if (front_.element == front_.end) [[unlikely]] {
      leave_segment();
    }
    return front_.element;
  }

  /// The first element, if the window is open.
  void* front_place() const noexcept { return front_.element; }
  /// It has been moved from, and destroyed.
  WEFT_ALWAYS_INLINE void advance_front(std::size_t size) noexcept {
    front_.element += size;
    popped_.store(popped_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }

  /// After front() has given one. It opens the window as far as it can. An element that `is_inert` is destroyed at
  /// once.
  WEFT_ALWAYS_INLINE Cell pop(bool is_inert) noexcept {
    void* const element = front_.element;
    const bool stays = type_.destroy != nullptr && !is_inert;
    if (type_.destroy != nullptr && is_inert) type_.destroy(element);
    const std::size_t popped = popped_.load(std::memory_order_relaxed);
    const std::size_t filled = pushed_seen_.load(std::memory_order_relaxed) - popped;
    front_limit_.store(popped + (is_watched() ? 1 : (std::min)(filled, popped_at_end_ - popped)),
                       std::memory_order_relaxed);
    advance_front(type_.size);
    if (!stays) return {};
    ++front_.segment->users;
    return {.segment = front_.segment, .element = element};
  }

  bool is_watched() const noexcept { return is_watched_.load(std::memory_order_relaxed); }

 private:
  Cursor start_of(Segment& segment) const noexcept;
  void add_segment();
  void leave_segment() noexcept;
  void* take_memory();
  void recycle(Segment& segment) noexcept;

  const ElementType& type_;
  const std::size_t header_size_;
  const std::size_t elements_in_segment_;
  const std::size_t segment_size_;
  std::size_t block_size_ = 0;
  std::size_t block_used_ = 0;  // The rest has never been touched. Under the channel's lock.
  std::byte* block_ = nullptr;
  Segment origin_{.next = nullptr, .users = 2};  // It has no elements, and is never recycled.

  alignas(kCacheLine) Cursor back_{.segment = &origin_};
  std::byte* back_limit_ = nullptr;  // Where its window ends.
  std::atomic<std::size_t> pushed_{0};
  std::size_t popped_seen_ = 0;
  Segment* spare_ = nullptr;
  SpinLock spare_lock_;

  alignas(kCacheLine) SpinLock front_lock_;
  std::atomic<bool> is_watched_{false};  // Set under both locks.
  Cursor front_{.segment = &origin_};
  std::atomic<std::size_t> popped_{0};
  std::atomic<std::size_t> pushed_seen_{0};
  std::atomic<std::size_t> front_limit_{0};  // What `popped_` is at the end of its window,
  std::size_t popped_at_end_ = 0;            // and of its segment.
};

}  // namespace weft::detail
