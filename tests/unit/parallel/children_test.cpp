// A parallel algorithm as its caller's child: threads, failure, cancellation, fairness and context.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <memory>
#include <numeric>
#include <ranges>
#include <thread>
#include <vector>
#include <weft/parallel.hpp>
#include <weft/test.hpp>

#include "support/helpers.hpp"

namespace weft::support {
namespace {

using namespace std::chrono_literals;

/// One type for every body, which keeps this file quick to compile.
auto loop(std::int64_t count, std::function<void(std::int64_t)> body) {
  return parallel_for(std::int64_t{0}, count, std::move(body));
}

constexpr std::int64_t kEndless = INT64_MAX;

void nothing(std::int64_t /*index*/) {}

/// Ends only if all its items run at the same time.
auto meeting(int count, std::function<void()> then = [] {}) {
  return loop(count, [count, then, present = std::make_shared<std::atomic<int>>()](std::int64_t /*index*/) {
    ++*present;
    spin_until([&] { return *present == count; });
    then();
  });
}

TEST(Parallel, WorkIsTakenFromAThreadThatIsStuckInAnItem) {
  const Pool pool({.core_threads = 4});
  std::atomic<int> met = 0;
  const auto meet = [&](int count) { return meeting(count, [&] { ++met; }); };
  run_blocking(pool.cpu(), meet(4));
  run_blocking(pool.io(), meet(4));
  run_blocking(pool.cpu(), [&] { meet(4).wait(); });
  meet(2).wait();
  EXPECT_EQ(met, 14);
}

TEST(Parallel, NestedCallsShareAllTheWorkersAndStartNoOtherThread) {
  const Pool pool({.core_threads = 4});
  std::atomic<int> present = 0;
  const auto meet = [&](std::int64_t /*index*/) {
    ++present;
    spin_until([&] { return present >= 4; });
  };
  const auto inner = [&](std::int64_t /*index*/) { loop(2, meet).wait(); };
  run_blocking(pool.cpu(), loop(2, inner));
  run_blocking(pool.cpu(), loop(20, [&](std::int64_t /*index*/) { loop(20, inner).wait(); }));
  EXPECT_EQ(present, 804);
  EXPECT_EQ(pool.scheduler().thread_count(), 4U);
}

TEST(Parallel, ManyThreadsMayWaitAtOnceAndTakePart) {
  std::atomic<int> first_items_at_home = 0;
  {
    std::vector<std::jthread> threads(6);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const auto home = std::this_thread::get_id();
        for (int round = 0; round < 50; ++round) {
          loop(100, [&](std::int64_t index) {
            if (index == 0 && std::this_thread::get_id() == home) ++first_items_at_home;
          }).wait();
        }
      });
    }
  }
  EXPECT_EQ(first_items_at_home, 300);
}

TEST(Parallel, AFailureStopsTheLoopsInOtherItemsAndIsThrownWhenTheyHaveEnded) {
  const Pool pool({.core_threads = 3});
  std::atomic<bool> has_begun = false;
  std::atomic<int> live = 0;
  const auto body = [&](std::int64_t index) {
    const Tracked running(live);
    if (index != 0) loop(kEndless, [&](std::int64_t /*index*/) { has_begun = true; }).wait();
    spin_until([&] { return has_begun.load(); });
    throw Boom();
  };
  EXPECT_THROW(run_blocking(pool.cpu(), loop(kEndless, body)), Boom);
  EXPECT_EQ(live, 0);
  has_begun = false;
  EXPECT_THROW(loop(kEndless, body).wait(), Boom);
  EXPECT_EQ(live, 0);
}

TEST(Parallel, AFailureThatABodyCatchesStopsNothingElse) {
  std::atomic<int> caught = 0;
  loop(200, [&](std::int64_t /*index*/) {
    try {
      loop(10, [](std::int64_t /*index*/) { throw Boom(); }).wait();
    } catch (const Boom&) {
      ++caught;
    }
  }).wait();
  EXPECT_EQ(caught, 200);
}

TEST(Parallel, LaterFailuresGoToTheSuppressedFailureHandler) {
  const Pool pool({.core_threads = 3});
  std::atomic<int> suppressed = 0;
  const SuppressedFailureHandler handler([&](const Context&, const std::exception_ptr&) { ++suppressed; });
  EXPECT_THROW(run_blocking(pool.cpu() + handler, meeting(3, [] { throw Boom(); })), Boom);
  EXPECT_EQ(suppressed, 2);
}

