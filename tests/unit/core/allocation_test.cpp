// Once warm, launching, awaiting and dispatching call no operator new, on any thread.
#include <gtest/gtest.h>

#include <weft/weft.hpp>

#include "support/allocations.hpp"
#include "support/helpers.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

Task<int> one() { co_return 1; }

/// The parameter says whether the test runs on a pool, or on run_blocking's loop.
class NoAllocation : public testing::TestWithParam<bool> {
 protected:
  // The first ends of time slices allocate too, and on a quick machine they would come after the warm-up.
  NoAllocation() { support::stop_clock(pool_.scheduler()); }

  /// The calls of operator new in a thousand rounds, after as many to warm up.
  std::int64_t warm_allocations(const std::function<Task<>(Scope&)>& round) {
    return run_blocking(GetParam() ? pool_.cpu() : Context(), [&](Scope& scope) -> Task<std::int64_t> {
      for (int i = 0; i < 1000; ++i) co_await round(scope);
      const std::int64_t before = support::allocations();
      for (int i = 0; i < 1000; ++i) co_await round(scope);
      co_return support::allocations() - before;
    });
  }

  // One thread, since a thread that starts late has a cold pool of its own.
  Pool pool_{{.core_threads = 1, .max_threads = 1}};
};

TEST_P(NoAllocation, IsNotForWantOfCounting) {
  EXPECT_GE(warm_allocations([](Scope&) -> Task<> { co_await with_context(Name(std::string(100, 'n')), one()); }),
            1000);
}

TEST_P(NoAllocation, ToAwaitATask) {
  EXPECT_EQ(warm_allocations([](Scope&) -> Task<> { co_await one(); }), 0);
}

TEST_P(NoAllocation, ToLaunchAndJoin) {
  EXPECT_EQ(warm_allocations([](Scope& scope) -> Task<> {
              co_await scope.launch([] {}).join();
              co_await scope.async(one());
            }),
            0);
}

template <int N>
struct Numbered : ContextElement {};

TEST_P(NoAllocation, ToAddToALargeContext) {
  const Context large = Numbered<1>() + Numbered<2>() + Numbered<3>() + Numbered<4>() + Numbered<5>();
  EXPECT_EQ(warm_allocations([&](Scope&) -> Task<> { co_await with_context(large, with_context(Name("n"), one())); }),
            0);
}

TEST_P(NoAllocation, ToYield) {
  EXPECT_EQ(warm_allocations([](Scope& scope) -> Task<> {
              const Job other = scope.launch(yield());
              co_await yield();
              co_await other.join();
            }),
            0);
}

TEST_P(NoAllocation, ToForkOrOpenAScope) {
  EXPECT_EQ(warm_allocations([](Scope&) -> Task<> {
              co_await await_all(one(), one());
              co_await coroutine_scope(one());
            }),
            0);
}

TEST_P(NoAllocation, ToWaitForACallback) {
  EXPECT_EQ(warm_allocations([](Scope& scope) -> Task<> {
              co_await suspend_cancellable([&](const CancellableContinuation<>& own) {
                own.on_cancellation([] {});
                scope.launch([own] { own.resume(); });
              });
            }),
            0);
}

TEST_P(NoAllocation, ToSetAndCancelATimer) {
  EXPECT_EQ(warm_allocations([](Scope& scope) -> Task<> {
              co_await with_timeout(1h, one());
              co_await scope.launch(Start::Undispatched, delay(1h)).cancel_and_join();
            }),
            0);
}

INSTANTIATE_TEST_SUITE_P(OnAPool, NoAllocation, testing::Bool());

using NoAllocationAcrossDispatchers = NoAllocation;

TEST_P(NoAllocationAcrossDispatchers, ToHopToIoAndBack) {
  EXPECT_EQ(warm_allocations([&](Scope&) -> Task<> { co_await with_context(pool_.io(), one()); }), 0);
}

// From another thread, blocks travel back in batches, and when the pool is warm depends on the timing.
INSTANTIATE_TEST_SUITE_P(OnAPool, NoAllocationAcrossDispatchers, testing::Values(true));

}  // namespace
}  // namespace weft
