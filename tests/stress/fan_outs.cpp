// Levels of the `children` scenario that are large in one direction.
#include <algorithm>
#include <array>
#include <weft/weft.hpp>

#include "spot.hpp"

namespace stress {
namespace {

using weft::Scope;
using weft::Task;

Task<int> leaf(Spot spot) {
  Node node(spot.node);
  node.begin();
  if (spot.random.one_in(8)) co_await weft::yield();
  spot.work();
  if (spot.random.one_in(4096)) spot.fail();
  co_return kValue;
}

/// Two or three branches, each of which may be a tree of its own.
Task<int> narrow(Spot spot) {
  Task<int> left = descend(spot.below());
  Task<int> right = descend(spot.below());
  if (spot.random.one_in(4)) co_return co_await weft::race(std::move(left), std::move(right));
  if (spot.random.one_in(8)) {
    const auto values = co_await weft::await_all(std::move(left), end_on_outsider(spot.below()));
    co_return std::get<0>(values);
  }
  const auto plain = [own = spot.below()]() mutable { own.work(); };
  const auto values = co_await weft::await_all(std::move(left), plain, std::move(right));
  check_value(std::get<0>(values));
  co_return std::get<2>(values);
}

Task<int> wide(Spot spot) {
  std::vector<Task<int>> leaves;
  const unsigned width = spot.random.up_to_bits(9);
  while (leaves.size() < width) leaves.push_back(leaf(spot.below()));
  std::atomic<unsigned> ended{0};
  if (spot.random.one_in(4)) {
    co_await weft::for_each_concurrent(leaves, spot.random.up_to_bits(6), [&](Task<int>& task) -> Task<> {
      check_value(co_await std::move(task));
      ended.fetch_add(1, std::memory_order_relaxed);
    });
  } else {
    const std::vector<int> values = co_await weft::await_all(std::move(leaves));
    ended = static_cast<unsigned>(std::ranges::count(values, kValue));
  }
  require(ended == width, "a fan-out lost a branch");
  co_return kValue;
}

/// A chain of forks, each with a leaf on one side.
Task<int> chain(Spot spot, unsigned length) {
  Node node(spot.node);
  node.begin();
  spot.node = &node;
  if (spot.random.one_in(16)) co_await weft::yield();
  if (length == 0) co_return kValue;
  Task<int> left = chain(spot.below(), length - 1);
  Task<int> right = leaf(spot.below());
  if (spot.random.one_in(2)) std::swap(left, right);
  if (spot.random.one_in(4)) {
    check_value(co_await weft::coroutine_scope([&](Scope& scope) {
      scope.launch(std::move(right));
      return scope.async(std::move(left));
    }));
  } else {
    const auto [first, second] = co_await weft::await_all(std::move(left), std::move(right));
    check_value((first + second) / 2);
  }
  spot.work();
  co_return kValue;
}

Task<int> deep(Spot spot) { return chain(spot, spot.random.up_to_bits(8)); }

/// Each child makes its Node when it runs: one that comes after the scope's end never does.
void launch_some(const Scope& scope, Spot spot) {
  for (unsigned children = spot.random.up_to_bits(6); children != 0; --children) {
    scope.launch([child = spot.below()] { return leaf(child); });
  }
}

/// Workers and outside threads launch in one scope, while it may be cancelled or end.
Task<int> crowded(Spot spot) {
  co_return co_await weft::coroutine_scope([&](Scope& scope) {
    for (unsigned launchers = spot.random.between(2, 6); launchers != 0; --launchers) {
      const auto launcher = [scope, own = spot.below()] { launch_some(scope, own); };
      if (spot.random.one_in(3)) {
        spot.round->post_outside(spot.random, launcher);
      } else {
        scope.launch(spot.round->any_place(spot.random).dispatcher, launcher);
      }
    }
    if (spot.random.one_in(4)) spot.round->post_outside(spot.random, [job = scope.job()] { job.cancel_children(); });
    return kValue;
  });
}

}  // namespace

Task<int> fan_out(Spot spot) {
  constexpr std::array<Tree, 7> kLevels{narrow, narrow, narrow, wide, deep, crowded, contested_end};
  const Tree level = kLevels[spot.random.below(kLevels.size())];
  const weft::Result<int> result = co_await weft::attempt(level(spot));
  spot.work();
  conclude(spot, result);
  co_return kValue;
}

}  // namespace stress
