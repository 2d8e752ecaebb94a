// Where weft differs from Kotlin on purpose, apart from channels. That a Job cannot be added to a Context is in
// tests/compile_errors.
#include "testing/common.hpp"

namespace weft::support {
namespace {

TEST(UnlikeKotlin, CatchingStdExceptionDoesNotSwallowCancellation) {
  Log log;
  const bool in_time = run_test(with_timeout_or_null(1s, [&]() -> Task<> {
    try {
      co_await await_cancellation();
    } catch (const std::exception&) {
      log.add("swallowed");
    } catch (...) {
      log.add("seen");
      throw;
    }
  }));
  EXPECT_FALSE(in_time);
  EXPECT_THAT(log.lines(), ElementsAre("seen"));
}

TEST(UnlikeKotlin, AnUncaughtTimeoutFailsALaunchAndItsParent) {
  EXPECT_THROW(run_test([](Scope& scope) { scope.launch(with_timeout(1s, delay(2s))); }), TimeoutError);
}

TEST(UnlikeKotlin, ALateValueIsKeptUnlessTheTimerCancelledAnActiveChild) {
  const auto with_child_for = [](Duration child) {
    return run_test(with_timeout_or_null(2s, [child](Scope& scope) -> Task<int> {
      scope.launch(delay(child));
      co_await suspend_coroutine(
          [](Continuation<> done) { test::scheduler().call_after(3s, [done] { done.resume(); }); });
      co_return 7;
    }));
  };
  EXPECT_EQ(with_child_for(1s), 7);
  EXPECT_EQ(with_child_for(1h), std::nullopt);
}

TEST(UnlikeKotlin, AValueIsKeptIfTheTimerFindsOnlyChildrenThatWereCancelledAlready) {
  TimedLog log;
  const auto value = run_test(with_timeout_or_null(2ms, [&](Scope& scope) {
    scope.launch(Start::Undispatched, linger(log, "child", 3ms)).cancel();
    return 7;
  }));
  EXPECT_EQ(value, 7);
  EXPECT_THAT(log.lines(), ElementsAre("child@3"));
}

TEST(UnlikeKotlin, AFreeLockIsRefusedToACancelledCoroutine) {
  Mutex mutex;
  Semaphore semaphore(1);
  std::vector<bool> cancelled;
  run_test([&](Scope& scope) {
    const auto take = [&]() -> Task<> {
      cancelled.push_back((co_await attempt(mutex.lock())).is_cancelled());
      cancelled.push_back((co_await attempt(semaphore.acquire())).is_cancelled());
    };
    scope.launch(Start::Atomic, take).cancel();
    scope.launch(take);
  });
  EXPECT_THAT(cancelled, ElementsAre(true, true, false, false));
}

TEST(UnlikeKotlin, BuildersIgnoreTheJobOfACopiedContext) {
  run_test([](Scope& scope) -> Task<> {
    const OwnedScope other(Name("other"));
    const Job child = scope.launch(other.context(), delay(1s));
    EXPECT_EQ(child.name(), "other");
    EXPECT_THAT(scope.job().children(), ElementsAre(child));
    EXPECT_THAT(co_await with_context(other.context(), [&] { return other.job().children(); }), IsEmpty());
    other.cancel();
    co_await child.join();
    EXPECT_FALSE(child.is_cancelled());
  });
}

TEST(UnlikeKotlin, AFailureThatNobodySawIsReportedWhenItsLastHandleGoes) {
  run_test(supervisor_scope([](Scope& scope) -> Task<> {
    Deferred<> unseen = scope.async(fail_after(1s, "unseen"));
    Deferred<> seen = scope.async(fail_after(1s, "seen"));
    co_await unseen.join();
    EXPECT_TRUE((co_await attempt(seen)).is_failure());
    EXPECT_THAT(test::scheduler().take_unhandled(), IsEmpty());

    unseen = seen = {};
    CompletableDeferred<>().complete_exceptionally(Boom("by hand"));
    std::vector<std::string> reported;
    for (const auto& failure : test::scheduler().take_unhandled()) reported.push_back(message_of(failure.exception));
    EXPECT_THAT(reported, ElementsAre("unseen", "by hand"));
  }));
}

TEST(UnlikeKotlin, ADroppedContinuationResumesItsCoroutine) {
  const auto drop_later = [](Continuation<> never) { test::scheduler().call_after(1s, [never] {}); };
  EXPECT_THROW(run_test(suspend_coroutine(drop_later)), BrokenContinuation);
  EXPECT_THROW(run_test(suspend_cancellable(drop_later)), BrokenContinuation);
}

void launch_chain(Scope& scope, int depth, const Job& top, int& deepest) {
  if (++deepest == depth) return top.cancel();
  scope.launch([=, &deepest](Scope& inner) { launch_chain(inner, depth, top, deepest); });
}

TEST(UnlikeKotlin, AVeryDeepTreeIsCancelledAndDestroyed) {
  int deepest = 0;
  EXPECT_THROW(run_blocking([&](Scope& scope) { launch_chain(scope, 100'000, scope.job(), deepest); }), Cancelled);
  EXPECT_EQ(deepest, 100'000);
}

}  // namespace
}  // namespace weft::support
