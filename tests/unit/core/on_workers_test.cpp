// What must stay true when a worker goes straight from one job to the next, and when threads share a failure.
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <thread>

#include "harness.hpp"

namespace weft {
namespace {

using namespace support;

/// With one worker, the newest child runs first, and its siblings after it in a row.
class OneWorker : public testing::Test {
 protected:
  OneWorker() { stop_clock(pool_.scheduler()); }

  Pool pool_{{.core_threads = 1}};
  Log log_;
};

TEST_F(OneWorker, AScopeEndsWhenTheSiblingThatRanNextEndsLater) {
  const CompletableDeferred<> gate;
  Latch waiting;
  const std::jthread opener([&] {
    waiting.wait();
    gate.complete();
  });
  run(pool_.cpu(), [&](Scope& scope) -> Task<> {
    scope.launch([&]() -> Task<> {
      waiting.count_down();
      co_await gate;
      log_.add("waited");
    });
    scope.launch([&] { log_.add("at once"); });
    co_return;
  });
  EXPECT_EQ(log_.lines(), (Lines{"at once", "waited"}));
}

// The child runs inside its parent's await, on the same stack.
TEST(CalledChild, ThatBlocksDoesNotHoldUpItsCancelledParent) {
  Pool pool{{.core_threads = 2}};
  for (int round = 0; round < 50; ++round) {
    Latch unwound;
    int catches = 0;
    const auto parent = [&](Scope& scope) -> Task<> {
      try {
        co_await scope.async([&] {
          scope.cancel();
          unwound.wait();
        });
      } catch (const Cancelled&) {
        ++catches;
        unwound.count_down();
      }
    };
    EXPECT_THROW(run_blocking(pool.cpu(), parent), Cancelled);
    EXPECT_EQ(catches, 1);
  }
}

// A handler holds the cancellation up, deep in the tree and just before it reaches a coroutine that keeps yielding.
TEST(LongCancellation, SlowsWhatItHasYetToReach) {
  Pool pool{{.core_threads = 1}};
  std::atomic<std::int64_t> turns{0};
  std::int64_t turns_meanwhile = 0;
  std::int64_t pauses_meanwhile = 0;
  Latch ready(2);
  const auto hold_up = [&] {
    const Instant start = Clock::now();
    const std::int64_t before = turns;
    spin_until([&] { return turns >= before + 10; });
    std::this_thread::sleep_for(5ms);
    turns_meanwhile = turns - before;
    pauses_meanwhile = (Clock::now() - start) / 200us;
  };
  CancellableContinuation<> kept;
  const std::function<void(Scope&, int)> grow = [&](Scope& scope, int depth) {
    if (depth != 0) return static_cast<void>(scope.launch([&, depth](Scope& own) { grow(own, depth - 1); }));
    scope.launch([&]() -> Task<> {
      co_await suspend_cancellable([&](const CancellableContinuation<>& continuation) {
        (kept = continuation).on_cancellation(hold_up);
        ready.count_down();
      });
    });
    scope.launch([&]() -> Task<> {
      for (ready.count_down();; ++turns) co_await yield();
    });
  };
  const Job top = global_scope().launch(pool.cpu(), [&](Scope& scope) { grow(scope, 300); });
  ready.wait();
  top.cancel();
  run_blocking(top.join());
  EXPECT_LE(turns_meanwhile, pauses_meanwhile + 3);
}

TEST_F(OneWorker, AChildSeesThatTheSiblingBeforeItHasCompletedAndDroppedItsValue) {
  std::weak_ptr<int> value;
  Job plain;
  run(pool_.cpu(), [&](Scope& scope) -> Task<> {
    scope.launch([&] {
      EXPECT_TRUE(plain.is_completed());
      EXPECT_TRUE(value.expired());
      EXPECT_EQ(scope.job().children().size(), 1U);
      log_.add("last");
    });
    plain = scope.launch([&] { log_.add("plain"); });
    scope.async([&] {
      log_.add("with a value");
      auto made = std::make_shared<int>();
      value = made;
      return made;
    });
    co_return;
  });
  EXPECT_EQ(log_.lines(), (Lines{"with a value", "plain", "last"}));
}

TEST_F(OneWorker, ASiblingsFailureEndsTheScopeAndSkipsTheRest) {
  const Body body = [&](Scope& scope) -> Task<> {
    scope.launch([&] { log_.add("too late"); });
    scope.launch(fail());
    scope.launch([&] { log_.add("first"); });
    co_return;
  };
  EXPECT_THROW(run(pool_.cpu(), body), Boom);
  EXPECT_EQ(log_.lines(), Lines{"first"});
}

TEST_F(OneWorker, AChildOnAnotherDispatcherIsNotRunAsASibling) {
  std::atomic<int> dispatches{0};
  run(pool_.cpu(), [&](Scope& scope) -> Task<> {
    scope.launch(make_dispatcher<Counting>(pool_.cpu(), dispatches), yield());
    scope.launch([] {});
    co_return;
  });
  EXPECT_EQ(dispatches, 2);
}

TEST_F(OneWorker, ABranchHasCompletedBeforeTheNextRunsThoughItsScopeWasQueuedUnderItsChild) {
  const CompletableDeferred<> for_scope;
  const CompletableDeferred<> for_child;
  Job first;
  const Body runs_first = [&](Scope& branch) -> Task<> {
    first = branch.job();
    branch.launch(Start::Undispatched, for_child);
    branch.launch([&] {
      for_scope.complete();
      for_child.complete();  // Moves the scope from the slot to the line.
    });
    co_await coroutine_scope(for_scope);
  };
  const auto runs_next = [&] { log_.add(first.is_completed() ? "completed" : "held up"); };
  run(pool_.cpu(), [&](Scope&) -> Task<> { co_await await_all(runs_first, runs_next); });
  EXPECT_EQ(log_.lines(), Lines{"completed"});
}

TEST_F(OneWorker, AParentWaitsForAPermitWhenItsChildEndsWithoutOne) {
  Latch permit_taken;
  std::atomic<bool> parent_went_on{false};
  const auto hold_permit = [&] {
    permit_taken.count_down();
    spin_until([&] { return parent_went_on || pool_.metrics().global_queue_depth != 0; });
    log_.add("holder");
  };
  run(pool_.cpu(), [&](Scope& scope) -> Task<> {
    co_await scope.async([&] {
      const BlockingRegion region;
      scope.launch(hold_permit);
      permit_taken.wait();
    });
    log_.add("parent");
    parent_went_on = true;
  });
  EXPECT_EQ(log_.lines(), (Lines{"holder", "parent"}));
}

TEST(AwaitingAChild, EndsOnCancellationWhileTheChildStillHoldsItsThread) {
  Pool pool{{.core_threads = 2}};
  Latch parent_went_on;
  Log log;
  const Body body = [&](Scope& scope) -> Task<> {
    const auto child = scope.async([&] {
      scope.cancel();
      parent_went_on.wait();
      log.add("child ended");
      return 1;
    });
    log.add(ending(co_await attempt(child)));
    parent_went_on.count_down();
  };
  EXPECT_THROW(run(pool.cpu(), body), Cancelled);
  EXPECT_EQ(log.lines(), (Lines{"cancelled", "child ended"}));
}

TEST(AwaitingAChild, ThatHasEndedConsumesOnlyAnRvalueHandle) {
  run([](Scope& scope) -> Task<> {
    Deferred<int> child = scope.async(Start::Undispatched, give(7));
    const int copied = co_await child;
    EXPECT_TRUE(child);
    const int moved = co_await std::move(child);
    EXPECT_FALSE(child);  // NOLINT(bugprone-use-after-move)
    EXPECT_EQ(copied + moved, 14);
  });
}

/// Its `life` ends with the last copy of it.
struct MortalFailure {
  std::shared_ptr<int> life;
};

TEST(AFailureFromAWorker, IsGoneWhenItsOnlyCatcherIsDone) {
  for (int round = 0; round < 300; ++round) {
    std::weak_ptr<int> life;
    const auto thrower = [&] {
      auto made = std::make_shared<int>();
      life = made;
      throw MortalFailure{std::move(made)};
    };
    EXPECT_THROW(run_blocking(Dispatchers::Default, thrower), MortalFailure);
    ASSERT_TRUE(life.expired()) << "from run_blocking, round " << round;

    run([&](Scope&) -> Task<> {
      EXPECT_FALSE(co_await attempt(global_scope().async(thrower)));
      EXPECT_TRUE(life.expired()) << "from a Deferred, round " << round;
    });
  }
}

// Only libstdc++'s count of the exception orders the read before the destruction: see support/exception_counts.cpp.
TEST(AFailureFromAWorker, MayBeReadByACatcherWhileAnotherThreadStillHoldsIt) {
  std::exception_ptr failure = std::make_exception_ptr(Boom("shared"));
  std::atomic<bool> caught{false};
  const std::jthread holder([&caught, held = failure]() mutable {
    while (!caught.load(std::memory_order_relaxed)) std::this_thread::yield();  // Relaxed, so as to order nothing.
    held = nullptr;
  });
  try {
    std::rethrow_exception(std::exchange(failure, nullptr));
  } catch (const Boom& boom) {
    EXPECT_STREQ(boom.what(), "shared");
  }
  caught.store(true, std::memory_order_relaxed);
}

}  // namespace
}  // namespace weft
