// std::stop_token and std::future.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <memory>
#include <stop_token>
#include <thread>
#include <weft/interop/future.hpp>
#include <weft/interop/stop_token.hpp>
#include <weft/weft.hpp>

#include "support/helpers.hpp"
#include "support/latch.hpp"

namespace weft {
namespace {

TEST(CancelOnStop, AThreadsStopCancelsTheScopeAndItsChildren) {
  support::Log log;
  support::Latch waiting;
  std::jthread thread([&](const std::stop_token& stop) {
    try {
      run_blocking([&](Scope& scope) {
        cancel_on_stop(scope, stop);
        scope.launch(Start::Undispatched, try_finally(await_cancellation(), [&] { log.add("child"); }));
        waiting.count_down();
      });
    } catch (const Cancelled&) {
      log.add("cancelled");
    }
  });
  waiting.wait();
  thread = {};
  EXPECT_THAT(log.lines(), testing::ElementsAre("child", "cancelled"));
}

TEST(CancelOnStop, AnEarlierStopCancelsAtOnce) {
  std::stop_source source;
  source.request_stop();
  const OwnedScope scope;
  cancel_on_stop(scope, source.get_token());
  EXPECT_FALSE(scope.is_active());
}

TEST(CancelOnStop, TheJobMayCompleteInsideTheRequest) {
  std::stop_source source;
  bool ended = false;
  {
    const Job job = global_scope().launch(Dispatchers::Unconfined, await_cancellation());
    job.on_completion([&](const Outcome& outcome) { ended = outcome.is_cancelled(); });
    cancel_on_stop(job, source.get_token());
  }
  source.request_stop();
  EXPECT_TRUE(ended);
}

TEST(CancelOnStop, TheLinkEndsWithTheJobOrWhenItIsDisposedOf) {
  std::stop_source source;
  std::atomic<int> live{0};
  {
    const CompletableDeferred<support::Tracked> finished;
    cancel_on_stop(finished, source.get_token());
    finished.complete(support::Tracked(live));
  }
  EXPECT_EQ(live, 0);

  const OwnedScope scope;
  EXPECT_TRUE(cancel_on_stop(scope, source.get_token()).dispose());
  source.request_stop();
  EXPECT_TRUE(scope.is_active());
}

TEST(CancelOnStop, AStopMayRaceTheCompletion) {
  run_blocking(Dispatchers::Default, [](Scope& scope) -> Task<> {
    for (int i = 0; i < 1000; ++i) {
      std::stop_source source;
      const Job job = scope.launch(await_cancellation());
      scope.launch([source]() mutable { source.request_stop(); });
      cancel_on_stop(job, source.get_token());
      co_await job.join();
      EXPECT_TRUE(job.is_cancelled());
    }
  });
}

TEST(CancelOnStop, RefusesWhatHasNoJob) {
  EXPECT_THROW(cancel_on_stop(global_scope(), {}), std::logic_error);
  EXPECT_THROW(cancel_on_stop(Job(), {}), std::logic_error);
}

TEST(ToFuture, IsReadyWhenTheJobCompletesAndLeavesACopyForOthers) {
  const CompletableDeferred<std::string> deferred;
  std::future<std::string> future = to_future(deferred);
  EXPECT_EQ(future.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  deferred.complete("value");
  EXPECT_EQ(future.get(), "value");
  EXPECT_EQ(to_future(deferred).get(), "value");
}

TEST(ToFuture, StartsALazyJobAndTakesAMoveOnlyValueOrNone) {
  const OwnedScope scope;
  EXPECT_EQ(*to_future(scope.async(Start::Lazy, [] { return std::make_unique<int>(5); })).get(), 5);
  bool ran = false;
  to_future(scope.async([&] { ran = true; })).get();
  EXPECT_TRUE(ran);
}

TEST(ToFuture, ThrowsTheFailureOrCancelled) {
  const support::UnhandledLog unhandled;
  {
    const CompletableDeferred<int> failing;
    const CompletableDeferred<> cancelled;
    std::future<int> first = to_future(failing);
    std::future<void> second = to_future(cancelled);
    failing.complete_exceptionally(support::Boom());
    cancelled.cancel();
    EXPECT_THROW(first.get(), support::Boom);
    EXPECT_THROW(second.get(), Cancelled);
  }
  EXPECT_THAT(unhandled.lines(), testing::IsEmpty());
}

}  // namespace
}  // namespace weft
