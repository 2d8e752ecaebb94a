#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <sstream>
#include <string>
#include <weft/debug/dump.hpp>

#include "asio_support.hpp"
#include "support/latch.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

Task<> echo_bytes(asio::ip::tcp::socket& socket, int count) {
  for (std::array<char, 1> byte{}; count > 0; --count) {
    co_await asio::async_read(socket, asio::buffer(byte), use_task);
    co_await asio::async_write(socket, asio::buffer(byte), use_task);
  }
}

/// Blocks until the byte has come back.
char ask(support::Connection& connection, char byte) {
  asio::write(connection.far, asio::buffer(&byte, 1));
  char answer = 0;
  asio::read(connection.far, asio::buffer(&answer, 1));
  return answer;
}

TEST(AsioContext, EachPoolHasOneThatItsWorkersDrive) {
  const Pool pool({.core_threads = 1});
  EXPECT_EQ(&asio_context(), &asio_context());
  EXPECT_EQ(&asio_context(pool), &asio_context(pool));
  EXPECT_NE(&asio_context(pool), &asio_context());
  std::promise<bool> on_worker;
  asio::post(asio_context(pool), [&] { on_worker.set_value(pool.scheduler().owns_this_thread()); });
  EXPECT_TRUE(on_worker.get_future().get());
}

TEST(AsioContext, ServesCoroutinesOfEveryDispatcher) {
  const Pool pool({.core_threads = 2});
  asio::io_context& io = asio_context(pool);
  for (const Dispatcher& dispatcher : {pool.cpu(), pool.io(), pool.cpu().limited_parallelism(1), Dispatchers::Default,
                                       asio_dispatcher(asio::make_strand(io))}) {
    support::Connection connection(io.get_executor());
    auto echoed = to_future(global_scope().async(dispatcher, echo_bytes(connection.near, 100)));
    for (char byte = 0; byte < 100; ++byte) ASSERT_EQ(ask(connection, byte), byte);
    echoed.get();
  }
}

TEST(AsioContext, AWriteThatFitsEndsWhileThePollerIsHeldUp) {
  const Pool pool({.core_threads = 2});
  support::Connection connection(asio_context(pool).get_executor());
  support::Latch polling, written, released;
  const auto write = [&]() -> Task<std::size_t> {
    asio::post(asio_context(pool), [&] {
      polling.count_down();
      written.wait();
      released.count_down();
    });
    polling.wait();
    co_return co_await asio::async_write(connection.near, asio::buffer("abc", 3), use_task);
  };
  EXPECT_EQ(run_blocking(pool.io(), write), 3U);
  written.count_down();
  released.wait();
}

TEST(AsioContext, SocketsAreServedWhileEveryWorkerComputesOrBlocks) {
  const Pool pool({.core_threads = 2});
  support::Connection connection(asio_context(pool).get_executor());
  support::Latch answered;
  OwnedScope scope(pool.cpu());
  for (int i = 0; i < 4; ++i) {
    scope.launch(pool.io(), [&] { answered.wait(); });
    scope.launch([]() -> Task<> {
      for (;;) co_await yield();
    });
  }
  scope.launch(echo_bytes(connection.near, 20));
  for (char byte = 0; byte < 20; ++byte) EXPECT_EQ(ask(connection, byte), byte);
  answered.count_down();
}

TEST(AsioContext, AnEventBehindAHandlerThatNeverSuspendsIsServed) {
  const Pool pool({.core_threads = 2});
  asio::io_context& io = asio_context(pool);
  support::Connection first(io.get_executor()), second(io.get_executor());
  std::atomic<int> served{0};
  const auto serve = [&](asio::ip::tcp::socket& socket) -> Task<> {
    std::array<char, 1> byte{};
    co_await socket.async_read_some(asio::buffer(byte), use_task);
    ++served;
    support::spin_until([&] { return served == 2; });
  };
  run_blocking(pool.cpu(), [&](Scope& scope) -> Task<> {
    scope.launch(Start::Undispatched, serve(first.near));
    scope.launch(Start::Undispatched, serve(second.near));
    asio::post(io, [&] {  // So the poller finds both at once.
      for (support::Connection* each : {&first, &second}) asio::write(each->far, asio::buffer("x", 1));
    });
    co_return;
  });
  EXPECT_EQ(served, 2);
}

TEST(AsioContext, OperationsThatAreAlwaysReadyAndComputingTakeTurns) {
  const Pool pool({.core_threads = 1});
  support::Connection connection(asio_context(pool).get_executor());
  std::atomic<bool> wrote_last{false};
  std::atomic<int> changes{0};
  OwnedScope scope(pool.cpu());
  scope.launch([&]() -> Task<> {
    for (;; wrote_last = true) co_await connection.near.async_write_some(asio::buffer("", 0), use_task);
  });
  scope.launch([&]() -> Task<> {
    for (;; co_await yield()) changes += wrote_last.exchange(false) ? 1 : 0;
  });
  support::spin_until([&] { return changes >= 20; });
  run_blocking(scope.close(0ms));
  EXPECT_GE(changes, 20);
}

// Else a burst of handlers that each hop to IO would start one in each slice.
TEST(AsioContext, EventsThatWereLeftWaitingAreTakenAsABatch) {
  const Pool pool({.core_threads = 1});
  detail::PoolContext& context = detail::PoolContext::of(pool.scheduler());
  int handled = 0;
  run_blocking(pool.cpu(), [&] {
    for (int i = 0; i < 3; ++i) asio::post(context.io, [&] { ++handled; });
    std::this_thread::sleep_for(1ms);
    context.io.restart();
    context.poll(/*may_sleep=*/true);
    EXPECT_EQ(handled, 3);
  });
}

