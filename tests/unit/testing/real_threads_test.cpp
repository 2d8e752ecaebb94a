// A test in virtual time that also has real threads.
#include <latch>

#include "testing/common.hpp"

namespace weft::support {
namespace {

TEST(RealThreads, ACoroutineOnARealPoolIsWaitedFor) {
  const Pool pool({.core_threads = 2});
  const auto thread = run_test(with_context(pool.cpu(), []() -> Task<std::thread::id> {
    co_await delay(5ms);
    EXPECT_EQ(test::now(), 0ns);
    co_await with_context(Dispatchers::IO, delay(1h));
    EXPECT_EQ(test::now(), 1h);
    co_return co_await with_context(Dispatchers::Main, std::this_thread::get_id);
  }));
  EXPECT_EQ(thread, std::this_thread::get_id());
}

TEST(RealThreads, AJobThatHasCompletedThereButNotYetResumedItsWaiterIsNoDeadlock) {
  const Pool pool({.core_threads = 1});
  run_test([&]() -> Task<> {
    const Job job = global_scope().launch(pool.cpu(), Start::Lazy, [] {});
    // Only widens the gap: the test passes however long this takes.
    job.on_completion([](const Outcome& /*outcome*/) { std::this_thread::sleep_for(20ms); });
    co_await job.join();
    EXPECT_TRUE(job.is_completed());
  });
}

TEST(RealThreads, ADeadlockAfterThePoolsWorkIsStillFound) {
  const Pool pool({.core_threads = 2});
  int sum = 0;
  const auto body = [&]() -> Task<> {
    const OwnedScope idle(pool.cpu());
    for (int i = 0; i < 100; ++i) sum += co_await with_context(pool.cpu(), [] { return 1; });
    co_await await_cancellation();
  };
  EXPECT_THROW(run_test(body), test::Deadlock);
  EXPECT_EQ(sum, 100);
}

TEST(RealThreads, ALeftoverOnARealPoolEndsWithTheTest) {
  const Pool pool({.core_threads = 1});
  Log log;
  run_test([&] { global_scope().launch(pool.cpu(), Start::Atomic, linger(log, "unwound", 2ms)); });
  EXPECT_THAT(log.lines(), ElementsAre("unwound"));
}

TEST(RealThreads, WaitForThreadsLetsOneCallBack) {
  CompletableDeferred<int> answer;
  std::latch waiting(1);
  const std::jthread thread([&] {
    waiting.wait();
    std::this_thread::sleep_for(10ms);  // Only lets the scheduler go idle first.
    answer.complete(42);
  });
  const int value = run_test({.wait_for_threads = true}, [&] {
    waiting.count_down();
    return answer;
  });
  EXPECT_EQ(value, 42);
}

TEST(RealThreads, WaitForThreadsGivesUpAtTheLimit) {
  EXPECT_THROW(run_test({.wait_for_threads = true, .real_time_limit = 5ms}, await_cancellation()), test::OutOfTime);
}

TEST(RealThreads, MayDispatchWhileTheTestRuns) {
  constexpr int kEach = 500;
  std::array<int, 3> next{};
  std::vector<std::jthread> threads;
  threads.reserve(next.size());
  test::TestScheduler scheduler({.wait_for_threads = true});
  const std::array<CompletableDeferred<>, 3> done;
  for (std::size_t t = 0; t < next.size(); ++t) {
    threads.emplace_back([&, t] {
      for (int i = 0; i < kEach; ++i) {
        global_scope().launch(Dispatchers::Main.immediate(), [&, t, i] { EXPECT_EQ(next.at(t)++, i); });
      }
      scheduler.call_after(0s, [&, t] { done.at(t).complete(); });
    });
  }
  scheduler.run(await_all(done));
  threads.clear();
  EXPECT_THAT(next, ::testing::Each(kEach));
}

TEST(RealThreads, ACoroutineFromBeforeTheTestIsLeftAlone) {
  const Job older = global_scope().launch(Start::Undispatched, delay(1h));
  const auto body = [] { return await_cancellation(); };
  try {
    run_test(body);
    ADD_FAILURE() << "no deadlock";
  } catch (const test::Deadlock& deadlock) {
    EXPECT_THAT(deadlock.dump(), HasSubstr("weft: 1 live job\n"));
  }
  EXPECT_TRUE(older.is_active());
  run_test(older.cancel_and_join());  // Its timer is a real one.
  EXPECT_TRUE(older.is_completed());
}

TEST(RealThreads, ATimerThatAnOlderCoroutineSetsInTheTestBecomesARealOne) {
  const Job older = global_scope().launch(Start::Lazy, delay(2ms));
  run_test([&] { older.start(); });
  run_blocking(older.join());
  EXPECT_FALSE(older.is_cancelled());
}

}  // namespace
}  // namespace weft::support
