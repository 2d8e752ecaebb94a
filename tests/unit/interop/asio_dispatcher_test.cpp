#include <chrono>
#include <memory>
#include <optional>

#include "asio_support.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

TEST(AsioDispatcher, RunGoesOnWhileACoroutineWaitsElsewhereAndReturnsWhenItHasEnded) {
  asio::io_context io;
  support::Log log;
  const auto note = [&](const std::string& step) { log.add(io.get_executor().running_in_this_thread() ? step : "-"); };
  global_scope().launch(asio_dispatcher(io), [&]() -> Task<> {
    note("started");
    co_await delay(1ms);
    note("delayed");
    co_await with_context(Dispatchers::IO, [&] { note("away"); });
    note("back");
    asio::post(io, [&] { note("handler"); });
    co_await yield();
    note("yielded");
  });
  io.run();
  EXPECT_THAT(log.lines(), testing::ElementsAre("started", "delayed", "-", "back", "handler", "yielded"));
}

TEST(AsioDispatcher, AStrandsCoroutinesNeedNoLock) {
  asio::thread_pool pool(2);
  const auto strand = asio::make_strand(pool.get_executor());
  int steps_in_strand = 0;
  run_blocking(asio_dispatcher(strand), [&](Scope& scope) {
    for (int i = 0; i < 20; ++i) {
      scope.launch([&]() -> Task<> {
        asio::steady_timer timer(pool, 0s);
        for (int step = 0; step < 20; ++step) {
          co_await timer.async_wait(use_task);
          co_await yield();
          steps_in_strand += strand.running_in_this_thread() ? 1 : 0;
        }
      });
    }
  });
  pool.join();
  EXPECT_EQ(steps_in_strand, 400);
}

TEST(AsioDispatcher, AnOwnedScopeCanBeDestroyedInAHandler) {
  asio::io_context io;
  support::Log log;
  std::optional<OwnedScope> scope(std::in_place, asio_dispatcher(io));
  scope->launch(try_finally(await_cancellation(), [&] { log.add("child unwound"); }));
  asio::post(io, [&] {
    scope.reset();
    log.add("scope destroyed");
  });
  io.run();
  EXPECT_THAT(log.lines(), testing::ElementsAre("child unwound", "scope destroyed"));
}

TEST(AsioDispatcher, AKeptHandleDoesNotKeepRunGoing) {
  asio::io_context io;
  const Dispatcher kept = asio_dispatcher(io);
  for (int round = 0; round < 2; ++round) {
    const Job job = global_scope().launch(kept.limited_parallelism(1), delay(1ms));
    io.restart();
    io.run();
    EXPECT_TRUE(job.is_completed());
  }
}

TEST(AsioDispatcher, AnOwnedScopeOnTheOnlyThreadEndsItsOperationsAndRunsNoStranger) {
  for (const bool on_strand : {false, true}) {
    asio::io_context io;
    support::Connection connection(io.get_executor());
    support::Log log;
    const auto cleanup = [&]() -> Task<> {
      co_await asio::async_write(connection.near, asio::buffer("bye", 3), use_task);
      log.add("child unwound");
    };
    const Dispatcher dispatcher = on_strand ? asio_dispatcher(asio::make_strand(io)) : asio_dispatcher(io);
    global_scope().launch(dispatcher, [&](Scope& outer) -> Task<> {
      {
        OwnedScope scope(dispatcher);
        scope.launch(Start::Undispatched,
                     try_finally(connection.near.async_wait(connection.near.wait_read, use_task), cleanup));
        outer.launch([&] { log.add("stranger"); });
      }
      log.add("scope destroyed");
      co_return;
    });
    io.run();
    EXPECT_THAT(log.lines(), testing::ElementsAre("child unwound", "scope destroyed", "stranger"));
  }
}

/// Children that wait for a byte that never comes, and then write one.
void launch_readers(const OwnedScope& scope, asio::ip::tcp::socket& socket, int count, std::atomic<int>& unwound) {
  const auto say_goodbye = [&]() -> Task<> {
    co_await asio::async_write(socket, asio::buffer("x", 1), use_task);
    ++unwound;
  };
  for (int i = 0; i < count; ++i) {
    scope.launch(Start::Undispatched, try_finally(socket.async_wait(socket.wait_read, use_task), say_goodbye));
  }
}

