#include "support.hpp"

namespace weft::support {
namespace {

TEST(RateLimiter, RivalsAreNotRefusedTokensThatAreThere) {
  RateLimiter limiter(1'000'000'000, std::chrono::seconds(1));
  const auto count_refusals = [&] {
    int refusals = 0;
    for (int i = 0; i < 100'000; ++i) refusals += limiter.try_acquire() ? 0 : 1;
    return refusals;
  };
  const auto [first, second] = run_blocking(Dispatchers::IO, await_all(count_refusals, count_refusals));
  EXPECT_EQ(first + second, 0);
}

TEST(RateLimiter, GivesItsBurstAndThenItsRateWithNoDrift) {
  run_test([]() -> Task<> {
    RateLimiter limiter{3, 1s, 1};
    for (int i = 0; i <= 300; ++i) co_await limiter.acquire();
    EXPECT_EQ(test::now(), 100s);
  });
}

TEST(RateLimiter, KeepsItsRateForOneCallerWhoseTimersAreLate) {
  struct Late final : Interceptor {
    using Interceptor::Interceptor;
    void dispatch(DispatchedTask& task) override {
      global_scope().launch([target = next(), &task]() -> Task<> {
        co_await delay(1ms);
        target.dispatch(task);
      });
    }
  };
  run_test([]() -> Task<> {
    RateLimiter limiter{100'000, 1s, 1};
    co_await with_context(make_dispatcher<Late>(Dispatchers::Default), [&]() -> Task<> {
      for (int i = 0; i < 2'000; ++i) co_await limiter.acquire();
    });
    EXPECT_GE(test::now(), 20ms);
    EXPECT_LE(test::now(), 23ms);
    co_await delay(1s);
    EXPECT_TRUE(limiter.try_acquire());
    EXPECT_FALSE(limiter.try_acquire()) << "the lateness is not kept for later";
  });
}

TEST(RateLimiter, HoldsNoMoreThanItsBurst) {
  run_test([]() -> Task<> {
    RateLimiter limiter{10, 1s};
    EXPECT_TRUE(limiter.try_acquire(10));
    EXPECT_FALSE(limiter.try_acquire());
    co_await delay(1h);
    EXPECT_TRUE(limiter.try_acquire(10));
    co_await delay(250ms);
    EXPECT_FALSE(limiter.try_acquire(3));
    EXPECT_TRUE(limiter.try_acquire(2));
  });
}

TEST(RateLimiter, ServesInOrderAndACancelledWaiterTakesNothing) {
  Events events;
  run_test([&](Scope& scope) -> Task<> {
    auto limiter = std::make_unique<RateLimiter>(1, 10ms, 5);
    co_await limiter->acquire(5);
    const Job large = begin(scope, noting(events, "large", limiter->acquire(5)));
    begin(scope, noting(events, "small", limiter->acquire()));
    begin(scope, noting(events, "last", limiter->acquire(4)));
    co_await delay(30ms);
    EXPECT_FALSE(limiter->try_acquire());
    EXPECT_THAT(dump_text(), HasSubstr("waits for tokens of rate limiter 1\n"));
    limiter.reset();
    large.cancel();
  });
  EXPECT_THAT(events, ElementsAre("large cancelled@30", "small@30", "last@50"));
}

TEST(RateLimiter, ALoopThatNeverWaitsGivesWayAndSeesCancellation) {
  run_test([](Scope& scope) -> Task<> {
    auto& limiter = scope.make<RateLimiter>(1'000'000, 1s);
    const Job loop = begin(scope, [&limiter]() -> Task<> {
      for (;;) co_await limiter.acquire();
    });
    co_await loop.cancel_and_join();
    EXPECT_TRUE(limiter.try_acquire(900'000));
  });
}

TEST(RateLimiter, RefusesWhatCouldNeverBeMet) {
  EXPECT_THAT([] { RateLimiter(0, 1s); }, is_refused("RateLimiter needs a count"));
  EXPECT_THAT([] { RateLimiter(1, 1s, -1); }, is_refused("RateLimiter needs a count"));
  EXPECT_THAT([] { RateLimiter(1, 0s); }, is_refused("RateLimiter needs a time"));
  RateLimiter limiter{2, 1s};
  EXPECT_THAT([&] { return limiter.acquire(3); }, is_refused("was asked for 3, but its burst is 2"));
  EXPECT_THAT([&] { return limiter.try_acquire(0); }, is_refused("at least 1"));
}

TEST(WeightedPermits, ALargeRequestIsNotOvertaken) {
  Events events;
  run_test([&](Scope& scope) {
    auto& semaphore = scope.make<Semaphore>(4);
    begin(scope, holding(events, "two", semaphore.acquire(2), 10ms));
    begin(scope, holding(events, "four", semaphore.acquire(4), 10ms));
    begin(scope, holding(events, "one", semaphore.acquire(), 10ms));
    begin(scope, holding(events, "three", semaphore.acquire(3), 10ms));
    EXPECT_EQ(semaphore.available(), 2U);
    EXPECT_FALSE(semaphore.try_acquire(1));
  });
  EXPECT_THAT(events, ElementsAre("two@0", "four@10", "one@20", "three@20"));
}

TEST(WeightedPermits, ACancelledWaiterLetsOthersInAndReturnsWhatItWasGranted) {
  run_test([](Scope& scope) -> Task<> {
    Semaphore semaphore{4};
    Permit held = co_await semaphore.acquire(2);
    const Job large = begin(scope, semaphore.acquire(3));
    const Job granted = begin(scope, semaphore.acquire(2));
    large.cancel();
    EXPECT_EQ(semaphore.available(), 0U);
    co_await granted.cancel_and_join();
    EXPECT_EQ(semaphore.available(), 2U);
    held.release();
    EXPECT_EQ(semaphore.available(), 4U);
  });
}

TEST(WeightedPermits, RefusesWhatCouldNeverBeMet) {
  Semaphore semaphore{4};
  EXPECT_THAT([&] { return semaphore.acquire(5); }, is_refused("asked for 5, but its number of permits is 4"));
  EXPECT_THAT([&] { return semaphore.try_acquire(-1); }, is_refused("at least 1"));
}

TEST(SharedMutex, ReadersShareAndNobodyOvertakes) {
  Events events;
  run_test([&](Scope& scope) {
    auto& mutex = scope.make<SharedMutex>();
    begin(scope, holding(events, "r1", mutex.lock_shared(), 10ms));
    begin(scope, holding(events, "r2", mutex.lock_shared(), 20ms));
    EXPECT_TRUE(mutex.try_lock_shared());
    EXPECT_FALSE(mutex.try_lock());
    begin(scope, holding(events, "w1", mutex.lock(), 10ms));
    EXPECT_FALSE(mutex.try_lock_shared());
    begin(scope, holding(events, "r3", mutex.lock_shared(), 10ms));
    begin(scope, holding(events, "r4", mutex.lock_shared(), 10ms));
    begin(scope, holding(events, "w2", mutex.lock(), 10ms));
    EXPECT_THAT(dump_text(), HasSubstr("waits to lock shared mutex 1\n"));
    EXPECT_THAT(dump_text(), HasSubstr("waits to share shared mutex 1\n"));
  });
  EXPECT_THAT(events, ElementsAre("r1@0", "r2@0", "w1@20", "r3@30", "r4@30", "w2@40"));
}

TEST(SharedMutex, ACancelledWriterLetsTheReadersBehindItIn) {
  Events events;
  run_test([&](Scope& scope) {
    auto& mutex = scope.make<SharedMutex>();
    begin(scope, holding(events, "r1", mutex.lock_shared(), 1s));
    begin(scope, with_timeout_or_null(5ms, mutex.lock()));
    begin(scope, holding(events, "r2", mutex.lock_shared(), 1s));
  });
  EXPECT_THAT(events, ElementsAre("r1@0", "r2@5"));
}

}  // namespace
}  // namespace weft::support
