// The operators in several coroutines that Kotlin lacks, and where weft differs from it.
#include <atomic>
#include <map>
#include <thread>

#include "support.hpp"

namespace weft::support {
namespace {

/// Takes as many ms as its argument, and fails for a negative one.
Task<int> work_for(int time) {
  co_await delay(std::abs(time) * 1ms);
  if (time < 0) throw Boom();
  co_return time;
}

TEST(Buffer, AFailureArrivesAfterWhatIsBuffered) {
  EXPECT_THAT(timeline(at_times({1, 2, 3, -4}) | flows::buffer(), 10ms), ElementsAre("1@1", "2@11", "3@21", "boom@31"));
}

TEST(Buffer, AFailureThatTheCollectorNeverReachesIsSuppressed) {
  Log log;
  const SuppressedFailureHandler handler([&](const Context&, const std::exception_ptr& e) { log.add(message_of(e)); });
  const auto values = at_times({1, 2, -3}) | flows::buffer() | flows::on_each([](int) { return delay(10ms); });
  EXPECT_EQ(run_test(handler, values | flows::first()), 1);
  EXPECT_THAT(log.lines(), ElementsAre("boom"));
}

TEST(Buffer, APlainCollectorThatReadsAheadStillLeavesItsCapacityExact) {
  int emitted = 0;
  run_test([&]() -> Task<> {
    const auto values = upto(1000) | flows::on_each([&](int) { ++emitted; }) | flows::buffer(64) |
                        flows::filter([](int i) { return i == 10; });
    co_await values.collect([&](int) -> Task<> {
      co_await delay(1ms);
      EXPECT_EQ(emitted, 11 + 64 + 1);  // Taken, buffered, and the one that waits.
    });
  });
  EXPECT_EQ(emitted, 1000);
}

TEST(Buffer, ADropPolicyAfterMergeIsObeyed) {
  EXPECT_THAT(timeline(flows::merge(at_times({1, 3}), at_times({2, 4})) | flows::conflate(), 10ms),
              ElementsAre("1@1", "4@11", "ok@21"));
}

TEST(Buffer, FlowOnGivesUpstreamItsContext) {
  const auto names = flow<std::string>([](FlowCollector<std::string>& out) -> Task<> {
    const Job job = co_await current_job();
    co_await out.emit(job.name());
  });
  EXPECT_THAT(all_of(names | flows::flow_on(Name("inner")) | flows::flow_on(Name("outer"))), ElementsAre("inner"));
}

TEST(Buffer, TwoThreadsThatKeepUpWithEachOtherLoseAndReorderNothing) {
  constexpr int kCount = 20'000;
  for (const std::size_t capacity : {0U, 1U, 5U, 64U, 1000U}) {
    int in_order = 0;
    const Ints values = upto(kCount) | flows::buffer(capacity) | flows::flow_on(Dispatchers::Default);
    run_blocking(values.collect([&](int i) { in_order += i == in_order ? 1 : 0; }));
    EXPECT_EQ(in_order, kCount);
  }
}

TEST(ChannelFlow, TrySendHandsBackWhatItRefuses) {
  using Box = std::unique_ptr<int>;
  const auto boxes = channel_flow<Box>([](ProducerScope<Box>& out) {
    Box box;
    for (int i = 0; out.try_send(std::move(box = std::make_unique<int>(i))) == SendStatus::Sent;) ++i;
    EXPECT_EQ(*box, 2);
  });
  EXPECT_EQ(run_test(boxes | flows::buffer(1) | flows::count()), 2U);
}

TEST(ChannelFlow, AHandleThatOutlivesItsCollectionIsClosed) {
  std::optional<ProducerScope<int>> kept;
  const Ints values = callback_flow<int>([&](ProducerScope<int>& out) {
    kept.emplace(out).try_send(7);
    return out.await_close();
  });
  EXPECT_EQ(run_test(values | flows::first()), 7);
  EXPECT_EQ(kept->try_send(8), SendStatus::Closed);
  EXPECT_FALSE(kept->close());
}

TEST(ChannelFlow, ASendAfterCloseThrows) {
  const Ints values = channel_flow<int>([](ProducerScope<int>& out) -> Task<> {
    out.close();
    co_await out.send(1);
  });
  EXPECT_THROW(all_of(values), ChannelClosed);
}

TEST(ChannelFlow, ACleanupThatSendsIntoAFullBufferEndsWithTheCollector) {
  const Ints values = channel_flow<int>([](ProducerScope<int>& out) {
    return non_cancellable([&]() -> Task<> {
      for (int i = 0;; ++i) co_await out.send(i);
    });
  });
  EXPECT_EQ(run_test(values | flows::first()), 0);
}

TEST(Combine, ABusyCollectorGetsOnlyTheLatestOfAnyNumber) {
  const auto all = flows::combine(at_times({1, 4, 5}), flow_of(std::string("x")), at_times({2, 6}),
                                  [](int a, const std::string& b, int c) { return text_of(a) + b + text_of(c); });
  EXPECT_THAT(timeline<std::string>(all, 10ms), ElementsAre("1x2@2", "5x6@12", "ok@22"));
}

TEST(Zip, PassesACancellationToBothInputsAtOnce) {
  TimedLog log;
  const auto slow_to_end = [&](const char* name, Duration cleanup) {
    return flow<int>([&log, name, cleanup](Out&) { return linger(log, name, cleanup); });
  };
  const Ints pairs = slow_to_end("first", 1ms) | flows::zip(slow_to_end("second", 50ms), std::plus{});
  EXPECT_FALSE(run_test(with_timeout_or_null(10ms, pairs.collect())));
  EXPECT_THAT(log.lines(), ElementsAre("first@11", "second@60"));
}

TEST(Zip, ACancellationDuringTheCleanupAfterItsEndIsNotLost) {
  const Ints slow_to_stop = flow<int>([](Out&) { return try_finally(await_cancellation(), delay(10ms)); });
  const Ints pairs = slow_to_stop | flows::zip(at_times({}, 1), std::plus{});
  EXPECT_THAT(timeline(pairs), ElementsAre("ok@11"));
  EXPECT_FALSE(run_test(with_timeout_or_null(5ms, pairs.collect())));
}

TEST(MapConcurrent, KeepsTheOrderAndTheLimit) {
  EXPECT_THAT(timeline(flow_of(30, 10, 20, 5) | flows::map_concurrent(2, work_for)),
              ElementsAre("30@30", "10@30", "20@50", "5@50", "ok@50"));
}

TEST(MapConcurrent, AFailureWaitsForItsTurn) {
  EXPECT_THAT(timeline(flow_of(30, -10, 99) | flows::map_concurrent(3, work_for)), ElementsAre("30@30", "boom@30"));
  EXPECT_THAT(timeline(at_times({10, -11}) | flows::map_concurrent(3, work_for)), ElementsAre("10@20", "boom@20"));
}

TEST(MapConcurrent, ACallThatIsCancelledByItselfLeavesNoGap) {
  const auto quits = [](int i) { return i == 1 ? throw Cancelled() : i; };
  EXPECT_THAT(timeline(upto(3) | flows::map_concurrent(2, quits)), ElementsAre("0@0", "cancelled@0"));
}

TEST(MapUnordered, GivesEachResultWhenItIsReady) {
  EXPECT_THAT(timeline(flow_of(30, 10, 15, 7) | flows::map_unordered(2, work_for)),
              ElementsAre("10@10", "15@25", "30@30", "7@32", "ok@32"));
  EXPECT_THAT(timeline(flow_of(30, -10) | flows::map_unordered(2, work_for)), ElementsAre("boom@10"));
}

TEST(FlatMapLatest, CancelsAFunctionThatIsStillMakingItsFlow) {
  const auto make = [](int time) -> Task<Ints> {
    co_await delay(5ms);
    co_return flow_of(time, time);
  };
  EXPECT_THAT(timeline(at_times({1, 3}) | flows::flat_map_latest(make)), ElementsAre("3@8", "3@8", "ok@8"));
}

TEST(FlatMapLatest, IsCancelledIfAnInnerFlowIsCutShort) {
  const auto cut_short = [](int) {
    return flow<int>([](FlowCollector<int>& /*out*/) -> Task<> {
      co_await yield();
      throw Cancelled();
    });
  };
  const auto outcome = run_test(attempt(flow_of(1) | flows::flat_map_latest(cut_short) | flows::to_vector()));
  EXPECT_TRUE(outcome.is_cancelled());
}

TEST(FlatMapLatest, LetsItsCollectorRunOnABusyWorkerBeforeTheBufferIsFull) {
  const Pool pool({.core_threads = 1});
  std::atomic<int> begun = 0;
  const auto inner = [&](int i) {
    return flow<int>([&begun, i](Out& out) -> Task<> {
      ++begun;
      co_await out.emit(i);
      co_await await_cancellation();
    });
  };
  const auto begun_by_now = flows::map([&](int) { return begun.load(); });
  EXPECT_LT(run_blocking(pool.cpu(), upto(200) | flows::flat_map_latest(inner) | begun_by_now | flows::first()), 64);
}

TEST(ChunkedByTime, EmitsWhenFullOrWhenItsTimeIsUp) {
  EXPECT_THAT(timeline<std::vector<int>>(at_times({1, 2, 3, 4, 5, 40, 41}, 45) | flows::chunked(3, 10ms)),
              ElementsAre("{ 1, 2, 3 }@3", "{ 4, 5 }@14", "{ 40, 41 }@45", "ok@45"));
}

TEST(ChunkedByTime, KeepsItsSizeBehindASlowCollectorAndLosesNothingToAFailure) {
  EXPECT_THAT(timeline<std::vector<int>>(at_times({1, 2, 3, 4, 5, -6}) | flows::chunked(2, 10ms), 20ms),
              ElementsAre("{ 1, 2 }@2", "{ 3, 4 }@22", "{ 5 }@42", "boom@62"));
}

/// A clock for one thread, which has nothing to do with now().
struct GameClock {
  void run() {
    while (!timers.empty()) {
      const auto first = timers.extract(timers.begin());
      time = first.key();
      first.mapped()->fire();
    }
  }

