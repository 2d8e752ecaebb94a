// A child on a limited view, which lies on its worker's line under a coroutine that keeps yielding.
#include "support.hpp"

namespace weft {
namespace {

using namespace support;

/// Each yield waits for a slice of a tree that never yields, so the child's line is seldom running as a slice ends.
class BuriedInAView : public testing::Test {
 protected:
  static constexpr int kGiveUp = 200;

  BuriedInAView() {
    load_.launch(tree_.grow(kEndless));
    tree_.await_leaves(1000);
  }

  int yields_before_it_starts() {
    return run_blocking(pool_.cpu().limited_parallelism(4), [](Scope& scope) -> Task<int> {
      const auto child = scope.async([] {});
      int yields = 0;
      for (; !child.is_completed() && yields != kGiveUp; ++yields) co_await yield();
      co_return yields;
    });
  }

  Tree tree_{.forks = Forks::AwaitAll};
  Pool pool_{{.core_threads = 1}};
  OwnedScope load_{pool_.cpu()};
};

// The first yield lets it go first, unless a slice ends just then.
TEST_F(BuriedInAView, AnAsyncStartsWithinAFewYields) { EXPECT_LE(yields_before_it_starts(), 9); }

TEST_F(BuriedInAView, AnAsyncStartsOnAWorkerThatHasHadManyTurns) {
  run_blocking(pool_.cpu(), [](Scope& scope) {
    for (int i = 0; i < 400; ++i) scope.launch(yield());
  });
  EXPECT_LT(yields_before_it_starts(), kGiveUp);
}

}  // namespace
}  // namespace weft
