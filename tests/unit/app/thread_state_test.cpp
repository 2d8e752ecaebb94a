// How a coroutine's context and cancellation reach plain code: thread-locals and std::stop_token.
#include <latch>
#include <semaphore>

#include "testing/common.hpp"

namespace weft::support {
namespace {

thread_local int request = 0;

// Never inlined, so that no coroutine keeps the address across a suspension.
[[gnu::noinline]] int current_request() { return *static_cast<volatile int*>(&request); }

struct Request : ContextElement {
  explicit Request(int number) : id(number) {}
  int install() const { return std::exchange(request, id); }
  static void restore(int saved) { request = saved; }
  int id;
};

template <int N>
struct Noisy : ContextElement {
  explicit Noisy(Log& lines) : log(&lines) {}
  int install() const { return log->add("+" + std::to_string(N)), N; }
  void restore(int saved) const { log->add("-" + std::to_string(saved)); }
  Log* log;
};

Task<> expect_request_throughout(int id) {
  EXPECT_EQ(current_request(), id);
  co_await yield();
  EXPECT_EQ(current_request(), id);
  co_await delay(1ms);
  EXPECT_EQ(current_request(), id);
  EXPECT_EQ(co_await with_context(Dispatchers::IO, current_request), id);
  EXPECT_EQ(co_await with_context(Request(-id), current_request), -id);
  EXPECT_EQ(current_request(), id);
  EXPECT_EQ(co_await await_all(current_request, current_request), std::tuple(id, id));
  EXPECT_FALSE((co_await attempt(with_context(Request(-id), fail_after(1ms)))).ok());
  EXPECT_EQ(current_request(), id);
}

TEST(ThreadLocalElement, FollowsItsCoroutineAndLeavesNothingOnTheThreads) {
  const auto body = [](Scope& scope) {
    for (int id = 1; id <= 20; ++id) scope.launch(Request(id), expect_request_throughout(id));
    for (int i = 0; i < 20; ++i) scope.launch(expect_request_throughout(0));
  };
  run_blocking(Dispatchers::Default, body);
  run_blocking(body);
  run_test(Dispatchers::Unconfined, body);
  EXPECT_EQ(request, 0);
}

TEST(ThreadLocalElement, IsRightWhenOneCoroutineResumesAnotherInline) {
  std::vector<int> seen;
  const auto note = [&] { seen.push_back(current_request()); };
  const CompletableDeferred<> go;
  const auto wait = [&]() -> Task<> {
    co_await go;
    note();
  };
  request = 9;
  global_scope().launch(Dispatchers::Unconfined + Request(2), wait);
  global_scope().launch(Dispatchers::Unconfined, wait);
  run_blocking(Request(1), [&](Scope& scope) {
    go.complete();
    note();
    scope.launch(Request(3), Start::Undispatched, note);
    note();
    run_blocking(note);
    note();
  });
  EXPECT_THAT(seen, ElementsAre(2, 9, 1, 3, 1, 9, 1));
  EXPECT_EQ(std::exchange(request, 0), 9);
}

TEST(ThreadLocalElement, DoesNotPassFromOneTaskOfANestedLoopToTheNext) {
  std::vector<int> seen;
  const auto note = [&] { seen.push_back(current_request()); };
  run_blocking(Request(1), [&] {
    run_blocking([&](Scope& scope) {
      scope.launch(Request(2), note);
      scope.launch(note);
      scope.launch(Request(3), note);
      scope.context().get<Dispatcher>()->dispatch(note);
      scope.launch(note);
    });
    note();
  });
  EXPECT_THAT(seen, ElementsAre(2, 0, 3, 1, 0, 1));
}

TEST(ThreadLocalElement, IsSeenByTheHandlerOfAParentThatEndsWithItsChild) {
  int seen = 0;
  const ExceptionHandler handler([&](const Context&, const std::exception_ptr&) { seen = current_request(); });
  run_blocking(supervisor_scope([&](Scope& server) {
    server.launch(Request(7) + handler, [](Scope& scope) { scope.launch(Name("child"), fail_after(1ms)); });
  }));
  EXPECT_EQ(seen, 7);
}

TEST(ThreadLocalElement, SeveralAreRestoredInReverseAtEachSuspension) {
  Log log;
  run_test(Noisy<1>(log) + Noisy<2>(log), [&]() -> Task<> {
    co_await delay(1s);
    log.add("resumed");
  });
  EXPECT_THAT(log.lines(), ElementsAre("+1", "+2", "-2", "-1", "+1", "+2", "resumed", "-2", "-1"));
}

void block_until_stopped(const std::stop_token& stop) {
  std::binary_semaphore stopped(0);
  const std::stop_callback wake(stop, [&] { stopped.release(); });
  stopped.acquire();
}

TEST(StopToken, ACancelledParentStopsABlockingBlock) {
  std::latch blocking(1);
  const Job job = global_scope().launch(with_context(Dispatchers::IO, [&](const std::stop_token& stop) {
    EXPECT_FALSE(stop.stop_requested());
    blocking.count_down();
    block_until_stopped(stop);
  }));
  blocking.wait();
  run_blocking(job.cancel_and_join());
  EXPECT_TRUE(job.is_cancelled());
}

TEST(StopToken, SoDoATimeoutALostRaceAndASiblingsFailure) {
  EXPECT_THROW(run_blocking(with_timeout(1ms, with_context(Dispatchers::IO, block_until_stopped))), TimeoutError);
  run_blocking(Dispatchers::IO, race(block_until_stopped, delay(1ms)));
  EXPECT_THROW(run_blocking(Dispatchers::Default, await_all(fail_after(1ms), block_until_stopped)), Boom);
}

TEST(StopToken, ATimeoutReachesABlockThatHoldsUpItsOwnLoop) {
  const auto stopped = [](const std::stop_token& stop) {
    block_until_stopped(stop);
    return stop.stop_requested();
  };
  EXPECT_TRUE(MainLoop().run(with_timeout(1ms, stopped)));
}

TEST(StopToken, IsStoppedFromTheStartInACancelledJobButNotInsideNonCancellable) {
  std::vector<bool> stopped;
  const auto note = [&](const std::stop_token& stop) { stopped.push_back(stop.stop_requested()); };
  run_test([&](Scope& scope) {
    scope.launch(Start::Atomic, note).cancel();
    scope.launch(Start::Atomic, non_cancellable(note)).cancel();
  });
  EXPECT_THAT(stopped, ElementsAre(true, false));
}

TEST(StopToken, OutlivesAJobThatEndedWellAndIsNeverStopped) {
  const auto job = global_scope().async([](std::stop_token stop) { return stop; });
  const std::stop_token token = run_blocking(job);
  job.cancel();
  EXPECT_FALSE(token.stop_requested());
  EXPECT_FALSE(token.stop_possible());
}

}  // namespace
}  // namespace weft::support
