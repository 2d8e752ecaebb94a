#pragma once

#include <cstddef>
#include <weft/scheduler/cache_line.hpp>
#include <weft/scheduler/object_pool.hpp>

namespace weft::detail {

/// For a short-lived container.
template <class T>
struct PoolAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  PoolAllocator() = default;
  template <class U>
  PoolAllocator(const PoolAllocator<U>& /*other*/) noexcept {}

  // Whole cache lines, which the pool then aligns as such: a fork's branches are written all the time.
  static constexpr std::size_t bytes(std::size_t count) {
    return ((count * sizeof(T)) + kCacheLine - 1) & ~(kCacheLine - 1);  // NOLINT(bugprone-sizeof-expression)
  }

  T* allocate(std::size_t count) { return static_cast<T*>(pool_allocate(bytes(count))); }
  void deallocate(T* items, std::size_t count) noexcept { pool_free(static_cast<void*>(items), bytes(count)); }

  friend bool operator==(PoolAllocator, PoolAllocator) = default;
};

}  // namespace weft::detail
