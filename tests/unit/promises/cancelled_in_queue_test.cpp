// A cancelled job that has not begun does not wait for a busy dispatcher.
#include "support.hpp"

namespace weft {
namespace {

using namespace support;

/// The dispatcher's only place is taken until the test ends.
class Occupied : public OnePlace {
 protected:
  Occupied() {
    place_.dispatch([this] {
      taken_.count_down();
      leave_.wait();
    });
    taken_.wait();
  }

  ~Occupied() override {
    if (!left_) vacate();
    pool_.shutdown();
  }

  void vacate() {
    left_ = true;
    leave_.count_down();
  }

  std::atomic<bool> ran_{false};

 private:
  Latch taken_;
  Latch leave_;
  bool left_ = false;
};

TEST_P(Occupied, ACancelledJobEndsWithoutItsTurn) {
  std::atomic<int> closures{0};
  const Job job = global_scope().launch(place_, [this, held = Tracked(closures)] { ran_ = true; });
  run_blocking(job.cancel_and_join());
  EXPECT_FALSE(ran_);
  EXPECT_EQ(closures, 0);
}

TEST_P(Occupied, ACancelledScopeEndsWithoutItsChildrensTurns) {
  run_blocking([&](Scope& scope) {
    for (int i = 0; i < 100; ++i) scope.launch(place_, [this] { ran_ = true; });
    scope.job().cancel_children();
  });
  EXPECT_FALSE(ran_);
}

TEST_P(Occupied, ATimeoutLeavesAHopThatHasNotBegun) {
  EXPECT_FALSE(run_blocking(with_timeout_or_null(1ms, with_context(place_, [this] { ran_ = true; }))));
  EXPECT_FALSE(ran_);
}

TEST_P(Occupied, ACancelledAtomicJobWaitsForItsTurn) {
  const Job job = global_scope().launch(place_, Start::Atomic, [this] { ran_ = true; });
  job.cancel();
  EXPECT_FALSE(job.is_completed());
  EXPECT_FALSE(ran_);
  vacate();
  run_blocking(job.join());
  EXPECT_TRUE(ran_);
}

WEFT_IN_EACH_PLACE(Occupied);

}  // namespace
}  // namespace weft