TEST(AsioDispatcher, AnOwnedScopeOnTheOnlyThreadOfAThreadPoolEndsItsOperations) {
  for (const bool on_strand : {false, true}) {
    asio::thread_pool pool(1);
    support::Connection connection(pool.get_executor());
    const Dispatcher dispatcher = on_strand ? asio_dispatcher(asio::make_strand(pool)) : asio_dispatcher(pool);
    std::atomic<int> unwound{0};
    run_blocking(dispatcher, [&] { launch_readers(OwnedScope(dispatcher), connection.near, 20, unwound); });
    EXPECT_EQ(unwound, 20);
    EXPECT_EQ(run_blocking(dispatcher, [] { return 1; }), 1) << "the pool goes on";
  }
}

TEST(AsioDispatcher, AnOwnedScopeLeavesAContextForOneThreadRunning) {
  asio::io_context io(1);
  support::Connection connection(io.get_executor());
  std::atomic<int> unwound{0};
  const bool was_stopped = support::run_on(io, [&] {
    launch_readers(OwnedScope(asio_dispatcher(io)), connection.near, 20, unwound);
    return io.stopped();
  });
  EXPECT_EQ(unwound, 20);
  EXPECT_FALSE(was_stopped);
}

TEST(AsioDispatcher, AnOwnedScopeInAHandlerThatHasStoppedTheContextEndsItsOperations) {
  asio::io_context io;
  support::Connection connection(io.get_executor());
  std::atomic<int> unwound{0};
  support::run_on(io, [&] {
    const OwnedScope scope(asio_dispatcher(io));
    launch_readers(scope, connection.near, 3, unwound);
    io.stop();
  });
  EXPECT_EQ(unwound, 3);
  EXPECT_TRUE(io.stopped());
}

TEST(AsioDispatcher, OwnedScopesOnOtherThreadsEndTheirOperationsOnAStoppedContext) {
  asio::io_context io;
  std::atomic<int> unwound{0};
  const auto own_a_scope = [&] {
    support::Connection connection(asio::make_strand(io));
    launch_readers(OwnedScope(), connection.near, 10, unwound);
  };
  io.stop();
  {
    const std::jthread other(own_a_scope);
    own_a_scope();
  }
  EXPECT_EQ(unwound, 20);
  EXPECT_TRUE(io.stopped());
}

TEST(AsioDispatcher, AnOwnedScopeRunsItsChildrenOnceRunHasBeenStopped) {
  asio::io_context io;
  support::Connection connection(io.get_executor());
  for (const Dispatcher& dispatcher :
       {asio_dispatcher(io), asio_dispatcher(asio::make_strand(io)), asio_dispatcher(io).limited_parallelism(1)}) {
    std::atomic<int> unwound{0};
    {
      const OwnedScope scope(dispatcher);
      launch_readers(scope, connection.near, 3, unwound);
      scope.launch(try_finally(delay(1h), [&] { ++unwound; }));
      scope.launch([&] { io.stop(); });
      io.restart();
      io.run();
    }
    EXPECT_EQ(unwound, 4);
    EXPECT_TRUE(io.stopped());
  }
}

TEST(AsioDispatcher, OwnedScopesThatEndTogetherLeaveTheirChildrenInTheirStrands) {
  support::RunningContext io(2);
  std::atomic<int> strays = 0;
  const auto churn = [&] {
    const auto strand = asio::make_strand(io);
    const Dispatcher dispatcher = asio_dispatcher(strand);
    for (int round = 0; round < 20; ++round) {
      OwnedScope scope(dispatcher);
      for (int i = 0; i < 200; ++i)
        scope.launch(Start::Atomic, [&] { strays += strand.running_in_this_thread() ? 0 : 1; });
    }
  };
  std::thread other(churn);
  churn();
  other.join();
  EXPECT_EQ(strays, 0);
}

