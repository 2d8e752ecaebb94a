// The job tree: states, start modes, cancellation, failure and Deferred.
#include <memory>

#include "harness.hpp"

namespace weft {
namespace {

using namespace support;

std::string state_of(const Job& job) {
  return std::string(job.is_active() ? "active " : "") + (job.is_cancelled() ? "cancelled " : "") +
         (job.is_completed() ? "completed " : "");
}

using Jobs = VirtualTime;

TEST_F(Jobs, StayActiveUntilTheirChildrenHaveEnded) {
  run_virtually([&](Scope& scope) -> Task<> {
    Job child;
    const Job job = scope.launch(Start::Lazy, [&](Scope& own) { child = own.launch(delay(2s)); });
    EXPECT_EQ(state_of(job), "");
    EXPECT_TRUE(job.start());
    EXPECT_FALSE(job.start());
    co_await delay(1s);
    EXPECT_EQ(state_of(job), "active ");
    EXPECT_EQ(job.children(), std::vector{child});
    co_await job.join();
    job.cancel();
    EXPECT_EQ(state_of(job), "completed ");
    EXPECT_EQ(clock_.now(), 2s);
  });
}

TEST_F(Jobs, CancelTheirChildrenInOrderAndNotTheirParent) {
  run_virtually([&](Scope& scope) -> Task<> {
    const Job job = scope.launch(Body([&](Scope& own) {
      own.launch(hang(log_, "first"));
      own.launch(hang(log_, "second"));
      return hang(log_, "job");
    }));
    co_await delay(1s);
    job.cancel();
    EXPECT_EQ(state_of(job), "cancelled ");
    co_await job.join();
    EXPECT_EQ(state_of(job), "cancelled completed ");
    EXPECT_TRUE(co_await is_active());
  });
  EXPECT_EQ(log_.lines(), (Lines{"first cancelled", "second cancelled", "job cancelled"}));
}

TEST_F(Jobs, CancelChildrenLeavesTheJobUsable) {
  run_virtually([&](Scope& scope) -> Task<> {
    scope.launch(Start::Undispatched, hang(log_, "old"));
    scope.job().cancel_children();
    co_await scope.launch(note(log_, "new")).join();
  });
  EXPECT_EQ(log_.lines(), (Lines{"old cancelled", "new"}));
}

TEST_F(Jobs, SeeTheirCancellationAtEveryKindOfWait) {
  run_virtually([&](Scope& scope) -> Task<> {
    const Job other = scope.launch(delay(1s));
    scope.launch(Body([&, other](Scope& own) -> Task<> {
      own.cancel();
      EXPECT_FALSE(co_await is_active());
      log_.add(ending(co_await attempt(ensure_active())));
      log_.add(ending(co_await attempt(yield())));
      log_.add(ending(co_await attempt(other.join())));
      EXPECT_TRUE(other.is_active());
    }));
    co_return;
  });
  EXPECT_EQ(log_.lines(), Lines(3, "cancelled"));
}

TEST_F(Jobs, CallEachCompletionHandlerOnceUnlessDisposed) {
  UnhandledLog unhandled;
  const auto log_ending = [&](const Outcome& outcome) { log_.add(ending(outcome)); };
  const Job job = global_scope().launch(dispatcher_, delay(1s));
  job.on_completion([](const Outcome&) { throw Boom(); });
  const CompletionHandle kept = job.on_completion(log_ending);
  const CompletionHandle disposed = job.on_completion(log_ending);
  EXPECT_TRUE(disposed.dispose());
  EXPECT_FALSE(disposed.dispose());
  clock_.run();
  EXPECT_FALSE(kept.dispose());
  job.on_completion(log_ending);
  EXPECT_EQ(log_.lines(), (Lines{"ok", "ok"}));
  EXPECT_EQ(unhandled.lines(), Lines{"boom"});
}

TEST_F(Jobs, ThatAreEmptyThrow) {
  EXPECT_THROW(Job().cancel(), std::logic_error);
  EXPECT_THROW(Scope().launch(give(1)), std::logic_error);
  EXPECT_THROW(run_blocking(Deferred<int>()), std::logic_error);
}

using StartMode = VirtualTime;

TEST_F(StartMode, DecidesWhenTheBlockBegins) {
  run_virtually([&](Scope& scope) -> Task<> {
    const Job lazy = scope.launch(Start::Lazy, note(log_, "lazy"));
    scope.launch(Start::Default, note(log_, "default"));
    scope.launch(Start::Atomic, note(log_, "atomic"));
    scope.launch(Start::Undispatched, note(log_, "undispatched"));
    log_.add("launched");
    co_await lazy.join();
    EXPECT_EQ(co_await scope.async(Start::Lazy, give(3)), 3);
  });
  EXPECT_EQ(log_.lines(), (Lines{"undispatched", "launched", "default", "atomic", "lazy"}));
}

TEST_F(StartMode, DecidesWhetherACancelledBlockBegins) {
  global_scope().launch(dispatcher_, [&](Scope& scope) {
    scope.cancel();
    scope.launch(Start::Lazy, hang(log_, "lazy")).start();
    scope.launch(Start::Default, hang(log_, "default"));
    scope.launch(Start::Atomic, hang(log_, "atomic"));
    scope.launch(Start::Undispatched, hang(log_, "undispatched"));
  });
  clock_.run();
  EXPECT_EQ(log_.lines(), (Lines{"undispatched cancelled", "atomic cancelled"}));
}

TEST_F(StartMode, UndispatchedMovesToItsDispatcherAtItsFirstSuspension) {
  const std::thread::id caller = std::this_thread::get_id();
  const Body body = [&](Scope&) -> Task<> {
    EXPECT_EQ(co_await thread_id(), caller);
    co_await yield();
    EXPECT_NE(co_await thread_id(), caller);
  };
  run_blocking(global_scope().async(Start::Undispatched, body));
}

using Failure = VirtualTime;

TEST_F(Failure, CancelsSiblingsAndParentAndOnlyTheFirstIsThrown) {
  const Body body = [&](Scope& scope) {
    scope.launch(hang(log_, "sibling"));
    scope.launch(fail_when_cancelled("second"));
    scope.launch(logging_handler(log_), fail("first"));  // Not used: the parent takes the failure.
    return hang(log_, "parent");
  };
  EXPECT_EQ(ending(run_blocking(logging_suppressed(log_), attempt(coroutine_scope(body)))), "first");
  EXPECT_EQ(log_.lines(), (Lines{"sibling cancelled", "suppressed second", "parent cancelled"}));
}

TEST_F(Failure, OfARootGoesToItsHandlerElseToTheProcessWithItsNameAndSite) {
  const auto previous = set_unhandled_failure_handler([&](const UnhandledFailure& failure) {
    log_.add(failure.name + " " + message_of(failure.exception) + " " + std::to_string(failure.site.line()));
  });
  global_scope().launch(dispatcher_ + logging_handler(log_), fail("one"));
  const Job job = global_scope().launch(dispatcher_ + Name("job"), fail("two"));
  const int line = __LINE__ - 1;
  clock_.run();
  set_unhandled_failure_handler(previous);
  EXPECT_EQ(log_.lines(), (Lines{"handled one", "job two " + std::to_string(line)}));
}

TEST_F(Failure, IsPrintedByDefault) {
  const Job job = global_scope().launch(dispatcher_ + Name("a\"b"), fail());
  testing::internal::CaptureStderr();
  clock_.run();
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "weft: unhandled failure in coroutine \"a\\\"b\" launched at " __FILE__ ":" +
                std::to_string(job.launch_site().line()) + ": weft::support::Boom: \"boom\"\n");
}

TEST_F(Failure, OfAHandlerLosesNeitherFailure) {
  UnhandledLog unhandled;
  const ExceptionHandler throwing([](const Context&, const std::exception_ptr&) { throw Boom("handler"); });
  global_scope().launch(dispatcher_ + throwing, fail("job"));
  clock_.run();
  EXPECT_EQ(unhandled.lines(), (Lines{"handler", "job"}));
}

TEST(Deferred, CopiesItsValueToEachAwaiterAndMovesItFromASoleRvalueHandle) {
  run([](Scope& scope) -> Task<> {
    const Deferred<std::shared_ptr<int>> deferred = scope.async([] { return std::make_shared<int>(1); });
    EXPECT_EQ((co_await deferred).use_count(), 2);
    EXPECT_EQ((co_await Deferred(deferred)).use_count(), 2);

    const int* address = nullptr;
    Deferred<std::vector<int>> numbers = scope.async([&] {
      std::vector<int> made(3);
      address = made.data();
      return made;
    });
    const std::vector<int> moved = co_await std::move(numbers);
    EXPECT_EQ(moved.data(), address);
  });
}

TEST(Deferred, GivesAMoveOnlyValueToTheFirstAwaiter) {
  run([](Scope& scope) -> Task<> {
    const auto deferred = scope.async([] { return std::vector<std::unique_ptr<int>>(2); });
    EXPECT_EQ((co_await deferred).size(), 2U);
    const auto again = co_await attempt(deferred);
    EXPECT_THROW(again.rethrow(), AlreadyConsumed);
  });
}

TEST(Deferred, ThrowsItsFailureOrCancellationToAll) {
  const Deferred<int> failed = global_scope().async(fail());
  const Deferred<> cancelled = global_scope().async(await_cancellation());
  cancelled.cancel();
  for (int i = 0; i < 2; ++i) {
    EXPECT_THROW(run_blocking(failed), Boom);
    EXPECT_THROW(run_blocking(cancelled), Cancelled);
  }
}

TEST(GlobalScope, HasNoJobToCancelAndNoEndToFreeThingsAt) {
  EXPECT_THROW(global_scope().cancel(), std::logic_error);
  EXPECT_THROW(global_scope().make<int>(), std::logic_error);
}

TEST(GlobalScope, IsNotWaitedForByTheCoroutineThatLaunchesInIt) {
  Job job;
  run_blocking([&] { job = global_scope().launch(await_cancellation()); });
  EXPECT_TRUE(job.is_active());
  run_blocking(job.cancel_and_join());
}

// kotlinx.coroutines 3893.
TEST(AttachRace, AChildLaunchedAsItsParentEndsIsWaitedForOrNeverRuns) {
  Pool pool({.core_threads = 2});
  for (int round = 0; round < 1000; ++round) {
    Scope escaped;
    Latch shared;
    const Job parent = global_scope().launch(pool.cpu(), [&](Scope& scope) {
      escaped = scope;
      shared.count_down();
      if (round % 2 == 0) std::this_thread::yield();
    });
    shared.wait();
    bool ran = false;
    const Job child = escaped.launch([&] {
      ran = true;
      EXPECT_FALSE(parent.is_completed());
    });
    run_blocking(parent.join());
    ASSERT_TRUE(child.is_completed());
    ASSERT_NE(ran, child.is_cancelled());
  }
}

TEST(AttachRace, AChildLaunchedAsItsParentIsCancelledIsCancelled) {
  Pool pool({.core_threads = 2});
  for (int round = 0; round < 200; ++round) {
    Latch launching;
    std::vector<Job> children(20);
    const Job parent = global_scope().launch(pool.cpu(), [&](Scope& scope) {
      launching.count_down();
      for (Job& child : children) child = scope.launch(await_cancellation());
    });
    launching.wait();
    run_blocking(parent.cancel_and_join());
    for (const Job& child : children) ASSERT_EQ(state_of(child), "cancelled completed ");
  }
}

TEST(CompletableDeferred, ThatIsDroppedUncompletedCancelsAndFreesItsHandlers) {
  Log log;
  const auto captured = std::make_shared<int>();
  CompletableDeferred<int>().on_completion([&log, captured](const Outcome& outcome) { log.add(ending(outcome)); });
  EXPECT_EQ(log.lines(), Lines{"cancelled"});
  EXPECT_EQ(captured.use_count(), 1);
}

TEST(CompletableDeferred, MayLoseItsLastHandleAsItIsCompleted) {
  Log log;
  const auto value = std::make_shared<int>();
  auto reply = std::make_unique<CompletableDeferred<std::shared_ptr<int>>>();
  reply->on_completion([&](const Outcome& /*outcome*/) { reply.reset(); });
  reply->on_completion([&](const Outcome& /*outcome*/) { log.add(std::to_string(value.use_count())); });
  EXPECT_TRUE(reply->complete(value));
  EXPECT_EQ(log.lines(), Lines{"2"});
  EXPECT_EQ(value.use_count(), 1);
}

}  // namespace
}  // namespace weft
