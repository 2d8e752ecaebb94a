// Where the object pool's blocks come from: 16 KB slabs from the system allocator, each cut into blocks of one size.
//
// Against a call to the system allocator for each block, a burst of jobs takes no lock for each, has no header on each,
// and lies in memory in the order it was launched. A slab is freed with its last block, apart from a few kept for
// reuse.
#pragma once

#include <cstdint>
#include <weft/scheduler/object_pool.hpp>

namespace weft::detail {

inline constexpr std::size_t kSlabSpan = 16384;

/// A list of at least one block, and at most a slab's. May throw std::bad_alloc.
FreeBlock* take_blocks(std::size_t bin);

/// Takes back a list of any length.
void return_blocks(std::size_t bin, FreeBlock* blocks) noexcept;

struct SlabCounts {
  std::int64_t made;
  std::int64_t freed;
};

/// The calls to the system allocator so far. A replaced operator new does not see them.
SlabCounts slab_counts() noexcept;

}  // namespace weft::detail
