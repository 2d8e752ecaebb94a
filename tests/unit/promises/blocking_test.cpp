// A thread that blocks in run_blocking() or ~OwnedScope helps the job that it waits for.
#include <mutex>
#include <vector>

#include "support.hpp"

namespace weft {
namespace {

using namespace support;

/// A pool of one worker may start a spare or two, but never one for each blocked call.
constexpr std::uint64_t kFewThreads = 8;

class NestedBlocking : public OnePlace {
 protected:
  template <class Block>
  void run_many(int count, Block block) {
    run_blocking(place_, [&](Scope& scope) {
      for (int i = 0; i < count; ++i) scope.launch(block);
    });
  }

  int nest(int depth) {
    return depth == 0 ? 0 : 1 + run_blocking(place_, [this, depth] { return nest(depth - 1); });
  }

  std::atomic<int> done_{0};
};

TEST_P(NestedBlocking, ManyCallsNeedNoThreadEach) {
  const auto half = [this] { ++done_; };
  run_many(2000, [&] { run_blocking(place_, await_all(half, half)); });
  EXPECT_EQ(done_, 4000);
  EXPECT_LE(pool_.metrics().threads_started, kFewThreads);
}

TEST(BlockedWorker, LetsStrangersInBesideAJobThatNeverStopsForking) {
  const Pool pool({.core_threads = 1});
  std::atomic<bool> is_forking{false};
  std::atomic<bool> stranger_ran{false};
  const OwnedScope scope(pool.cpu());
  const Job blocked = scope.launch(Start::Atomic, [&] {
    run_blocking(pool.cpu(), [&]() -> Task<> {
      while (!stranger_ran) co_await await_all([&] { is_forking = true; }, [] {});
    });
  });
  while (!is_forking) std::this_thread::yield();
  scope.launch([&] { stranger_ran = true; });
  run_blocking(blocked.join());
  EXPECT_TRUE(stranger_ran);
}

TEST_P(NestedBlocking, DeepCallsNeedNoThreadEach) {
  EXPECT_EQ(nest(50), 50);
  EXPECT_LE(pool_.metrics().threads_started, kFewThreads);
}

TEST_P(NestedBlocking, ACallThatComesBackByWayOfAnotherPoolEnds) {
  const Pool other({.core_threads = 1});
  const auto come_back = [&] {
    run_blocking(place_, [&] { ++done_; });
    const OwnedScope owned(place_);
    owned.launch(Start::Atomic, [&] { ++done_; });
  };
  run_many(5, [&] {
    run_blocking(other.cpu(), come_back);
    run_blocking(other.cpu(), [&] { run_blocking(other.cpu(), [&] { run_blocking(other.io(), come_back); }); });
  });
  EXPECT_EQ(done_, 20);
}

TEST_P(NestedBlocking, ACallWhoseJobSleepsAndYieldsEnds) {
  run_many(20, [&] {
    run_blocking(place_, [&]() -> Task<> {
      co_await delay(100us);
      co_await yield();
      ++done_;
    });
  });
  EXPECT_EQ(done_, 20);
}

TEST_P(NestedBlocking, ALentPlaceIsStillOnePlace) {
  Gauge inside;
  const auto visit = [&]() -> Task<> {
    inside.visit();
    co_await yield();
    inside.visit();
  };
  run_many(50, [&] { run_blocking(place_, await_all(visit, visit, visit)); });
  // A blocked worker gives up its permit and may go on without one, so only the others have an exact limit.
  if (GetParam() != Place::Cpu) {
    EXPECT_EQ(inside.peak(), 1);
  }
  EXPECT_EQ(inside.now(), 0);
}

TEST_P(NestedBlocking, ManyOwnedScopesEndWithNoThreadEach) {
  run_many(1000, [&] {
    const OwnedScope owned(place_);
    owned.launch(Start::Undispatched, try_finally(await_cancellation(), [&]() -> Task<> {
                   co_await yield();
                   ++done_;
                 }));
  });
  EXPECT_EQ(done_, 1000);
  EXPECT_LE(pool_.metrics().threads_started, kFewThreads);
}

TEST_P(NestedBlocking, ABlockedThreadRunsNoStrangersTask) {
  static thread_local bool is_blocked = false;
  std::atomic<int> strangers_inside{0};
  run_blocking(place_, [&](Scope& scope) {
    const auto stranger = [&] {
      strangers_inside += is_blocked ? 1 : 0;
      ++done_;
    };
    for (int i = 0; i < 10; ++i) scope.launch(stranger);
    is_blocked = true;
    run_blocking(place_, [&]() -> Task<> {
      for (int i = 0; i < 10; ++i) scope.launch(stranger);
      co_await yield();
      co_await delay(1ms);
    });
    is_blocked = false;
  });
  EXPECT_EQ(done_, 20);
  EXPECT_EQ(strangers_inside, 0);
}

TEST_P(NestedBlocking, ACallUnderALockThatEveryOtherTaskWantsEnds) {
  std::mutex mutex;
  int service = 0;
  run_many(20, [&] {
    const std::lock_guard lock(mutex);
    if (service == 0) {
      service = run_blocking(place_, []() -> Task<int> {
        co_await delay(2ms);
        co_return 1;
      });
    }
    done_ += service;
  });
  EXPECT_EQ(done_, 20);
}

WEFT_IN_EACH_PLACE(NestedBlocking);

TEST(FewThreads, OwnedScopesWhoseCleanupSleepsAllEnd) {
  const Pool pool({.core_threads = 2, .max_threads = 4});
  std::atomic<int> cleaned{0};
  run_blocking(pool.cpu(), [&](Scope& scope) {
    for (int i = 0; i < 40; ++i) {
      scope.launch([&] {
        const OwnedScope owned(pool.cpu());
        owned.launch(Start::Undispatched, try_finally(await_cancellation(), [&]() -> Task<> {
                       co_await delay(1ms);
                       ++cleaned;
                     }));
      });
    }
  });
  EXPECT_EQ(cleaned, 40);
}

TEST(UnconfinedAfterADelay, MayBlockForOthersThatHaveDelays) {
  const auto pause = [] { return delay(std::chrono::milliseconds(1)); };
  int ended = 0;
  run_blocking(Dispatchers::Unconfined, [&](Scope& scope) -> Task<> {
    co_await pause();
    run_blocking(Dispatchers::Unconfined, [&]() -> Task<> {
      co_await pause();
      run_blocking(Dispatchers::Unconfined, pause());
      ++ended;
    });
    run_blocking(scope.launch(pause()).join());
    {
      Latch paused;
      scope.launch(Start::Undispatched, pause()).on_completion([&](const Outcome& /*outcome*/) {
        paused.count_down();
      });
      const BlockingRegion region;
      paused.wait();
    }
    const OwnedScope owned(Dispatchers::Unconfined);
    owned.launch(Start::Undispatched, try_finally(await_cancellation(), [&]() -> Task<> {
                   co_await pause();
                   ++ended;
                 }));
  });
  EXPECT_EQ(ended, 2);
}

TEST(RunBlockingOnMain, ThatNeedsMainFurtherInWorksOrThrows) {
  MainLoop loop;
  const std::thread::id main_thread = std::this_thread::get_id();
  const auto on_main = [] { return with_context(Dispatchers::Main, [] { return std::this_thread::get_id(); }); };
  loop.run([&] {
    try {
      EXPECT_EQ(run_blocking(Dispatchers::Default, on_main), main_thread);
    } catch (const std::logic_error& error) {
      EXPECT_NE(std::string(error.what()).find("run_blocking"), std::string::npos) << error.what();
    }
  });
}

TEST(RunBlockingOnMain, ThatNeedsMainInsideASecondBlockingCallWorks) {
  MainLoop loop;
  const auto on_main = [] { return run_blocking(Dispatchers::Main, [] { return std::this_thread::get_id(); }); };
  EXPECT_EQ(loop.run([&] { return run_blocking(Dispatchers::Default, on_main); }), std::this_thread::get_id());
}

TEST(OwnedScopeOnMain, EndsAChildThatWasBlockedForMainBeforeTheDestructorBegan) {
  const MainLoop loop;
  for (const bool in_destructor : {false, true}) {
    std::atomic<bool> has_begun = false;
    std::thread::id ran_on;
    {
      const OwnedScope window(Dispatchers::IO);
      window.launch([&] {
        const auto note = [&] { ran_on = std::this_thread::get_id(); };
        has_begun = true;
        if (!in_destructor) return run_blocking(Dispatchers::Main, note);
        OwnedScope(Dispatchers::Main).launch(Start::Atomic, note);
      });
      spin_until([&] { return has_begun.load(); });
      std::this_thread::sleep_for(10ms);  // Lets the child fall asleep first.
    }
    EXPECT_EQ(ran_on, std::this_thread::get_id());
  }
}

}  // namespace
}  // namespace weft
