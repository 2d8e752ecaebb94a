// The monitor moves the tasks of workers that are stuck. That must cost nobody a turn, and no tree its shape.
#include <algorithm>
#include <thread>
#include <vector>

#include "support.hpp"

namespace weft {
namespace {

using namespace support;

/// The monitor moves a stuck worker's tasks only if there is another.
class BesideAStuckWorker : public OneWorkerStuck {
 protected:
  void wait_until_robbed() const {
    spin_until([this] { return pool_.metrics().local_queue_depth == 0; });
  }
};

TEST_F(BesideAStuckWorker, LongTasksKeepTheirPlacesInTheGlobalQueue) {
  constexpr int kTasks = 40;
  std::vector<int> order;
  Latch held;
  Latch queued;
  Latch done{kTasks};
  pool_.cpu().dispatch([&] {
    held.count_down();
    queued.wait();
  });
  held.wait();
  for (int task = 0; task < kTasks; ++task) {
    pool_.cpu().dispatch([&, task] {
      if (task > kTasks / 2) order.push_back(task);  // The others are the batch that shows them to be long.
      wait_until_robbed();
      done.count_down();
    });
  }
  queued.count_down();
  done.wait();
  EXPECT_TRUE(std::ranges::is_sorted(order)) << testing::PrintToString(order);
}

TEST_F(BesideAStuckWorker, ATreeOfLongTasksDoesNotUnfoldBreadthFirst) {
  constexpr int kNodes = 60;
  std::atomic<int> nodes{0};
  std::size_t lines = 0;
  const std::function<Task<>()> grow = [&]() -> Task<> {
    if (++nodes == kNodes) lines = pool_.metrics().global_queue_depth;
    if (nodes >= kNodes) co_return;
    std::this_thread::sleep_for(14ms);
    co_await await_all(grow(), grow());
  };
  run_blocking(pool_.cpu(), grow());
  EXPECT_LT(lines, kNodes / 2);
}

TEST(AStall, GivesABlockedWorkerItsTaskAndLeavesATreesLineWhole) {
  const Pool pool({.core_threads = 1});
  const CompletableDeferred<> opened;
  Latch waits;
  Latch has_run;
  Tree tree;
  std::size_t queued = 0;
  tree.on_leaf = [&] {
    if (tree.leaves != 1) return;
    opened.complete();
    has_run.wait();
    std::this_thread::sleep_for(5ms);  // For the monitor to put back the rest.
    queued = pool.metrics().global_queue_depth;
  };
  const OwnedScope scope{pool.cpu()};
  scope.launch([&] {
    run_blocking(pool.cpu(), [&]() -> Task<> {
      waits.count_down();
      co_await opened;
      has_run.count_down();
    });
  });
  waits.wait();
  scope.launch(tree.grow(kEndless));
  tree.await_leaves(2);
  EXPECT_LT(queued, kEndless / 2);
}

}  // namespace
}  // namespace weft
