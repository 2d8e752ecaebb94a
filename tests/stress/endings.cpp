// Levels of the `children` scenario in which several threads race to end one thing.
#include <array>
#include <exception>
#include <memory>
#include <stop_token>
#include <weft/weft.hpp>

#include "pauses.hpp"
#include "spot.hpp"

namespace stress {
namespace {

using weft::Scope;
using weft::Task;

/// It need not arrive anywhere.
std::exception_ptr some_failure(Round& round) {
  try {
    round.failures.raise(/*traced=*/false);
  } catch (...) {
    return std::current_exception();
  }
}

void cancel_from_outside(Spot& spot, const weft::Job& job) {
  spot.round->post_outside(spot.random, [job, random = spot.random.fork()]() mutable {
    pause(random);
    job.cancel();
  });
}

/// The first of a value, a failure and a cancellation decides a CompletableDeferred, for every awaiter.
Task<> settled_by_hand(Spot spot) {
  const weft::CompletableDeferred<int> deferred;
  const auto first = std::make_shared<Once>();
  for (int rival = 0; rival < 2; ++rival) {
    spot.round->post_outside(spot.random, [deferred, first, way = spot.random.below(3), round = spot.round] {
      if (way == 0) return deferred.cancel();
      if (way == 1 ? deferred.complete(kValue) : deferred.complete_exceptionally(some_failure(*round))) first->happen();
    });
  }
  co_await deferred.join();
  const weft::Result<int> result = co_await weft::attempt(deferred);
  if (result.is_cancelled()) co_await weft::ensure_active();  // A ready await may give way, and see a cancellation.
  require(result.ok() != deferred.is_cancelled(), "an awaiter did not get a CompletableDeferred's outcome");
  if (result.ok()) check_value(result.value());
}

/// A block that never suspends is stopped through its token.
Task<> stopped(Spot spot) {
  co_await weft::coroutine_scope([&](Scope& scope) {
    const auto until_stopped = [random = spot.random.fork()](const std::stop_token& stop) mutable {
      while (!stop.stop_requested()) pause(random);
    };
    cancel_from_outside(
        spot, scope.launch(spot.round->any_cpu_place(spot.random).dispatcher, weft::Start::Atomic, until_stopped));
  });
}

/// A callback's block is cancelled while it runs, and meanwhile resumes its continuation, hands it on or drops it.
Task<> race_callback(Spot spot) {
  const auto handled = std::make_shared<Once>();
  const weft::Job self = co_await weft::current_job();
  const unsigned way = spot.random.below(3);
  const auto block = [&](const weft::CancellableContinuation<int>& continuation) {
    continuation.on_cancellation([handled, random = spot.random.fork()]() mutable {
      handled->happen();
      pause(random);
    });
    cancel_from_outside(spot, self);
    pause(spot.random);
    if (way == 0) continuation.resume(kValue);
    if (way == 1) spot.round->post_outside(spot.random, [continuation] { continuation.resume(kValue); });
    pause(spot.random);
  };
  const weft::Result<int> result = co_await weft::attempt(weft::suspend_cancellable<int>(block));
  if (result.ok()) check_value(result.value());
  require(result.is_cancelled() || result.is_failure() == (way == 2), "a callback's wait ended in the wrong way");
  require(!result.ok() || !handled->has_happened(), "a cancellation handler ran for a wait that ended well");
}

/// One whose block waits to be asked to stop, and answers while its handler may still be running.
Task<> answer_handler(Spot spot) {
  const auto asked = std::make_shared<Once>();
  const weft::Job self = co_await weft::current_job();
  check_value(co_await weft::suspend_stoppable<int>([&](const weft::CancellableContinuation<int>& continuation) {
    continuation.on_cancellation([asked, random = spot.random.fork()]() mutable {
      asked->happen();
      pause(random);
    });
    cancel_from_outside(spot, self);
    while (!asked->has_happened()) pause(spot.random);
    continuation.resume(kValue);
  }));
}

Task<> called_back(Spot spot) {
  co_await weft::coroutine_scope([&](Scope& scope) {
    scope.launch(race_callback(spot.below()));
    scope.launch(spot.round->any_cpu_place(spot.random).dispatcher, answer_handler(spot.below()));
  });
}

/// Children come and go on every worker in a scope that stays wide, until its block ends or it is cancelled.
Task<> served(Spot spot) {
  const auto come_and_go = [](Scope scope, Spot own) -> Task<> {
    for (unsigned turns = own.random.up_to_bits(7); turns != 0; --turns) {
      const weft::Job child = scope.launch([below = own.below()] { return linger(below); });
      if (own.random.one_in(16)) co_await child.join();
    }
  };
  const auto server = [&](Scope& scope) -> Task<> {
    const weft::CompletableDeferred<> gate;
    for (int i = 0; i < 40; ++i) scope.launch([gate]() -> Task<> { co_await gate; });
    const weft::Job first = scope.launch(come_and_go(scope, spot.below()));
    scope.launch(come_and_go(scope, spot.below()));
    if (spot.random.one_in(4)) cancel_from_outside(spot, scope.job());
    co_await first.join();
    gate.complete();
  };
  co_await weft::coroutine_scope([&](Scope& scope) { scope.launch(server); });
}

}  // namespace

Task<int> contested_end(Spot spot) {
  constexpr std::array kLevels{settled_by_hand, stopped, called_back, served};
  co_await kLevels[spot.random.below(kLevels.size())](spot.below());
  co_return kValue;
}

}  // namespace stress
