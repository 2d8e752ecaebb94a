#include <array>
#include <chrono>
#include <functional>
#include <string>

#include "asio_support.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;
using detail::ErrorCode, detail::SystemError;
using support::Connection, support::run_on, support::RunningContext;

/// An operation of the test's own on `executor`: `start` is given the handler.
template <class Signature, class Start, class Token = UseTask<true>>
auto operation_on(const asio::any_io_executor& executor, Start start, Token token = {}) {
  struct Initiation : Start {
    asio::any_io_executor get_executor() const { return home; }
    asio::any_io_executor home;
  };
  return asio::async_initiate<Token, Signature>(Initiation{std::move(start), executor}, token);
}

TEST(UseTask, GivesTheValuesOnTheCoroutinesOwnDispatcher) {
  RunningContext io(1);
  const auto home = support::current_thread();
  run_blocking([&]() -> Task<> {
    asio::ip::tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
    asio::ip::tcp::socket client(io);
    auto [server, nothing] =
        co_await await_all(acceptor.async_accept(use_task), client.async_connect(acceptor.local_endpoint(), use_task));
    const std::size_t sent = co_await asio::async_write(client, asio::buffer("ping", 4), use_task);
    std::string text(4, ' ');
    const std::size_t received = co_await asio::async_read(server, asio::buffer(text), use_task);
    EXPECT_EQ(sent, 4U);
    EXPECT_EQ(received, 4U);
    EXPECT_EQ(text, "ping");
    co_await asio::post(io, use_task);
    EXPECT_EQ(support::current_thread(), home);
  });
}

TEST(UseTask, AFailedTransferReportsItsBytesEitherWay) {
  asio::io_context io;
  run_on(io, [&]() -> Task<> {
    std::array<char, 10> buffer{};
    Connection first(io.get_executor());
    first.send("abc");
    first.far.close();
    try {
      co_await asio::async_read(first.near, asio::buffer(buffer), use_task);
      ADD_FAILURE() << "the read did not throw";
    } catch (const TransferError& error) {
      EXPECT_EQ(error.code(), asio::error::eof);
      EXPECT_EQ(error.bytes_transferred(), 3U);
    }

    Connection second(io.get_executor());
    second.send("abcd");
    second.far.close();
    const auto [error, bytes] = co_await asio::async_read(second.near, asio::buffer(buffer), use_task_nothrow);
    EXPECT_EQ(error, asio::error::eof);
    EXPECT_EQ(bytes, 4U);
  });
}

TEST(UseTask, AnAbortThatIsNotTheCoroutinesCancellationIsAnError) {
  asio::io_context io;
  asio::steady_timer timer(io, 1h);
  const auto block = [&](Scope& scope) -> Task<> {
    scope.launch([&] { timer.cancel(); });
    const ErrorCode error = co_await timer.async_wait(use_task_nothrow);
    EXPECT_EQ(error, asio::error::operation_aborted);
    scope.launch([&] { timer.cancel(); });
    co_await timer.async_wait(use_task);
  };
  EXPECT_THROW(run_on(io, block), SystemError);
}

TEST(UseTask, CancellingStopsThatOperationAloneAndTheObjectStaysUsable) {
  asio::io_context io;
  run_on(io, [&](Scope& scope) -> Task<> {
    auto& connection = scope.make<Connection>(io.get_executor());
    const Job other =
        scope.launch(Start::Undispatched, connection.near.async_wait(connection.near.wait_read, use_task));
    std::string text(2, ' ');
    const auto timed =
        co_await with_timeout_or_null(1ms, connection.near.async_read_some(asio::buffer(text), use_task));
    EXPECT_FALSE(timed);
    EXPECT_TRUE(other.is_active());
    connection.send("ok");
    co_await other.join();
    EXPECT_FALSE(other.is_cancelled());
    co_await asio::async_read(connection.near, asio::buffer(text), use_task);
    EXPECT_EQ(text, "ok");
  });
}

TEST(UseTask, ACancelledCoroutineWaitsUntilAsioHasLetGo) {
  asio::io_context io;
  Connection connection(io.get_executor());
  const Job job = global_scope().launch(Dispatchers::Unconfined, [&]() -> Task<> {
    std::array<char, 8> buffer{};
    co_await connection.near.async_read_some(asio::buffer(buffer), use_task);
  });
  io.poll();
  job.cancel();
  EXPECT_FALSE(job.is_completed());
  io.run();
  EXPECT_TRUE(job.is_completed());
}

