#include "support.hpp"

namespace weft::support {
namespace {

using namespace std::chrono_literals;

/// A handler that gives `text`, and what it was given if that is a number.
struct Say {
  std::string operator()() const { return text; }
  std::string operator()(std::optional<int> number) const { return text + (number ? std::to_string(*number) : "end"); }

  std::string text;
};

Say say(const char* text) { return {text}; }

TEST(Select, TheFirstReadyClauseAloneTakesEffect) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> empty{1};
    const Channel<int> full{1};
    full.try_send(1);
    const Job lazy = scope.launch(Start::Lazy, [] {});
    EXPECT_EQ(co_await select(on_receive(empty, say("a")), on_receive(full, say("b")), on_send(empty, 2, say("c")),
                              on_join(lazy, say("d")), on_timeout(0s, say("e"))),
              "b1");
    EXPECT_THAT(drain(empty), IsEmpty());
    EXPECT_FALSE(lazy.is_active());
    EXPECT_EQ(co_await select(on_send(empty, 2, say("c")), on_join(lazy, say("d"))), "c");
    EXPECT_THAT(drain(empty), ElementsAre(2));
    EXPECT_EQ(co_await select(on_receive(empty, say("a")), on_timeout(0s, say("e"))), "e");
    EXPECT_EQ(co_await select(on_receive(empty, say("a")), on_join(lazy, say("d"))), "d");
  });
}

TEST(Select, AnEarlierClauseWithAnEmptyBufferMayStillBeReady) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> later{1};
    const Channel<int> rendezvous;
    const Channel<int> closed{1};
    later.try_send(1);
    begin(scope, rendezvous.send(2));
    closed.close();
    EXPECT_EQ(co_await select(on_receive(rendezvous, say("a")), on_receive(later, say("b"))), "a2");
    EXPECT_EQ(co_await select(on_receive(closed, say("a")), on_receive(later, say("b"))), "aend");
    EXPECT_EQ(co_await select(on_receive(closed, say("a")).when(false), on_receive(later, say("b"))), "b1");
  });
}

TEST(Select, OnceAClauseHasWonTheOthersAreGoneThoughItHasYetToRun) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> first;
    const Channel<int> second;
    const Channel<Box> out;
    Box element = box(3);
    const auto chosen = begin(scope, [&]() -> Task<std::string> {
      co_return co_await select(on_receive(first, say("a")), on_receive(second, say("b")),
                                on_send(out, std::move(element), say("c")));
    });
    EXPECT_EQ(second.try_send(2), SendStatus::Sent);
    EXPECT_EQ(first.try_send(1), SendStatus::Full);
    EXPECT_FALSE(out.try_receive().value);
    EXPECT_EQ(co_await chosen, "b2");
    EXPECT_NE(element, nullptr);
  });
}

TEST(Select, MeetsAnotherSelectButNeverItself) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> channel;
    const auto either = [&](int number) {
      return select(on_send(channel, number, say("sent")), on_receive(channel, say("got")));
    };
    const auto first = begin(scope, either(1));
    EXPECT_FALSE(first.is_completed());
    EXPECT_EQ(co_await either(2), "sent");
    EXPECT_EQ(co_await first, "got2");
  });
}

TEST(Select, AWaitingSendMovesIntoTheBufferInItsTurn) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> channel{1};
    channel.try_send(1);
    const auto chosen = begin(scope, select(on_send(channel, 2, say("a")), on_send(channel, 3, say("b"))));
    begin(scope, channel.send(4));
    EXPECT_THAT(drain(channel), ElementsAre(1, 2, 4));
    EXPECT_EQ(co_await chosen, "a");
  });
}

TEST(Select, AClosedChannelIsReady) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> channel;
    const auto waiting = begin(scope, select(on_receive(channel, say("a")), on_receive(channel, say("b"))));
    channel.close();
    EXPECT_EQ(co_await waiting, "aend");
    EXPECT_EQ(ending(co_await attempt(select(on_send(channel, 1, say("a")), on_timeout(1h, say("b"))))), kClosed);

    const Channel<int> broken;
    broken.close(Boom("broken"));
    EXPECT_EQ(ending(co_await attempt(select(on_receive(broken, say("a"))))), "broken");
  });
}

TEST(Select, AwaitGivesTheValueOrTheFailureAndLeavesTheLoserWhole) {
  run_blocking([](Scope& scope) -> Task<> {
    const CompletableDeferred<Box> slow;
    const CompletableDeferred<Box> quick;
    const auto unbox = [](Box value) { return *value; };
    const auto chosen = begin(scope, select(on_await(slow, unbox), on_await(quick, unbox)));
    quick.complete(box(2));
    slow.complete(box(1));
    EXPECT_EQ(co_await chosen, 2);
    EXPECT_EQ(*co_await slow, 1);

    const CompletableDeferred<> failed;
    failed.complete_exceptionally(Boom());
    EXPECT_EQ(ending(co_await attempt(select(on_await(failed, say("a"))))), "boom");
    EXPECT_EQ(co_await select(on_join(failed, say("joined"))), "joined");
  });
}

