#include <gtest/gtest.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <memory>
#include <system_error>
#include <weft/weft.hpp>

#include "support/error_pipe.hpp"
#include "support/helpers.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

/// While it lives, a new thread asks for a stack larger than the address space, so none can be started.
class NoNewThreads {
 public:
  NoNewThreads() {
    pthread_getattr_default_np(&usual_);
    pthread_attr_t impossible;
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, std::size_t{1} << 60);
    pthread_setattr_default_np(&impossible);
    pthread_attr_destroy(&impossible);
  }
  NoNewThreads(const NoNewThreads&) = delete;
  NoNewThreads& operator=(const NoNewThreads&) = delete;
  ~NoNewThreads() {
    pthread_setattr_default_np(&usual_);
    pthread_attr_destroy(&usual_);
  }

 private:
  pthread_attr_t usual_{};
};

TEST(ThreadStartFailure, WithNoThreadAtAllTheCallerGetsTheErrorAndCanTryAgain) {
  const Pool pool{{.core_threads = 2}};
  bool ran = false;
  {
    const NoNewThreads broken;
    EXPECT_THROW(pool.scheduler().dispatch([&] { ran = true; }), std::system_error);
    EXPECT_THROW(pool.io().dispatch([&] { ran = true; }), std::system_error);
    EXPECT_THROW(run_blocking(pool.cpu(), [&] { ran = true; }), std::system_error);
    EXPECT_THROW(run_blocking(with_context(pool.io(), [&] { ran = true; })), std::system_error);
  }
  EXPECT_FALSE(ran);
  EXPECT_EQ(run_blocking(pool.cpu(), [] { return 1; }), 1);
}

TEST(ThreadStartFailure, TheWorkGoesOnWithTheThreadThatThereIs) {
  const Pool pool{{.core_threads = 4}};
  const NoNewThreads* broken = nullptr;
  std::atomic<int> ran{0};
  run_blocking(pool.cpu(), [&](Scope& scope) {
    broken = new NoNewThreads;
    for (int i = 0; i < 100; ++i) {
      scope.launch([&]() -> Task<> {
        co_await with_context(pool.io(), [&] { ++ran; });
        ++ran;
      });
      scope.launch(pool.io(), [&] { ++ran; });
    }
  });
  EXPECT_EQ(ran, 300);
  EXPECT_EQ(pool.scheduler().thread_count(), 1U);
  delete broken;  // Only now, since a retry that is under way may then succeed.
}

TEST(ThreadStartFailure, ABlockingTaskIsNotStarvedByEndlessCpuWork) {
  const Pool pool{{.core_threads = 1, .max_threads = 1}};
  std::atomic<bool> ran{false};
  run_blocking(pool.cpu(), [&](Scope& scope) -> Task<> {
    scope.launch(pool.io(), [&] { ran = true; });
    while (!ran) co_await yield();
  });
  EXPECT_TRUE(ran);
}

TEST(ThreadStartFailure, ThreadsAreStartedAgainOnceTheyCanBe) {
  const Pool pool{{.core_threads = 2}};
  run_blocking(pool.cpu(), [&](Scope& scope) -> Task<> {
    const NoNewThreads broken;
    co_await scope.async(pool.io(), [] {});
  });
  std::latch together(3);
  const auto meet = [&] { together.arrive_and_wait(); };
  run_blocking(pool.io(), await_all(meet, meet, meet));
  EXPECT_GE(pool.scheduler().thread_count(), 3U);
}

TEST(ThreadStartFailure, IsRetriedForATaskThatIsWaitingAlready) {
  const Pool pool{{.core_threads = 2}};
  std::latch ran(1);
  run_blocking(pool.cpu(), [&](Scope& scope) {
    {
      const NoNewThreads broken;
      scope.launch([&] { ran.count_down(); });
    }
    ran.wait();
  });
  EXPECT_EQ(pool.scheduler().thread_count(), 2U);
}

// In a process of its own, which stays blocked until the report has come through the pipe.
void block_every_thread() {
  auto errors = std::make_unique<support::ErrorPipe>();
  CoroutineScheduler pool({.core_threads = 1, .max_threads = 2});
  detail::Access<CoroutineScheduler>::set_time_slice(pool, 50us);
  std::latch never(1);
  for (int i = 0; i < 3; ++i) pool.dispatch([&] { never.wait(); }, TaskKind::Blocking);
  const std::string report = errors->read_line();
  errors.reset();
  std::fputs(report.c_str(), stderr);
  std::_Exit(0);
}

TEST(MaxThreadsDeathTest, APoolWhoseThreadsAreAllBlockedSaysSo) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(block_every_thread(), testing::ExitedWithCode(0), "every thread of a pool is blocked.*max_threads .2.");
}

// In a process of its own, where the spare pool has no thread yet.
void use_timers_with_no_timer_thread() {
  Deferred<> stray;
  int errors = 0;
  const auto count_error = [&](auto block) {
    try {
      run_blocking(Dispatchers::Unconfined, std::move(block));
    } catch (const std::system_error&) {
      ++errors;
    }
  };
  {
    const NoNewThreads broken;
    count_error(delay(1ms));
    count_error(with_timeout(1h, [] {}));
    // Its timer has to move to the spare pool as this run_blocking ends.
    run_blocking([&](Scope& scope) { stray = global_scope().async(scope.context(), Start::Undispatched, delay(1h)); });
    count_error(stray);
  }
  run_blocking(Dispatchers::Unconfined, delay(1ms));
  std::_Exit(errors);
}

TEST(ThreadStartFailureDeathTest, ATimerWithNoThreadFailsItsCoroutine) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(use_timers_with_no_timer_thread(), testing::ExitedWithCode(3), "");
}

}  // namespace
}  // namespace weft