TEST(UseTask, BytesThatArrivedBeforeTheCancellationAreNotLost) {
  asio::io_context io;
  Connection connection(io.get_executor());
  support::Log log;
  const auto read_until_cancelled = [&](std::string_view arrived, std::size_t wanted) {
    connection.send(arrived);
    const Job job = global_scope().launch(Dispatchers::Unconfined, [&]() -> Task<> {
      std::string text(wanted, ' ');
      const auto read = co_await attempt(asio::async_read(connection.near, asio::buffer(text), use_task_nothrow));
      if (!read) co_return log.add("cancelled");
      const auto [error, bytes] = read.value();
      log.add(text.substr(0, bytes) + (error == asio::error::operation_aborted ? ", aborted" : ""));
    });
    io.restart();
    io.run_one();  // Starts the read.
    job.cancel();
    io.run();
  };
  read_until_cancelled("whole", 5);
  read_until_cancelled("part", 10);
  read_until_cancelled("", 10);
  EXPECT_THAT(log.lines(), testing::ElementsAre("whole", "part, aborted", "cancelled"));
}

TEST(UseTask, AnOperationDoesNotStartInACancelledCoroutine) {
  asio::io_context io;
  bool started = false;
  const auto block = [&](Scope& scope) -> Task<> {
    scope.cancel();
    co_await operation_on<void()>(io.get_executor(), [&](auto /*handler*/) { started = true; });
  };
  EXPECT_THROW(run_on(io, block), Cancelled);
  EXPECT_FALSE(started);
}

TEST(UseTask, StartsAndIsCancelledInTheStrandOfTheObjectOrOfTheCoroutine) {
  RunningContext io(2);
  const auto strand = asio::make_strand(io.get_executor());
  const auto check = [&](const Dispatcher& dispatcher, const asio::any_io_executor& object, auto... token) {
    support::Log log;
    const auto note = [&](const std::string& step) { log.add(strand.running_in_this_thread() ? step : "elsewhere"); };
    const auto start = [&](auto handler) {
      auto slot = asio::get_associated_cancellation_slot(handler);
      auto timer = std::make_shared<asio::steady_timer>(io, 1h);
      slot.assign([&note, weak = std::weak_ptr(timer)](asio::cancellation_type /*type*/) {
        note("cancelled");
        weak.lock()->cancel();
      });
      const auto executor = asio::get_associated_executor(handler);
      timer->async_wait(
          asio::bind_executor(executor, [&note, timer, done = std::move(handler)](ErrorCode error) mutable {
            note("ended");
            done(error);
          }));
      note("started");
    };
    const Job job = global_scope().launch(dispatcher, operation_on<void(ErrorCode)>(object, start, token...));
    support::spin_until([&] { return !log.lines().empty(); });
    run_blocking(job.cancel_and_join());
    return log.lines();
  };
  const auto all_in_the_strand = testing::ElementsAre("started", "cancelled", "ended");
  EXPECT_THAT(check(Dispatchers::Default, strand), all_in_the_strand);
  EXPECT_THAT(check(asio_dispatcher(io), strand), all_in_the_strand);
  EXPECT_THAT(check(asio_dispatcher(strand), io.get_executor()), all_in_the_strand);
  EXPECT_THAT(check(Dispatchers::Default, io.get_executor(), use_task.on(strand)), all_in_the_strand);
  EXPECT_THAT(check(Dispatchers::Default, io.get_executor(), asio::bind_executor(strand, use_task)), all_in_the_strand);
  EXPECT_THROW(use_task.on({}), std::invalid_argument);
}

TEST(UseTask, AnInitiationThatHidesItsStrandIsReportedAndGoesOnThere) {
  RunningContext io(1);
  const auto strand = asio::make_strand(io.get_executor());
  asio::steady_timer timer(strand, 0s);
  bool step_in_strand = false;
  const auto start = [&](auto handler) {
    const auto executor = asio::get_associated_executor(handler, timer.get_executor());
    timer.async_wait(asio::bind_executor(executor, [&, done = std::move(handler)](ErrorCode error) mutable {
      step_in_strand = strand.running_in_this_thread();
      done(error);
    }));
  };
  testing::internal::CaptureStderr();
  run_blocking(operation_on<void(ErrorCode)>({}, start));
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("use_task.on("));
  EXPECT_TRUE(step_in_strand);
}