  std::chrono::nanoseconds time{};
  std::multimap<std::chrono::nanoseconds, Timer*> timers;
};

class GameDispatcher final : public DispatcherBase {
 public:
  explicit GameDispatcher(GameClock& clock) : clock_(clock) {}

  bool is_dispatch_needed() const override { return false; }
  void dispatch(DispatchedTask& task) override { task.run(); }
  void schedule_after(Duration delay, Timer& timer) override {
    clock_.timers.emplace(clock_.time + delay.nanoseconds(), &timer);
  }
  bool unschedule(Timer& timer) noexcept override {
    return std::erase_if(clock_.timers, [&](const auto& entry) { return entry.second == &timer; }) != 0;
  }

 private:
  GameClock& clock_;
};

TEST(Sample, AndIntervalFollowADispatchersOwnClock) {
  GameClock clock;
  Lines seen;
  const auto note = [&](std::int64_t i) { seen.push_back(std::to_string(i) + "@" + std::to_string(clock.time / 1h)); };
  const auto samples = interval(3h) | flows::sample(7h) | flows::take(2);
  const Job job = global_scope().launch(make_dispatcher<GameDispatcher>(clock), samples.collect(note));
  clock.run();
  EXPECT_TRUE(job.is_completed());
  EXPECT_THAT(seen, ElementsAre("1@7", "3@14"));
}

TEST(Throttle, SpacesElementsAndKeepsTheLast) {
  EXPECT_THAT(timeline(at_times({1, 2, 3, 30, 31}) | flows::throttle(10ms)),
              ElementsAre("1@1", "3@11", "30@30", "31@40", "ok@40"));
  EXPECT_THAT(timeline(at_times({1, -2}) | flows::throttle(10ms)), ElementsAre("1@1", "boom@2"));
}

TEST(Throttle, GivesTheFirstOfABurst) {
  for (const Dispatcher& dispatcher : {Dispatchers::Default, Dispatchers::Unconfined}) {
    for (int round = 0; round < 100; ++round) {
      ASSERT_EQ(run_blocking(dispatcher, flow_of(1, 2, 3) | flows::throttle(1h) | flows::first()), 1);
    }
  }
  EXPECT_THAT(timeline(flow_of(1, 2, 3) | flows::throttle(10ms)), ElementsAre("1@0", "3@10", "ok@10"));
}

// Each element takes a millisecond, and the budget of awaits alone would let 2,048 pass.
TEST(StagesThatGoByTheClock, AreHeardBesideAnUpstreamThatComputesOnTheirThread) {
  int made = 0;
  const Ints busy = flow<int>([&](FlowCollector<int>& out) -> Task<> {
    for (made = 0;; ++made) {
      std::this_thread::sleep_for(1ms);
      co_await out.emit(made);
    }
  });
  const auto elements_until_second = [&](auto stage) {
    run_blocking((busy | std::move(stage) | flows::take(2)).collect());
    return made;
  };
  EXPECT_LT(elements_until_second(flows::sample(2ms)), 100);
  EXPECT_LT(elements_until_second(flows::throttle(2ms)), 100);
  EXPECT_LT(elements_until_second(flows::chunked(10'000, 2ms)), 100);
}

TEST(TakeUntil, CancelsUpstreamButNotABusyCollector) {
  EXPECT_THAT(timeline(at_times({1, 20}) | flows::take_until(at_times({5, 6}))), ElementsAre("1@1", "ok@5"));
  EXPECT_THAT(timeline(at_times({1, 2}) | flows::take_until(at_times({5})), 10ms), ElementsAre("1@1", "ok@11"));
}

TEST(TakeUntil, IgnoresASignalThatEndsAndThrowsOneThatFails) {
  EXPECT_THAT(timeline(at_times({1, 20}) | flows::take_until(empty_flow<int>())), ElementsAre("1@1", "20@20", "ok@20"));
  EXPECT_THAT(timeline(at_times({1, 20}) | flows::take_until(at_times({-5}))), ElementsAre("1@1", "boom@5"));
}

}  // namespace
}  // namespace weft::support
