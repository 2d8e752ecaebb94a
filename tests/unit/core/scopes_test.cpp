// coroutine_scope, supervisor_scope, with_context, non_cancellable and try_finally.
#include <weft/builders/main_loop.hpp>
#include <weft/builders/try_finally.hpp>

#include "harness.hpp"

namespace weft {
namespace {

using namespace support;

using CoroutineScope = VirtualTime;

TEST_F(CoroutineScope, RunsInPlaceAndGivesItsValueAfterItsChildren) {
  run_virtually([&](Scope& scope) -> Task<> {
    scope.launch(note(log_, "queued"));
    const int value = co_await coroutine_scope([&](Scope& inner) {
      log_.add("block");
      inner.launch(delay(1s));
      return 5;
    });
    EXPECT_EQ(value, 5);
    EXPECT_EQ(clock_.now(), 1s);
  });
  EXPECT_EQ(log_.lines(), (Lines{"block", "queued"}));
}

TEST_F(CoroutineScope, ThrowsAChildsFailureWithoutCancellingTheCaller) {
  run_virtually([&](Scope&) -> Task<> {
    const Body body = [&](Scope& inner) {
      inner.async(fail());
      return hang(log_, "block");
    };
    log_.add(ending(co_await attempt(coroutine_scope(body))));
    EXPECT_TRUE(co_await is_active());
  });
  EXPECT_EQ(log_.lines(), (Lines{"block cancelled", "boom"}));
}

using SupervisorScope = VirtualTime;

TEST_F(SupervisorScope, LetsChildrenFailAlone) {
  run_virtually([&](Scope&) -> Task<> {
    co_await supervisor_scope(Body([&](Scope& inner) -> Task<> {
      inner.launch(logging_handler(log_), fail("launched"));
      log_.add(ending(co_await attempt(inner.async(fail("awaited")))));
      inner.launch(note(log_, "went on"));
    }));
  });
  EXPECT_EQ(log_.lines(), (Lines{"handled launched", "awaited", "went on"}));
}

TEST_F(SupervisorScope, CancelsItsChildrenWhenItsOwnBlockFails) {
  const Body body = [&](Scope& inner) -> Task<> {
    inner.launch(Start::Undispatched, hang(log_, "child"));
    co_await fail();
  };
  EXPECT_THROW(run_blocking(supervisor_scope(body)), Boom);
  EXPECT_EQ(log_.lines(), Lines{"child cancelled"});
}

using WithContext = VirtualTime;

TEST_F(WithContext, RunsInPlaceForTheSameContextOrTheSameDispatcher) {
  std::atomic<int> dispatches{0};
  const Dispatcher counting = make_dispatcher<Counting>(Dispatchers::Default, dispatches);
  run(counting + Name("outer"), [&](Scope& scope) -> Task<> {
    const Context same = co_await with_context(scope.context(), current_context());
    const Context renamed = co_await with_context(counting + Name("inner"), current_context());
    const Context after = co_await current_context();
    EXPECT_EQ(same.get<Name>()->value, "outer");
    EXPECT_EQ(renamed.get<Name>()->value, "inner");
    EXPECT_EQ(after.get<Name>()->value, "outer");
  });
  EXPECT_EQ(dispatches, 1);  // The start.
}

TEST_F(WithContext, DispatchesItsBlockAndBringsTheCallerBack) {
  const std::thread::id caller = std::this_thread::get_id();
  run([&](Scope&) -> Task<> {
    EXPECT_NE(co_await with_context(Dispatchers::IO, thread_id()), caller);
    EXPECT_EQ(co_await thread_id(), caller);
    EXPECT_EQ(ending(co_await attempt(with_context(Dispatchers::Default, fail()))), "boom");
    EXPECT_EQ(co_await thread_id(), caller);
  });
}

TEST_F(WithContext, DecidesNotToSuspendIfTheBlockHasAlreadyEnded) {
  std::atomic<int> dispatches{0};
  run(make_dispatcher<Counting>(Dispatchers::Default, dispatches), [&](Scope&) -> Task<> {
    EXPECT_EQ(co_await with_context(Dispatchers::Unconfined, give(1)), 1);
    EXPECT_EQ(dispatches, 1);
  });
}

TEST_F(WithContext, ReturnsThroughTheCallersLoopEvenIfAnotherThreadEndsTheBlockFirst) {
  struct Overtaking final : DispatcherBase {
    void dispatch(DispatchedTask& task) override {
      std::thread([&] { task.run(); }).join();
    }
  };
  MainLoop loop;
  loop.run([&](Scope& scope) {
    scope.launch(Dispatchers::Main.immediate(), [&]() -> Task<> {
      log_.add(co_await with_context(make_dispatcher<Overtaking>(), [] { return "back"; }));
    });
    log_.add("launched");
  });
  EXPECT_EQ(log_.lines(), (Lines{"launched", "back"}));
}

TEST_F(WithContext, DecidesToSuspendIfTheBlockHasNot) {
  std::atomic<int> dispatches{0};
  global_scope().launch(make_dispatcher<Counting>(dispatcher_, dispatches), with_context(dispatcher_, give(1)));
  clock_.run();
  EXPECT_EQ(dispatches, 2);
}

TEST_F(WithContext, ChecksForCancellationOnEntry) {
  global_scope().launch(dispatcher_, Body([&](Scope& scope) -> Task<> {
                          scope.cancel();
                          log_.add(ending(co_await attempt(with_context(Name("n"), note(log_, "entered")))));
                        }));
  clock_.run();
  EXPECT_EQ(log_.lines(), Lines{"cancelled"});
}

// kotlinx.coroutines 3504, the lost resource.
TEST_F(WithContext, CancelledAsItReturnsDestroysItsValue) {
  std::atomic<int> live{0};
  std::atomic<int> dispatches{0};
  const Dispatcher other = make_dispatcher<Counting>(dispatcher_, dispatches);
  global_scope().launch(dispatcher_, Body([&](Scope& scope) -> Task<> {
                          const auto open = [&] {
                            dispatcher_.dispatch([&] { scope.cancel(); });  // Just ahead of the caller's resumption.
                            return Tracked(live);
                          };
                          const auto result = co_await attempt(with_context(other, open));
                          log_.add(ending(result) + ", live " + std::to_string(live));
                        }));
  clock_.run();
  EXPECT_EQ(log_.lines(), Lines{"cancelled, live 0"});
}

TEST_F(WithContext, RacingACancellationDestroysItsValueExactlyOnce) {
  std::atomic<int> live{0};
  Pool pool({.core_threads = 2});
  for (int round = 0; round < 500; ++round) {
    Latch returning;
    const Job job = global_scope().launch(pool.cpu(), with_context(pool.io(), [&] {
                                            returning.count_down();
                                            return Tracked(live);
                                          }));
    returning.wait();
    run_blocking(job.cancel_and_join());
    ASSERT_EQ(live, 0);
  }
}

using NonCancellable = VirtualTime;

TEST_F(NonCancellable, ShieldsItsBlockAndItsChildrenButNotWhatFollows) {
  run_virtually([&](Scope& scope) -> Task<> {
    const Job job = scope.launch(Body([&](Scope&) -> Task<> {
      log_.add(std::to_string(co_await non_cancellable([](Scope& inner) { return inner.async(give_after(2s, 1)); })));
      log_.add(std::to_string(co_await non_cancellable(with_context(Name("n"), give_after(2s, 2)))));
      co_await hang(log_, "job");
    }));
    co_await delay(1s);
    co_await job.cancel_and_join();
  });
  EXPECT_EQ(log_.lines(), (Lines{"1", "2", "job cancelled"}));
  EXPECT_EQ(clock_.now(), 4s);
}

class TryFinally : public VirtualTime {
 protected:
  Task<int> clean_up() {
    co_await delay(1s);
    log_.add("cleaned up");
    co_return 0;
  }
};

TEST_F(TryFinally, CleansUpAfterAValueAFailureAndACancellation) {
  run_virtually([&](Scope& scope) -> Task<> {
    log_.add(std::to_string(co_await try_finally(give(1), clean_up())));
    log_.add(ending(co_await attempt(try_finally(fail(), clean_up()))));
    co_await scope.launch(Start::Undispatched, try_finally(give_after(1h, 1), clean_up())).cancel_and_join();
  });
  EXPECT_EQ(log_.lines(), (Lines{"cleaned up", "1", "cleaned up", "boom", "cleaned up"}));
  EXPECT_EQ(clock_.now(), 3s);
}

TEST_F(TryFinally, AFailedCleanupReplacesAValueButNotAFailure) {
  run(logging_suppressed(log_), [&](Scope&) -> Task<> {
    log_.add(ending(co_await attempt(try_finally(give(1), fail("cleanup")))));
    log_.add(ending(co_await attempt(try_finally(fail("body"), fail("cleanup")))));
  });
  EXPECT_EQ(log_.lines(), (Lines{"cleanup", "suppressed cleanup", "body"}));
}

TEST_F(TryFinally, CleansUpAfterTheBodysChildren) {
  run_virtually([&](Scope&) -> Task<> {
    co_await try_finally([](Scope& inner) { inner.launch(delay(5s)); }, [&] { EXPECT_EQ(clock_.now(), 5s); });
  });
}

}  // namespace
}  // namespace weft
