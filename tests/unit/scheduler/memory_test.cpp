// The object pool's bounds, and the queues when there is no memory.
#include <gtest/gtest.h>

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <span>
#include <thread>

#include "global_queue.hpp"
#include "slabs.hpp"
#include "support/allocations.hpp"
#include "support/helpers.hpp"
#include "tasks.hpp"

namespace weft::detail {
namespace {

using namespace support;

constexpr std::size_t kSize = 100;

void free_in_any_order(std::size_t count) {
  std::vector<void*> blocks(count);
  std::ranges::generate(blocks, [] { return pool_allocate(kSize); });
  std::ranges::shuffle(blocks, std::minstd_rand(7));
  for (void* block : blocks) pool_free(block, kSize);
}

TEST(ObjectPool, ReusesAFreedBlockOfEverySmallSize) {
  for (std::size_t size = 1; size <= 2000; ++size) {
    void* block = pool_allocate(size);
    std::memset(block, 0xff, size);
    pool_free(block, size);
    const auto before = allocations();
    void* again = pool_allocate(size);
    ASSERT_EQ(allocations(), before) << size;
    pool_free(again, size);
  }
}

TEST(ObjectPool, DoesNotKeepLargeBlocks) {
  const auto before = live_allocations();
  pool_free(pool_allocate(1 << 20), 1 << 20);
  EXPECT_EQ(live_allocations(), before);
}

TEST(ObjectPool, StaysBoundedWhenOneThreadAllocatesAndAnotherFrees) {
  std::vector<void*> blocks(100'000);
  const auto before = live_allocations();
  std::thread([&] { std::ranges::generate(blocks, [] { return pool_allocate(kSize); }); }).join();
  for (void* block : blocks) pool_free(block, kSize);
  EXPECT_LT(live_allocations() - before, 70);  // Slabs: a megabyte, of ten.
}

TEST(ObjectPool, ReturnsBlocksFromTheFreeingThreadToTheAllocatingOne) {
  std::vector<void*> blocks(1000);
  CoroutineScheduler freer({.core_threads = 1});
  const auto round_trips = [&](int count) {
    const auto before = allocations();
    for (int i = 0; i < count; ++i) {
      std::ranges::generate(blocks, [] { return pool_allocate(kSize); });
      on_threads(freer, 1, TaskKind::Cpu, [&] {
        for (void* block : blocks) pool_free(block, kSize);
      });
    }
    return allocations() - before;
  };
  round_trips(5);
  EXPECT_LT(round_trips(50), 5);  // Slabs, of the 300 that so many blocks fill.
}

TEST(ObjectPool, TakesBackAThreadsBlocksWhenItEnds) {
  const auto use_one = [] { std::thread([] { pool_free(pool_allocate(kSize), kSize); }).join(); };
  use_one();  // The store sets itself up.
  const auto before = live_allocations();
  const auto slabs_before = slab_counts().in_use;
  for (int i = 0; i < 200; ++i) use_one();
  EXPECT_LE(live_allocations() - before, 1);
  EXPECT_EQ(slab_counts().in_use, slabs_before);
}

TEST(ObjectPool, ATrimFreesTheSlabsThatAThreadsCacheHeldOnTo) {
  trim_pool_cache();
  const auto before = slab_counts().in_use;
  free_in_any_order(3000);  // After a much larger burst, the cache keeps nothing in the first place.
  EXPECT_GT(slab_counts().in_use, before + 10);
  trim_pool_cache();
  EXPECT_EQ(slab_counts().in_use, before);
}

TEST(ObjectPool, AThreadKeepsNothingOfALargeBurstWithNoTrimAndThenCachesAgain) {
  std::vector<void*> later(10'000);
  std::ranges::generate(later, [] { return pool_allocate(kSize); });
  trim_pool_cache();
  const auto before = slab_counts().in_use;
  free_in_any_order(300'000);
  EXPECT_EQ(slab_counts().in_use, before);

  for (void* block : later) pool_free(block, kSize);
  EXPECT_NE(pool_bins[pool_bin_of(kSize)].head, nullptr);
}

#ifdef __linux__
bool is_resident(void* address) {
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  unsigned char state = 0;
  void* start = static_cast<char*>(address) - (reinterpret_cast<std::uintptr_t>(address) % page);
  return mincore(start, 1, &state) == 0 && (state & 1) != 0;
}

// Only from the second time on would glibc keep them.
TEST(ObjectPool, GivesALargeBlocksPagesBackToTheSystem) {
  constexpr std::size_t kLarge = 6'000'001;
  for (int round = 0; round < 3; ++round) {
    auto* const block = static_cast<char*>(std::memset(pool_allocate(kLarge), 0x5a, kLarge));
    char* const middle = block + (kLarge / 2);
    ASSERT_TRUE(is_resident(middle));
    pool_free(block, kLarge);
    EXPECT_FALSE(is_resident(middle));
  }
}

TEST(ObjectPool, GivesABurstsPagesBackToTheSystemButKeepsWhatSurvivorsHold) {
  constexpr std::size_t kEvery = 5000;
  std::vector<void*> blocks(300'000);
  std::ranges::generate(blocks, [] { return std::memset(pool_allocate(kSize), 0x5a, kSize); });
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (i % kEvery != 0) pool_free(blocks[i], kSize);
  }
  spin_until([] { return slab_counts().warm <= 128; });
  spin_until([&] { return std::ranges::count_if(blocks, is_resident) < std::ssize(blocks) / 4; });
  for (std::size_t i = 0; i < blocks.size(); i += kEvery) {
    const auto* bytes = static_cast<char*>(blocks[i]);
    EXPECT_EQ(std::string(bytes, kSize), std::string(kSize, 0x5a));
    pool_free(blocks[i], kSize);
  }
}
#endif

TEST(ObjectPool, FillsTheGapsBetweenLongLivedBlocksThoughAnotherSizeKeepsEmptyingSlabs) {
  constexpr std::size_t kOtherSize = 200;
  std::vector<void*> kept;
  kept.reserve(2000);
  std::vector<std::pair<void*, void*>> burst(2000);
  const auto before = live_allocations();
  for (int round = 0; round < 100; ++round) {
    std::ranges::generate(burst, [] { return std::pair(pool_allocate(kSize), pool_allocate(kOtherSize)); });
    for (std::size_t i = 0; i < burst.size(); ++i) {
      i % 100 == 0 ? kept.push_back(burst[i].first) : pool_free(burst[i].first, kSize);
      pool_free(burst[i].second, kOtherSize);
    }
  }
  EXPECT_LT(live_allocations() - before, 200);  // Slabs. A burst and all that is kept would fit in 52.
  for (void* block : kept) pool_free(block, kSize);
}

TEST(ObjectPool, GivesASizesFirstBlocksWholeCacheLinesAndPacksTheRest) {
  constexpr std::size_t kOddSize = 136;
  std::vector<void*> blocks(100'000);
  const auto starts_a_line = [](void* block) { return reinterpret_cast<std::uintptr_t>(block) % kCacheLine == 0; };
  for (int round = 0; round < 2; ++round) {
    const auto before = slab_counts().in_use;
    std::ranges::generate(blocks, [] { return pool_allocate(kOddSize); });
    EXPECT_TRUE(std::ranges::all_of(std::span(blocks).first(1000), starts_a_line));
    EXPECT_LT(slab_counts().in_use - before, 900);  // Packed they fill 834, and spaced out 1,177.
    for (void* block : blocks) pool_free(block, kOddSize);
    trim_pool_cache();
  }
}

TEST(ObjectPool, GivesAlignedBlocksThatNeverOverlapInWhateverOrderTheyComeAndGo) {
  struct Held {
    unsigned char* bytes;
    std::size_t size;
    unsigned char fill;
  };
  std::minstd_rand random(7);
  std::vector<Held> held;
  const auto free_one = [&] {
    std::swap(held[random() % held.size()], held.back());
    const Held last = held.back();
    held.pop_back();
    EXPECT_TRUE(std::all_of(last.bytes, last.bytes + last.size, [&](unsigned char byte) { return byte == last.fill; }));
    pool_free(last.bytes, last.size);
  };
  for (int step = 0; step < 30'000; ++step) {
    const std::size_t size = 1 + (random() % (step % 2 == 0 ? 300 : 2600));
    held.push_back({static_cast<unsigned char*>(pool_allocate(size)), size, static_cast<unsigned char>(step)});
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(held.back().bytes) % (size & (0 - size)), 0U) << size;
    std::memset(held.back().bytes, held.back().fill, size);
    if (step % 10'000 == 9'999) {
      while (held.size() > 100) free_one();
    }
  }
  while (!held.empty()) free_one();
}

TEST(GlobalQueue, KeepsABurstInOrderAndLittleOfItsMemory) {
  std::vector<Step> tasks(300'000);
  GlobalQueue queue;
  GlobalQueue::Consumer consumer(queue);
  const auto before = live_allocations();
  std::size_t taken = 0;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    queue.push(tasks[i]);
    if (i % 3 != 0) continue;
    ASSERT_EQ(consumer.pop(), &tasks[taken++]);
  }
  for (std::array<Runnable*, 7> batch{}; !queue.empty();) {
    for (Runnable* task : std::span(batch.data(), consumer.pop(batch))) ASSERT_EQ(task, &tasks[taken++]);
  }
  EXPECT_EQ(taken, tasks.size());
  EXPECT_LT(live_allocations() - before, 150);  // Blocks of 32 cells, of the 6,250 that the backlog would fill.
}

TEST(GlobalQueue, KeepsTasksInItsOverflowListWhenItCannotAllocate) {
  std::vector<Step> tasks(3000);
  GlobalQueue queue;
  GlobalQueue::Consumer consumer(queue);
  const auto push = [&](std::size_t from) {
    for (std::size_t i = from; i < from + 1000; ++i) queue.push(tasks[i]);
  };
  const auto push_with_no_memory = [&](std::size_t from) {
    const NoMemory none;
    push(from);
  };
  const auto pop = [&](std::size_t from) {
    for (std::size_t i = from; i < from + 1000; ++i) ASSERT_EQ(consumer.pop(), &tasks[i]);
  };
  push_with_no_memory(0);  // Not even for a producer.
  pop(0);
  push(1000);
  push_with_no_memory(2000);
  pop(1000);
  pop(2000);
  EXPECT_TRUE(queue.empty());
}

TEST(WorkDeque, ThatCannotGrowLosesNoTask) {
  constexpr int kTasks = 2000;
  std::atomic<int> ran{0};
  std::vector<Step> tasks(kTasks, Step([&] { ++ran; }));
  CoroutineScheduler pool({.core_threads = 1});
  on_threads(pool, 1, TaskKind::Cpu, [&] {
    const NoMemory none;
    for (Step& task : tasks) pool.dispatch(task);
  });
  pool.shutdown();
  EXPECT_EQ(ran, kTasks);
}

}  // namespace
}  // namespace weft::detail
