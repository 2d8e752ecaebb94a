// A worker's local tasks: a deque and a one-task slot.
#pragma once

#include <cstdint>
#include <memory>
#include <new>
#include <weft/scheduler/atomics.hpp>

namespace weft::detail {

/// Chase and Lev's growable deque ("Dynamic Circular Work-Stealing Deque", SPAA 2005). The owner pushes and pops at
/// the bottom; anyone steals at the top.
///
/// Tasks are at positions [top, bottom). Only the owner writes `bottom`; `top` only grows, by CAS. The race is for
/// the last task: the owner lowers `bottom` and then reads `top`, a thief reads `top` and then `bottom`, all seq_cst,
/// so at least one sees the other, and the CAS on `top` picks the winner.
template <class T, class Atomics = StdAtomics>
class WorkDeque {
 public:
  /// `capacity` is a power of two. Nothing is allocated before the first push.
  explicit WorkDeque(std::int64_t capacity = 256) : first_capacity_(capacity) {}

  /// Owner only. False if the deque is full and cannot grow.
  [[nodiscard]] bool push(T* task) noexcept { return try_push(task) || (make_room() && try_push(task)); }

  /// The usual case of push(). False if the deque may be full.
  [[nodiscard]] bool try_push(T* task) noexcept {
    return try_push_all(1, [task] { return task; });
  }

  /// The same for `count` tasks at the price of one. `next()` gives them, newest first.
  template <class Next>
  [[nodiscard, gnu::always_inline]] bool try_push_all(std::int64_t count, Next next) noexcept {
    const std::int64_t bottom = bottom_.load(std::memory_order_relaxed);  // Our own write.
    if (bottom + count > full_at_) [[unlikely]] {
      return false;
    }
    std::int64_t position = bottom + count;
#pragma GCC unroll 1
    do {
      own_cell(--position).store(next(), std::memory_order_relaxed);  // Published by the store to `bottom`.
    } while (position != bottom);
    bottom_.store(bottom + count, std::memory_order_seq_cst);  // Also ordered before the pusher's look at Permits.
    return true;
  }

  /// Owner only: the newest task, or null.
  T* pop() noexcept {
    const std::int64_t last = bottom_.load(std::memory_order_relaxed) - 1;  // Our own write.
    if (last < top_.load(std::memory_order_relaxed)) return nullptr;        // A stale `top` is too low: only a hint.
    return claim(last) ? own_cell(last).load(std::memory_order_relaxed) : nullptr;  // Our own write.
  }

  /// Owner only: pops `task` if it is the newest. The loads are those of pop().
  [[nodiscard]] bool pop_if_newest(const T& task) noexcept {
    const std::int64_t last = bottom_.load(std::memory_order_relaxed) - 1;
    if (last < top_.load(std::memory_order_relaxed) || own_cell(last).load(std::memory_order_relaxed) != &task)
        [[unlikely]] {
      return false;
    }
    return claim(last);
  }

  /// Any thread: the oldest task, or null if there is none or a rival took it.
  T* steal() noexcept {
    std::int64_t top = top_.load(std::memory_order_seq_cst);
    if (top >= bottom_.load(std::memory_order_seq_cst)) return nullptr;
    Ring* ring = shared_.load(std::memory_order_acquire);     // Pairs with make_room().
    T* task = ring->at(top).load(std::memory_order_relaxed);  // Valid only if the CAS succeeds.
    race_point();
    return top_.compare_exchange_strong(top, top + 1, std::memory_order_seq_cst) ? task : nullptr;
  }

  /// Any thread. Zero or less means empty.
  std::int64_t size() const noexcept {
    const std::int64_t top = top_.load(std::memory_order_seq_cst);
    return bottom_.load(std::memory_order_seq_cst) - top;
  }

 private:
  template <class U>
  using Atomic = typename Atomics::template Atomic<U>;

  struct Ring {
    explicit Ring(std::int64_t size) : capacity(size), cells(new Atomic<T*>[static_cast<std::size_t>(size)]) {}
    Atomic<T*>& at(std::int64_t position) { return cells[static_cast<std::size_t>(position & (capacity - 1))]; }

    std::int64_t capacity;
    std::unique_ptr<Atomic<T*>[]> cells;
    std::unique_ptr<Ring> outgrown;  // Kept, since a slow thief may still read it.
  };

  Atomic<T*>& own_cell(std::int64_t position) noexcept { return own_cells_[position & own_mask_]; }

  /// Takes the position below `bottom`. False if a thief has.
  bool claim(std::int64_t last) noexcept {
    bottom_.store(last, std::memory_order_seq_cst);
    race_point();
    std::int64_t top = top_.load(std::memory_order_seq_cst);
    if (top < last) [[likely]] {
      return true;
    }
    race_point();
    const bool won = top == last && top_.compare_exchange_strong(top, top + 1, std::memory_order_seq_cst);
    bottom_.store(last + 1, std::memory_order_release);  // Pairs with steal()'s load.
    return won;
  }

  [[gnu::noinline]] bool make_room() noexcept {
    const std::int64_t bottom = bottom_.load(std::memory_order_relaxed);  // Our own write.
    // Pairs with steal()'s CAS: a thief has read its cell before we reuse it.
    const std::int64_t top = top_.load(std::memory_order_acquire);
    if (owned_ == nullptr || bottom - top >= owned_->capacity) {
      std::unique_ptr<Ring> ring;
      try {
        ring = std::make_unique<Ring>(owned_ == nullptr ? first_capacity_ : owned_->capacity * 2);
      } catch (const std::bad_alloc&) {
        return false;
      }
      for (std::int64_t i = top; i < bottom; ++i) {
        ring->at(i).store(owned_->at(i).load(std::memory_order_relaxed), std::memory_order_relaxed);
      }
      ring->outgrown = std::move(owned_);
      owned_ = std::move(ring);
      own_cells_ = owned_->cells.get();
      own_mask_ = owned_->capacity - 1;
      shared_.store(owned_.get(), std::memory_order_release);  // Pairs with steal()'s load.
    }
    full_at_ = top + owned_->capacity;
    return true;
  }

  alignas(kCacheLine) Atomic<std::int64_t> top_{0};
  alignas(kCacheLine) Atomic<std::int64_t> bottom_{0};
  Atomic<Ring*> shared_{nullptr};
  std::unique_ptr<Ring> owned_;
  Atomic<T*>* own_cells_ = nullptr;  // With `own_mask_`, a copy from `owned_` that spares the owner a dependent load.
  std::int64_t own_mask_ = 0;
  std::int64_t full_at_ = 0;  // Spares push() a read of the line that thieves write.
  std::int64_t first_capacity_;
};

/// Holds the task that a worker woke last. Only the owner fills it; anyone may take from it.
template <class T, class Atomics = StdAtomics>
class TaskSlot {
 public:
  /// Owner only. Returns the task that it displaces. Ordered before the owner's look at Permits.
  [[nodiscard]] T* put(T* task) noexcept { return task_.exchange(task, std::memory_order_seq_cst); }

  T* take() noexcept {
    return occupied() ? task_.exchange(nullptr, std::memory_order_acquire) : nullptr;  // Pairs with put().
  }

  bool occupied() const noexcept { return task_.load(std::memory_order_seq_cst) != nullptr; }

 private:
  typename Atomics::template Atomic<T*> task_{nullptr};
};

}  // namespace weft::detail
