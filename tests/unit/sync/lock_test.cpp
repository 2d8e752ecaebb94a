#include "support.hpp"

namespace weft::support {
namespace {

Task<> note_when_locked(Mutex& mutex, std::vector<int>& order, int number) {
  const MutexGuard guard = co_await mutex.lock();
  order.push_back(number);
  co_await yield();
  order.push_back(-number);
}

TEST(Mutex, IsHeldAcrossSuspensionsAndHandedOnInOrder) {
  Mutex mutex;
  std::vector<int> order;
  run_blocking([&](Scope& scope) {
    for (int i = 1; i <= 3; ++i) scope.launch(note_when_locked(mutex, order, i));
  });
  EXPECT_THAT(order, ElementsAre(1, -1, 2, -2, 3, -3));
  EXPECT_FALSE(mutex.is_locked());
}

TEST(Mutex, NobodyOvertakesAWaiterThatHasYetToRun) {
  Mutex mutex;
  std::vector<int> order;
  run_blocking([&](Scope& scope) -> Task<> {
    MutexGuard guard = co_await mutex.lock();
    begin(scope, note_when_locked(mutex, order, 1));
    guard.unlock();
    EXPECT_FALSE(guard);
    EXPECT_FALSE(mutex.try_lock());
    co_await note_when_locked(mutex, order, 2);
  });
  EXPECT_THAT(order, ElementsAre(1, -1, 2, -2));
}

TEST(Mutex, AWaiterThatIsHandedItAndCancelledBeforeItRunsPassesItOn) {
  Mutex mutex;
  std::vector<int> order;
  run_blocking([&](Scope& scope) -> Task<> {
    MutexGuard guard = co_await mutex.lock();
    const Job handed = begin(scope, note_when_locked(mutex, order, 1));
    const Job withdrawn = begin(scope, note_when_locked(mutex, order, 2));
    begin(scope, note_when_locked(mutex, order, 3));
    withdrawn.cancel();
    guard.unlock();
    handed.cancel();
  });
  EXPECT_THAT(order, ElementsAre(3, -3));
  EXPECT_FALSE(mutex.is_locked());
}

TEST(Mutex, ACancelledCoroutineDoesNotTakeItEvenIfItIsFree) {
  Mutex mutex;
  run_blocking([&](Scope& scope) {
    scope.launch([&](Scope& own) -> Task<> {
      own.cancel();
      const Result<MutexGuard> guard = co_await attempt(mutex.lock());
      EXPECT_TRUE(guard.is_cancelled());
      EXPECT_FALSE(mutex.is_locked());
    });
  });
}

TEST(Mutex, AGuardUnlocksOnAnotherThread) {
  Mutex mutex;
  std::vector<int> order;
  run_blocking([&](Scope& scope) {
    std::optional<MutexGuard> guard = mutex.try_lock();
    EXPECT_TRUE(mutex.is_locked());
    begin(scope, note_when_locked(mutex, order, 1));
    std::thread([&] { guard.reset(); }).join();
  });
  EXPECT_THAT(order, ElementsAre(1, -1));
}

TEST(Mutex, ALongQueueOfUnconfinedWaitersKeepsTheStackFlat) {
  constexpr int kWaiters = 20'000;
  Mutex mutex;
  int served = 0;
  run_blocking([&](Scope& scope) {
    const std::optional<MutexGuard> guard = mutex.try_lock();
    for (int i = 0; i < kWaiters; ++i) {
      scope.launch(Dispatchers::Unconfined, [&]() -> Task<> {
        const MutexGuard held = co_await mutex.lock();
        ++served;
      });
    }
  });
  EXPECT_EQ(served, kWaiters);
}

TEST(Semaphore, LetsInAsManyAsItHasPermits) {
  Semaphore semaphore{2};
  int inside = 0;
  std::vector<int> seen;
  run_blocking([&](Scope& scope) {
    for (int i = 0; i < 5; ++i) {
      scope.launch([&]() -> Task<> {
        const Permit permit = co_await semaphore.acquire();
        seen.push_back(++inside);
        co_await yield();
        --inside;
      });
    }
  });
  EXPECT_THAT(seen, ElementsAre(1, 2, 1, 2, 1));
  EXPECT_EQ(semaphore.available(), 2U);
}

TEST(Semaphore, APermitGoesBackOnceHoweverItIsMoved) {
  Semaphore semaphore{std::size_t{2}};
  Permit first = *semaphore.try_acquire();
  Permit second = *semaphore.try_acquire();
  EXPECT_FALSE(semaphore.try_acquire());
  first = std::move(second);
  EXPECT_EQ(semaphore.available(), 1U);
  first.release();
  first.release();
  EXPECT_EQ(semaphore.available(), 2U);
}

TEST(Semaphore, TheOnlyWaiterGivesBackAPermitThatItWasCancelledWith) {
  Semaphore semaphore{1};
  run_blocking([&](Scope& scope) -> Task<> {
    Permit permit = co_await semaphore.acquire();
    const Job waiter = begin(scope, [&]() -> Task<> {
      const Permit never = co_await semaphore.acquire();
      ADD_FAILURE() << "a cancelled waiter got in";
    });
    permit.release();
    EXPECT_EQ(semaphore.available(), 0U);
    co_await waiter.cancel_and_join();
    EXPECT_EQ(semaphore.available(), 1U);
  });
}

TEST(Semaphore, PermitsAndWaitersOutliveIt) {
  run_blocking([](Scope& scope) -> Task<> {
    auto semaphore = std::make_unique<Semaphore>(1);
    Permit permit = co_await semaphore->acquire();
    const Deferred<Permit> waiter = begin(scope, semaphore->acquire());
    semaphore.reset();
    permit.release();
    EXPECT_TRUE(co_await waiter);
  });
}

TEST(Semaphore, NeedsAPermit) {
  EXPECT_THAT([] { Semaphore{0}; }, ThrowsMessage<std::invalid_argument>(HasSubstr("at least 1 permit, not 0")));
  EXPECT_THAT([] { Semaphore{-3}; }, ThrowsMessage<std::invalid_argument>(HasSubstr("not -3")));
}

}  // namespace
}  // namespace weft::support
