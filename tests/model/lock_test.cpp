// Mutex and Semaphore: no permit is lost, and no waiter is left behind a free one.
#include <array>
#include <optional>
#include <weft/builders/await_all.hpp>
#include <weft/sync/mutex.hpp>

#include "expect.hpp"
#include "on_two_workers.hpp"
#include "scope_model.hpp"

namespace model {
namespace {

using weft::Job;
using weft::Task;

/// One thread unlocks a mutex, while a second starts a waiter and a third cancels the one before it.
class HandedOn : public ScopeModel {
  Task<> add() {
    const weft::MutexGuard guard = co_await mutex_.lock();
    count_.write(count_.read() + 1);
  }

  void thread(unsigned index) override {
    if (index == 0) {
      count_.write(1);
      held_.reset();
    } else if (index == 1) {
      scope_.launch(add());
    } else {
      first_.cancel();
    }
  }

  void after() override {
    ScopeModel::after();
    require(!mutex_.is_locked(), "the mutex was left locked");
    require(count_.read() >= (first_.is_cancelled() ? 2 : 3), "a write was lost");
  }

  weft::Mutex mutex_;
  Plain<int> count_;
  std::optional<weft::MutexGuard> held_ = mutex_.try_lock();
  Job first_ = scope_.launch(add());
};

/// A waiter for all of a semaphore is cancelled, while a smaller one comes behind it and a permit goes back.
class Weighted : public ScopeModel {
  Task<> use(int count) { const weft::Permit permit = co_await semaphore_.acquire(count); }

  void thread(unsigned index) override {
    if (index == 0) {
      returned_.reset();
    } else if (index == 1) {
      scope_.launch(use(2));
    } else {
      greedy_.cancel();
    }
  }

  void after() override {
    ScopeModel::after();
    require(semaphore_.available() == 2, "a permit was lost");
  }

  weft::Semaphore semaphore_{3};
  std::optional<weft::Permit> kept_ = semaphore_.try_acquire();
  std::optional<weft::Permit> returned_ = semaphore_.try_acquire();
  Job greedy_ = scope_.launch(use(3));
};

/// Three threads take a mutex that is free, so its word goes from open to guarded and back.
class Rivals : public ScopeModel {
  void thread(unsigned /*index*/) override {
    scope_.launch([this]() -> Task<> {
      const weft::MutexGuard guard = co_await mutex_.lock();
      count_.write(count_.read() + 1);
    });
  }

  void after() override {
    ScopeModel::after();
    require(!mutex_.is_locked(), "the mutex was left locked");
    require(count_.read() == 3, "a write was lost");
  }

  weft::Mutex mutex_;
  Plain<int> count_;
};

/// Two branches on a pool stand back from a mutex, as their budgets run out or as they come back from a turn.
class StandingBack : public OnTwoWorkers {
  Task<> add_twice() {
    for (int i = 0; i < 2; ++i) {
      if (choose(2) == 0) weft::detail::loop_state.budget = 1;
      under_way_.open();
      const weft::MutexGuard guard = co_await mutex_.lock();
      count_.write(count_.read() + 1);
    }
  }

  Task<> count() override {
    const auto result = co_await weft::attempt(weft::await_all(add_twice(), add_twice()));
    require(result.ok() ? count_.read() == 4 : cancels_, "a write was lost");
    require(!mutex_.is_locked(), "the mutex was left locked");
  }

  weft::Mutex mutex_;
  Plain<int> count_;
};

/// Two permits go back while their semaphore is destroyed.
class Outlived : public Model {
  void thread(unsigned index) override { index == 2 ? semaphore_.reset() : permits_.at(index).reset(); }

  std::optional<weft::Semaphore> semaphore_{std::in_place, 2};
  std::array<std::optional<weft::Permit>, 2> permits_{semaphore_->try_acquire(), semaphore_->try_acquire()};
};

const Search kLockSearch = Search::random(3'000);

TEST(Mutex, IsHandedOnHoweverAWaiterIsCancelled) {
  expect_holds<HandedOn>(Search::exhaustive(1));
  expect_holds<HandedOn>(kLockSearch);
}

TEST(Mutex, LetsInOneRivalAtATime) { expect_holds<Rivals>(kLockSearch); }

TEST(Mutex, LosesNoWaiterThatStandsBack) { expect_holds<StandingBack>(kLockSearch); }

TEST(Mutex, CatchesAWaiterThatComesBackWithoutQueueing) {
  expect_caught<StandingBack>(kLockSearch, "coming_back_takes_regardless", "DATA RACE|left locked");
}

TEST(Semaphore, IsFreedByTheLastToLetGo) { expect_holds<Outlived>(Search::exhaustive(2)); }

TEST(Semaphore, LosesNoPermitAndNoWaiter) {
  expect_holds<Weighted>(Search::exhaustive(1));
  expect_holds<Weighted>(kLockSearch);
}

TEST(Semaphore, CatchesMissingSteps) {
  expect_caught<HandedOn>(kLockSearch, "cancelled_waiter_keeps_permit", "never ended|left locked");
  expect_caught<Weighted>(kLockSearch, "withdrawal_grants_nothing", "never ended");
  expect_caught<Rivals>(kLockSearch, "permit_returns_relaxed", "DATA RACE");
  expect_caught<Rivals>(kLockSearch, "lock_does_not_guard_word", "DATA RACE|never ended|left locked");
}

}  // namespace
}  // namespace model
