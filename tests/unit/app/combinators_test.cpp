// CompletableDeferred, race and for_each_concurrent.
#include <latch>
#include <list>
#include <memory>
#include <ranges>
#include <sstream>

#include "testing/common.hpp"

namespace weft::support {
namespace {

Task<int> give_after(Duration wait, int value) {
  co_await delay(wait);
  co_return value;
}

TEST(CompletableDeferred, GivesItsFirstValueToEveryAwaiterEarlyOrLate) {
  TimedLog log;
  run_test([&](Scope& scope) -> Task<> {
    const CompletableDeferred<std::string> word;
    for (int i = 0; i < 2; ++i) scope.launch([&log, word]() -> Task<> { log.add(co_await word); });
    co_await delay(3ms);
    EXPECT_TRUE(word.is_active());
    EXPECT_TRUE(word.complete("first"));
    EXPECT_FALSE(word.complete("second"));
    EXPECT_FALSE(word.complete_exceptionally(Boom()));
    word.cancel();
    EXPECT_TRUE(word.is_completed() && !word.is_cancelled());
    log.add("late " + co_await word);
  });
  EXPECT_THAT(log.lines(), ElementsAre("late first@3", "first@3", "first@3"));
}

TEST(CompletableDeferred, ThrowsItsFailureToEveryAwaiter) {
  const CompletableDeferred<> done;
  EXPECT_THROW(done.complete_exceptionally(std::exception_ptr()), std::invalid_argument);
  EXPECT_TRUE(done.complete_exceptionally(Boom()));
  EXPECT_FALSE(done.complete());
  EXPECT_THROW(run_test(done), Boom);
  EXPECT_THROW(run_test(done), Boom);
}

TEST(CompletableDeferred, CancelledItRefusesAValueAndLeavesItWithTheCaller) {
  run_test([]() -> Task<> {
    const CompletableDeferred<std::unique_ptr<int>> box;
    test::scheduler().call_after(1ms, [box] { box.cancel(); });
    EXPECT_THROW(co_await box, AwaitedCancelled);
    EXPECT_TRUE(co_await is_active());
    auto value = std::make_unique<int>(1);
    EXPECT_FALSE(box.complete(std::move(value)));
    EXPECT_NE(value, nullptr);  // NOLINT(bugprone-use-after-move)
  });
}

TEST(CompletableDeferred, OutlivesACancelledAwaiterAndGivesAMoveOnlyValueOnce) {
  const CompletableDeferred<std::unique_ptr<int>> box;
  EXPECT_EQ(run_test(with_timeout_or_null(1s, box)), std::nullopt);
  EXPECT_TRUE(box.complete(std::make_unique<int>(5)));
  EXPECT_EQ(*run_test(box), 5);
  EXPECT_THROW(run_test(box), AlreadyConsumed);
}

TEST(CompletableDeferred, HasOneWinnerAmongThreads) {
  for (int round = 0; round < 100; ++round) {
    const CompletableDeferred<int> number;
    const auto contend = [&](int value) { return global_scope().async([=] { return number.complete(value); }); };
    const auto [one, two, winner] = run_blocking(await_all(contend(1), contend(2), number));
    EXPECT_NE(one, two);
    EXPECT_EQ(winner, one ? 1 : 2);
  }
}

TEST(Race, GivesTheFirstValueOnceTheLosersHaveEnded) {
  TimedLog log;
  run_test([&]() -> Task<> {
    const auto slow_to_stop = [&]() -> Task<int> {
      co_await linger(log, "loser", 5ms);
      co_return 0;
    };
    log.add(std::to_string(co_await race(slow_to_stop, give_after(2ms, 2), give_after(2ms, 3), give_after(1h, 4))));
    EXPECT_TRUE(co_await is_active());
  });
  EXPECT_THAT(log.lines(), ElementsAre("loser@7", "2@7"));
}

// asio 900, the hidden error.
TEST(Race, AnImmediateThrowIsNotHiddenByALongWait) {
  test::TestScheduler scheduler;
  EXPECT_THROW(scheduler.run(race(fail_after(0s), delay(1h))), Boom);
  EXPECT_THROW(scheduler.run(race(delay(1h), fail_after(0s))), Boom);
  EXPECT_EQ(scheduler.now(), 0ns);
  scheduler.finish();
  EXPECT_THROW(run_blocking(Dispatchers::Default, race(await_cancellation(), fail_after(0s))), Boom);
}

TEST(Race, ALosersFailureIsNotLost) {
  EXPECT_THROW(run_test(race(delay(1ms), try_finally(await_cancellation(), fail_after(1ms)))), Boom);
}

TEST(Race, ABlockThatIsCancelledByItselfDropsOut) {
  const CompletableDeferred<int> cancelled;
  cancelled.cancel();
  EXPECT_EQ(run_test(race(cancelled, give_after(1s, 1))), 1);
  EXPECT_THROW(run_test(race(cancelled, cancelled)), AwaitedCancelled);
}

TEST(Race, ABlockHasNotWonUntilItsChildrenHaveEnded) {
  const auto parent = [](Scope& scope) {
    scope.launch(delay(2s));
    return 1;
  };
  EXPECT_EQ(run_test(race(parent, give_after(1s, 2))), 2);
}

TEST(Race, IsCancelledWithItsCaller) {
  TimedLog log;
  EXPECT_FALSE(run_test(with_timeout_or_null(4ms, race(linger(log, "a"), linger(log, "b", 1ms)))));
  EXPECT_THAT(log.lines(), ElementsAre("a@4", "b@5"));
}

TEST(Race, OnAPoolKeepsOneValueAndDestroysTheOther) {
  std::atomic<int> live = 0;
  run_blocking(Dispatchers::Default, [&]() -> Task<> {
    const auto make = [&] { return Tracked(live); };
    for (int round = 0; round < 300; ++round) {
      const Tracked winner = co_await race(make, make);
      EXPECT_TRUE(winner);
      EXPECT_EQ(live, 1);
    }
  });
}

TEST(ForEachConcurrent, StartsTheNextItemAsSoonAsAPlaceIsFree) {
  TimedLog log;
  run_test([&]() -> Task<> {
    const std::vector waits{5, 1, 2, 4};
    co_await for_each_concurrent(waits, 2, [&](const int& wait) -> Task<> {
      log.add(std::to_string(wait));
      co_await delay(wait * 1ms);
    });
    log.add("done");
  });
  EXPECT_THAT(log.lines(), ElementsAre("5@0", "1@0", "2@1", "4@3", "done@7"));
}

TEST(ForEachConcurrent, TheFirstFailureCancelsTheRestAndEndsAnEndlessRange) {
  TimedLog log;
  const auto work = [&](int item) { return item == 1 ? fail_after(2ms) : linger(log, std::to_string(item), 1ms); };
  EXPECT_THROW(run_test(for_each_concurrent(std::views::iota(0), 3, work)), Boom);
  EXPECT_THAT(log.lines(), ElementsAre("0@3", "2@3"));
}

TEST(ForEachConcurrent, ReadsAnInputRangeOnlyAsItIsNeeded) {
  std::istringstream input("a b c d e f");
  TimedLog log;
  const auto work = [&](const std::string& word) -> Task<> {
    co_await delay(2ms);
    log.add(word);
  };
  EXPECT_FALSE(
      run_test(with_timeout_or_null(3ms, for_each_concurrent(std::views::istream<std::string>(input), 1, work))));
  EXPECT_THAT(log.lines(), ElementsAre("a@2"));
  EXPECT_FALSE(input.eof());
}

TEST(ForEachConcurrent, StartsAnItemBeforeItReadsTheNext) {
  std::istringstream input("a b");
  std::vector<bool> had_read_all;
  run_test(for_each_concurrent(std::views::istream<std::string>(input), 2,
                               [&](const std::string& /*word*/) { had_read_all.push_back(input.eof()); }));
  EXPECT_THAT(had_read_all, ElementsAre(false, true));
}

TEST(ForEachConcurrent, LetsItsFunctionTakeItsOwnItemOutOfAList) {
  std::list<int> waiting{1, 2, 3};
  std::list<int> done;
  run_test(for_each_concurrent(waiting, 1, [&](int /*item*/) { done.splice(done.end(), waiting, waiting.begin()); }));
  EXPECT_THAT(done, ElementsAre(1, 2, 3));
}

TEST(ForEachConcurrent, KeepsAnItemThatLiesInItsIterator) {
  struct Stashing {
    using value_type = int;
    using difference_type = std::ptrdiff_t;

    const int& operator*() const { return number; }
    Stashing& operator++() { return ++number, *this; }
    Stashing operator++(int) { return {number++}; }
    bool operator==(const Stashing&) const = default;

    int number = 0;
  };
  std::vector<int> seen;
  run_test(for_each_concurrent(std::ranges::subrange(Stashing{0}, Stashing{3}), 3, [&](const int& item) -> Task<> {
    co_await delay(1ms);
    seen.push_back(item);
  }));
  EXPECT_THAT(seen, ElementsAre(0, 1, 2));
}

TEST(ForEachConcurrent, OwnsAnRvalueRangeAndTakesAnEmptyOneButNoLimitOfZero) {
  std::string seen;
  const auto append = [&](const std::string& text) { seen += text; };
  auto later = for_each_concurrent(std::vector<std::string>{"x", "y"}, 100, append);
  run_test(std::move(later));
  run_test(for_each_concurrent(std::vector<std::string>{}, 1, append));
  EXPECT_EQ(seen, "xy");
  EXPECT_THROW(static_cast<void>(for_each_concurrent(std::vector<std::string>{}, 0, append)), std::invalid_argument);
}

TEST(ForEachConcurrent, OnAPoolVisitsEachItemOnceAndReachesButNeverPassesItsLimit) {
  std::vector<int> visits(1000);
  std::atomic<int> running = 0;
  std::latch full(3);
  run_blocking(Dispatchers::IO, for_each_concurrent(visits, 3, [&](int& count) {
                 EXPECT_LE(++running, 3);
                 if (&count - visits.data() < 3) full.arrive_and_wait();
                 ++count;
                 --running;
               }));
  EXPECT_THAT(visits, ::testing::Each(1));
}

}  // namespace
}  // namespace weft::support
