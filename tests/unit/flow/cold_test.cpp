// Flows in one coroutine: what C++ adds to them, and the sources and ends that the corpus lacks.
#include <array>
#include <climits>
#include <ranges>

#include "support.hpp"

namespace weft::support {
namespace {

using Owned = std::unique_ptr<int>;

TEST(ColdFlow, FusedStagesKeepNothingBetweenCollections) {
  const auto stages = as_flow(std::views::iota(0)) | flows::drop(1) | flows::filter([](int i) { return i % 2 == 1; }) |
                      flows::map([](int i) { return i * i; }) | flows::take(3) | flows::chunked(2);
  for (int round = 0; round < 2; ++round) EXPECT_THAT(all_of(stages), ElementsAre(ElementsAre(1, 9), ElementsAre(25)));
}

TEST(ColdFlow, EveryCallableMayBeAwaited) {
  const auto later = [](auto value) -> Task<decltype(value)> {
    co_await delay(1ms);
    co_return value;
  };
  const Ints values = upto(9) | flows::drop_while([=](int i) { return later(i < 2); }) |
                      flows::filter([=](int i) { return later(i != 3); }) |
                      flows::take_while([=](int i) { return later(i < 5); }) |
                      flows::scan(0, [=](int sum, int i) { return later(sum + i); }) | flows::map(later);
  EXPECT_THAT(timeline(values), ElementsAre("0@1", "2@8", "6@13", "ok@15"));
}

TEST(ColdFlow, ACoroutineThatTakesAReferenceKeepsItsElement) {
  const auto lengths = flow_of(std::string(40, 'a')) | flows::map([](std::string text) { return text + "b"; }) |
                       flows::map([](const std::string& text) -> Task<std::size_t> {
                         co_await yield();
                         co_return text.find('b');
                       });
  EXPECT_THAT(all_of(lengths), ElementsAre(40U));
}

TEST(ColdFlow, AReferenceThatACallableGivesIsCopied) {
  std::string kept(40, 'a');
  const auto copies = upto(2) | flows::map([&](int) -> Task<std::string&> { co_return kept; });
  EXPECT_THAT(all_of(copies), ElementsAre(std::string(40, 'a'), std::string(40, 'a')));
}

TEST(ColdFlow, ACollectionKeepsATemporaryFlowAndItsCallablesAlive) {
  auto factor = std::make_unique<int>(3);
  Task<int> sum =
      upto(4) | flows::map([own = std::move(factor)](int i) { return i * *own; }) | flows::fold(0, std::plus{});
  EXPECT_EQ(run_test(std::move(sum)), 18);
}

/// Counts the living.
struct Tracked {
  Tracked(int /*number*/) { ++living; }  // NOLINT(google-explicit-constructor)
  Tracked(const Tracked& /*other*/) { ++living; }
  Tracked& operator=(const Tracked&) = default;
  ~Tracked() { --living; }

