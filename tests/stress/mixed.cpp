// Mixed load. Chores that have an end run beside loads that have none, so a chore that starves is a hang.
#include <array>
#include <latch>
#include <memory>
#include <ranges>
#include <weft/sync.hpp>
#include <weft/weft.hpp>

#include "pauses.hpp"
#include "spot.hpp"

namespace stress {
namespace {

using weft::Job;
using weft::Scope;
using weft::Start;
using weft::Task;

enum class Forks : std::uint8_t { AwaitAll, Async, Yielding };

/// Counts the leaves of a binary tree.
Task<std::uint64_t> count_leaves(Forks forks, int height) {
  if (height == 0) co_return 1;
  if (forks == Forks::Yielding) co_await weft::yield();
  if (forks != Forks::Async) {
    const auto [left, right] =
        co_await weft::await_all(count_leaves(forks, height - 1), count_leaves(forks, height - 1));
    co_return left + right;
  }
  co_return co_await weft::coroutine_scope([forks, height](Scope& scope) -> Task<std::uint64_t> {
    const auto left = scope.async(count_leaves(forks, height - 1));
    const auto right = scope.async(count_leaves(forks, height - 1));
    const std::uint64_t first = co_await left;
    co_return first + co_await right;
  });
}

Forks any_forks(Random& random) { return static_cast<Forks>(random.below(3)); }

// The loads. Only cancellation ends them.

/// Only on a pool: a first-in first-out dispatcher would unfold it breadth first.
Task<> endless_tree(Spot spot) {
  const weft::Dispatcher pool = spot.round->any_cpu_place(spot.random).dispatcher;
  co_await weft::with_context(pool, count_leaves(any_forks(spot.random), 60));
}

Task<> endless_yields(Spot spot) {
  for (;;) {
    co_await weft::yield();
    spot.work();
  }
}

Task<> endless_forks(Spot spot) {
  co_await weft::coroutine_scope([&](Scope& scope) -> Task<> {
    for (;;) co_await scope.async([&] { spot.work(); });
  });
}

Task<> endless_ready_channel(Spot spot) {
  const weft::Channel<int> channel(1);
  for (;;) {
    co_await channel.send(kValue);
    const std::optional<int> received = co_await channel.receive();
    check_value(received.value());
    spot.work();
  }
}

Task<> endless_free_mutex(Spot spot) {
  weft::Mutex mutex;
  for (;;) {
    const weft::MutexGuard guard = co_await mutex.lock();
    spot.work();
  }
}

Task<> endless_ready_value(Spot spot) {
  const weft::CompletableDeferred<int> ready;
  ready.complete(kValue);
  for (;;) {
    check_value(co_await ready);
    spot.work();
  }
}

Task<> endless_items(Spot spot) {
  co_await weft::for_each_concurrent(std::views::iota(std::uint64_t{0}), spot.random.up_to_bits(3),
                                     [](std::uint64_t /*item*/) {});
}

// The chores. Each starts on the round's own thread, which nothing blocks.

Task<> small_tree(Spot spot) {
  const Forks forks = any_forks(spot.random);
  // Each yield waits for a slice of every load.
  const auto height = static_cast<int>(spot.random.between(1, forks == Forks::Yielding ? 4 : 9));
  const weft::Dispatcher place = spot.round->any_place(spot.random).dispatcher;
  const std::uint64_t leaves = co_await weft::with_context(place, count_leaves(forks, height));
  require(leaves == std::uint64_t{1} << height, "a tree lost a leaf");
}

Task<> sleep_once(Spot spot) {
  const auto moment = spot.random.moment();
  const weft::Instant due = weft::Clock::now() + moment;
  co_await weft::delay(moment);
  require(weft::Clock::now() >= due, "a delay ended early");
  Node(spot.node).begin();
  spot.work();
}

Task<> sleepers(Spot spot) {
  co_await weft::coroutine_scope([&](Scope& scope) {
    for (unsigned left = spot.random.up_to_bits(6); left != 0; --left) {
      const Spot sleeper = spot.elsewhere();
      scope.launch(sleeper.place->dispatcher, sleep_once(sleeper));
    }
  });
}

Task<> timed_out_tree(Spot spot) {
  const bool ended = co_await weft::with_timeout_or_null(spot.random.moment(), endless_tree(spot.below()));
  require(!ended, "a block that cannot end gave a value");
}

/// Children behind a coroutine that does not stop forking until they have run.
Task<> buried_children(Spot spot) {
  Spot parent = spot.below();
  parent.place = &spot.round->any_cpu_place(spot.random);
  std::atomic<unsigned> left{spot.random.up_to_bits(5)};
  co_await weft::with_context(parent.place->dispatcher, [&](Scope& scope) -> Task<> {
    for (unsigned children = left; children != 0; --children) scope.launch([&] { --left; });
    while (left != 0) co_await scope.async([&] { parent.work(); });
  });
}

Task<> nest(Spot spot, const Place* home);

Task<> nest_twice(Spot spot, const Place* home) {
  Task<> left = nest(spot.below(), home);
  Task<> right = nest(spot.below(), home);
  co_await weft::await_all(std::move(left), std::move(right));
}

/// Blocks its thread for a job at `home`, or on a dispatcher with no limit: two limited ones could wait for each other.
Task<> nest(Spot spot, const Place* home) {
  Node node(spot.node);
  node.begin();
  spot.node = &node;
  spot.work();
  if (spot.random.one_in(4)) co_await linger(spot.below());
  if (spot.depth <= 0) co_return;
  Spot inner = spot;
  inner.random = spot.random.fork();
  inner.place = spot.random.one_in(3) ? &spot.round->any_cpu_place(spot.random) : home;
  if (spot.random.one_in(2)) {
    weft::run_blocking(inner.place->dispatcher, nest_twice(inner, home));
  } else {
    const weft::OwnedScope owned(inner.place->dispatcher);
    owned.launch(Start::Atomic, weft::try_finally(weft::await_cancellation(), nest_twice(inner, home)));
    if (spot.random.one_in(2)) co_await linger(spot.below());
  }
  spot.work();
}

/// More callers than a limited dispatcher has places.
Task<> nested_blocking(Spot spot) {
  if (!spot.round->allows_blocking_bridges()) co_return;
  do {
    spot.place = &spot.round->any_place(spot.random);
  } while (!spot.place->may_block);
  spot.depth = static_cast<int>(spot.random.between(2, 4));
  co_await weft::with_context(spot.place->dispatcher, [&](Scope& scope) {
    for (unsigned callers = spot.random.up_to_bits(4); callers != 0; --callers)
      scope.launch(nest(spot.below(), spot.place));
  });
}

/// Jobs that are queued behind a task which does not end before they have.
Task<> cancel_queued(Spot spot) {
  const weft::Pool& pool = spot.round->pool;
  const weft::Dispatcher view = (spot.random.one_in(2) ? pool.cpu() : pool.io()).limited_parallelism(1);
  const weft::CompletableDeferred<> occupied;
  std::latch leave(1);
  const auto never = [] { fault("a job ran although its dispatcher's only place was taken"); };
  co_await weft::coroutine_scope([&](Scope& scope) -> Task<> {
    scope.launch(view, [&] {
      occupied.complete();
      leave.wait();
    });
    co_await occupied;
    auto node = std::make_unique<Node>(spot.node);
    node->must_begin();
    scope.launch(view, Start::Atomic, [own = std::move(node)] { own->begin(); }).cancel();
    for (unsigned jobs = spot.random.up_to_bits(3); jobs != 0; --jobs) {
      if (spot.random.one_in(4)) {
        co_await weft::with_timeout_or_null(spot.random.moment(), weft::with_context(view, never));
        continue;
      }
      const Job job = scope.launch(view, never);
      spot.random.one_in(2) ? job.cancel() : spot.round->post_outside(spot.random, [job] { job.cancel(); });
      co_await job.join();
    }
    leave.count_down();
  });
}

/// A timeout's cancellation handler does not return before another timeout has expired.
Task<> slow_handler(Spot spot) {
  const weft::CompletableDeferred<> entered;
  std::latch leave(1);
  weft::Continuation<> held;
  const auto wait = [&](const weft::CancellableContinuation<>& continuation) {
    held = continuation;
    continuation.on_cancellation([&] {
      entered.complete();
      leave.wait();
    });
  };
  co_await weft::coroutine_scope([&](Scope& scope) -> Task<> {
    scope.launch(spot.round->any_cpu_place(spot.random).dispatcher,
                 weft::with_timeout_or_null(spot.random.moment(), weft::suspend_cancellable(wait)));
    co_await entered;
    co_await weft::with_timeout_or_null(spot.random.moment(), weft::await_cancellation());
    leave.count_down();
  });
}

using Activity = Task<> (*)(Spot);

constexpr std::array<Activity, 9> kLoads{endless_tree,       endless_tree,        endless_tree,
                                         endless_yields,     endless_forks,       endless_ready_channel,
                                         endless_free_mutex, endless_ready_value, endless_items};
constexpr std::array<Activity, 8> kChores{small_tree,      sleepers,        timed_out_tree, buried_children,
                                          nested_blocking, nested_blocking, cancel_queued,  slow_handler};

void start_loads(Scope& scope, Spot spot) {
  for (unsigned loads = spot.random.below(7); loads != 0; --loads) {
    Spot load = spot.elsewhere();
    // An unconfined load would keep the thread that started it.
    if (load.place->threads == nullptr || spot.random.one_in(2)) load.place = &spot.round->pool_cpu();
    scope.launch(load.place->dispatcher, kLoads[spot.random.below(kLoads.size())](load));
  }
}

void start_chores(Scope& scope, Spot spot) {
  for (unsigned chores = spot.random.between(1, 8); chores != 0; --chores) {
    scope.launch(kChores[spot.random.below(kChores.size())](spot.below()));
  }
}

}  // namespace

void run_mixed(Round& round, Random random) {
  if (random.one_in(2)) round.allow_blocking_bridges();
  thin_pauses();  // Else it takes seconds to cancel the trees.
  Node root(nullptr);
  Spot spot{.round = &round, .place = nullptr, .node = &root, .random = random, .depth = 0, .hurried = true};
  weft::run_blocking([&](Scope& scope) -> Task<> {
    start_loads(scope, spot.below());
    co_await weft::delay(spot.random.moment());
    co_await weft::coroutine_scope([&](Scope& chores) { start_chores(chores, spot.below()); });
    scope.job().cancel_children();
  });
}

}  // namespace stress
