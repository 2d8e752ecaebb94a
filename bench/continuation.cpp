// Calls and suspensions that involve no other coroutine.
#include <atomic>
#include <thread>
#include <utility>

#include "on_pool.hpp"

namespace bench {
namespace {

using weft::Task;

[[gnu::noinline]] Task<Count> successor(Count n) { co_return n + 1; }

Task<Count> call(Count operations) {
  Count sum = 0;
  for (Count i = 0; i < operations; ++i) sum = co_await successor(sum);
  co_return sum;
}

Task<Count> suspend_inline(Count operations) {
  Count sum = 0;
  for (Count i = 0; i < operations; ++i) {
    sum += co_await weft::suspend_coroutine<Count>([](const auto& continuation) { continuation.resume(1); });
  }
  co_return sum;
}

Task<Count> suspend_cancellable(Count operations) {
  Count sum = 0;
  for (Count i = 0; i < operations; ++i) {
    sum += co_await weft::suspend_cancellable<Count>([](const auto& continuation) { continuation.resume(1); });
  }
  co_return sum;
}

/// Sees only the resumptions that came after the coroutine had suspended.
struct DispatchCounter : weft::Interceptor {
  DispatchCounter(const weft::Dispatcher& next, Count& counter) : Interceptor(next), count(counter) {}

  void dispatch(weft::DispatchedTask& task) override {
    ++count;
    Interceptor::dispatch(task);
  }

  Count& count;
};

// Another thread spins on a mailbox, and resumes whatever continuation appears in it.
void suspend_race(benchmark::State& state) {
  constexpr Count kOperations = 100'000;
  weft::Continuation<Count> mailbox;
  std::atomic<bool> full{false};
  const std::jthread resumer([&](const std::stop_token& stop) {
    for (unsigned spins = 0; !stop.stop_requested(); ++spins) {
      if (full.load(std::memory_order_acquire)) {
        const auto continuation = std::exchange(mailbox, {});
        full.store(false, std::memory_order_relaxed);  // The resume orders this before the next use.
        continuation.resume(1);
      } else if (spins % 1024 == 0) {
        std::this_thread::yield();
      }
    }
  });
  const auto round = [&]() -> Task<Count> {
    Count sum = 0;
    for (Count i = 0; i < kOperations; ++i) {
      sum += co_await weft::suspend_coroutine<Count>([&](weft::Continuation<Count> continuation) {
        mailbox = std::move(continuation);
        full.store(true, std::memory_order_release);
      });
    }
    co_return sum;
  };

  Count suspensions = 0;
  const auto counted = weft::make_dispatcher<DispatchCounter>(weft::Dispatchers::Default, suspensions);
  while (state.KeepRunningBatch(kOperations) && check(state, weft::run_blocking(counted, round), kOperations)) {
    --suspensions;  // The dispatch that started it.
  }
  state.counters["suspended_%"] =
      benchmark::Counter(100.0 * static_cast<double>(suspensions), benchmark::Counter::kAvgIterations);
}

Task<Count> context_lookup(Count operations) {
  const weft::Context base = co_await weft::current_context() + weft::Name{"row"};
  Count found = 0;
  for (Count i = 0; i < operations; ++i) {
    const weft::Context context = base + weft::Dispatchers::IO;
    found += context.get<weft::Dispatcher>() == weft::Dispatchers::IO && context.get<weft::Name>() != nullptr ? 1 : 0;
  }
  co_return found;
}

[[maybe_unused]] const Row rows[] = {
    on_pool("call", 10'000'000, call),
    on_pool("suspend_inline", 5'000'000, suspend_inline),
    on_pool("suspend_cancellable", 5'000'000, suspend_cancellable),
    Row::custom("suspend_race", suspend_race, [](auto* row) { row->MeasureProcessCPUTime()->UseRealTime(); }),
    on_pool("context_plus_get", 2'000'000, context_lookup),
};

}  // namespace
}  // namespace bench