  static inline int living = 0;
};

TEST(ColdFlow, AConvertedElementOutlivesTheCallableThatRefersToIt) {
  const auto living = [](const Tracked& /*converted*/) -> Task<int> { co_return Tracked::living; };
  const auto emit_living = [](auto& out, const Tracked& /*converted*/) -> Task<> {
    co_await out.emit(int{Tracked::living});
  };
  EXPECT_THAT(all_of(flow_of(7) | flows::map(living)), ElementsAre(1));
  EXPECT_THAT(all_of(flow_of(7) | flows::filter(living)), ElementsAre(7));
  EXPECT_THAT(all_of(flow_of(7) | flows::transform(emit_living)), ElementsAre(1));
}

TEST(ColdFlow, AnElementOutlivesTheInnerFlowThatIsMadeOfIt) {
  auto element = std::make_shared<int>();
  const auto source = flow_of(0) | flows::map([&](int) { return element; });
  const auto inner = [&](const std::shared_ptr<int>& /*borrowed*/) {
    return flow_of(0) | flows::on_each([](int) { return delay(1ms); }) |
           flows::map([&](int) { return element.use_count(); });
  };
  EXPECT_THAT(all_of(source | flows::flat_map_concat(inner)), ElementsAre(2));
  EXPECT_THAT(all_of(source | flows::flat_map_merge(2, inner)), ElementsAre(2));
}

TEST(ColdFlow, ElementsMayBeMoveOnly) {
  const auto boxes = upto(5) | flows::map([](int i) { return std::make_unique<int>(i); }) |
                     flows::filter([](const Owned& box) { return *box != 2; }) | flows::buffer(1) |
                     flows::zip(upto(9), [](Owned box, int) { return box; }) | flows::with_index() |
                     flows::map([](Indexed<Owned>& each) { return *each.value + static_cast<int>(10 * each.index); });
  EXPECT_THAT(all_of(boxes), ElementsAre(0, 11, 23, 34));
}

TEST(ColdFlow, ATransformMayChangeTheType) {
  const auto letters = upto(3) | flows::transform<std::string>([](FlowCollector<std::string>& out, int i) -> Task<> {
                         for (int n = 0; n < i; ++n) co_await out.emit(std::to_string(i));
                       });
  EXPECT_THAT(all_of(letters), ElementsAre("1", "2", "2"));
}

TEST(ColdFlow, AGeneratorYieldsAwaitsAndIsStopped) {
  std::atomic<int> live{0};
  const Ints ticks = flow([&]() -> Generator<int> {
    const Tracked local(live);
    for (int i = 0;; ++i) {
      co_yield i;
      co_await delay(10ms);
    }
  });
  EXPECT_THAT(timeline(ticks | flows::take(3), 1ms), ElementsAre("0@0", "1@11", "2@22", "ok@23"));
  EXPECT_EQ(live, 0);
}

TEST(ColdFlow, AViewThatChangesAsItIsReadIsCopiedForEachCollection) {
  const std::array numbers{1, 2, 3, 4};
  const auto even = as_flow(numbers | std::views::filter([](int i) { return i % 2 == 0; }));
  for (int round = 0; round < 2; ++round) EXPECT_THAT(all_of(even), ElementsAre(2, 4));
}

TEST(ColdFlow, AChannelKeepsWhatItsCollectorDidNotTake) {
  const Channel<int> channel{unlimited};
  for (int i = 0; i < 4; ++i) channel.try_send(i);
  channel.close(Boom());
  EXPECT_THAT(all_of(as_flow(channel) | flows::take(2)), ElementsAre(0, 1));
  EXPECT_THAT(timeline(as_flow(channel)), ElementsAre("2@0", "3@0", "boom@0"));
}

TEST(ColdFlow, AnIntervalCountsFromZero) {
  const Ints ticks = interval(10ms) | flows::take(2) | flows::map([](std::int64_t i) { return static_cast<int>(i); });
  EXPECT_THAT(timeline(ticks), ElementsAre("0@10", "1@20", "ok@20"));
}

TEST(ColdFlow, AnIntervalKeepsItsRateAndSkipsWhatACollectorIsTooLateFor) {
  const Ints ticks = interval(10ms) | flows::take(4) | flows::map([](std::int64_t i) { return static_cast<int>(i); });
  EXPECT_THAT(timeline(ticks, 3ms), ElementsAre("0@10", "1@20", "2@30", "3@40", "ok@43"));
  const auto slow_first = flows::on_each([](int i) { return delay(i == 0 ? 35ms : 0ms); });
  EXPECT_THAT(timeline(ticks | slow_first), ElementsAre("0@45", "1@45", "2@50", "3@60", "ok@60"));
}

TEST(ColdFlow, ChunksEndWithUpstream) {
  EXPECT_THAT(timeline<std::vector<int>>(at_times({1, 2, 3}, 9) | flows::chunked(2)),
              ElementsAre("{ 1, 2 }@2", "{ 3 }@9", "ok@9"));
  EXPECT_THAT(timeline<std::vector<int>>(at_times({1, 2, 3, -4}) | flows::chunked(2)),
              ElementsAre("{ 1, 2 }@2", "boom@4"));
}

TEST(ColdFlow, ReduceAndFirstNeedAnElement) {
  EXPECT_EQ(run_test(upto(5) | flows::reduce(std::plus{})), 10);
  EXPECT_THROW(run_test(upto(0) | flows::reduce(std::plus{})), NoSuchElement);
  EXPECT_EQ(run_test(upto(5) | flows::first([](int i) { return i > 2; })), 3);
  EXPECT_THROW(run_test(upto(2) | flows::first([](int i) { return i > 2; })), NoSuchElement);
}

TEST(ColdFlow, RetryBacksOffUpToItsLongestPause) {
  const Ints flaky = flow<int>([](Out& out) -> Task<> {
    co_await out.emit(1);
    throw Boom();
  });
  EXPECT_THAT(timeline(flaky | flows::retry(4, {.first = 10ms, .factor = 3, .longest = 100ms})),
              ElementsAre("1@0", "1@10", "1@40", "1@130", "1@230", "boom@230"));
  EXPECT_THAT(timeline(flaky | flows::retry(4, [](const std::exception_ptr& e) { return message_of(e) != "boom"; })),
              ElementsAre("1@0", "boom@0"));
}

TEST(ColdFlow, HandlersNeedNoCollector) {
  Log log;
  const Ints values = at_times({-1}) | flows::on_start([&] { log.add("start"); }) |
                      flows::on_completion([&](const Outcome& outcome) { log.add(text_of(outcome)); }) |
                      flows::catch_error([&](const std::exception_ptr& e) { log.add("caught " + message_of(e)); }) |
                      flows::on_empty([&] { log.add("empty"); });
  EXPECT_THAT(timeline(values), ElementsAre("ok@1"));
  EXPECT_THAT(log.lines(), ElementsAre("start", "boom", "caught boom", "empty"));
}

TEST(ColdFlow, CatchErrorLeavesAPlainCollectorsFailureAlone) {
  int caught = 0;
  const Ints values = upto(3) | flows::catch_error([&](const std::exception_ptr&) { ++caught; });
  EXPECT_THROW(run_test(values.collect([](int) { throw Boom(); })), Boom);
  EXPECT_EQ(caught, 0);
}

TEST(ColdFlow, AnEmitInOnCompletionAfterAStopGoesNowhere) {
  const Ints values = upto(3) | flows::on_completion([](Out& out, const Outcome&) { return out.emit(-1); });
  EXPECT_THAT(all_of(values), ElementsAre(0, 1, 2, -1));
  EXPECT_THAT(all_of(values | flows::take(2)), ElementsAre(0, 1));
}

TEST(ColdFlow, ARangeSeesCancellationAtEachElement) {
  run_test([](Scope& scope) -> Task<> {
    int last = -1;
    const Job job = scope.launch([&](Scope& own) {
      return as_flow(std::views::iota(0)).collect([&](int i) {
        last = i;
        if (i == 5) own.cancel();
      });
    });
    co_await job.join();
    EXPECT_EQ(last, 5);
  });
}

TEST(ColdFlow, OneThatNeverWaitsGivesWayToOthersOnItsDispatcher) {
  const auto never = [](int) -> Task<bool> { co_return false; };
  const Ints endless[] = {as_flow(std::views::iota(0)), upto(INT_MAX), upto(INT_MAX) | flows::filter(never),
                          upto(INT_MAX) | flows::buffer(unlimited)};
  for (const Ints& values : endless) {
    run_test([&](Scope& scope) -> Task<> {
      const Job job = scope.launch(values.collect());
      co_await yield();
      co_await job.cancel_and_join();
      EXPECT_TRUE(job.is_cancelled());
    });
  }
}

TEST(ColdFlow, LaunchInAndProduceInRunInTheirScope) {
  run_test([](Scope& scope) -> Task<> {
    TimedLog log;
    const Ints noted = upto(3) | flows::on_each([&](int i) { log.add(text_of(i)); });
    co_await (noted | flows::launch_in(scope)).join();
    const ReceiveChannel<int> channel = noted | flows::buffer(1) | flows::produce_in(scope);
    co_await delay(5ms);
    EXPECT_THAT(co_await (as_flow(channel) | flows::to_vector()), ElementsAre(0, 1, 2));
    EXPECT_THAT(log.lines(), ElementsAre("0@0", "1@0", "2@0", "0@0", "1@0", "2@5"));
  });
}

}  // namespace
}  // namespace weft::support
