#include "support.hpp"

namespace weft::support {
namespace {

using Flights = SingleFlight<std::string, int>;

/// Gives `value` after 10 ms, or fails then if that is negative. Cancelled, it takes 5 ms to unwind.
Task<int> load(Events& events, int value) {
  events.add("load " + std::to_string(value));
  const Result<> waited = co_await attempt(delay(10ms));
  if (!waited.ok()) co_await slow_to_stop(events, "load", 5ms);
  if (value < 0) throw Boom();
  co_return value;
}

template <class X>
Task<> asking(Events& events, std::string who, X get, Duration after = {}) {
  co_await delay(after);
  const auto result = co_await attempt(std::move(get));
  events.add(who + " " + (result.ok() ? std::to_string(result.value()) : ending(result)));
}

TEST(SingleFlight, SharesOneLoadForEachKeyAndKeepsNothing) {
  Events events;
  run_test([&](Scope& scope) -> Task<> {
    auto& flights = scope.make<Flights>();
    begin(scope, asking(events, "a", flights.get("x", load(events, 1))));
    begin(scope, asking(events, "b", flights.get("x", load(events, 2)), 3ms));
    begin(scope, asking(events, "c", flights.get("y", load(events, 3)), 4ms));
    begin(scope, asking(events, "d", flights.get("x", load(events, 4)), 20ms));
    co_await yield();
    EXPECT_THAT(dump_text(), HasSubstr("waits for the end of shared load 1\n"));
  });
  EXPECT_THAT(events, ElementsAre("load 1@0", "load 3@4", "a 1@10", "b 1@10", "c 3@14", "load 4@20", "d 4@30"));
}

TEST(SingleFlight, TellsKeysWithOneHashApart) {
  struct Collide {
    std::size_t operator()(const std::string& /*key*/) const { return 7; }
  };
  Events events;
  run_test([&](Scope& scope) {
    auto& flights = scope.make<SingleFlight<std::string, int, Collide>>();
    begin(scope, asking(events, "a", flights.get("x", load(events, 1))));
    begin(scope, asking(events, "b", flights.get("y", load(events, 2)), 3ms));
    begin(scope, asking(events, "c", flights.get("y", load(events, 3)), 11ms));
  });
  EXPECT_THAT(events, ElementsAre("load 1@0", "load 2@3", "a 1@10", "b 2@13", "c 2@13"));
}

TEST(SingleFlight, EveryCallerGetsTheFailure) {
  Events events;
  run_test([&](Scope& scope) {
    auto& flights = scope.make<Flights>();
    for (const char* who : {"a", "b"}) begin(scope, asking(events, who, flights.get("x", load(events, -1))));
  });
  EXPECT_THAT(events, ElementsAre("load -1@0", "a boom@10", "b boom@10"));
}

TEST(SingleFlight, SurvivesTheCancellationOfTheCallerThatStartedIt) {
  Events events;
  run_test([&](Scope& scope) {
    auto& flights = scope.make<Flights>();
    begin(scope, with_timeout_or_null(2ms, asking(events, "a", flights.get("x", load(events, 1)))));
    begin(scope, asking(events, "b", flights.get("x", load(events, 2))));
  });
  EXPECT_THAT(events, ElementsAre("load 1@0", "a cancelled@2", "b 1@10"));
}

TEST(SingleFlight, TheLastCallerCancelsItAndWaitsAndANewcomerStartsAfterThat) {
  Events events;
  run_test([&](Scope& scope) {
    auto& flights = scope.make<Flights>();
    begin(scope, with_timeout_or_null(1ms, asking(events, "a", flights.get("x", load(events, 1)))));
    begin(scope, with_timeout_or_null(2ms, asking(events, "b", flights.get("x", load(events, 2)))));
    begin(scope, with_timeout_or_null(4ms, asking(events, "c", flights.get("x", load(events, 3)), 3ms)));
    begin(scope, asking(events, "d", flights.get("x", load(events, 4)), 3ms));
  });
  EXPECT_THAT(events, ElementsAre("load 1@0", "a cancelled@1", "load cancelled@2", "c cancelled@4", "b cancelled@7",
                                  "load 4@7", "d 4@17"));
}

TEST(SingleFlight, TheLastCallerGetsAFailureOfTheCleanup) {
  Events events;
  run_test([&]() -> Task<> {
    Flights flights;
    co_await with_timeout_or_null(1ms, asking(events, "a", flights.get("x", load(events, -1))));
  });
  EXPECT_THAT(events, ElementsAre("load -1@0", "load cancelled@1", "a boom@6"));
}

TEST(SingleFlight, ForgetStartsANewLoadBesideTheOld) {
  Events events;
  run_test([&](Scope& scope) -> Task<> {
    auto& flights = scope.make<Flights>();
    begin(scope, asking(events, "a", flights.get("x", load(events, 1))));
    co_await delay(5ms);
    flights.forget("x");
    begin(scope, asking(events, "b", flights.get("x", load(events, 2))));
    begin(scope, asking(events, "c", flights.get("x", load(events, 3)), 7ms));
  });
  EXPECT_THAT(events, ElementsAre("load 1@0", "load 2@5", "a 1@10", "b 2@15", "c 2@15"));
}

TEST(SingleFlight, LoadsWithItsOwnContext) {
  run_test([]() -> Task<> {
    SingleFlight<int, void> flights(Dispatchers::IO + Name("loader"));
    co_await with_timeout(1s, flights.get(1, []() -> Task<> {
      const Job job = co_await current_job();
      const std::optional<Instant> deadline = co_await current_deadline();
      EXPECT_EQ(job.name(), "loader");
      EXPECT_EQ(test::scheduler().current_thread(), "IO");
      EXPECT_EQ(deadline, std::nullopt);
    }));
  });
}

TEST(Once, TriesAgainAfterAFailureAndKeepsTheFirstValue) {
  Events events;
  run_test([&](Scope& scope) -> Task<> {
    auto& once = scope.make<Once<int>>();
    co_await asking(events, "a", once.get(load(events, -1)));
    EXPECT_FALSE(once.has_value());
    begin(scope, asking(events, "b", once.get(load(events, 2))));
    co_await asking(events, "c", once.get(load(events, 3)));
    co_await asking(events, "d", once.get(load(events, 4)));
    EXPECT_TRUE(once.has_value());
  });
  EXPECT_THAT(events, ElementsAre("load -1@0", "a boom@10", "load 2@10", "b 2@20", "c 2@20", "d 2@20"));
}

TEST(Once, KeepsAValueWhoseLastCallerLeftTooLate) {
  run_test([](Scope& scope) -> Task<> {
    auto& once = scope.make<Once<int>>();
    auto later = once.get([] { return 2; });
    Job first;
    // The closure is destroyed when the load's outcome is fixed, and before its callers hear of that.
    std::shared_ptr<void> cancels(nullptr, [&first](void* /*none*/) { first.cancel(); });
    first = scope.launch(once.get([own = std::move(cancels)] { return 1; }));
    co_await first.join();
    EXPECT_TRUE(first.is_cancelled());
    const int value = co_await std::move(later);
    EXPECT_EQ(value, 1);
  });
}

TEST(Once, ALoadOnMainEndsInTheDestructorOfItsLastCallersScope) {
  MainLoop loop;
  Once<> once(Dispatchers::Main);
  bool has_unwound = false;
  const auto load = [&]() -> Task<> {
    static_cast<void>(co_await attempt(await_cancellation()));
    co_await non_cancellable(with_context(Dispatchers::IO, [] {}));
    has_unwound = true;
  };
  const Job maker = global_scope().launch(Dispatchers::Main, once.get(load));
  {
    const OwnedScope last(Dispatchers::Main);
    last.launch(once.get(load));
    while (loop.pump() != 0) continue;
    maker.cancel();
    loop.run(maker.join());
    EXPECT_FALSE(has_unwound);
  }
  EXPECT_TRUE(has_unwound);
}

TEST(Once, OwnsAMoveOnlyValue) {
  std::atomic<int> live{0};
  run_test([&]() -> Task<> {
    Once<Tracked> once;
    const Tracked& first = co_await once.get([&] { return Tracked(live, 1); });
    const Tracked& second = co_await once.get([&] { return Tracked(live, 2); });
    EXPECT_EQ(&first, &second);
    EXPECT_EQ(live, 1);
  });
  EXPECT_EQ(live, 0);
}

TEST(Once, ALoadThatAsksForItselfIsAnError) {
  run_test([]() -> Task<> {
    Once<> once;
    const Result<> result = co_await attempt(once.get([&] { return with_timeout(1h, once.get([] {})); }));
    EXPECT_THAT(ending(result), HasSubstr("asked for its own value"));
  });
}

}  // namespace
}  // namespace weft::support
