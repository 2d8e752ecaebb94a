#include "slabs.hpp"

#include <array>
#include <cstdint>
#include <utility>
#include <weft/scheduler/cache_line.hpp>
#include <weft/scheduler/spin_lock.hpp>

#include <weft/scheduler/os.hpp>
#include <weft/scheduler/prefetch.hpp>

namespace weft::detail {
namespace {

constexpr std::size_t kStagger = 13 * kCacheLine;
constexpr std::size_t kMostSlabsPassedOver = 32;
// Of one size. Enough for each of 64 workers to have two.
constexpr std::size_t kMostSpacedSlabs = 128;

/// Lies at the start of its slab, which is aligned to its span. Its size's Shelf guards it.
struct alignas(kCacheLine) Slab {
  SlabStore::Chunk* chunk;
  Links<Slab> links{};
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
    Slab* slab = slabs_.front();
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
    --in_use_;
    return true;
  }

  /// Counts a slab that is about to be cut, and gives the number that were in use before.
  std::size_t count_new_slab() noexcept {
    const SpinGuard guard(lock_);
    return in_use_++;
  }

  SpinLock& lock() noexcept { return lock_; }

 private:
  void link(Slab& slab) noexcept {
    ++count_;
    slabs_.push_front(slab);
  }

  void unlink(Slab& slab) noexcept {
    --count_;
    slabs_.remove(slab);
  }

  SpinLock lock_;
  std::size_t count_ = 0;
  std::size_t in_use_ = 0;  // Also those that have no free block.
  LinkedList<Slab, &Slab::links> slabs_;
};

constinit std::array<Shelf, kPoolBins> shelves;
constinit SlabStore store;

// So that a forked child finds no lock held by a thread that it does not have.
WEFT_AT_START void guard_slabs_against_fork() {
  static constexpr auto kAfter = [](bool in_child) {
    store.after_fork(in_child);
    for (Shelf& shelf : shelves) shelf.lock().unlock();
  };
  const auto before = [] {
    for (Shelf& shelf : shelves) shelf.lock().lock();
    store.before_fork();
  };
  os::on_fork(before, [] { kAfter(false); }, [] { kAfter(true); });
}

// Thieves carry blocks off, and two neighbours in one cache line then slow two cores for as long as they are reused. So
// a size's first slabs, whose blocks are reused most, give each whole lines. Later ones are packed, to spare memory.
std::size_t spacing_in_new_slab(std::size_t bin) noexcept {
  const std::size_t size = pool_block_size(bin);
  const bool is_spaced = shelves[bin].count_new_slab() < kMostSpacedSlabs && size > kCacheLine / 2;
  return is_spaced ? (size + kCacheLine - 1) / kCacheLine * kCacheLine : size;
}

// The blocks end where the slab does, which aligns each to every power of two that divides its size.
//
// The list starts at a different place for each size. Its first blocks are used over and over, and at the same place
// in every slab they would all compete for the same few sets of the cache.
FreeBlock* cut_slab(SlabStore::Memory memory, std::size_t bin) noexcept {
  const std::size_t size = spacing_in_new_slab(bin);
  const std::size_t count = (kSlabSpan - sizeof(Slab)) / size;
  prefetch_to_write(memory.start, kSlabSpan);
  ::new (memory.start) Slab{.chunk = memory.chunk, .capacity = static_cast<std::uint32_t>(count)};
  std::byte* const first = memory.start + kSlabSpan - (count * size);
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

SlabCounts slab_counts() noexcept { return store.counts(); }

// An empty slab first: cutting it afresh fetches its lines in a stream, where following a list that another core has
// written misses on each block in turn. But only while the shelf is short, or each long-lived block could come to pin
// a slab of its own.
FreeBlock* take_blocks(std::size_t bin) {
  if (FreeBlock* blocks = shelves[bin].take(kMostSlabsPassedOver)) return blocks;
  if (const SlabStore::Memory warm = store.take_warm(); warm.start != nullptr) return cut_slab(warm, bin);
  if (FreeBlock* blocks = shelves[bin].take(0)) return blocks;
  return cut_slab(store.take_cold(), bin);
}

std::size_t return_blocks(std::size_t bin, FreeBlock* blocks) noexcept {
  std::size_t emptied = 0;
  while (blocks != nullptr) {
    FreeBlock& first = *blocks;
    Slab& slab = slab_of(&first);
    FreeBlock* last = &first;
    std::uint32_t count = 1;
    for (; last->next != nullptr && &slab_of(last->next) == &slab; last = last->next) ++count;
    blocks = last->next;
    if (!shelves[bin].put(slab, first, *last, count)) continue;
    store.put({reinterpret_cast<std::byte*>(&slab), slab.chunk});
    ++emptied;
  }
  return emptied;
}

}  // namespace weft::detail
