#include <array>
#include <latch>
#include <memory>
#include <optional>

#include "support/error_pipe.hpp"
#include "testing/common.hpp"

namespace weft::support {
namespace {

Task<> finish_after(TimedLog& log, Duration wait, std::string name) {
  co_await delay(wait);
  log.add(name);
}

TEST(OwnedScope, SupervisesItsChildrenAndGivesThemItsContext) {
  TimedLog log;
  run_test([&]() -> Task<> {
    const OwnedScope scope(Name("model") + ExceptionHandler([&](const Context& context, std::exception_ptr failure) {
                             log.add(context.get<Name>()->value + ": " + message_of(failure));
                           }));
    scope.launch(fail_after(1ms));
    co_await scope.launch(finish_after(log, 2ms, "sibling")).join();
    EXPECT_TRUE(scope.is_active());
    EXPECT_EQ(co_await scope.async([] { return test::scheduler().current_thread(); }), "Default");
  });
  EXPECT_THAT(log.lines(), ElementsAre("model: boom@1", "sibling@2"));
}

TEST(OwnedScope, IsNotAChildOfTheCoroutineWhoseContextItCopies) {
  run_test([](Scope& outer) {
    const OwnedScope scope(outer.context());
    scope.launch(await_cancellation());
    EXPECT_THAT(outer.job().children(), IsEmpty());
  });
}

TEST(OwnedScope, DestroysWhatItMadeAfterItsChildrenAndACopyThenRefusesThem) {
  std::atomic<int> live = 0;
  test::TestScheduler scheduler;
  Scope copy;
  {
    const OwnedScope scope;
    copy = scope;
    scope.make<Tracked>(live);
    scope.launch(Start::Atomic, try_finally(await_cancellation(), [&] { EXPECT_EQ(live, 1); }));
  }
  EXPECT_EQ(live, 0);
  EXPECT_TRUE(copy.launch(Start::Atomic, [] { ADD_FAILURE(); }).is_cancelled());
}

TEST(OwnedScope, InVirtualTimeOtherThreadsGoOnWhileItsDestructorHoldsUpMain) {
  TimedLog log;
  run_test([&](Scope& outer) -> Task<> {
    const OwnedScope scope(Dispatchers::Main.immediate());
    scope.launch(linger(log, "child", 10ms));
    scope.launch(with_context(Dispatchers::IO, try_finally(await_cancellation(), [&] {
                                log.add("on " + test::scheduler().current_thread());
                              })));
    outer.launch(finish_after(log, 3ms, "main"));
    outer.launch(Dispatchers::IO, finish_after(log, 5ms, "io"));
    co_await delay(1ms);
  });
  EXPECT_THAT(log.lines(), ElementsAre("on IO@1", "io@5", "child@11", "main@11"));
}

TEST(OwnedScope, StopsABlockingCallAndBringsItsCallerBackToMain) {
  const MainLoop loop;
  std::latch blocking(1);
  std::thread::id unwound_on;
  {
    const OwnedScope scope(Dispatchers::Main.immediate());
    const auto call = [&](const std::stop_token& stop) {
      blocking.count_down();
      spin_until([&] { return stop.stop_requested(); });
    };
    scope.launch(try_finally(with_context(Dispatchers::IO, call), [&] { unwound_on = std::this_thread::get_id(); }));
    blocking.wait();
  }
  EXPECT_EQ(unwound_on, std::this_thread::get_id());
}

TEST(OwnedScope, DestroyedElsewhereItLeavesItsChildrenToTheirOwnThread) {
  MainLoop loop;
  std::thread::id unwound_on;
  std::optional<OwnedScope> scope(Dispatchers::Main.immediate());
  scope->launch(try_finally(await_cancellation(), [&] { unwound_on = std::this_thread::get_id(); }));
  loop.run(with_context(Dispatchers::IO, [&] { scope.reset(); }));
  EXPECT_EQ(unwound_on, std::this_thread::get_id());
}

TEST(OwnedScope, MayBeDestroyedByAJoinerThatCancellingItResumesInline) {
  const MainLoop loop;
  Log log;
  std::optional<OwnedScope> scope(Dispatchers::Main.immediate());
  const Job first = scope->launch(linger(log, "first"));
  scope->launch(linger(log, "second"));
  global_scope().launch(Dispatchers::Main.immediate(), [&]() -> Task<> {
    co_await first.join();
    scope.reset();
    log.add("destroyed");
  });
  scope->cancel();
  EXPECT_THAT(log.lines(), ElementsAre("first", "second", "destroyed"));
}

TEST(OwnedScope, MayBeDestroyedByAnImmediateCoroutineThatAChildOnMainWakes) {
  const Dispatcher immediate = Dispatchers::Main.immediate();
  for (const Dispatcher& childs : {Dispatcher(Dispatchers::Main), immediate}) {
    for (const Dispatcher& parents : {immediate, Dispatchers::Unconfined}) {
      Log log;
      MainLoop loop;
      loop.run(with_context(parents, [&]() -> Task<> {
        const CompletableDeferred<> done;
        {
          const OwnedScope dialog(childs);
          dialog.launch([&]() -> Task<> {
            co_await yield();
            dialog.launch(immediate, [&] { log.add("a launch still starts at once"); });
            done.complete();
            log.add("the child goes on");
            co_await await_cancellation();
          });
          co_await done;
        }
        log.add("destroyed");
      }));
      EXPECT_THAT(log.lines(), ElementsAre("a launch still starts at once", "the child goes on", "destroyed"));
    }
  }
}

TEST(OwnedScope, InVirtualTimeTooItMayBeDestroyedByWhomeverAChildWakes) {
  TimedLog log;
  run_test(with_context(Dispatchers::Main.immediate(), [&]() -> Task<> {
    const CompletableDeferred<> done;
    const OwnedScope dialog(Dispatchers::Main);
    dialog.launch([&]() -> Task<> {
      co_await delay(1ms);
      done.complete();
      log.add("child");
    });
    co_await done;
    log.add("owner");
  }));
  EXPECT_THAT(log.lines(), ElementsAre("child@1", "owner@1"));
}

TEST(OwnedScope, ItsChildsImmediateLaunchesKeepTheirOrder) {
  Log log;
  MainLoop loop;
  const Dispatcher immediate = Dispatchers::Main.immediate();
  const OwnedScope window(Dispatchers::Main);
  loop.run(window.async([&](Scope& scope) {
    scope.launch(immediate, [&] {
      scope.launch(immediate, [&] { log.add("inner"); });
      log.add("outer");
    });
    log.add("launcher");
  }));
  EXPECT_THAT(log.lines(), ElementsAre("outer", "inner", "launcher"));
}

TEST(OwnedScope, ItsDestructorRunsAWakeUpThatItsOwnCallerHoldsBack) {
  Mutex mutex;
  std::atomic<int> locked{0};
  const auto lock = [&]() -> Task<> {
    const MutexGuard guard = co_await mutex.lock();
    ++locked;
  };
  MainLoop loop;
  const OwnedScope window(Dispatchers::Main);
  loop.run(window.async([&](Scope& scope) -> Task<> {
    MutexGuard guard = co_await mutex.lock();
    scope.launch(Dispatchers::Unconfined, lock);
    const OwnedScope inner(Dispatchers::Default);
    inner.launch(Start::Atomic, try_finally(await_cancellation(), lock));
    guard.unlock();
  }));
  EXPECT_EQ(locked, 2);
}

TEST(OwnedScope, WhatAHeldWakeUpWakesGoesBeforeTheNext) {
  Log log;
  const std::array<CompletableDeferred<>, 3> gates;
  MainLoop loop;
  const OwnedScope window(Dispatchers::Main);
  loop.run(window.async([&](Scope& scope) {
    for (std::size_t i = 0; i < gates.size(); ++i) {
      scope.launch(Dispatchers::Unconfined, [&, i]() -> Task<> {
        co_await gates[i];
        log.add(std::to_string(i));
        if (i == 0) gates[1].complete();
      });
    }
    gates[0].complete();
    gates[2].complete();
  }));
  EXPECT_THAT(log.lines(), ElementsAre("0", "1", "2"));
}

TEST(OwnedScope, WaitsUntilItsDispatcherHasAcceptedAResumption) {
  struct Mailbox final : DispatcherBase {
    void dispatch(DispatchedTask& task) override {
      entered = true;
      std::this_thread::sleep_for(5ms);  // Only widens the gap: the test passes however long this takes.
      queued = &task;
    }
    bool runs_on_this_thread() const noexcept override { return std::this_thread::get_id() == reader; }

    std::thread::id reader = std::this_thread::get_id();
    std::atomic<bool> entered = false;
    std::atomic<DispatchedTask*> queued = nullptr;
  };
  const Dispatcher dispatcher = make_dispatcher<Mailbox>();
  auto& mailbox = static_cast<Mailbox&>(detail::base_of(dispatcher));
  std::optional<OwnedScope> scope(dispatcher);
  const std::jthread launcher([copy = Scope(*scope)] { copy.launch([] { ADD_FAILURE(); }); });
  spin_until([&] { return mailbox.entered.load(); });
  scope.reset();
  ASSERT_NE(mailbox.queued, nullptr);
  mailbox.queued.load()->run();  // It is stale, and does nothing.
}

TEST(OwnedScope, MayOutliveItsLoopOrItsPool) {
  const UnhandledLog unhandled;
  Log log;
  std::optional<OwnedScope> on_main;
  std::optional<OwnedScope> on_pool;
  {
    const Pool pool({.core_threads = 1});
    const MainLoop loop;
    on_main.emplace(Dispatchers::Main).launch(Start::Atomic, linger(log, "main"));
    on_pool.emplace(pool.io()).launch(Start::Atomic, linger(log, "pool"));
  }
  EXPECT_THAT(log.lines(), ElementsAre("main", "pool"));
  EXPECT_TRUE(on_main->launch([] {}).is_cancelled());
  EXPECT_TRUE(on_pool->launch([] {}).is_cancelled());
  EXPECT_THAT(unhandled.lines(), IsEmpty());
}

TEST(OwnedScope, ALaunchThatRacesItsEndIsWaitedForOrNeverRuns) {
  for (int round = 0; round < 50; ++round) {
    auto touches = std::make_unique<std::atomic<int>>(0);
    std::optional<OwnedScope> scope(Dispatchers::IO);
    const std::jthread launcher([copy = Scope(*scope), count = touches.get()] {
      for (int i = 0; i < 20; ++i) copy.launch(Start::Atomic, [count] { ++*count; });
    });
    spin_until([&] { return *touches != 0; });
    const Job job = scope->job();
    scope.reset();
    EXPECT_TRUE(job.is_completed());
    touches.reset();
  }
}

TEST(OwnedScopeClose, RefusesNewChildrenAndReturnsAsSoonAsTheRestHaveEnded) {
  TimedLog log;
  run_test([&](Scope& outer) -> Task<> {
    OwnedScope scope;
    scope.launch(finish_after(log, 5ms, "saved"));
    const Deferred<bool> closing = outer.async(Start::Undispatched, scope.close(1h));
    EXPECT_TRUE(scope.launch([] { ADD_FAILURE(); }).is_cancelled());
    EXPECT_TRUE(co_await closing);
    EXPECT_TRUE(co_await scope.close());
    log.add("closed");
  });
  EXPECT_THAT(log.lines(), ElementsAre("saved@5", "closed@5"));
}

TEST(OwnedScopeClose, CancelsWhatIsLeftAtTheDeadlineAndWaitsForIt) {
  TimedLog log;
  run_test([&]() -> Task<> {
    OwnedScope scope;
    scope.launch(finish_after(log, 5ms, "quick"));
    scope.launch(linger(log, "slow", 3ms));
    EXPECT_FALSE(co_await scope.close(10ms));
    log.add("closed");
  });
  EXPECT_THAT(log.lines(), ElementsAre("quick@5", "slow@13", "closed@13"));
}

TEST(OwnedScopeClose, CancelsTheChildrenIfItIsCancelledItself) {
  TimedLog log;
  run_test([&]() -> Task<> {
    OwnedScope scope;
    const Job child = scope.launch(linger(log, "child"));
    EXPECT_EQ(co_await with_timeout_or_null(2ms, scope.close(1h)), std::nullopt);
    co_await child.join();
  });
  EXPECT_THAT(log.lines(), ElementsAre("child@2"));
}

TEST(OwnedScopeClose, ThrowsInOneOfItsChildren) {
  const auto body = []() -> Task<> {
    OwnedScope scope;
    co_await scope.async([&] { return coroutine_scope(scope.close()); });
  };
  EXPECT_THAT(thrown_by<std::logic_error>([&] { run_test(body); }), HasSubstr("wait for itself"));
}

TEST(OwnedScopeDetach, CancelsWithoutWaitingEvenFromAChild) {
  TimedLog log;
  test::TestScheduler scheduler;
  auto scope = std::make_unique<OwnedScope>(Dispatchers::Main);
  scope->launch(linger(log, "sibling", 5ms));
  scope->launch([&] {
    scope->detach();
    scope.reset();
    log.add("destroyed");
  });
  scheduler.run_until_idle();
  EXPECT_THAT(log.lines(), ElementsAre("destroyed@0", "sibling@5"));
}

TEST(OwnedScope, ALongWaitInTheDestructorNamesTheScopeAndGoesOn) {
  std::string said;
  const std::source_location site = std::source_location::current();
  {
    const support::ErrorPipe errors;
    const OwnedScope scope(Dispatchers::IO, site);
    scope.launch(Start::Atomic, [&] { said = errors.read_line(); });
  }
  EXPECT_THAT(said, ::testing::HasSubstr("owned_scope_test.cpp:" + std::to_string(site.line()) + " is still waiting"));
  EXPECT_THAT(said, ::testing::HasSubstr("await close() first"));
}

class OwnedScopeDeathTest : public ::testing::Test {
 protected:
  OwnedScopeDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  /// Launches `child`, which is given what destroys the scope.
  static void destroy_from(const Dispatcher& dispatcher, void (*child)(const std::function<void()>&)) {
    auto scope = std::make_unique<OwnedScope>(dispatcher);
    run_blocking(scope->launch(Start::Lazy, [&] { child([&] { scope.reset(); }); }).join());
  }

