// The object pool's bounds, and the queues when there is no memory.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <thread>

#include "global_queue.hpp"
#include "support/allocations.hpp"
#include "tasks.hpp"

namespace weft::detail {
namespace {

using namespace support;

constexpr std::size_t kSize = 100;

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
  EXPECT_LT(live_allocations() - before, 5000);  // Half a megabyte.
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
  EXPECT_LT(round_trips(50), 1000);  // Of 50,000.
}

TEST(ObjectPool, FreesAThreadsBlocksWhenItEnds) {
  const auto before = live_allocations();
  std::thread([] { pool_free(pool_allocate(kSize), kSize); }).join();
  EXPECT_LE(live_allocations(), before);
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
  push_with_no_memory(0);  // Not even for a producer.
  push(1000);
  push_with_no_memory(2000);
  ASSERT_EQ(queue.size(), 3000);
  std::set<Runnable*> taken;
  while (!queue.empty()) {
    if (Runnable* task = consumer.pop()) taken.insert(task);
  }
  EXPECT_EQ(taken.size(), tasks.size());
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
