// Hot flows of elements that are not plain numbers.
#include "support.hpp"

namespace weft::support {
namespace {

TEST(StateFlow, EachSubscriberGetsItsOwnCopyAndNoEqualValue) {
  run_test([](Scope& scope) -> Task<> {
    const MutableStateFlow<std::string> state{std::string(40, 'a')};
    const StateFlow<std::string>& view = state;
    const test::Collector one(scope, view);
    const test::Collector other(scope, view);
    state.set(std::string(40, 'a'));
    state.update([](const std::string& text) { return text + 'b'; });
    for (const auto* subscriber : {&one, &other}) {
      EXPECT_EQ(co_await subscriber->next(), std::string(40, 'a'));
      EXPECT_EQ(co_await subscriber->next(), view.value());
    }
    EXPECT_FALSE(state.compare_and_set("a", "c"));
    EXPECT_TRUE(state.compare_and_set(std::string(40, 'a') + 'b', "c"));
    EXPECT_EQ(co_await one.next(), "c");
  });
}

TEST(StateFlow, AnUpdateThatLosesARaceIsCalledAgain) {
  const MutableStateFlow<int> state{1};
  std::vector<int> seen;
  state.update([&](int value) {
    seen.push_back(value);
    state.set(5);
    return value * 10;
  });
  EXPECT_THAT(seen, ElementsAre(1, 5));
  EXPECT_EQ(state.value(), 50);
}

TEST(SharedFlow, AnElementsDestructorMayUseTheFlow) {
  const MutableSharedFlow<std::shared_ptr<int>> shared{{.replay = 1}};
  std::size_t replayed = 0;
  shared.try_emit(std::shared_ptr<int>(nullptr, [&](int*) { replayed = shared.replay_cache().size(); }));
  shared.try_emit(nullptr);
  EXPECT_EQ(replayed, 1U);
}

TEST(SharedFlow, HoldsAnElementOnlyUntilItsLastSubscriberHasTakenItOrLeft) {
  run_test([](Scope& scope) -> Task<> {
    using Element = std::shared_ptr<int>;
    const MutableSharedFlow<Element> shared{{.extra_capacity = 8}};
    scope.launch(Start::Undispatched, shared.collect());
    const Job stuck =
        scope.launch(Start::Undispatched, shared.collect([](const Element&) { return await_cancellation(); }));
    const Element element = std::make_shared<int>();
    shared.try_emit(nullptr);
    shared.try_emit(element);
    co_await delay(1ms);
    EXPECT_EQ(element.use_count(), 2);
    co_await stuck.cancel_and_join();
    EXPECT_EQ(element.use_count(), 1);
    EXPECT_EQ(shared.subscription_count().value(), 1);
    scope.job().cancel_children();
  });
}

TEST(SharedFlow, ASubscriberThatReadsAheadStillLeavesItsCapacityExact) {
  run_test([](Scope& scope) -> Task<> {
    const MutableSharedFlow<int> shared{{.extra_capacity = 64}};
    const auto stuck_at_ten = shared | flows::filter([](int i) { return i == 10; });
    const Job subscriber =
        scope.launch(Start::Undispatched, stuck_at_ten.collect([](int) { return await_cancellation(); }));
    int emitted = 0;
    for (int round = 0; round < 2; ++round) {
      while (shared.try_emit(emitted)) ++emitted;
      co_await delay(1ms);
    }
    EXPECT_EQ(emitted, 11 + 64);
    subscriber.cancel();
  });
}

TEST(SharedFlow, AnEmitThatIsCancelledWhileItGivesWayStillReturns) {
  run_test([](Scope& scope) -> Task<> {
    const MutableSharedFlow<int> shared{{.replay = 1}};
    int returned = 0;
    const Job emitter = scope.launch([&]() -> Task<> {
      for (;; ++returned) co_await shared.emit(returned + 1);
    });
    co_await yield();
    co_await emitter.cancel_and_join();
    EXPECT_THAT(shared.replay_cache(), ElementsAre(returned));
  });
}

TEST(StateIn, GoesBackToItsInitialValueEachTimeThatItExpires) {
  run_test([](Scope& scope) -> Task<> {
    const StateFlow<std::string> state =
        flow_of(std::string("loaded")) | flows::state_in(scope, Sharing::while_subscribed(5ms, 5ms), "none");
    for (int round = 0; round < 2; ++round) {
      co_await (state | flows::first([](const std::string& text) { return text == "loaded"; }));
      co_await delay(9ms);
      EXPECT_EQ(state.value(), "loaded");
      co_await delay(2ms);
      EXPECT_EQ(state.value(), "none");
    }
    scope.job().cancel_children();
  });
}

// Only a sanitizer can see the fault.
TEST(StateFlow, MayBeDestroyedByWhoeverSeesItsLastValue) {
  for (int i = 0; i < 200; ++i) {
    auto state = std::make_unique<MutableStateFlow<int>>(0);
    std::thread setter([borrowed = state.get()] { borrowed->set(1); });
    int seen = 0;
    while ((seen = state->value()) == 0) std::this_thread::yield();
    state.reset();
    setter.join();
    EXPECT_EQ(seen, 1);
  }
}

}  // namespace
}  // namespace weft::support