TEST(AsioDispatcher, AnOwnedScopeKeepsToTheLimitOfAViewThatAnotherThreadIsIn) {
  support::RunningContext io(2);
  const Dispatcher view = asio_dispatcher(io).limited_parallelism(1);
  support::Log log;
  support::Latch launched;
  support::Latch done;
  view.dispatch([&] {
    asio::post(io, [&] {
      {
        OwnedScope scope(view);
        scope.launch(Start::Atomic, [&] { log.add("child"); });
        launched.count_down();
      }
      done.count_down();
    });
    launched.wait();
    std::this_thread::sleep_for(20ms);  // Lets a destructor that ignores the limit show it.
    log.add("first");
  });
  done.wait();
  EXPECT_THAT(log.lines(), testing::ElementsAre("first", "child"));
}

TEST(AsioDispatcher, BlockingCallsOnEveryThreadShareAViewOfIt) {
  support::RunningContext io(2);
  const Dispatcher view = asio_dispatcher(io).limited_parallelism(1);
  std::atomic<int> blocked = 0;
  Mutex mutex;
  int turns = 0;
  const auto take_turns = [&]() -> Task<> {
    for (int i = 0; i < 5; ++i) {
      {
        const MutexGuard guard = co_await mutex.lock();
        co_await delay(1ms);
      }
      std::this_thread::sleep_for(2ms);  // The other thread finds the view full.
      ++turns;
    }
  };
  run_blocking([&](Scope& scope) {
    for (int i = 0; i < 2; ++i) {
      scope.launch(asio_dispatcher(io), [&] {
        ++blocked;
        support::spin_until([&] { return blocked == 2; });
        run_blocking(with_context(view, take_turns));
      });
    }
  });
  EXPECT_EQ(turns, 10);
}

TEST(AsioDispatcher, AnOwnedScopeNoticesAStopThatComesWhileItWaits) {
  asio::io_context io;
  support::Connection connection(io.get_executor());
  std::atomic<int> unwound{0};
  std::jthread stopper;
  {
    const OwnedScope scope(asio_dispatcher(io));
    launch_readers(scope, connection.near, 3, unwound);
    stopper = std::jthread([&io, job = scope.job()] {
      support::spin_until([&] { return job.is_cancelled(); });
      io.stop();
    });
  }
  EXPECT_EQ(unwound, 3);
}

TEST(AsioDispatcher, DestroyingTheContextUnwindsItsCoroutinesWhileTheirSocketsCanStillClose) {
  for (const bool on_strand : {false, true}) {
    const support::UnhandledLog unhandled;
    std::atomic<int> live{0};
    auto io = std::make_unique<asio::io_context>();
    asio::steady_timer(*io).cancel();  // Some services are older than the dispatcher's, and so shut down after it.
    const Dispatcher dispatcher = on_strand ? asio_dispatcher(asio::make_strand(*io)) : asio_dispatcher(*io);
    const auto hold_sockets = [&](Task<> (*wait)(asio::ip::tcp::socket&)) -> Task<> {
      const support::Tracked tracked(live);
      support::Connection connection(io->get_executor());
      co_await wait(connection.near);
    };
    const Job job = global_scope().launch(dispatcher, [&](Scope& scope) {
      scope.launch(
          hold_sockets([](auto& socket) -> Task<> { co_await socket.async_wait(socket.wait_read, use_task); }));
      scope.launch(hold_sockets([](auto& socket) -> Task<> {
        asio::steady_timer timer(socket.get_executor(), 1h);
        co_await timer.async_wait(use_task);
      }));
      scope.launch(hold_sockets([](auto& /*socket*/) -> Task<> { co_await delay(1h); }));
      scope.launch(hold_sockets([](auto& /*socket*/) -> Task<> {
        for (;;) co_await yield();
      }));
    });
    while (live != 4) io->run_one();
    io.reset();
    EXPECT_EQ(live, 0);
    EXPECT_TRUE(job.is_completed());
    EXPECT_TRUE(job.is_cancelled());
    EXPECT_THAT(unhandled.lines(), testing::IsEmpty());
    EXPECT_THROW(run_blocking(dispatcher, [] {}), Cancelled);
  }
}

TEST(AsioDispatcher, RefusesAnEmptyExecutor) {
  EXPECT_THROW(asio_dispatcher(asio::any_io_executor()), std::invalid_argument);
}

}  // namespace
}  // namespace weft