TEST(Parallel, ATimeoutStopsItHoweverItIsCalled) {
  const Pool pool({.core_threads = 2});
  const auto plain = [] { loop(kEndless, [](std::int64_t /*index*/) { loop(kEndless, nothing).wait(); }).wait(); };
  const auto in_a_frame = [&]() -> Task<> {
    co_await yield();
    plain();
  };
  EXPECT_THROW(run_blocking(pool.cpu(), with_timeout(2ms, loop(kEndless, nothing))), TimeoutError);
  EXPECT_THROW(run_blocking(with_timeout(2ms, loop(kEndless, nothing))), TimeoutError);
  EXPECT_THROW(run_blocking(pool.cpu(), with_timeout(2ms, plain)), TimeoutError);
  EXPECT_THROW(run_blocking(pool.cpu(), with_timeout(2ms, in_a_frame)), TimeoutError);
}

TEST(Parallel, ACancelledCallerRunsNoItem) {
  int items = 0;
  const auto count = [&](std::int64_t /*index*/) { ++items; };
  const auto cancelled = [&](Scope& scope) -> Task<> {
    scope.cancel();
    EXPECT_THROW(loop(5, count).wait(), Cancelled);
    EXPECT_TRUE((co_await attempt(loop(5, count))).is_cancelled());
    co_await non_cancellable(loop(1, count));
  };
  EXPECT_THROW(run_blocking(Dispatchers::Default, cancelled), Cancelled);
  EXPECT_EQ(items, 1);
}

TEST(Parallel, AForkThatIsCancelledOrFailsCallsNoLaterFunction) {
  const Pool pool({.core_threads = 1});
  int calls = 0;
  const auto count = [&] { return ++calls; };
  const auto forks = [&](Scope& scope) {
    const auto nested = [&](std::int64_t /*index*/) {
      EXPECT_THROW(parallel_invoke(count, [] { throw Boom(); }, count).wait(), Boom);
      EXPECT_THROW(parallel_invoke(count, [&] { scope.cancel(); }, count).wait(), Cancelled);
      EXPECT_THROW(parallel_invoke(count, count).wait(), Cancelled);
    };
    loop(1, nested).wait();
  };
  EXPECT_THROW(run_blocking(pool.cpu(), forks), Cancelled);
  EXPECT_EQ(calls, 2);
}