TEST(Select, CancellationTakesEveryClauseBack) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> in;
    const Channel<int> out;
    const CompletableDeferred<> never;
    const auto chosen = begin(scope, select(on_receive(in, say("a")), on_send(out, 1, say("b")),
                                            on_join(never, say("c")), on_timeout(1h, say("d"))));
    chosen.cancel();
    EXPECT_EQ(in.try_send(1), SendStatus::Full);
    EXPECT_THAT(drain(out), IsEmpty());
    EXPECT_EQ(ending(co_await attempt(chosen)), AwaitedCancelled().what());
    never.complete();
  });
}

TEST(Select, CancelledAfterWinningItKeepsAnElementButTakesNoValue) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> channel{1};
    const CompletableDeferred<Box> deferred;
    std::vector<std::string> log;
    const auto choose = [&]() -> Task<> {
      log.push_back(co_await select(on_receive(channel, say("got")), on_await(deferred, [](Box) { return "value"; })));
    };
    const Job first = begin(scope, choose);
    channel.try_send(1);
    co_await first.cancel_and_join();

    const Job second = begin(scope, choose);
    deferred.complete(box(2));
    co_await second.cancel_and_join();
    EXPECT_EQ(*co_await deferred, 2);

    channel.try_send(3);
    const Job third = scope.launch(Start::Atomic, choose);
    co_await third.cancel_and_join();
    EXPECT_THAT(drain(channel), ElementsAre(3));
    EXPECT_THAT(log, ElementsAre("got1"));
  });
}

TEST(Select, AHandlerMaySuspendOrThrow) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> in{1};
    const Channel<int> out;
    const auto forward = [&] {
      return select(on_receive(in,
                               [out, text = std::string(40, 'x')](std::optional<int> number) -> Task<std::size_t> {
                                 co_await out.send(*number);
                                 co_return text.size();
                               }),
                    on_timeout(0s, [] { return std::size_t{0}; }));
    };
    EXPECT_EQ(co_await forward(), 0U);
    in.try_send(1);
    const auto forwarded = begin(scope, forward);
    EXPECT_EQ(co_await out.receive(), 1);
    EXPECT_EQ(co_await forwarded, 40U);

    EXPECT_EQ(ending(co_await attempt(select(on_timeout(0s, [] { throw Boom(); })))), "boom");
    out.close();
    EXPECT_EQ(ending(co_await attempt(select(on_send(out, 1, [] { return yield(); })))), kClosed);
  });
}

TEST(Select, AConvertedArgumentOutlivesAHandlerThatSuspends) {
  const auto shared = std::make_shared<int>();
  const Channel<std::shared_ptr<int>> in{1};
  in.try_send(shared);
  const auto count = [&](const std::optional<std::shared_ptr<const int>>& /*converted*/) -> Task<long> {
    co_return shared.use_count();
  };
  EXPECT_GE(run_blocking(select(on_receive(in, count))), 2);
}

TEST(Select, AStoredClauseKeepsAChannelWhoseOnlyHandleWasATemporary) {
  run_blocking([](Scope& scope) -> Task<> {
    auto receiving = on_receive(produce<int>(scope, [](const SendChannel<int>& out) { return out.send(1); }), say("a"));
    auto lending = on_send(Channel<Box>{1}, box(2), say("b"));
    auto copying = on_send(Channel<int>{1}, 3, say("c"));
    EXPECT_EQ(co_await select(std::move(receiving)), "a1");
    EXPECT_EQ(co_await select(std::move(lending)), "b");
    EXPECT_EQ(co_await select(std::move(copying)), "c");
  });
}

TEST(Select, WhenLeavesAClauseOutButNotAll) {
  run_blocking([]() -> Task<> {
    const Channel<int> channel{1};
    channel.try_send(1);
    EXPECT_EQ(co_await select(on_receive(channel, say("a")).when(false), on_receive(channel, say("b")).when(true)),
              "b1");
    EXPECT_THAT(ending(co_await attempt(select(on_timeout(0s, say("a")).when(false)))), HasSubstr("every clause"));
  });
}

TEST(Select, ADispatcherThatRefusesTheTimerFailsItAndLeavesNoClauseBehind) {
  struct NoTimers final : Interceptor {
    using Interceptor::Interceptor;
    void schedule_after(Duration /*delay*/, Timer& /*timer*/) override { throw Boom("no timers"); }
    bool unschedule(Timer& /*timer*/) noexcept override { return false; }
  };
  const Channel<int> channel;
  EXPECT_THROW(run_blocking(make_dispatcher<NoTimers>(Dispatchers::Default),
                            select(on_receive(channel, say("a")), on_timeout(1h, say("b")))),
               Boom);
  EXPECT_EQ(channel.try_send(1), SendStatus::Full);
}

}  // namespace
}  // namespace weft::support
