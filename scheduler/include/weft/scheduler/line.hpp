#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <weft/scheduler/runnable.hpp>

namespace weft::detail {

/// A queued task, and whether it is independent work or a part of a computation that is being awaited. May be empty.
class Entry {
 public:
  Entry() = default;
  constexpr explicit Entry(std::nullptr_t) noexcept : bits_(0) {}
  Entry(const Runnable& task, bool independent) noexcept
      : bits_(reinterpret_cast<std::uintptr_t>(&task) | (independent ? 1 : 0)) {}

  Runnable* task() const noexcept {
    return reinterpret_cast<Runnable*>(bits_ & ~std::uintptr_t{1});  // NOLINT(performance-no-int-to-ptr)
  }
  bool is_independent() const noexcept { return (bits_ & 1) != 0; }
  explicit operator bool() const noexcept { return bits_ != 0; }

 private:
  std::uintptr_t bits_;
};

/// One line of work: a deque of tasks, which its worker runs newest first and thieves take oldest first. Its owner
/// does the locking. The entry before the oldest is always empty, so the newest is read with no test of the size.
class Line {
 public:
  Line() = default;
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  ~Line();

  /// False if it is full and cannot grow.
  [[nodiscard]] bool push(Entry entry) noexcept { return try_push(entry) || (make_room() && try_push(entry)); }

  /// False if it is full.
  [[nodiscard]] WEFT_ALWAYS_INLINE bool try_push(Entry entry) noexcept {
    Entry* const place = end();
    if (place == limit_) [[unlikely]] {
      return false;
    }
    *place = entry;
    end_.store(place + 1, std::memory_order_relaxed);
    return true;
  }

  Entry newest() const noexcept { return end()[-1]; }
  /// It is not empty.
  void drop_newest() noexcept { end_.store(end() - 1, std::memory_order_relaxed); }
  Entry pop_oldest() noexcept;

  /// Offers its `count` oldest entries to `try_take`, oldest first, and removes those that it takes.
  template <class TryTake>
  void offer(std::size_t count, TryTake try_take) noexcept {
    for (Entry* each = begin(); each != begin() + count; ++each) {
      if (try_take(*each)) *each = Entry(nullptr);
    }
    close_gaps(count);
  }

  void swap(Line& other) noexcept;
  /// It is empty, and its work is done: it counts no more, and frees its buffer if that is large.
  void close() noexcept;

  /// Has it count in `lines` until it is closed or destroyed, wherever its tasks are moved meanwhile.
  void count_in(std::atomic_size_t& lines) noexcept;
  bool is_counted() const noexcept { return counted_in_ != nullptr; }

  Entry* begin() const noexcept { return begin_.load(std::memory_order_relaxed); }
  Entry* end() const noexcept { return end_.load(std::memory_order_relaxed); }
  /// With no lock, it is only a hint.
  std::size_t size() const noexcept {
    const auto bytes = reinterpret_cast<std::intptr_t>(end()) - reinterpret_cast<std::intptr_t>(begin());
    return bytes > 0 ? static_cast<std::size_t>(bytes) / sizeof(Entry) : 0;
  }

  /// Counts the yields in a row of `task`, with the line as it is now.
  std::uint32_t count_yield(const Runnable& task) noexcept;

 private:
  void close_gaps(std::size_t count) noexcept;
  bool make_room() noexcept;
  void free_buffer() noexcept;
  void stop_counting() noexcept;

  static inline constinit Entry no_buffer_{nullptr};

  std::atomic<Entry*> end_{&no_buffer_ + 1};
  Entry* limit_ = &no_buffer_ + 1;
  std::atomic<Entry*> begin_{&no_buffer_ + 1};
  Entry* buffer_ = nullptr;
  std::atomic_size_t* counted_in_ = nullptr;
  const Runnable* yielder_ = nullptr;
  const Entry* yielded_at_ = nullptr;
  std::uint32_t yields_ = 0;
};

}  // namespace weft::detail
