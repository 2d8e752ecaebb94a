#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>
#include <weft/scheduler/cache_line.hpp>
#include <weft/scheduler/object_pool.hpp>
#include <weft/scheduler/prefetch.hpp>

namespace weft::flows::detail {

/// A queue in a ring that grows as it is needed, so that a large capacity costs nothing until it is used. Its owner
/// does the locking. Moving a T must not throw.
template <class T>
class Fifo {
 public:
  Fifo() = default;
  Fifo(const Fifo&) = delete;
  Fifo& operator=(const Fifo&) = delete;
  ~Fifo() {
    clear();
    free_slots();
  }

  bool empty() const noexcept { return front_ == back_; }
  std::size_t size() const noexcept { return back_ - front_; }
  /// Counted from the front.
  T& operator[](std::size_t index) const noexcept { return slots_[(front_ + index) & (slot_count_ - 1)]; }

  void reserve(std::size_t count) {
    if (count > slot_count_) [[unlikely]] {
      resize(count);
    }
  }

  /// Gives back the memory of a burst that is over, and with it what reserve() has promised.
  void shrink() noexcept {
    if (slot_count_ <= kMostKept || size() > slot_count_ / 8) [[likely]] {
      return;
    }
    try {
      resize(2 * size());
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it stays as it is.
    }
  }

  /// If it throws, nothing has been moved from.
  template <class... Args>
  void push(Args&&... args) {
    reserve(size() + 1);
    std::construct_at(&slots_[back_++ & (slot_count_ - 1)], std::forward<Args>(args)...);
  }

  /// Asks for the memory of the next `count` pushes all at once.
  void prefetch_back(std::size_t count) const noexcept {
    const std::size_t end = std::min(size() + count, slot_count_);
    for (std::size_t i = size(); i < end; i += std::max<std::size_t>(weft::detail::kCacheLine / sizeof(T), 1)) {
      weft::detail::prefetch_to_write(&(*this)[i], sizeof(T));
    }
  }

  T pop() noexcept {
    T& slot = slots_[front_++ & (slot_count_ - 1)];
    T item = std::move(slot);
    std::destroy_at(&slot);  // NOLINT(bugprone-use-after-move)
    return item;
  }

  /// Moves the first `count` of `other` to the back of this.
  void take_from(Fifo& other, std::size_t count) {
    reserve(size() + count);
    for (std::size_t i = 0; i < count; ++i) {
      T* const slot = &other[i];
      std::construct_at(&(*this)[size() + i], std::move(*slot));
      std::destroy_at(slot);
    }
    back_ += count;
    other.front_ += count;
  }

  void clear() noexcept {
    while (!empty()) pop();
  }

 private:
  static constexpr std::size_t kMostKept = 4096;

  WEFT_NOINLINE void resize(std::size_t count) {
    const std::size_t slot_count = std::bit_ceil(std::max<std::size_t>(count, 4));
    T* const slots = static_cast<T*>(weft::detail::pool_allocate(slot_count * sizeof(T)));
    const std::size_t held = size();
    for (std::size_t i = 0; i < held; ++i) std::construct_at(&slots[i], pop());
    free_slots();
    slots_ = slots;
    slot_count_ = slot_count;
    front_ = 0;
    back_ = held;
  }

  void free_slots() noexcept {
    if (slots_ != nullptr) weft::detail::pool_free(slots_, slot_count_ * sizeof(T));
  }

  T* slots_ = nullptr;
  std::size_t slot_count_ = 0;  // Zero, or a power of two.
  std::size_t front_ = 0;
  std::size_t back_ = 0;
};

}  // namespace weft::flows::detail
