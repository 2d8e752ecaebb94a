// Continuation, SafeContinuation and its cancellable forms.
#include <weft/builders/start_coroutine.hpp>

#include "harness.hpp"

namespace weft {
namespace {

using namespace support;

Continuation<int> logging_continuation(Log& log, const Context& context = {}) {
  return make_continuation<int>(
      context, [&log](Result<int> result) { log.add(result ? std::to_string(result.value()) : ending(result)); });
}

TEST(Continuation, IsResumedWithAValueAnExceptionOrAResult) {
  Log log;
  logging_continuation(log).resume(1);
  logging_continuation(log).resume_with_exception(Boom());
  logging_continuation(log).resume_with(Result<int>::cancelled());
  EXPECT_EQ(log.lines(), (Lines{"1", "boom", "cancelled"}));
  EXPECT_EQ(logging_continuation(log, Name("n")).context().get<Name>()->value, "n");
}

TEST(Continuation, RefusesBadUseAndLosesNothing) {
  Log log;
  const Continuation<int> continuation = logging_continuation(log);
  EXPECT_THROW(continuation.resume_with_exception(std::exception_ptr()), std::invalid_argument);
  continuation.resume(1);
  EXPECT_THROW(continuation.resume(2), AlreadyResumed);
  EXPECT_THROW(Continuation<int>().resume(3), std::logic_error);
  EXPECT_EQ(log.lines(), Lines{"1"});
}

TEST(CreateCoroutine, RunsNothingUntilItIsResumed) {
  Log log;
  const Continuation<> start = create_coroutine(give(7), logging_continuation(log));
  log.add("created");
  start.resume();
  EXPECT_EQ(log.lines(), (Lines{"created", "7"}));
}

TEST(CreateCoroutine, ResumedWithAnExceptionEndsWithIt) {
  UnhandledLog log;
  create_coroutine(give(7), logging_continuation(log)).resume_with_exception(Boom());
  EXPECT_EQ(log.lines(), Lines{"boom"});
}

using StartCoroutine = VirtualTime;

TEST_F(StartCoroutine, UsesTheCompletionsDispatcher) {
  start_coroutine(give_after(1s, 7), logging_continuation(log_, dispatcher_));
  start_coroutine(fail(), logging_continuation(log_, dispatcher_));
  log_.add("started");
  clock_.run();
  EXPECT_EQ(log_.lines(), (Lines{"started", "boom", "7"}));
}

class SafeContinuation : public VirtualTime {
 protected:
  Task<> wait_and_log() {
    const auto result = co_await attempt(suspend_coroutine<int>([&](Continuation<int> given) { kept_ = given; }));
    log_.add(result ? std::to_string(result.value()) : ending(result));
  }

  Continuation<int> kept_;
};

TEST_F(SafeContinuation, ResumedInsideItsBlockCostsNoDispatch) {
  std::atomic<int> dispatches{0};
  run(make_dispatcher<Counting>(Dispatchers::Default, dispatches), [&](Scope&) -> Task<> {
    EXPECT_EQ(co_await suspend_coroutine<int>([](const Continuation<int>& own) { own.resume(1); }), 1);
    const auto from_a_thread = [](const Continuation<int>& own) { std::thread([&] { own.resume(2); }).join(); };
    EXPECT_EQ(co_await suspend_coroutine<int>(from_a_thread), 2);
  });
  EXPECT_EQ(dispatches, 1);  // The start.
}

TEST_F(SafeContinuation, ResumedLaterIsDispatchedAndRefusesASecondResume) {
  run_virtually([&](Scope& scope) -> Task<> {
    const Job job = scope.launch(Name("waiter"), Start::Undispatched, wait_and_log());
    EXPECT_EQ(kept_.context().get<Name>()->value, "waiter");
    kept_.resume(1);
    log_.add("resumed");
    EXPECT_THROW(kept_.resume(2), AlreadyResumed);
    co_await job.join();
  });
  EXPECT_THROW(kept_.resume(3), AlreadyResumed);
  EXPECT_TRUE(kept_.context().get<Job>()->is_completed());
  EXPECT_EQ(log_.lines(), (Lines{"resumed", "1"}));
}

TEST_F(SafeContinuation, IsDeafToCancellation) {
  run_virtually([&](Scope& scope) -> Task<> {
    scope.launch(Start::Undispatched, wait_and_log()).cancel();
    co_await delay(1s);
    kept_.resume(1);
  });
  EXPECT_EQ(log_.lines(), Lines{"1"});
}

TEST_F(SafeContinuation, GivesWhatItsBlockThrowsAndIgnoresALaterResume) {
  const auto keep_and_throw = [&](Continuation<int> own) {
    kept_ = std::move(own);
    throw Boom();
  };
  EXPECT_THROW(run_blocking(suspend_coroutine<int>(keep_and_throw)), Boom);
  EXPECT_NO_THROW(kept_.resume(1));
  EXPECT_THROW(run_blocking(suspend_coroutine<int>([](const Continuation<int>&) { throw Boom(); })), Boom);
}

TEST_F(SafeContinuation, DeliversEachValueWhenTheResumeRacesTheSuspension) {
  Pool pool({.core_threads = 2});
  run(pool.cpu(), [&](Scope&) -> Task<> {
    for (int i = 0; i < 2000; ++i) {
      const auto from_io = [&](Continuation<int> own) { pool.io().dispatch([own, i] { own.resume(i); }); };
      EXPECT_EQ(co_await suspend_coroutine<int>(from_io), i);
    }
  });
}

TEST_F(SafeContinuation, UninterceptedRunsInsideTheResumeUnlessIntercepted) {
  const auto keep = [&](Continuation<int> own) { kept_ = std::move(own); };
  run_virtually([&](Scope& scope) -> Task<> {
    scope.launch(Start::Undispatched, Body([&](Scope&) -> Task<> {
                   for (int i = 0; i < 2; ++i) log_.add(std::to_string(co_await suspend_unintercepted<int>(keep)));
                 }));
    std::exchange(kept_, {}).resume(1);
    log_.add("after 1");
    kept_.intercepted().resume(2);
    co_await note(log_, "after 2");
  });
  EXPECT_EQ(log_.lines(), (Lines{"1", "after 1", "after 2", "2"}));
}

class Cancellable : public VirtualTime {
 protected:
  using Handle = CancellableContinuation<Tracked>;