TEST(UseTask, AnyErrorThatAnswersTheCancellationIsOne) {
  asio::io_context io;
  const support::UnhandledLog unhandled;
  asio::steady_timer timer(io, 1h);
  const auto start = [&](auto handler) {
    asio::get_associated_cancellation_slot(handler).assign([&](asio::cancellation_type /*type*/) { timer.cancel(); });
    timer.async_wait([done = std::move(handler)](ErrorCode /*aborted*/) mutable { done(asio::error::broken_pipe); });
  };
  const Job job =
      global_scope().launch(Dispatchers::Unconfined, operation_on<void(ErrorCode)>(io.get_executor(), start));
  job.cancel();
  io.run();
  EXPECT_TRUE(job.is_completed());
  EXPECT_THAT(unhandled.lines(), testing::IsEmpty());
}

// The read has ended when the cancellation comes, but its handler has yet to run.
TEST(UseTask, TheEndOfAStreamIsNotLostToACancellation) {
  asio::io_context io;
  support::Connection connection(io.get_executor());
  connection.far.close();
  connection.near.wait(connection.near.wait_read);
  char byte = 0;
  ErrorCode seen;
  const Job job = global_scope().launch(Dispatchers::Unconfined, [&]() -> Task<> {
    const Job self = co_await current_job();
    const auto start = [&](auto handler) {
      self.cancel();
      asio::post(io, [&, done = std::move(handler)]() mutable {
        connection.near.async_read_some(asio::buffer(&byte, 1), std::move(done));
      });
    };
    seen = std::get<0>(co_await asio::async_initiate<decltype(use_task_nothrow), void(ErrorCode, std::size_t)>(
        start, use_task_nothrow));
  });
  io.run();
  EXPECT_TRUE(job.is_cancelled());
  EXPECT_EQ(seen, asio::error::eof);
}

/// Posts itself for ever, as a read does whose bytes are always ready.
template <class Handler>
struct NeverWaits {
  void operator()() {
    const auto executor = asio::get_associated_executor(handler);
    asio::post(executor, std::move(*this));
  }
  Handler handler;
};

TEST(UseTask, AnOperationThatNeverWaitsIsCancelledAllTheSame) {
  asio::io_context io;
  const auto start = []<class Handler>(Handler handler) {
    asio::get_associated_cancellation_slot(handler).assign([](asio::cancellation_type /*nothing waits*/) {});
    NeverWaits<Handler>{std::move(handler)}();
  };
  const Job job = global_scope().launch(Dispatchers::Unconfined, operation_on<void()>(io.get_executor(), start));
  job.cancel();
  io.run();
  EXPECT_TRUE(job.is_completed());
}

TEST(UseTask, WorksInsideRedirectError) {
  Connection connection(asio_context().get_executor());
  connection.send("abc");
  connection.far.close();
  std::array<char, 10> buffer{};
  ErrorCode error;
  auto read = asio::async_read(connection.near, asio::buffer(buffer), asio::redirect_error(use_task, error));
  EXPECT_EQ(run_blocking(Dispatchers::Default, std::move(read)), 3U);
  EXPECT_EQ(error, asio::error::eof);
}

// Under ThreadSanitizer this finds a cancellation that meets a step of the read on the context's other thread.
TEST(UseTask, CancellingAComposedOperationNeedsNoStrand) {
  RunningContext io(2);
  Connection connection(io.get_executor());
  constexpr std::size_t kRounds = 200;
  const std::string batch(50, 'x');
  std::size_t received = 0;
  run_blocking(Dispatchers::Default, [&](Scope& scope) -> Task<> {
    for (std::size_t round = 0; round < kRounds; ++round) {
      asio::write(connection.far, asio::buffer(batch));
      std::atomic<std::size_t> steps{0};
      const Job reader = scope.launch(Start::Undispatched, [&]() -> Task<> {
        std::string buffer(kRounds * batch.size() + 1, ' ');
        const auto byte_by_byte = [&](ErrorCode error, std::size_t /*so_far*/) -> std::size_t {
          steps.fetch_add(1, std::memory_order_relaxed);  // Orders nothing, so that it hides no race.
          return error ? 0 : 1;
        };
        const auto read =
            co_await asio::async_read(connection.near, asio::buffer(buffer), byte_by_byte, use_task_nothrow);
        received += std::get<1>(read);
      });
      support::spin_until([&] { return steps.load(std::memory_order_relaxed) >= round % batch.size(); });
      co_await reader.cancel_and_join();
    }
  });
  support::spin_until([&] { return received + connection.near.available() >= kRounds * batch.size(); });
  EXPECT_EQ(received + connection.near.available(), kRounds * batch.size());
}

