#include <latch>
#include <optional>
#include <semaphore>

#include "testing/common.hpp"

namespace weft::support {
namespace {

using std::this_thread::get_id;

/// An application's own loop, which sleeps until it is woken or the deadline comes.
struct HostLoop {
  void run_until_completed(const Job& job) {
    for (loop.pump(); !job.is_completed(); loop.pump()) {
      const Instant deadline = loop.next_deadline();
      deadline == Instant::max() ? woken.acquire() : static_cast<void>(woken.try_acquire_until(deadline));
    }
  }

  std::counting_semaphore<> woken{0};
  MainLoop loop{[this] { woken.release(); }};
};

/// Gives the thread after each kind of wait.
Task<std::vector<std::thread::id>> threads_after_waits() {
  std::vector threads{get_id()};
  co_await delay(1ms);
  threads.push_back(get_id());
  EXPECT_NE(co_await with_context(Dispatchers::IO, get_id), threads.front());
  threads.push_back(get_id());
  co_await with_timeout_or_null(1ms, await_cancellation());
  threads.push_back(get_id());
  co_return threads;
}

TEST(MainLoop, RunsABlockOnItsThreadAndGivesItsValueOrFailure) {
  MainLoop loop;
  EXPECT_EQ(loop.run(threads_after_waits()), std::vector(4, get_id()));
  EXPECT_THROW(loop.run(fail_after(0s)), Boom);
}

TEST(MainLoop, RunsUntilQuitAndCanRunAgain) {
  MainLoop loop;
  Log log;
  loop.post([&] {
    loop.quit();
    log.add("first");
  });
  loop.post([&] { log.add("second"); });
  loop.run();
  EXPECT_THAT(log.lines(), ElementsAre("first"));

  const std::jthread other([&] {
    spin_until([&] { return log.lines().size() == 2; });
    loop.quit();
  });
  loop.run();
  EXPECT_THAT(log.lines(), ElementsAre("first", "second"));
}

TEST(MainLoop, SurvivesATaskThatThrows) {
  const UnhandledLog unhandled;
  MainLoop loop;
  loop.post([] { throw Boom("from a task"); });
  EXPECT_EQ(loop.run([] { return 1; }), 1);
  EXPECT_THAT(unhandled.lines(), ElementsAre("from a task"));
}

TEST(MainLoop, CanBeRunFromOneOfItsTasksAsAModalDialogDoes) {
  MainLoop loop;
  Log log;
  loop.run([&](Scope& scope) {
    scope.launch(Dispatchers::Main.immediate(), [&](Scope& inner) {
      inner.launch(Dispatchers::Main, [&] { log.add("queued"); });
      loop.run(with_context(Dispatchers::Main.immediate(), [&] { log.add("dialog"); }));
      log.add("closed");
    });
  });
  EXPECT_THAT(log.lines(), ElementsAre("queued", "dialog", "closed"));
}

TEST(MainLoop, KeepsFirstInFirstOutOrderAcrossThreads) {
  constexpr int kEach = 500;
  MainLoop loop;
  std::mutex mutex;
  int sent = 0;
  int received = 0;
  const auto send = [&](const Dispatcher& dispatcher) {
    for (int i = 0; i < kEach; ++i) {
      const std::lock_guard lock(mutex);
      global_scope().launch(dispatcher, [&, number = sent++] {
        EXPECT_EQ(received++, number);
        if (received == 3 * kEach) loop.quit();
      });
    }
  };
  const std::array threads{std::jthread(send, Dispatchers::Main), std::jthread(send, Dispatchers::Main),
                           std::jthread(send, Dispatchers::Main.immediate())};
  loop.run();
  EXPECT_EQ(received, 3 * kEach);
}

TEST(MainLoop, ItsOwnPostDoesNotOvertakeAnotherThreads) {
  MainLoop loop;
  std::vector<int> order;
  for (int i = 0; i < 6; ++i) {
    const auto post = [&] { loop.post([&order, i] { order.push_back(i); }); };
    i % 3 == 1 ? post() : std::thread(post).join();
  }
  EXPECT_EQ(loop.pump(), 6);
  EXPECT_EQ(order, (std::vector{0, 1, 2, 3, 4, 5}));
}

TEST(MainLoop, ImmediateRunsAtOnceOnlyOnTheMainThread) {
  MainLoop loop;
  Log log;
  const Scope scope = global_scope();
  scope.launch(Dispatchers::Main, [&] { log.add("main"); });
  std::thread([&] { scope.launch(Dispatchers::Main.immediate(), [&] { log.add("from afar"); }); }).join();
  scope.launch(Dispatchers::Main.immediate(), [&](Scope& inner) -> Task<> {
    inner.launch([&] { log.add("nested"); });
    log.add("immediate");
    co_await yield();
    log.add("yielded");
  });
  EXPECT_THAT(log.lines(), ElementsAre("immediate", "nested"));
  EXPECT_EQ(loop.pump(), 3U);
  EXPECT_THAT(log.lines(), ElementsAre("immediate", "nested", "main", "from afar", "yielded"));
}

TEST(MainLoop, APumpRunsOneStepOfACoroutineThatYields) {
  MainLoop loop;
  int frames = 0;
  const Job animation = global_scope().launch(Dispatchers::Main, [&]() -> Task<> {
    while (++frames < 3) co_await yield();
  });
  for (int frame = 1; frame <= 3; ++frame) {
    EXPECT_EQ(loop.pump(), 1U);
    EXPECT_EQ(frames, frame);
  }
  EXPECT_TRUE(animation.is_completed());
  EXPECT_EQ(loop.pump(), 0U);
}

TEST(MainLoop, PumpingAloneFiresTimers) {
  MainLoop loop;
  const Instant start = Clock::now();
  const Job job = global_scope().launch(Dispatchers::Main, delay(2ms));
  spin_until([&] { return loop.pump(), job.is_completed(); });
  EXPECT_GE(Clock::now() - start, 2ms);
}

TEST(MainLoop, TellsAHostWhenToPump) {
  int wakes = 0;
  MainLoop loop([&] { ++wakes; });
  EXPECT_EQ(loop.next_deadline(), Instant::max());

  loop.post([] {});
  loop.post([] {});
  EXPECT_EQ(wakes, 1);
  EXPECT_LE(loop.next_deadline(), Clock::now());
  EXPECT_EQ(loop.pump(), 2U);

  const Instant before = Clock::now();
  const Job job = global_scope().launch(Dispatchers::Main.immediate(), delay(1h));
  EXPECT_EQ(wakes, 2);
  const Instant deadline = loop.next_deadline();
  EXPECT_GE(deadline, before + 1h);
  EXPECT_LE(deadline, Clock::now() + 1h);
  job.cancel();
  EXPECT_EQ(loop.next_deadline(), Instant::max());
}

TEST(MainLoop, RunsInsideAHostsLoop) {
  HostLoop host;
  const auto threads = global_scope().async(Dispatchers::Main, threads_after_waits());
  host.run_until_completed(threads);
  EXPECT_EQ(run_blocking(threads), std::vector(4, get_id()));
}

TEST(MainLoop, AHostMissesNoWakeUp) {
  HostLoop host;
  int hops = 0;
  host.run_until_completed(global_scope().launch(Dispatchers::Main, [&]() -> Task<> {
    for (int i = 0; i < 300; ++i) co_await with_context(Dispatchers::Default, [&] { ++hops; });
  }));
  EXPECT_EQ(hops, 300);
}

TEST(MainLoop, WithoutOneMainSaysHowToAttachIt) {
  const UnhandledLog unhandled;
  const auto advice = HasSubstr("Create a weft::MainLoop");
  for (const Dispatcher& main : {Dispatcher(Dispatchers::Main), Dispatchers::Main.immediate()}) {
    EXPECT_THAT(thrown_by<NoMainLoop>([&] { run_blocking(with_context(main, [] { ADD_FAILURE(); })); }), advice);
    EXPECT_THROW(main.dispatch([] { ADD_FAILURE(); }), NoMainLoop);
    global_scope().launch(main, [] { ADD_FAILURE(); });
  }
  EXPECT_THAT(unhandled.lines(), ElementsAre(advice, advice));
}

TEST(MainLoop, ItsEndUnwindsItsCoroutinesAndRunsWhatWasPosted) {
  const UnhandledLog unhandled;
  Log log;
  {
    const MainLoop loop;
    global_scope().launch(Dispatchers::Main.immediate(), linger(log, "unwound", 1ms));
    global_scope().launch(Dispatchers::Main, [&] { log.add("never started"); });
    loop.post([&] { log.add("posted"); });
  }
  EXPECT_THAT(log.lines(), ElementsAre("posted", "unwound"));
  EXPECT_THAT(unhandled.lines(), IsEmpty());
  EXPECT_EQ(MainLoop().run([] { return 2; }), 2);
}

TEST(MainLoop, ACoroutineThatIsAwayWhenItEndsUnwindsWhereItIs) {
  const UnhandledLog unhandled;
  std::latch started(1);
  std::latch loop_gone(1);
  std::optional<MainLoop> loop(std::in_place);
  const Job job = global_scope().launch(Dispatchers::Main.immediate(), [&]() -> Task<> {
    co_await with_context(Dispatchers::IO, [&] {
      started.count_down();
      loop_gone.wait();
    });
    ADD_FAILURE() << "it went on with no main thread";
  });
  started.wait();
  loop.reset();
  loop_gone.count_down();
  run_blocking(job.join());
  EXPECT_TRUE(job.is_cancelled());
  EXPECT_THAT(unhandled.lines(), IsEmpty());
}

TEST(MainLoop, MisuseIsNamed) {
  MainLoop loop;
  EXPECT_THAT(thrown_by<std::logic_error>([] { MainLoop(); }), HasSubstr("already"));
  EXPECT_THAT(thrown_by<std::logic_error>([] { run_blocking(Dispatchers::Main, [] {}); }), HasSubstr("MainLoop::run"));
  std::thread([&] {
    EXPECT_THAT(thrown_by<std::logic_error>([&] { loop.run(); }), HasSubstr("only the thread"));
    EXPECT_THROW(loop.pump(), std::logic_error);
    EXPECT_THROW(loop.next_deadline(), std::logic_error);
  }).join();
  EXPECT_EQ(loop.run([] { return 3; }), 3);
}

TEST(MainLoopDeathTest, ItsOwnTaskCannotDestroyIt) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto misuse = [] {
    std::optional<MainLoop> loop(std::in_place);
    loop->post([&] { loop.reset(); });
    loop->pump();
  };
  EXPECT_DEATH(misuse(), "not by one of its own tasks");
}

}  // namespace
}  // namespace weft::support
