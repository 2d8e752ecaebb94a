#include <algorithm>
#include <array>
#include <ranges>
#include <span>
#include <stdexcept>

#include "support.hpp"

namespace weft::support {
namespace {

/// Gives `index` and the element, as "index:element".
auto on_element(const std::vector<Channel<int>>& channels, std::size_t index) {
  return on_receive(channels[index], [index](std::optional<int> element) {
    return std::to_string(index) + ":" + std::to_string(element.value_or(-1));
  });
}

auto on_any(const std::vector<Channel<int>>& channels) {
  return std::views::iota(std::size_t{0}, channels.size()) |
         std::views::transform([&channels](std::size_t index) { return on_element(channels, index); });
}

TEST(SelectOverARange, RefusesClausesThatAnotherSelectHasUsed) {
  const Channel<int> channel{2};
  ASSERT_EQ(channel.try_send(1), SendStatus::Sent);
  ASSERT_EQ(channel.try_send(2), SendStatus::Sent);
  std::array clauses{on_receive(channel, [](std::optional<int> number) { return number; })};
  EXPECT_EQ(run_blocking(select(std::span(clauses))), 1);
  EXPECT_THROW(static_cast<void>(select(std::span(clauses))), std::logic_error);
  EXPECT_EQ(channel.try_receive().value, 2);
}

TEST(SelectRange, TakesFromOneChannelAndMixesWithOtherClauses) {
  Events events;
  run_test([&](Scope& scope) -> Task<> {
    const std::vector channels{Channel<int>(1), Channel<int>(1), Channel<int>(1)};
    co_await channels[2].send(20);
    co_await channels[1].send(10);
    scope.launch([channel = channels[2]]() -> Task<> {
      co_await delay(15ms);
      co_await channel.send(21);
    });
    for (int i = 0; i < 4; ++i) {
      events.add(co_await select(on_any(channels), on_timeout(10ms, [] { return std::string("idle"); })));
    }
  });
  EXPECT_THAT(events, ElementsAre("1:10@0", "2:20@0", "idle@10", "2:21@15"));
}

TEST(SelectRange, SendsThroughOneClauseOfAVectorAndAwaitsItsHandler) {
  run_test([]() -> Task<> {
    const std::array channels{Channel<Box>(), Channel<Box>(1), Channel<Box>(1)};
    const auto handler = [] { return delay(5ms); };
    std::vector<decltype(on_send(channels[0], box(0), handler))> clauses;
    clauses.reserve(channels.size());
    for (const Channel<Box>& channel : channels) clauses.push_back(on_send(channel, box(7), handler));
    co_await select(std::move(clauses));
    EXPECT_EQ(millis(), 5);
    EXPECT_THAT(channels[1].try_receive().value, ::testing::Optional(::testing::Pointee(7)));
    EXPECT_FALSE(channels[2].try_receive().value);
  });
}

TEST(SelectRange, AnEmptyOneIsAnErrorUnlessThereIsAnotherClause) {
  run_test([]() -> Task<> {
    const std::vector<Channel<int>> none;
    const Result<std::string> alone = co_await attempt(select(on_any(none)));
    EXPECT_THAT(ending(alone), HasSubstr("an empty range"));
    const std::string other = co_await select_fair(on_any(none), on_timeout(1ms, [] { return std::string("idle"); }));
    EXPECT_EQ(other, "idle");
  });
}

/// Channels 0, 1 and 3 are always ready, so a mere rotation would favour the last.
Task<std::string> fair_winners() {
  const std::vector channels{Channel<int>(), Channel<int>(), Channel<int>(), Channel<int>()};
  for (const std::size_t ready : {0U, 1U, 3U}) channels[ready].close();
  std::string winners;
  while (winners.size() < 3000) {
    const std::string won = co_await select_fair(on_timeout(0s, [] { return std::string("t"); }), on_any(channels));
    winners += won.front();
  }
  co_return winners;
}

TEST(SelectFair, GivesEachReadyClauseAnEqualChanceAndRepeatsInATest) {
  const std::string winners = run_test(fair_winners());
  for (const char ready : {'0', '1', '3'})
    EXPECT_NEAR(static_cast<double>(std::ranges::count(winners, ready)), 1000, 100);
  EXPECT_EQ(winners.find_first_not_of("013"), std::string::npos);
  EXPECT_EQ(winners, run_test(fair_winners()));
}

TEST(OnClose, TheHandlerHearsOnceHowTheChannelEnded) {
  std::vector<std::string> heard;
  const auto watched = [&heard] {
    Channel<int> channel;
    channel.on_close([&heard](const Outcome& outcome) { heard.push_back(ending(outcome)); });
    return channel;
  };
  const UnhandledLog unhandled;
  const Channel<int> closed = watched();
  EXPECT_TRUE(closed.on_close([](const Outcome& /*outcome*/) { ADD_FAILURE(); }).dispose());
  closed.close();
  closed.cancel();
  closed.on_close([&heard](const Outcome& outcome) { heard.push_back("late " + ending(outcome)); });
  watched().close(Boom());
  watched().cancel();
  watched();
  EXPECT_THAT(heard, ElementsAre("ok", "late ok", "boom", "cancelled", "cancelled"));
  EXPECT_THAT(unhandled.lines(), IsEmpty());
}

TEST(OnClose, TheClauseWakesASenderAndTakesNoElement) {
  run_test([](Scope& scope) -> Task<> {
    const Channel<int> channel{1};
    co_await channel.send(1);
    scope.launch([channel]() -> Task<> {
      co_await delay(15ms);
      channel.close();
    });
    for (const bool expected : {false, true, true}) {
      const bool closed =
          co_await select(on_close(channel, [] { return true; }), on_timeout(10ms, [] { return false; }));
      EXPECT_EQ(closed, expected);
    }
    EXPECT_EQ(millis(), 15);
    EXPECT_THAT(drain(channel), ElementsAre(1));
  });
}

}  // namespace
}  // namespace weft::support
