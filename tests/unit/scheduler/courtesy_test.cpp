#include "courtesy.hpp"

#include <gtest/gtest.h>

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

constexpr Instant kStart{1s};

TEST(Courtesy, GoesOnAfterShortYields) {
  Courtesy courtesy;
  courtesy.note_yield(kStart, kStart + 50us);
  EXPECT_TRUE(courtesy.is_due(kStart + 50us));
}

TEST(Courtesy, LosesAHundredthOfItsTimeToAThreadThatKeepsTheCore) {
  Courtesy courtesy;
  courtesy.note_yield(kStart, kStart + 3ms);
  EXPECT_FALSE(courtesy.is_due(kStart + 300ms));
  EXPECT_TRUE(courtesy.is_due(kStart + 303ms));
}

TEST(Courtesy, ComesBackSoonAfterTheProcessWasStopped) {
  Courtesy courtesy;
  courtesy.note_yield(kStart, kStart + 1h);
  EXPECT_TRUE(courtesy.is_due(kStart + 1h + 1s));
}

}  // namespace
}  // namespace weft::detail
