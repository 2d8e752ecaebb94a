// A lock that is never held across a suspension has no lasting queue: its users give way before they ask for it.
#include <memory>
#include <sstream>
#include <string>
#include <vector>
#include <weft/debug/dump.hpp>

#include "support.hpp"

namespace weft {
namespace {

using namespace support;

class ALock : public OneWorkerStuck {
 protected:
  static Task<> lock_often(Mutex& mutex, int times) {
    for (int i = 0; i < times; ++i) const MutexGuard guard = co_await mutex.lock();
  }

  Mutex mutex_;
};

TEST_F(ALock, IsFreeWhileItsUserGivesWay) {
  int turns_with_it_free = 0;
  run_blocking(pool_.cpu(), [&](Scope& scope) -> Task<> {
    const Job user = scope.launch(lock_often(mutex_, 50 * detail::kAwaitBudget));
    while (!user.is_completed()) {
      co_await yield();
      turns_with_it_free += mutex_.is_locked() ? 0 : 1;
    }
  });
  EXPECT_GE(turns_with_it_free, 25);
}

TEST_F(ALock, LosesItsQueueThoughEachUserComesStraightBack) {
  constexpr int kUsers = 20;
  constexpr int kTimes = 5000;
  run_blocking(pool_.cpu(), [&](Scope& scope) -> Task<> {
    const MutexGuard guard = co_await mutex_.lock();
    for (int i = 0; i < kUsers; ++i) scope.launch(Start::Undispatched, lock_often(mutex_, kTimes));
  });
  EXPECT_LT(pool_.metrics().cpu_tasks, kUsers * kTimes / 2);
}

TEST_F(ALock, KeepsTheOrderOfUndispatchedStartsWhoseBudgetsRunOut) {
  std::vector<int> order;
  const auto use = [&](int number) -> Task<> {
    detail::loop_state.budget = number == 1 ? 1 : detail::kAwaitBudget;
    const MutexGuard guard = co_await mutex_.lock();
    order.push_back(number);
  };
  run_blocking(pool_.cpu(), [&](Scope& scope) {
    for (int i = 1; i <= 3; ++i) scope.launch(Start::Undispatched, use(i));
  });
  EXPECT_EQ(order, (std::vector{1, 2, 3}));
}

/// The coroutine's budget runs out at a lock, and `meanwhile` runs as it stands back.
class StandingBack : public ALock {
 protected:
  bool gets_the_lock(const std::function<void(const Job&)>& meanwhile) {
    bool has_it = false;
    run_blocking(pool_.cpu(), [&](Scope& outer) {
      outer.launch([&](Scope& scope) -> Task<> {
        outer.launch([&meanwhile, job = scope.job()] { meanwhile(job); });
        detail::loop_state.budget = 1;
        const MutexGuard guard = co_await owned_->lock();
        has_it = true;
      });
    });
    return has_it;
  }

  std::unique_ptr<Mutex> owned_ = std::make_unique<Mutex>();
};

TEST_F(StandingBack, OneOutlivesItsMutex) {
  EXPECT_TRUE(gets_the_lock([&](const Job& /*job*/) { owned_.reset(); }));
}

// The virtual clock of a test goes by the same reading.
TEST_F(StandingBack, OneIsQueuedInADumpAndDoesNotWaitForTheMutex) {
  std::ostringstream dump;
  EXPECT_TRUE(gets_the_lock([&](const Job& /*job*/) { dump_coroutines(dump); }));
  EXPECT_EQ(dump.str().find("waits to lock"), std::string::npos) << dump.str();
}

TEST_F(StandingBack, OneThatIsCancelledLeavesAMutexThatIsHeld) {
  const auto held = owned_->try_lock();
  EXPECT_FALSE(gets_the_lock([](const Job& job) { job.cancel(); }));
}

}  // namespace
}  // namespace weft
