// Each test runs its scenario again and again, failing the first allocation, then the second, and so on.
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <new>
#include <optional>
#include <vector>
#include <weft/weft.hpp>

#include "support/allocations.hpp"
#include "support/helpers.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;
using support::FailingAllocations;
using support::Tracked;

/// `scenario(pool, live)` gives a block. It must give `expected` or throw std::bad_alloc, and leave nothing alive.
template <class Scenario>
void expect_value_or_bad_alloc(int expected, Scenario scenario) {
  for (const bool and_later : {false, true}) {
    int refusals = 0;
    for (int nth = 1;; ++nth) {
      SCOPED_TRACE(testing::Message() << "allocation " << nth << (and_later ? " and all later ones" : ""));
      std::atomic<int> live{0};
      std::optional<int> value;
      {
        const FailingAllocations failing(nth, and_later);
        try {
          const Pool pool{{.core_threads = 2}};
          value = run_blocking(pool.cpu(), scenario(pool, live));
        } catch (const std::bad_alloc&) {
          ++refusals;
        }
      }
      ASSERT_EQ(live, 0);
      ASSERT_EQ(value.value_or(expected), expected);
      if (!FailingAllocations::any_failed()) {
        ASSERT_TRUE(value);
        break;
      }
    }
    EXPECT_GT(refusals, 0);
  }
}

Task<int> hold(Tracked tracked) {
  co_await yield();
  co_return tracked.value;
}

TEST(AllocationFailure, LaunchAndAsyncInEveryStartMode) {
  expect_value_or_bad_alloc(8, [](const Pool& pool, std::atomic<int>& live) {
    return [&](Scope& scope) -> Task<int> {
      int sum = 0;
      for (const Start start : {Start::Default, Start::Lazy, Start::Atomic, Start::Undispatched}) {
        const Job job = scope.launch(Name{"a name too long to be stored in place"}, start, hold(Tracked(live)));
        job.on_completion([](const Outcome&) {});
        sum += co_await scope.async(pool.io() + Name{"io"}, start, hold(Tracked(live, 1)));
        co_await job.join();
        sum += scope.make<Tracked>(live, 1).value;
      }
      co_return sum;
    };
  });
}

TEST(AllocationFailure, DispatchToEveryKindOfDispatcher) {
  expect_value_or_bad_alloc(4, [](const Pool& pool, std::atomic<int>& live) {
    return [&]() -> Task<int> {
      const Dispatcher serial = pool.cpu().limited_parallelism(1);
      int sum = 0;
      for (const Dispatcher& to : {pool.io(), serial, Dispatchers::Unconfined, Dispatchers::Default}) {
        sum += co_await with_context(to, hold(Tracked(live, 1)));
      }
      co_return sum;
    };
  });
}

TEST(AllocationFailure, DelaysAndTimeouts) {
  expect_value_or_bad_alloc(2, [](const Pool& /*pool*/, std::atomic<int>& live) {
    return [&]() -> Task<int> {
      co_await delay(1us);
      int sum = co_await with_timeout(1h, hold(Tracked(live, 1)));
      try {
        co_await with_timeout(1us, await_cancellation());
      } catch (const TimeoutError&) {
        ++sum;
      }
      co_return sum;
    };
  });
}

Task<int> count_leaves(int depth, std::atomic<int>& live) {
  if (depth == 0) co_return co_await hold(Tracked(live, 1));
  const auto [left, right] = co_await await_all(count_leaves(depth - 1, live), count_leaves(depth - 1, live));
  co_return left + right;
}

TEST(AllocationFailure, ForkJoinWhoseBranchesBecomeJobs) {
  expect_value_or_bad_alloc(17, [](const Pool& pool, std::atomic<int>& live) {
    return [&]() -> Task<int> {
      int sum = co_await count_leaves(3, live);
      sum += co_await with_context(pool.io(), count_leaves(3, live));
      co_return sum + co_await race(hold(Tracked(live, 1)), hold(Tracked(live, 1)));
    };
  });
}

thread_local int request_number = 0;

struct Request : ContextElement {
  int install() const { return std::exchange(request_number, number); }
  static void restore(int saved) { request_number = saved; }

  int number = 7;
};

TEST(AllocationFailure, CallbacksStopTokensThreadLocalsAndOwnedScopes) {
  expect_value_or_bad_alloc(10, [](const Pool& pool, std::atomic<int>& live) {
    return [&]() -> Task<int> {
      int sum = co_await suspend_cancellable<int>([&](const CancellableContinuation<int>& continuation) {
        continuation.on_cancellation([tracked = Tracked(live)] {});
        pool.io().dispatch([continuation] { continuation.resume(1); });
      });
      sum +=
          co_await with_context(pool.io(), [](const std::stop_token& stop) { return stop.stop_requested() ? 0 : 1; });
      sum += co_await with_context(pool.io() + Request{}, [] { return request_number; });
      const OwnedScope owned(pool.io());
      co_return sum + co_await owned.async(hold(Tracked(live, 1)));
    };
  });
}

// Enough tasks to outgrow a deque and several blocks of a global queue.
TEST(AllocationFailure, SchedulerRunsEveryTaskThatItAccepted) {
  struct Counted final : Runnable {
    void run() noexcept override { ++runs; }
    std::atomic<int> runs{0};
    bool accepted = false;
  };
  const auto submit = [](CoroutineScheduler& scheduler, std::vector<Counted>& tasks, TaskKind kind) {
    for (Counted& task : tasks) {
      try {
        scheduler.dispatch(task, kind);
        task.accepted = true;
      } catch (const std::bad_alloc&) {
        task.accepted = false;
      }
    }
  };
  for (const bool and_later : {false, true}) {
    for (int nth = 1; nth == 1 || FailingAllocations::any_failed(); ++nth) {
      std::vector<Counted> local(600);
      std::vector<Counted> global(200);
      std::vector<Counted> blocking(40);
      CoroutineScheduler scheduler({.core_threads = 1, .max_threads = 3});
      {
        const FailingAllocations failing(nth, and_later);
        std::atomic<bool> pushed{false};
        try {
          scheduler.dispatch([&] {
            submit(scheduler, local, TaskKind::Cpu);
            pushed = true;
          });
        } catch (const std::bad_alloc&) {
          pushed = true;
        }
        submit(scheduler, global, TaskKind::Cpu);
        submit(scheduler, blocking, TaskKind::Blocking);
        support::spin_until([&] { return pushed.load(); });
        scheduler.shutdown();
      }
      for (const auto* tasks : {&local, &global, &blocking}) {
        for (const Counted& task : *tasks) ASSERT_EQ(task.runs, task.accepted ? 1 : 0) << "allocation " << nth;
      }
    }
  }
}

}  // namespace
}  // namespace weft
