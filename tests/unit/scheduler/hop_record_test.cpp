#include "hop_record.hpp"

#include <gtest/gtest.h>

namespace weft::detail {
namespace {

class Hops : public testing::Test {
 protected:
  void hop(int times, int microseconds) {
    for (int i = 0; i < times; ++i) {
      record_.leave(now_);
      now_ += std::chrono::microseconds(microseconds);
      record_.come_back(now_);
    }
  }

  HopRecord record_;
  Instant now_{std::chrono::seconds(1)};
};

TEST_F(Hops, KeepThePermitOnlyAfterManyQuickOnes) {
  hop(100, 1);
  EXPECT_FALSE(record_.keeps_permit());
  hop(100, 1);
  EXPECT_TRUE(record_.keeps_permit());
}

TEST_F(Hops, KeepItThoughAFewAreSlower) {
  for (int round = 0; round < 20; ++round) {
    hop(1, 50);
    hop(20, 1);
  }
  hop(1, 50);
  EXPECT_TRUE(record_.keeps_permit());
}

TEST_F(Hops, GiveItUpAfterOneThatBlocksAndMustEarnItAgain) {
  hop(100'000, 1);
  hop(1, 2'000);
  hop(100, 1);
  EXPECT_FALSE(record_.keeps_permit());
}

TEST_F(Hops, GiveItUpAfterSeveralThatEachOutlastAHandOver) {
  hop(100'000, 1);
  hop(25, 50);
  EXPECT_FALSE(record_.keeps_permit());
}

TEST_F(Hops, AreOverdueOnlyWhileTheyLast) {
  record_.leave(now_);
  EXPECT_FALSE(record_.is_overdue(now_ + std::chrono::microseconds(10)));
  now_ += std::chrono::milliseconds(1);
  EXPECT_TRUE(record_.is_overdue(now_));
  record_.come_back(now_);
  EXPECT_FALSE(record_.is_overdue(now_));
}

}  // namespace
}  // namespace weft::detail
