// Work that arrives while the only worker is busy with a tree that never ends.
#include <ranges>
#include <set>
#include <thread>
#include <vector>

#include "support.hpp"

namespace weft {
namespace {

using namespace support;

class BesideATree : public testing::TestWithParam<Forks> {
 protected:
  void start_endless_tree() {
    load_.launch(tree_.grow(kEndless));
    tree_.await_leaves(1000);
  }

  /// Whether a backlog ran in a few goes, given how many leaves had run when each of its tasks did.
  static bool drained_at_once(const std::vector<long>& leaves) {
    return std::set(leaves.begin(), leaves.end()).size() < leaves.size() / 4;
  }

  /// Far more than the depth needs, and far fewer than a tree that unfolds breadth first has.
  static constexpr int kFewFrames = 4000;

  Tree tree_{.forks = GetParam()};
  Pool pool_{{.core_threads = 1}};
  OwnedScope load_{pool_.cpu()};
};

TEST_P(BesideATree, ASmallTreeEnds) {
  start_endless_tree();
  Tree small{.forks = GetParam()};
  run_blocking(pool_.cpu(), small.grow(12));
  EXPECT_EQ(small.leaves, 1 << 12);
  tree_.await_leaves(tree_.leaves + 1000);
}

TEST_P(BesideATree, AHopFromMainComesBack) {
  start_endless_tree();
  MainLoop loop;
  EXPECT_TRUE(loop.run(with_context(pool_.cpu(), [&] { return pool_.scheduler().owns_this_thread(); })));
}

TEST_P(BesideATree, ABacklogFromOutsideDrainsAtOnce) {
  start_endless_tree();
  std::vector<long> leaves(400);
  Latch held;
  Latch queued;
  Latch ran(static_cast<int>(leaves.size()));
  pool_.cpu().dispatch([&] {
    held.count_down();
    queued.wait();
  });
  held.wait();
  for (long& seen : leaves) {
    pool_.cpu().dispatch([&] {
      seen = tree_.leaves;
      ran.count_down();
    });
  }
  queued.count_down();
  ran.wait();
  EXPECT_TRUE(drained_at_once(leaves));
}

TEST_P(BesideATree, ABacklogOfTimersDrainsAtOnce) {
  start_endless_tree();
  std::vector<long> leaves(400);
  run_blocking(pool_.cpu(), [&](Scope& scope) {
    for (long& seen : leaves) {
      scope.launch(Start::Undispatched, [&]() -> Task<> {
        co_await delay(1ms);
        seen = tree_.leaves;
      });
    }
    const Instant all_due = Clock::now() + 1ms;
    spin_until([&] { return Clock::now() > all_due; });
  });
  EXPECT_TRUE(drained_at_once(leaves));
}

TEST_P(BesideATree, ALaunchThatItHasBuriedStartsThoughOthersKeepYielding) {
  load_.launch([]() -> Task<> {
    for (;;) co_await yield();
  });
  Latch started;
  load_.launch([&](Scope& scope) {
    scope.launch([&] { started.count_down(); });
    return await_all(tree_.grow(kEndless), tree_.grow(kEndless));
  });
  started.wait();
  run_blocking(load_.close());
  EXPECT_EQ(tree_.frames.now(), 0);
}

TEST_P(BesideATree, ALaunchThatAYieldingTreeHasBuriedStarts) {
  start_endless_tree();
  Tree yielding{.forks = Forks::Yielding};
  Latch started;
  load_.launch([&](Scope& scope) {
    scope.launch([&] { started.count_down(); });
    return await_all(yielding.grow(kEndless), yielding.grow(kEndless));
  });
  started.wait();
  run_blocking(load_.close());
  EXPECT_EQ(yielding.frames.now(), 0);
}

TEST_P(BesideATree, ItsOpenFramesFollowItsDepth) {
  start_endless_tree();
  tree_.await_leaves(100'000);
  EXPECT_LT(tree_.frames.peak(), kFewFrames);
}

// The monitor moves a stuck worker's lines to the global queue, from where they come back.
TEST_P(BesideATree, ItsOpenFramesFollowItsDepthThoughItsWorkerKeepsGettingStuck) {
  tree_.on_leaf = [&] {
    if (tree_.leaves % 100 == 0) std::this_thread::sleep_for(3ms);
  };
  Latch released;
  const Pool pool({.core_threads = 2});  // The monitor moves a stuck worker's tasks only if there is another.
  pool.cpu().dispatch([&] { released.wait(); });
  const OwnedScope scope{pool.cpu()};
  scope.launch(tree_.grow(kEndless));
  tree_.await_leaves(20'000);
  EXPECT_LT(tree_.frames.peak(), kFewFrames);
  released.count_down();
}

TEST_P(BesideATree, ItsOpenFramesFollowItsDepthOnSeveralWorkers) {
  const Pool pool({.core_threads = 3});
  run_blocking(pool.cpu(), tree_.grow(16));
  EXPECT_EQ(tree_.leaves, 1 << 16);
  EXPECT_LT(tree_.frames.peak(), kFewFrames);
}

TEST_P(BesideATree, ItsCancellationLetsNoMoreThanItsOpenFramesRun) {
  start_endless_tree();
  load_.job().cancel_children();
  const long at_cancellation = tree_.leaves;
  run_blocking(load_.close());
  EXPECT_LE(tree_.leaves - at_cancellation, tree_.frames.peak());
  EXPECT_EQ(tree_.frames.now(), 0);
}

TEST_P(BesideATree, ATimeoutEndsIt) {
  EXPECT_FALSE(run_blocking(pool_.cpu(), with_timeout_or_null(2ms, tree_.grow(kEndless))));
  EXPECT_EQ(tree_.frames.now(), 0);
  EXPECT_LT(tree_.frames.peak(), kFewFrames);
}

TEST_P(BesideATree, AFailureInOneLeafEndsIt) {
  tree_.on_leaf = [&] {
    if (tree_.leaves == 20'000) throw Boom();
  };
  EXPECT_THROW(run_blocking(pool_.cpu(), tree_.grow(kEndless)), Boom);
  EXPECT_EQ(tree_.frames.now(), 0);
  EXPECT_LT(tree_.frames.peak(), kFewFrames);
}

std::string name_of_forks(const testing::TestParamInfo<Forks>& info) {
  return std::array{"Branches", "Jobs", "Yields"}.at(static_cast<std::size_t>(info.param));
}

INSTANTIATE_TEST_SUITE_P(Of, BesideATree, testing::Values(Forks::AwaitAll, Forks::Async, Forks::Yielding),
                         name_of_forks);

TEST(ATreeThatYields, LetsABuriedBranchStartBesideATreeThatDoesNot) {
  Tree busy;
  Tree yielding{.forks = Forks::Yielding};
  Latch started;
  const auto start = [&]() -> Task<> { co_return started.count_down(); };
  const Pool pool({.core_threads = 1});
  OwnedScope load{pool.cpu()};
  load.launch(busy.grow(kEndless));
  busy.await_leaves(1000);
  load.launch([&]() -> Task<> { co_await await_all(yielding.grow(kEndless), start()); });
  started.wait();
  run_blocking(load.close());
  EXPECT_EQ(yielding.frames.now(), 0);
}

TEST(AFork, GivesWayOnTheWayDown) {
  const Pool pool({.core_threads = 1});
  std::atomic<bool> has_run{false};
  int depth = 0;
  const std::function<Task<>()> descend = [&]() -> Task<> {
    if (depth == 0) std::thread([&] { pool.cpu().dispatch([&] { has_run = true; }); }).join();
    if (has_run) co_return;
    ++depth;
    std::this_thread::sleep_for(3ms);
    co_await await_all(descend(), []() -> Task<> { co_return; });
  };
  run_blocking(pool.cpu(), descend());
  EXPECT_LT(depth, 100);
}

TEST(ATreeOfLaunches, ThatYieldsInEachCallDoesNotUnfoldBreadthFirst) {
  constexpr int kHeight = 16;
  const Pool pool({.core_threads = 1});
  Gauge frames;
  const std::function<Task<>(int)> grow = [&](int height) -> Task<> {
    frames.enter();
    co_await yield();
    co_await coroutine_scope([&](Scope& scope) {
      for (int i = 0; i < 2 && height != 0; ++i) scope.launch(grow(height - 1));
    });
    frames.leave();
  };
  run_blocking(pool.cpu(), grow(kHeight));
  EXPECT_LT(frames.peak(), (1 << kHeight) / 8);
}

// Else a canceller that is slower than the workers never catches up with a tree that grows.
TEST(ALongCancellation, ReachesAShallowJobBeforeItFinishesWithADeepSibling) {
  const Pool pool({.core_threads = 1});
  Log log;
  std::atomic<int> waiting{0};
  const std::function<Task<>(int, const char*)> wait_below = [&](int depth, const char* name) -> Task<> {
    if (depth != 0) co_return co_await coroutine_scope(wait_below(depth - 1, name));
    Continuation<> held;
    co_await suspend_cancellable([&](const CancellableContinuation<>& continuation) {
      held = continuation;
      continuation.on_cancellation([&] { log.add(name); });
      ++waiting;
    });
  };
  const Job root = global_scope().launch(pool.cpu(), [&](Scope& scope) {
    scope.launch(wait_below(2000, "deep"));
    scope.launch(wait_below(2, "shallow"));
  });
  spin_until([&] { return waiting == 2 && pool.metrics().running_workers == 0; });
  run_blocking(root.cancel_and_join());
  EXPECT_EQ(log.lines(), (std::vector<std::string>{"shallow", "deep"}));
}

// The cancellation marks the loop's scope, and is held up at that level before it reaches the loop's children.
TEST(ALongCancellation, NeverLetsForEachConcurrentReturnWithItemsLeft) {
  const Pool pool({.core_threads = 2});
  std::atomic<bool> has_begun{false};
  Latch is_waiting;
  Latch loop_ended;
  Continuation<> held;
  bool has_returned = true;
  const auto loop = [&]() -> Task<> {
    const auto visit = [&](std::uint64_t /*item*/) { has_begun = true; };
    has_returned = (co_await attempt(for_each_concurrent(std::views::iota(std::uint64_t{0}), 1, visit))).ok();
    loop_ended.count_down();
  };
  const auto hold_up = [&](const CancellableContinuation<>& continuation) {
    held = continuation;
    continuation.on_cancellation([&] { loop_ended.wait(); });
    is_waiting.count_down();
  };
  const std::function<Task<>(int)> below = [&](int depth) -> Task<> {
    if (depth != 0) co_return co_await coroutine_scope(below(depth - 1));
    co_await coroutine_scope([&](Scope& scope) {
      scope.launch(loop);
      scope.launch(coroutine_scope(suspend_cancellable(hold_up)));
    });
  };
  const Job root = global_scope().launch(pool.cpu(), below(300));
  is_waiting.wait();
  spin_until([&] { return has_begun && pool.metrics().running_workers == 1; });
  run_blocking(root.cancel_and_join());
  EXPECT_FALSE(has_returned);
}

TEST(BehindEndlessForks, ChildrenStartInAFewGoes) {
  const Pool pool({.core_threads = 1});
  std::vector<long> steps_before(400, -1);
  long steps = 0;
  std::size_t started = 0;
  run_blocking(pool.cpu(), [&](Scope& scope) -> Task<> {
    for (long& seen : steps_before) {
      scope.launch([&] {
        seen = steps;
        ++started;
      });
    }
    while (started < steps_before.size()) co_await scope.async([&] { ++steps; });
  });
  EXPECT_LT(std::set(steps_before.begin(), steps_before.end()).size(), steps_before.size() / 4);
}

}  // namespace
}  // namespace weft