/// Posts itself, and then calls `step`.
struct PostedStep {
  void operator()(auto& self) {
    if (!std::exchange(is_posted, true)) return asio::post(std::move(self));
    step();
    self.complete(detail::ErrorCode());
  }

  std::function<void()> step;
  bool is_posted = false;
};

TEST(AsioContext, AStepThatGivesWayIsNotLeftToThePoller) {
  const Pool pool({.core_threads = 1});
  asio::io_context& io = asio_context(pool);
  int steps = 0;
  const auto step = [&] { steps += detail::PoolContext::find(&pool.scheduler())->completions.is_running() ? 1 : 0; };
  run_blocking(pool.cpu(), [&](Scope& scope) -> Task<> {
    for (const asio::any_io_executor& home : {asio::any_io_executor(io.get_executor()), {asio::make_strand(io)}}) {
      scope.launch([] {});
      for (int i = 0; i < 10; ++i) {
        UseTask<true> token;
        co_await asio::async_compose<UseTask<true>, void(detail::ErrorCode)>(PostedStep{step}, token, home);
      }
    }
  });
  EXPECT_EQ(steps, 20);
}

TEST(AsioContext, ALongStepOnAStrandHoldsUpNoOtherSocket) {
  const Pool pool({.core_threads = 2});
  support::Connection slow(asio::make_strand(asio_context(pool))), quick(asio_context(pool).get_executor());
  support::Latch in_step, answered;
  const auto until_answered = [&](detail::ErrorCode /*error*/, std::size_t so_far) -> std::size_t {
    if (so_far == 0) return 1;
    in_step.count_down();
    answered.wait();
    return 0;
  };
  std::array<char, 2> buffer{};
  const OwnedScope scope(pool.cpu());
  scope.launch(echo_bytes(quick.near, 1));
  scope.launch(Start::Undispatched, asio::async_read(slow.near, asio::buffer(buffer), until_answered, use_task));
  asio::write(slow.far, asio::buffer("x", 1));
  in_step.wait();
  EXPECT_EQ(ask(quick, 'y'), 'y');
  answered.count_down();
}

TEST(AsioContext, AnOperationWithManyReadyStepsEnds) {
  const Pool pool({.core_threads = 1});
  support::Connection connection(asio_context(pool).get_executor());
  connection.send(std::string(1000, 'x'));
  std::string text(1000, ' ');
  const auto byte_by_byte = [](detail::ErrorCode error, std::size_t /*so_far*/) -> std::size_t {
    return error ? 0 : 1;
  };
  EXPECT_EQ(run_blocking(pool.cpu(), asio::async_read(connection.near, asio::buffer(text), byte_by_byte, use_task)),
            1000U);
  EXPECT_EQ(text, std::string(1000, 'x'));
}

TEST(AsioContext, CancellationsThatRaceWithBytesLoseNone) {
  const Pool pool({.core_threads = 2});
  support::Connection connection(asio_context(pool).get_executor());
  constexpr std::size_t kRounds = 300;
  std::size_t received = 0;
  run_blocking([&](Scope& scope) -> Task<> {
    for (std::size_t round = 0; round < kRounds; ++round) {
      std::atomic<bool> started{false};
      const Job reader = scope.launch(pool.cpu(), [&]() -> Task<> {
        std::array<char, 2 * kRounds> buffer{};
        started = true;
        const auto read = co_await asio::async_read(connection.near, asio::buffer(buffer), use_task_nothrow);
        received += std::get<1>(read);
      });
      support::spin_until([&] { return started.load(); });
      asio::write(connection.far, asio::buffer("x", 1));
      co_await reader.cancel_and_join();
    }
  });
  support::spin_until([&] { return received + connection.near.available() >= kRounds; });
  EXPECT_EQ(received + connection.near.available(), kRounds);
}

TEST(AsioContext, ADumpNamesTheWaitAndShutdownEndsIt) {
  Pool pool({.core_threads = 1});
  support::Connection connection(asio_context(pool).get_executor());
  const Job job = global_scope().launch(pool.cpu(), echo_bytes(connection.near, 1));
  support::spin_until([] {
    std::ostringstream dump;
    dump_coroutines(dump);
    return dump.str().find("waits for I/O, which can be cancelled") != std::string::npos;
  });
  const ShutdownReport report = pool.shutdown();
  EXPECT_TRUE(report.finished);
  EXPECT_THAT(report.still_running, testing::IsEmpty());
  EXPECT_TRUE(job.is_completed());
}

TEST(AsioContext, OutlastsAStopAndAHandlerThatThrows) {
  const support::UnhandledLog unhandled;
  const Pool pool({.core_threads = 1});
  asio::post(asio_context(pool), [] { throw support::Boom(); });
  asio_context(pool).stop();
  asio::steady_timer timer(asio_context(pool), 1ms);
  run_blocking(timer.async_wait(use_task));
  EXPECT_THAT(unhandled.lines(), testing::ElementsAre("boom"));
}

TEST(AsioContext, APoolThatHasShutDownMakesNone) {
  Pool pool;
  pool.shutdown();
  EXPECT_THROW(asio_context(pool), SchedulerStopped);
}

}  // namespace
}  // namespace weft
