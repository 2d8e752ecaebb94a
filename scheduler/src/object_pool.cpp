#include <algorithm>
#include <array>
#include <utility>
#include <weft/scheduler/object_pool.hpp>
#include <weft/scheduler/spin_lock.hpp>

// Defined only if the program, not necessarily this library, was built with AddressSanitizer.
// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] void __asan_init();

namespace weft::detail {
namespace {

constexpr std::size_t kMagazineBytes = 16384;
constexpr std::size_t kDepotMagazines = 16;

std::size_t magazine_blocks(std::size_t bin) { return kMagazineBytes / pool_block_size(bin); }

void free_blocks(FreeBlock* block) noexcept {
  while (block != nullptr) ::operator delete(std::exchange(block, block->next));
}

/// Full magazines of one size, on their way from a thread that frees to one that allocates.
class Depot {
 public:
  void put(FreeBlock* magazine) noexcept {
    {
      const SpinGuard guard(lock_);
      if (count_ < magazines_.size()) {
        magazines_[count_++] = magazine;
        return;
      }
    }
    free_blocks(magazine);
  }

  FreeBlock* take() noexcept {
    const SpinGuard guard(lock_);
    return count_ == 0 ? nullptr : magazines_[--count_];
  }

 private:
  SpinLock lock_;
  std::size_t count_ = 0;
  std::array<FreeBlock*, kDepotMagazines> magazines_{};
};

constinit std::array<Depot, kPoolBins> depots;
constinit std::array<PoolBin, kPoolBins> no_bins;

struct ThreadCache {
  std::array<PoolBin, kPoolBins> bins;
  std::array<FreeBlock*, kPoolBins> spares{};  // A full magazine, or none.
};

constinit thread_local ThreadCache* thread_cache = nullptr;
constinit thread_local bool thread_ending = false;

struct CacheOwner {
  CacheOwner() = default;
  CacheOwner(const CacheOwner&) = delete;
  CacheOwner& operator=(const CacheOwner&) = delete;

  ~CacheOwner() {
    thread_ending = true;  // Later destructors of this thread go straight to the system allocator.
    pool_bins = no_bins.data();
    for (const PoolBin& bin : thread_cache->bins) free_blocks(bin.head);
    for (FreeBlock* spare : thread_cache->spares) free_blocks(spare);
    delete std::exchange(thread_cache, nullptr);
  }
};

/// Null if this thread keeps no blocks.
ThreadCache* open_cache() noexcept {
  if (thread_cache != nullptr || thread_ending || __asan_init != nullptr) return thread_cache;
  thread_cache = new (std::nothrow) ThreadCache;
  if (thread_cache == nullptr) return nullptr;
  static thread_local const CacheOwner owner;
  for (std::size_t bin = 0; bin < kPoolBins; ++bin) thread_cache->bins[bin].room = magazine_blocks(bin);
  pool_bins = thread_cache->bins.data();
  return thread_cache;
}

}  // namespace

WEFT_THREAD_LOCAL PoolBin* pool_bins = no_bins.data();

void* pool_allocate_slow(std::size_t size) {
  const std::size_t bin = pool_bin_of(size);
  if (bin >= kPoolBins) return ::operator new(size);
  if (ThreadCache* cache = open_cache()) {
    FreeBlock* magazine = std::exchange(cache->spares[bin], nullptr);
    if (magazine == nullptr) magazine = depots[bin].take();
    if (magazine != nullptr) {
      cache->bins[bin] = {.head = magazine->next, .room = 1};
      return magazine;
    }
  }
  return ::operator new(pool_block_size(bin));
}

void pool_free_slow(void* block, std::size_t size) noexcept {
  const std::size_t bin = pool_bin_of(size);
  ThreadCache* cache = bin < kPoolBins ? open_cache() : nullptr;
  if (cache == nullptr) {
    ::operator delete(block);
    return;
  }
  if (FreeBlock* surplus = std::exchange(cache->spares[bin], cache->bins[bin].head)) depots[bin].put(surplus);
  cache->bins[bin] = {.head = ::new (block) FreeBlock{nullptr}, .room = magazine_blocks(bin) - 1};
}

}  // namespace weft::detail
