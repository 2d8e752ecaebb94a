#include "slabs.hpp"

#include <array>
#include <cstdint>
#include <utility>
#include <weft/scheduler/atomics.hpp>
#include <weft/scheduler/spin_lock.hpp>

#include "os/os.hpp"
#include "prefetch.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t kSlabBytes = kSlabSpan - 16;  // The rest is the allocator's header of the next.
constexpr std::size_t kStagger = 13 * kCacheLine;
constexpr std::size_t kMostEmptySlabs = 64;
constexpr std::size_t kMostSlabsPassedOver = 32;

/// Lies at the start of its slab, which is aligned to its span. Its size's Shelf guards it.
struct alignas(kCacheLine) Slab {
  Slab* previous = nullptr;
  Slab* next = nullptr;
  FreeBlock* free = nullptr;  // It is on the shelf while it has any.
  std::uint32_t free_count = 0;
  std::uint32_t capacity = 0;
};

Slab& slab_of(const FreeBlock* block) noexcept {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return *reinterpret_cast<Slab*>(reinterpret_cast<std::uintptr_t>(block) & ~(kSlabSpan - 1));
}

/// The slabs of one size that have both free blocks and blocks that are out.
class alignas(kCacheLine) Shelf {
 public:
  /// All the free blocks of one slab, or null if it has no more slabs than `leave`.
  FreeBlock* take(std::size_t leave) noexcept {
    const SpinGuard guard(lock_);
    if (count_ <= leave) return nullptr;
    Slab* slab = first_;
    unlink(*slab);
    slab->free_count = 0;
    return std::exchange(slab->free, nullptr);
  }

  /// A run of `count` blocks of one slab. True if that empties the slab, which is then the caller's.
  bool put(Slab& slab, FreeBlock& first, FreeBlock& last, std::uint32_t count) noexcept {
    const SpinGuard guard(lock_);
    last.next = std::exchange(slab.free, &first);
    if (last.next == nullptr) link(slab);
    slab.free_count += count;
    if (slab.free_count != slab.capacity) return false;
    unlink(slab);
    return true;
  }

 private:
  void link(Slab& slab) noexcept {
    ++count_;
    slab.previous = nullptr;
    slab.next = std::exchange(first_, &slab);
    if (slab.next != nullptr) slab.next->previous = &slab;
  }

  void unlink(Slab& slab) noexcept {
    --count_;
    (slab.previous != nullptr ? slab.previous->next : first_) = slab.next;
    if (slab.next != nullptr) slab.next->previous = slab.previous;
  }

  SpinLock lock_;
  std::size_t count_ = 0;
  Slab* first_ = nullptr;
};

/// Empty slabs, for any size.
class alignas(kCacheLine) Spares {
 public:
  void* take() noexcept {
    const SpinGuard guard(lock_);
    return count_ == 0 ? nullptr : slabs_[--count_];
  }

  bool try_put(void* slab) noexcept {
    const SpinGuard guard(lock_);
    if (count_ == slabs_.size()) return false;
    slabs_[count_++] = slab;
    return true;
  }

 private:
  SpinLock lock_;
  std::size_t count_ = 0;
  std::array<void*, kMostEmptySlabs> slabs_{};
};

constinit std::array<Shelf, kPoolBins> shelves;
constinit Spares spare_slabs;
constinit std::atomic<std::int64_t> slabs_made{0};  // Both relaxed: they are only read for counts.
constinit std::atomic<std::int64_t> slabs_freed{0};

// The list starts at a different place for each size. Its first blocks are used over and over, and at the same place
// in every slab they would all compete for the same few sets of the cache.
FreeBlock* cut_slab(void* memory, std::size_t bin) noexcept {
  const std::size_t size = pool_block_size(bin);
  const std::size_t count = (kSlabBytes - sizeof(Slab)) / size;
  prefetch_to_write(memory, kSlabBytes);
  ::new (memory) Slab{.capacity = static_cast<std::uint32_t>(count)};
  std::byte* const first = static_cast<std::byte*>(memory) + sizeof(Slab);
  FreeBlock* blocks = nullptr;
  const auto prepend = [&](std::size_t from, std::size_t to) {
    while (to-- != from) blocks = ::new (first + (to * size)) FreeBlock{blocks};
  };
  const std::size_t start = bin * kStagger % (count * size) / size;
  prepend(0, start);
  prepend(start, count);
  return blocks;
}

}  // namespace

SlabCounts slab_counts() noexcept { return {.made = slabs_made.load(), .freed = slabs_freed.load()}; }

// An empty slab first: cutting it afresh fetches its lines in a stream, where following a list that another core has
// written misses on each block in turn. But only while the shelf is short, or each long-lived block could come to pin
// a slab of its own.
FreeBlock* take_blocks(std::size_t bin) {
  if (FreeBlock* blocks = shelves[bin].take(kMostSlabsPassedOver)) return blocks;
  if (void* spare = spare_slabs.take()) return cut_slab(spare, bin);
  if (FreeBlock* blocks = shelves[bin].take(0)) return blocks;
  void* memory = os::allocate_aligned(kSlabBytes, kSlabSpan);
  slabs_made.fetch_add(1, std::memory_order_relaxed);
  return cut_slab(memory, bin);
}

void return_blocks(std::size_t bin, FreeBlock* blocks) noexcept {
  while (blocks != nullptr) {
    FreeBlock& first = *blocks;
    Slab& slab = slab_of(&first);
    FreeBlock* last = &first;
    std::uint32_t count = 1;
    for (; last->next != nullptr && &slab_of(last->next) == &slab; last = last->next) ++count;
    blocks = last->next;
    if (shelves[bin].put(slab, first, *last, count) && !spare_slabs.try_put(&slab)) {
      os::free_aligned(&slab, kSlabSpan);
      slabs_freed.fetch_add(1, std::memory_order_relaxed);
    }
  }
}

}  // namespace weft::detail