  static constexpr const char* kMessage = "destroyed by one of its own coroutines.*detach";
};

TEST_F(OwnedScopeDeathTest, AChildThatDestroysItStopsTheProgram) {
  EXPECT_DEATH(destroy_from(Dispatchers::Default, [](const auto& destroy) { destroy(); }), kMessage);
}

TEST_F(OwnedScopeDeathTest, SoDoesAStrangerThatRunsOnTopOfAChild) {
  EXPECT_DEATH(destroy_from(Dispatchers::IO, [](const auto& destroy) { run_blocking(destroy); }), kMessage);
}

TEST_F(OwnedScopeDeathTest, SoDoesAChildThatHoldsTheLastReferenceToIt) {
  const auto misuse = [] {
    auto scope = std::make_shared<OwnedScope>();
    const Job child = scope->launch(Start::Lazy, [scope] {});
    scope.reset();
    child.cancel();
  };
  EXPECT_DEATH(misuse(), kMessage);
}

TEST_F(OwnedScopeDeathTest, SoDoesAChildsCancellationHandler) {
  const auto misuse = [] {
    auto scope = std::make_unique<OwnedScope>();
    const auto wait = [&](const CancellableContinuation<>& continuation) {
      continuation.on_cancellation([&, continuation] { scope.reset(); });
    };
    scope->launch(Start::Undispatched, suspend_cancellable(wait)).cancel();
  };
  EXPECT_DEATH(misuse(), kMessage);
}

TEST_F(OwnedScopeDeathTest, InVirtualTimeCleanupThatWaitsForItsThreadIsReported) {
  const auto body = [](Scope& outer) {
    const OwnedScope scope(Dispatchers::Main.immediate());
    scope.launch(Name("stuck"), non_cancellable(outer.launch([] {}).join()));
  };
  EXPECT_DEATH(run_test(body),
               ::testing::AllOf(::testing::HasSubstr("deadlock in ~OwnedScope"), ::testing::HasSubstr("\"stuck\"")));
}

}  // namespace
}  // namespace weft::support
