#include <algorithm>
#include <array>
#include <utility>
#include <weft/scheduler/object_pool.hpp>

#include <weft/scheduler/os.hpp>
#include <weft/scheduler/sanitizers.hpp>
#include "slabs.hpp"

namespace weft::detail {
namespace {

// The allocator may keep a freed block's pages for good: glibc does, for tens of megabytes.
constexpr std::size_t kLargeBlock = std::size_t{4} << 20;

std::size_t slab_blocks(std::size_t bin) { return kSlabSpan / pool_block_size(bin); }

// Enough, even of large frames, for one path down a tree with a wide fan-out.
std::size_t magazine_blocks(std::size_t bin) { return std::max<std::size_t>(slab_blocks(bin), 64); }

bool is_pooled(std::size_t bin) { return bin < kPoolBins && !has_address_sanitizer(); }

/// At the scattered end of a burst, each block that a thread kept would hold on to a slab of its own, and nothing says
/// that the thread will call weft again. So while its blocks empty over twice as many slabs as they would fill, a bin
/// is *shut*: it has no room, and what is freed goes straight back. An allocation opens it.
struct ThreadCache {
  void drain(std::size_t bin, std::size_t room) noexcept {
    return_blocks(bin, std::exchange(pool_bins[bin], {.head = nullptr, .room = room}).head);
    return_blocks(bin, std::exchange(spares[bin], nullptr));
    shut_for[bin] = room == 0 ? magazine_blocks(bin) : 0;
  }

  /// When the bin has no room.
  void take(std::size_t bin, FreeBlock* freed) noexcept {
    const std::size_t magazine = magazine_blocks(bin);
    const auto worth_of = [bin](FreeBlock* blocks) { return return_blocks(bin, blocks) * slab_blocks(bin) / 2; };
    if (shut_for[bin] != 0) {
      shut_for[bin] = std::min(shut_for[bin] - 1 + worth_of(freed), 2 * magazine);
      return;
    }
    const std::size_t worth = worth_of(std::exchange(spares[bin], pool_bins[bin].head));
    pool_bins[bin] = {.head = freed, .room = magazine - 1};
    if (worth > 2 * magazine) drain(bin, 0);
  }

  std::array<FreeBlock*, kPoolBins> spares{};     // A full magazine, or none.
  std::array<std::size_t, kPoolBins> shut_for{};  // How many more blocks, unless they empty slabs.
};

constinit thread_local ThreadCache* thread_cache = nullptr;
constinit thread_local bool thread_ending = false;

void close_cache() noexcept {
  trim_pool_cache();
  thread_ending = true;  // What is left of this thread goes straight to the slabs.
  std::ranges::fill(pool_bins, PoolBin());
  delete std::exchange(thread_cache, nullptr);
}

/// Null if this thread keeps no blocks.
ThreadCache* open_cache() noexcept {
  if (thread_cache != nullptr || thread_ending) return thread_cache;
  thread_cache = new (std::nothrow) ThreadCache;
  if (thread_cache == nullptr) return nullptr;
  for (std::size_t bin = 0; bin < kPoolBins; ++bin) pool_bins[bin].room = magazine_blocks(bin);
  if (!os::at_thread_exit(close_cache)) close_cache();
  return thread_cache;
}

/// What a block that is not pooled must ask of operator new. Zero if it gives that much anyway.
std::size_t extra_alignment(std::size_t size) {
  const std::size_t alignment = size & (0 - size);
  return alignment > __STDCPP_DEFAULT_NEW_ALIGNMENT__ ? alignment : 0;
}

void* allocate_unpooled(std::size_t size) {
  if (const std::size_t alignment = extra_alignment(size)) return ::operator new(size, std::align_val_t{alignment});
  return ::operator new(size);
}

// Not with `?:`, of which Clang 19 calls both sides if they are operator delete.
void free_unpooled(void* block, std::size_t size) noexcept {
  if (size >= kLargeBlock) os::discard_pages(block, size);
  if (const std::size_t alignment = extra_alignment(size)) {
    ::operator delete(block, std::align_val_t{alignment});
  } else {
    ::operator delete(block);
  }
}

}  // namespace

WEFT_THREAD_LOCAL PoolBin pool_bins[kPoolBins];

void* pool_allocate_slow(std::size_t size) {
  const std::size_t bin = pool_bin_of(size);
  if (!is_pooled(bin)) return allocate_unpooled(size);
  ThreadCache* cache = open_cache();
  FreeBlock* blocks = cache != nullptr ? std::exchange(cache->spares[bin], nullptr) : nullptr;
  std::size_t room = 1;
  if (blocks == nullptr) {
    blocks = take_blocks(bin);
    room += magazine_blocks(bin) - slab_blocks(bin);
  }
  if (cache != nullptr) {
    pool_bins[bin] = {.head = blocks->next, .room = room};
    cache->shut_for[bin] = 0;
  } else {
    return_blocks(bin, blocks->next);
  }
  return blocks;
}

void pool_free_slow(void* block, std::size_t size) noexcept {
  const std::size_t bin = pool_bin_of(size);
  if (!is_pooled(bin)) return free_unpooled(block, size);
  auto* const freed = ::new (block) FreeBlock{nullptr};
  if (ThreadCache* cache = open_cache()) return cache->take(bin, freed);
  return_blocks(bin, freed);
}

void trim_pool_cache() noexcept {
  for (std::size_t bin = 0; thread_cache != nullptr && bin < kPoolBins; ++bin) {
    thread_cache->drain(bin, magazine_blocks(bin));
  }
}

}  // namespace weft::detail
