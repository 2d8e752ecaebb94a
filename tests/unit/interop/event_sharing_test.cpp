#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <weft/asio/event_sharing.hpp>

namespace weft {
namespace {

using namespace std::chrono_literals;

/// A poller's history, in made-up time. Alone it handles an event in 10 µs.
class EventSharingTest : public testing::Test {
 protected:
  void round_of(std::chrono::microseconds time, std::uint64_t events) {
    const detail::EventSharing::Mark start = now_;
    pass(time, events);
    sharing_.note_round(start, now_);
  }

  /// How long it takes long rounds to turn it on.
  std::chrono::microseconds fall_behind() {
    std::chrono::microseconds time{};
    for (; !sharing_.is_on(); time += 500us) round_of(500us, 50);
    return time;
  }

  /// How many windows it stays on for, at this multiple of the rate alone.
  int share_with_gain(std::uint64_t gain) {
    int windows = 0;
    for (; sharing_.is_on(); ++windows) {
      pass(4ms, 400 * gain);
      sharing_.review(now_);
    }
    return windows;
  }

  void pass(std::chrono::microseconds time, std::uint64_t events) {
    now_ = {.time = now_.time + time, .events = now_.events + events};
  }

  detail::EventSharing sharing_;
  detail::EventSharing::Mark now_;
};

TEST_F(EventSharingTest, StaysOffWhileOneWorkerKeepsCatchingUp) {
  for (int i = 0; i < 100; ++i) {
    round_of(500us, 50);
    EXPECT_TRUE(sharing_.is_behind());
    round_of(50us, 5);
    EXPECT_FALSE(sharing_.is_behind());
    EXPECT_FALSE(sharing_.is_on());
  }
}

TEST_F(EventSharingTest, LastsLongerEachTimeThatItPaysAndEndsWhenTheLoadFalls) {
  for (const int windows : {1, 2, 4, 8}) {
    EXPECT_EQ(fall_behind(), 2ms);
    EXPECT_EQ(share_with_gain(2), windows);
  }
  fall_behind();
  pass(4ms, 800);
  sharing_.review(now_);
  EXPECT_EQ(share_with_gain(0), 1);
  EXPECT_EQ(fall_behind(), 2ms);
}

TEST_F(EventSharingTest, IsTriedLessOftenEachTimeThatItDoesNotPay) {
  for (const auto pause : {2ms, 128ms, 1000ms, 1000ms}) {
    EXPECT_EQ(fall_behind(), pause);
    EXPECT_EQ(share_with_gain(1), 1);
  }
}

TEST_F(EventSharingTest, ARoundInWhichTheWorkerWasStoppedDoesNotMakeSharingLookGood) {
  round_of(3ms, 50);
  EXPECT_FALSE(sharing_.is_on());
  round_of(500us, 50);
  EXPECT_EQ(share_with_gain(1), 1);
  EXPECT_EQ(fall_behind(), 128ms);
}

TEST_F(EventSharingTest, SlowEventsAndRoundsThatAreFullOrAsLongAsASliceIgnoreThePause) {
  fall_behind();
  share_with_gain(1);
  for (int i = 0; i < 4; ++i) round_of(500us, 10);
  EXPECT_TRUE(sharing_.is_on());
  share_with_gain(0);
  for (int i = 0; i < 2; ++i) round_of(1ms, 100);
  EXPECT_TRUE(sharing_.is_on());
  share_with_gain(0);
  for (int i = 0; i < 4; ++i) round_of(500us, detail::EventSharing::kFullRound);
  EXPECT_TRUE(sharing_.is_on());
}

}  // namespace
}  // namespace weft
