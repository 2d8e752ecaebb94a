#include "restraint.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

constexpr int kOneTrial = 150;

/// A thief and its victim, on a clock of their own. Rates are tasks in a microsecond, and a round takes one.
class Thief : public testing::Test {
 protected:
  void help_for(std::chrono::microseconds time, double own_rate, double victims_rate) {
    restraint_.help(victims_steps_, own_, now_);
    own_ += static_cast<std::uint64_t>(own_rate * static_cast<double>(time.count()));
    victim_.add(static_cast<std::uint64_t>(victims_rate * static_cast<double>(time.count())));
    now_ += time;
    restraint_.run_out(own_, now_);
  }

  int rounds_spared(std::uint64_t victims_rate, std::uint64_t awaits_rate = 0) {
    int rounds = 0;
    for (; restraint_.spared() != nullptr; ++rounds) {
      now_ += 1us;
      victim_.add(victims_rate);
      ready_awaits_.add(awaits_rate);
      if (restraint_.count_round()) restraint_.look(now_);
    }
    return rounds;
  }

  Restraint restraint_;
  Counter victim_;
  Counter ready_awaits_;
  const Steps victims_steps_{.tasks = victim_, .ready_awaits = ready_awaits_};
  std::uint64_t own_ = 0;
  Instant now_;
};

TEST_F(Thief, SparesAVictimThatDoesAsWellAloneForLongerEachTimeButNotForEver) {
  int before = 0;
  for (int i = 0; i < 10; ++i) {
    help_for(100us, 2, 2);
    const int rounds = rounds_spared(4);
    EXPECT_TRUE(rounds > before || rounds >= 1000) << rounds << " after " << before;
    before = rounds;
  }
  EXPECT_GE(before, 1000);
  EXPECT_LT(before, 1150);
}

TEST_F(Thief, SoonReturnsToAVictimThatIsSlowerAloneAndThenTriesLessOften) {
  int spared = 0;
  for (int i = 0; i < 1000; ++i) {
    help_for(100us, 4, 4);
    spared += rounds_spared(4);
  }
  EXPECT_GT(spared, 0);
  EXPECT_LT(spared, 1000 * 100 / 25);
}

TEST_F(Thief, SoonReturnsToAVictimThatBeginsALongTask) {
  for (int i = 0; i < 10; ++i) {
    help_for(100us, 2, 2);
    rounds_spared(4);
  }
  help_for(100us, 2, 2);
  EXPECT_LT(rounds_spared(0), kOneTrial);
}

TEST_F(Thief, SoonReturnsToAVictimThatItDidNotSlowThoughItsOwnTasksWereFew) {
  for (int i = 0; i < 10; ++i) {
    help_for(2000us, 0.2, 20);
    EXPECT_LT(rounds_spared(20), kOneTrial);
  }
}

TEST_F(Thief, SparesAVictimThatNeedsFewerTasksAloneForMoreWork) {
  int rounds = 0;
  for (int i = 0; i < 10; ++i) {
    help_for(100us, 4, 4);
    rounds = rounds_spared(1, /*awaits_rate=*/16);
  }
  EXPECT_GE(rounds, 1000);
}

TEST_F(Thief, BrieflySparesAVictimThatItKeepsRobbingInVainUntilOneRobberyPays) {
  const auto absences = [this] {
    std::vector<int> rounds;
    for (int i = 0; i < 7; ++i) {
      restraint_.rob_in_vain(victims_steps_);
      rounds.push_back(rounds_spared(20));
    }
    return rounds;
  };
  const std::vector<int> expected{0, 0, 16, 32, 64, 64, 64};
  EXPECT_EQ(absences(), expected);
  restraint_.rob_with_gain();
  EXPECT_EQ(absences(), expected);

  help_for(100us, 2, 2);
  EXPECT_GT(rounds_spared(4), 64) << "a trial is not cut short afterwards";
}

TEST_F(Thief, NeverSparesAVictimWhoseTasksWereLong) {
  help_for(1000us, 0.05, 4);
  EXPECT_EQ(rounds_spared(8), 0);
}

TEST_F(Thief, JudgesManySmallStealsTogether) {
  help_for(10us, 1, 1);
  EXPECT_EQ(restraint_.spared(), nullptr);
  for (int i = 0; i < 10 && restraint_.spared() == nullptr; ++i) help_for(10us, 1, 1);
  EXPECT_EQ(restraint_.spared(), &victims_steps_);
}

}  // namespace
}  // namespace weft::detail