TEST(Parallel, ACancelledSortKeepsItsElements) {
  std::vector<std::shared_ptr<int>> original(9000);
  for (int next = 0; std::shared_ptr<int> & item : original) item = std::make_shared<int>(next++ * 7919 % 9000);
  for (const int calls : {100, 60'000, 95'000, 105'000}) {
    auto items = original;
    std::atomic<int> calls_left = calls;
    const auto sort = [&](Scope& scope) {
      const auto less = [&](int left, int right) {
        if (--calls_left == 0) scope.cancel();
        return left < right;
      };
      return parallel_stable_sort(items, less, [](const std::shared_ptr<int>& item) { return *item; });
    };
    EXPECT_THROW(run_blocking(Dispatchers::Default, sort), Cancelled);
    EXPECT_TRUE(std::ranges::all_of(original, [](const auto& item) { return item.use_count() == 2; }));
  }
}

TEST(Parallel, AnAwaitedLoopGivesWayToTimersAndOtherCoroutines) {
  for (const std::size_t workers : {1U, 2U}) {
    const Pool pool({.core_threads = workers});
    std::atomic<bool> has_begun = false;
    int ticks = 0;
    run_blocking(pool.cpu(), [&](Scope& scope) -> Task<> {
      const Job endless = scope.launch(loop(kEndless, [&](std::int64_t /*index*/) { has_begun = true; }));
      for (; !has_begun || ticks < 3; ++ticks) co_await delay(1ms);
      endless.cancel();
    });
    EXPECT_GE(ticks, 3);
  }
}

TEST(Parallel, UnderAnInterceptorItRunsOnThePoolBelowAndGivesWay) {
  struct Wrapping final : Interceptor {
    using Interceptor::Interceptor;
    void dispatch(DispatchedTask& task) override {
      next().dispatch([&task] { task.run(); });
    }
  };
  const Pool pool({.core_threads = 1});
  std::atomic<bool> has_begun = false;
  std::atomic<int> elsewhere = 0;
  run_blocking(make_dispatcher<Wrapping>(pool.cpu()), [&](Scope& scope) -> Task<> {
    const Job endless = scope.launch(loop(kEndless, [&](std::int64_t /*index*/) {
      elsewhere += pool.scheduler().owns_this_thread() ? 0 : 1;
      has_begun = true;
    }));
    while (!has_begun) co_await delay(1ms);
    endless.cancel();
  });
  EXPECT_EQ(elsewhere, 0);
}

thread_local int current_request = 0;

struct Request : ContextElement {
  explicit Request(int number) : id(number) {}
  int install() const { return std::exchange(current_request, id); }
  static void restore(int before) { current_request = before; }

  int id;
};

TEST(Parallel, EveryThreadSeesTheCallersContext) {
  const Pool pool({.core_threads = 3});
  std::atomic<int> sum = 0;
  const auto add = [&] { sum += current_request; };
  run_blocking(pool.cpu() + Request(1), meeting(3, add));
  run_blocking(pool.cpu() + Request(10), [&] { meeting(3, add).wait(); });
  run_blocking(pool.cpu(), meeting(3, add));
  EXPECT_EQ(sum, 33);
}

TEST(Parallel, RunsOnTheTestsThreadInVirtualTime) {
  std::vector<std::thread::id> threads(20'000);
  const auto note = [&](std::int64_t index) { threads[static_cast<std::size_t>(index)] = std::this_thread::get_id(); };
  test::run_test([&]() -> Task<> {
    co_await with_context(Dispatchers::Default, loop(10'000, note));
    loop(10'000, [&](std::int64_t index) { note(index + 10'000); }).wait();
  });
  EXPECT_THAT(threads, testing::Each(std::this_thread::get_id()));
}

TEST(Parallel, OwnsARangeThatIsATemporaryAndGivesMoveOnlyValues) {
  auto sum = parallel_reduce(std::vector{1, 2, 3}, 0);
  const auto [six, seven] =
      parallel_invoke([&] { return std::move(sum).wait(); }, [] { return std::make_unique<int>(7); }).wait();
  EXPECT_EQ(six * *seven, 42);
}

TEST(Parallel, IndicesMayReachTheLimitsOfTheirType) {
  std::atomic<int> sum = 0;
  const auto add = [&](auto index) { sum += static_cast<int>(index); };
  parallel_for(std::int8_t{INT8_MIN}, std::int8_t{INT8_MAX}, add).wait();
  EXPECT_EQ(sum, -255);
  parallel_for(5U, -1, add).wait();
  EXPECT_EQ(sum, -255);
  EXPECT_THROW(parallel_for(-1, 5U, add).wait(), std::invalid_argument);
}

TEST(Parallel, VisitsEachElementOnceInAnArrayTooLargeForACache) {
  using Visits = std::array<int, 15>;
  std::vector<Visits> elements(600'001);
  parallel_for(elements, [](Visits& visits) { ++visits[0]; }).wait();
  EXPECT_TRUE(std::ranges::all_of(elements, [](const Visits& visits) { return visits[0] == 1; }));
}

TEST(Parallel, FindGivesAnIteratorOfTheCallersOwnView) {
  auto prices = std::views::iota(0, 4) | std::views::transform([price = 10](int /*index*/) { return &price; });
  const auto found = parallel_find_if(prices, [](const int* /*each*/) { return true; }).wait();
  EXPECT_EQ(*found, *prices.begin());
}

TEST(Parallel, RunsOnlyOnce) {
  std::atomic<int> calls{0};
  auto loop = parallel_for(std::vector<int>(10), [&](int /*item*/) { ++calls; });
  const auto wait = [&] { std::move(loop).wait(); };
  wait();
  EXPECT_THROW(wait(), std::logic_error);
  EXPECT_THROW(run_blocking(std::move(loop)), std::logic_error);
  EXPECT_EQ(calls, 10);
}

TEST(Parallel, RefusesAnOutputThatIsTooShort) {
  std::vector<int> output(2);
  EXPECT_THAT([&] { parallel_transform(std::views::iota(0, 3), output, std::negate{}).wait(); },
              testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("has 2 elements, but its input has 3")));
  EXPECT_THAT(output, testing::Each(0));
}

}  // namespace
}  // namespace weft::support
