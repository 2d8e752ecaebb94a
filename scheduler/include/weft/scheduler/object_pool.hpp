// Per-thread free lists for small objects: tasks, jobs and coroutine frames.
//
// Any thread may free what another allocated. A thread keeps at most two magazines of each size; a surplus one goes
// back to the slabs that its blocks were cut from, and an empty slab soon goes to the system (src/slabs.hpp).
// A block is aligned to every power of two that divides its size, and so for any type of that size.
// Under AddressSanitizer each object comes from operator new, so that a touch of a dead one is caught.
#pragma once

#include <cstddef>
#include <new>
#include <weft/scheduler/compiler.hpp>

namespace weft::detail {

struct FreeBlock {
  FreeBlock* next;
};

struct PoolBin {
  FreeBlock* head = nullptr;
  std::size_t room = 0;  // How many more blocks it takes.
};

// Up to 256 bytes, sizes go in steps of 8. Larger blocks are whole cache lines.
inline constexpr std::size_t kFineBins = 32;
inline constexpr std::size_t kPoolBins = 60;  // Up to 2 KB.

constexpr std::size_t pool_bin_of(std::size_t size) {
  return size <= kFineBins * 8 ? (size - 1) / 8 : kFineBins + ((size - 1 - (kFineBins * 8)) / 64);
}
constexpr std::size_t pool_block_size(std::size_t bin) {
  return bin < kFineBins ? (bin + 1) * 8 : (kFineBins * 8) + ((bin - kFineBins + 1) * 64);
}

/// They are empty and have no room until the thread first uses the pool, and again as it ends.
WEFT_THREAD_LOCAL extern PoolBin pool_bins[kPoolBins];

void* pool_allocate_slow(std::size_t size);
void pool_free_slow(void* block, std::size_t size) noexcept;

/// Gives back all the free blocks that this thread keeps, each of which may be holding on to a slab. For a thread that
/// has been idle for a while: its next allocation of each size takes a lock.
void trim_pool_cache() noexcept;

inline void* pool_allocate(std::size_t size) {
  if (pool_bin_of(size) < kPoolBins) [[likely]] {
    PoolBin& bin = pool_bins[pool_bin_of(size)];
    if (FreeBlock* block = bin.head) [[likely]] {
      bin.head = block->next;
      ++bin.room;
      return block;
    }
  }
  return pool_allocate_slow(size);
}

inline void pool_free(void* block, std::size_t size) noexcept {
  if (pool_bin_of(size) < kPoolBins) [[likely]] {
    PoolBin& bin = pool_bins[pool_bin_of(size)];
    if (bin.room != 0) [[likely]] {
      bin.head = ::new (block) FreeBlock{bin.head};
      --bin.room;
      return;
    }
  }
  pool_free_slow(block, size);
}

/// Derive from this to be allocated from the pool.
struct Pooled {
  static void* operator new(std::size_t size) { return pool_allocate(size); }
  static void operator delete(void* block, std::size_t size) noexcept { pool_free(block, size); }
};

}  // namespace weft::detail