TEST(UseTask, AnOperationThatThrowsOrDropsItsHandlerFailsTheAwait) {
  RunningContext io(1);
  const auto throwing = [](auto /*handler*/) { throw support::Boom(); };
  EXPECT_THROW(run_blocking(operation_on<void()>(io.get_executor(), throwing)), support::Boom);
  EXPECT_THROW(run_blocking(operation_on<void()>(io.get_executor(), [](auto /*handler*/) {})), BrokenContinuation);
}

TEST(UseTask, AHandlerThatIsCalledAtOnceKeepsTheStackFlat) {
  asio::io_context io;
  const int sum = run_on(io, [&]() -> Task<int> {
    int total = 0;
    for (int i = 0; i < 20'000; ++i) {
      const auto [a, b] = co_await operation_on<void(int, int)>(io.get_executor(), [](auto handler) { handler(1, 2); });
      total += a + b;
    }
    co_return total;
  });
  EXPECT_EQ(sum, 60'000);
}

asio::awaitable<int> in_asio(std::chrono::hours wait, bool fail) {
  asio::steady_timer timer(co_await asio::this_coro::executor, wait);
  co_await timer.async_wait(asio::use_awaitable);
  if (fail) throw support::Boom();
  co_return 42;
}

TEST(UseTask, AwaitsAndCancelsAsiosOwnCoroutines) {
  asio::io_context io;
  run_on(io, [&]() -> Task<> {
    const int value = co_await asio::co_spawn(io, in_asio(0h, false), use_task);
    EXPECT_EQ(value, 42);
    const Result<int> failed = co_await attempt(asio::co_spawn(io, in_asio(0h, true), use_task));
    EXPECT_EQ(support::message_of(failed.failure()), "boom");
    const auto timed = co_await with_timeout_or_null(5ms, asio::co_spawn(io, in_asio(1h, false), use_task));
    EXPECT_FALSE(timed);
  });
}

TEST(AsyncAwait, GivesADeferredToAsiosCoroutineInItsOwnExecutor) {
  asio::io_context io;
  const OwnedScope scope;
  support::Log log;
  const auto body = [&]() -> asio::awaitable<void> {
    auto lazy = scope.async(Start::Lazy, [] { return std::make_unique<std::string>("value"); });
    const auto value = co_await async_await(std::move(lazy), asio::use_awaitable);
    log.add(io.get_executor().running_in_this_thread() ? *value : "elsewhere");
    const auto failing = scope.async([] { throw support::Boom(); });
    co_await async_await(failing, asio::use_awaitable);
  };
  asio::co_spawn(io, body(), [&](const std::exception_ptr& error) { log.add(support::message_of(error)); });
  io.run();
  EXPECT_THAT(log.lines(), testing::ElementsAre("value", "boom"));
}

TEST(AsyncAwait, AWaitThatOutlivesItsContextDropsItsHandler) {
  const CompletableDeferred<int> deferred;
  std::atomic<int> live{0};
  auto io = std::make_unique<asio::io_context>();
  async_await(deferred, asio::bind_executor(*io, [held = support::Tracked(live)](const std::exception_ptr&, int) {
                ADD_FAILURE() << "the handler was called";
              }));
  io.reset();
  EXPECT_EQ(live, 0);
  EXPECT_TRUE(deferred.complete(1));
}

TEST(AsyncAwait, TakesAPlainCallback) {
  const CompletableDeferred<int> deferred;
  std::promise<int> given;
  std::future<int> value = given.get_future();
  async_await(deferred,
              [promise = std::move(given)](const std::exception_ptr&, int n) mutable { promise.set_value(n); });
  deferred.complete(7);
  EXPECT_EQ(value.get(), 7);
}

TEST(AsyncAwait, CancellingTheWaitLeavesTheJobAloneAndCancellingTheJobEndsIt) {
  asio::io_context io;
  const CompletableDeferred<> deferred;
  asio::cancellation_signal signal;
  std::vector<std::exception_ptr> errors;
  auto handler = asio::bind_executor(io, [&](const std::exception_ptr& error) { errors.push_back(error); });
  async_await(deferred, asio::bind_cancellation_slot(signal.slot(), handler));
  async_await(deferred, handler);
  signal.emit(asio::cancellation_type::terminal);
  EXPECT_TRUE(deferred.is_active());
  deferred.cancel();
  io.run();
  ASSERT_EQ(errors.size(), 2U);
  EXPECT_THROW(std::rethrow_exception(errors[0]), SystemError);
  EXPECT_THROW(std::rethrow_exception(errors[1]), Cancelled);
}

}  // namespace
}  // namespace weft
