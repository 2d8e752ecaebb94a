#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <latch>
#include <stop_token>
#include <thread>
#include <weft/weft.hpp>

#include "support/helpers.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;
using support::spin_until;
using support::Tracked;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

template <class Wait>
Task<> hold_while(std::atomic<int>& live, Wait wait) {
  const Tracked local(live);
  for (;;) co_await wait();
}

TEST(Shutdown, SuspendedAndRunningCoroutinesUnwind) {
  std::atomic<int> live{0};
  const CompletableDeferred<> never;
  Pool pool{{.core_threads = 2}};
  for (const Dispatcher& on : {pool.cpu(), pool.io(), pool.cpu().limited_parallelism(1)}) {
    global_scope().launch(on, hold_while(live, [] { return delay(1h); }));
    global_scope().launch(on, hold_while(live, await_cancellation));
    global_scope().launch(on, hold_while(live, yield));
    global_scope().launch(on, hold_while(live, [&] { return never.join(); }));
    global_scope().launch(on, hold_while(live, [&] { return with_context(pool.io(), await_all(yield(), yield())); }));
  }
  global_scope().launch(pool.io(), [&](const std::stop_token& stop) {
    const Tracked local(live);
    spin_until([&] { return stop.stop_requested(); });
  });
  spin_until([&] { return live == 16; });

  const ShutdownReport report = pool.shutdown();
  EXPECT_TRUE(report.finished);
  EXPECT_THAT(report.still_running, IsEmpty());
  EXPECT_EQ(live, 0);
  EXPECT_EQ(pool.scheduler().thread_count(), 0U);
}

TEST(Shutdown, CleanupThatCannotBeCancelledFinishesOnThePool) {
  std::latch started(1);
  bool flushed_on_pool = false;
  {
    const Pool pool{{.core_threads = 1}};
    const auto body = [&] {
      started.count_down();
      return await_cancellation();
    };
    const auto cleanup = [&]() -> Task<> {
      co_await delay(5ms);
      flushed_on_pool = co_await with_context(pool.io(), [&] { return pool.scheduler().owns_this_thread(); });
    };
    global_scope().launch(pool.cpu(), try_finally(body, cleanup));
    started.wait();
  }
  EXPECT_TRUE(flushed_on_pool);
}

TEST(Shutdown, DoesNotWaitForACallbackWhoseCoroutineThenUnwindsOnTheResumer) {
  std::atomic<int> live{0};
  std::latch suspended(1);
  Continuation<> callback;
  Job job;
  {
    Pool pool{{.core_threads = 1}};
    job = global_scope().launch(pool.cpu() + Name{"waiter"}, hold_while(live, [&]() -> Task<> {
                                  co_await suspend_coroutine([&](const Continuation<>& continuation) {
                                    callback = continuation;
                                    suspended.count_down();
                                  });
                                  co_await ensure_active();
                                }));
    suspended.wait();
    const ShutdownReport report = pool.shutdown();
    EXPECT_TRUE(report.finished);
    EXPECT_THAT(report.still_running, ElementsAre(HasSubstr("\"waiter\"")));
  }
  EXPECT_EQ(live, 1);
  callback.resume();
  EXPECT_EQ(live, 0);
  EXPECT_TRUE(job.is_completed() && job.is_cancelled());
}

// The "exit hang" of tokio 5338.
TEST(Shutdown, WithATimeLimitReturnsAndNamesABlockingTaskThatNeverEnds) {
  std::latch started(1);
  std::latch release(1);
  Pool pool{{.core_threads = 1}};
  global_scope().launch(pool.io() + Name{"stuck\nread"}, [&] {
    started.count_down();
    release.wait();
  });
  started.wait();

  const ShutdownReport report = pool.shutdown(10ms);
  EXPECT_FALSE(report.finished);
  EXPECT_THAT(report.still_running,
              ElementsAre(AllOf(HasSubstr(R"("stuck\x0aread")"), HasSubstr("shutdown_test.cpp:"))));
  release.count_down();
  EXPECT_TRUE(pool.shutdown().finished);
}

TEST(Shutdown, WithATimeLimitNamesTheThreadOfAPlainTask) {
  std::latch started(1);
  std::latch release(1);
  Pool pool{{.core_threads = 1, .name = "disk"}};
  pool.io().dispatch([&] {
    started.count_down();
    release.wait();
  });
  started.wait();
  EXPECT_THAT(pool.shutdown(1ms).still_running, ElementsAre(R"(a plain task on thread "disk-1")"));
  release.count_down();
}

TEST(Shutdown, RacingWithLaunchesLeavesNoCoroutineBehind) {
  for (int round = 0; round < 50; ++round) {
    std::atomic<int> live{0};
    std::vector<Job> jobs;
    Pool pool{{.core_threads = 2}};
    {
      const std::jthread launcher([&, cpu = pool.cpu()] {
        for (int i = 0; i < 100; ++i) jobs.push_back(global_scope().launch(cpu, hold_while(live, await_cancellation)));
      });
      spin_until([&] { return live >= round; });
      pool.shutdown();
    }
    for (const Job& job : jobs) ASSERT_TRUE(job.is_completed());
    ASSERT_EQ(live, 0);
  }
}

}  // namespace
}  // namespace weft