  Task<> wait_and_log(bool stoppable = false) {
    const std::function<void(Handle)> block = [&](Handle own) {
      own.on_cancellation([&] { log_.add("handler"); });
      kept_ = std::move(own);
    };
    log_.add(
        ending(co_await attempt(stoppable ? suspend_stoppable<Tracked>(block) : suspend_cancellable<Tracked>(block))));
  }

  Job start_waiting(bool stoppable = false) {
    return global_scope().launch(dispatcher_, Start::Undispatched, wait_and_log(stoppable));
  }

  Lines finish() {
    clock_.run();
    EXPECT_EQ(live_, 0);
    return log_.lines();
  }

  std::atomic<int> live_{0};
  Handle kept_;
};

TEST_F(Cancellable, ResumedNeverRunsItsHandler) {
  const Job job = start_waiting();
  EXPECT_TRUE(kept_.is_active());
  EXPECT_THROW(kept_.on_cancellation([] {}), std::logic_error);
  kept_.resume(Tracked(live_));
  clock_.run();
  job.cancel();
  EXPECT_EQ(finish(), Lines{"ok"});
}

TEST_F(Cancellable, IgnoresTheFirstResumeAfterCancellationAndRefusesTheSecond) {
  start_waiting().cancel();
  EXPECT_EQ(log_.lines(), Lines{"handler"});
  EXPECT_TRUE(kept_.is_cancelled());
  EXPECT_FALSE(kept_.is_active());
  clock_.run();
  kept_.resume(Tracked(live_));
  EXPECT_THROW(kept_.resume(Tracked(live_)), AlreadyResumed);
  EXPECT_EQ(finish(), (Lines{"handler", "cancelled"}));
}

TEST_F(Cancellable, DiscardsAValueThatWasOnItsWayAndRunsItsHandler) {
  const Job job = start_waiting();
  kept_.resume(Tracked(live_));
  job.cancel();
  EXPECT_EQ(finish(), (Lines{"handler", "cancelled"}));
}

TEST_F(Cancellable, InACancelledCoroutineRunsItsHandlerAtOnce) {
  global_scope().launch(dispatcher_, Start::Atomic, wait_and_log()).cancel();
  EXPECT_EQ(finish(), (Lines{"handler", "cancelled"}));
}

TEST_F(Cancellable, ReportsAHandlerThatThrows) {
  const auto block = [&](Handle own) {
    own.on_cancellation([] { throw Boom(); });
    kept_ = std::move(own);
  };
  const Job job = global_scope().launch(dispatcher_ + logging_handler(log_), Start::Undispatched,
                                        suspend_cancellable<Tracked>(block));
  job.cancel();
  EXPECT_EQ(finish(), Lines{"handled boom"});
  EXPECT_TRUE(job.is_completed());
}

TEST_F(Cancellable, StoppableAsksToStopAndWaitsForTheCallback) {
  const Job job = start_waiting(true);
  job.cancel();
  clock_.run();
  EXPECT_FALSE(job.is_completed());
  kept_.resume(Tracked(live_));
  EXPECT_EQ(finish(), (Lines{"handler", "ok"}));
}

TEST_F(Cancellable, StoppableMayBeResumedByItsHandler) {
  const auto block = [&](const CancellableContinuation<int>& own) { own.on_cancellation([own] { own.resume(1); }); };
  const Job job = global_scope().launch(dispatcher_, Start::Undispatched, suspend_stoppable<int>(block));
  job.cancel();
  clock_.run();
  EXPECT_TRUE(job.is_completed());
}

TEST_F(Cancellable, StoppableDoesNotBeginInACancelledCoroutine) {
  global_scope().launch(dispatcher_, Start::Atomic, wait_and_log(true)).cancel();
  EXPECT_EQ(finish(), Lines{"cancelled"});
}

TEST_F(Cancellable, RacingAResumeGivesTheValueOrEndsItsHandlerFirst) {
  Pool pool({.core_threads = 2});
  for (int round = 0; round < 1000; ++round) {
    Latch resumed;
    int handled = 0;  // Not atomic: the handler ends before the coroutine goes on.
    const auto block = [&](const Handle& own) {
      own.on_cancellation([&] { ++handled; });
      pool.io().dispatch([&, own] {
        own.resume(Tracked(live_));
        resumed.count_down();
      });
    };
    const Job job = global_scope().launch(pool.cpu(), Start::Undispatched, Body([&](Scope&) -> Task<> {
                                            const auto result = co_await attempt(suspend_cancellable<Tracked>(block));
                                            EXPECT_EQ(handled, result ? 0 : 1);
                                          }));
    if (round % 2 == 0) std::this_thread::yield();
    run_blocking(job.cancel_and_join());
    resumed.wait();
    ASSERT_EQ(live_, 0);
  }
}

}  // namespace
}  // namespace weft
