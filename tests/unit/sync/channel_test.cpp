#include "support.hpp"

namespace weft::support {
namespace {

TEST(Channel, ARendezvousHoldsTheSenderUntilAReceiverComes) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> channel;
    EXPECT_EQ(channel.try_send(0), SendStatus::Full);
    const Job sender = begin(scope, channel.send(1));
    co_await yield();
    EXPECT_FALSE(sender.is_completed());
    EXPECT_EQ(co_await channel.receive(), 1);
    co_await yield();
    EXPECT_TRUE(sender.is_completed());
  });
}

TEST(Channel, WaitingSendersAreServedInOrderAsRoomComes) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> channel{2};
    std::vector<int> sent;
    for (int i = 1; i <= 5; ++i) {
      begin(scope, [&, i]() -> Task<> {
        co_await channel.send(i);
        sent.push_back(i);
      });
    }
    EXPECT_THAT(sent, ElementsAre(1, 2));
    EXPECT_EQ(co_await channel.receive(), 1);
    EXPECT_EQ(channel.try_send(9), SendStatus::Full);
    co_await yield();
    EXPECT_THAT(sent, ElementsAre(1, 2, 3));
    EXPECT_THAT(drain(channel), ElementsAre(2, 3, 4, 5));
    co_await yield();
    EXPECT_THAT(sent, ElementsAre(1, 2, 3, 4, 5));
  });
}

TEST(Channel, WaitingReceiversAreServedInOrderAndACancelledOneIsPassedOver) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> channel{4};
    const auto first = begin(scope, channel.receive());
    const auto cancelled = begin(scope, channel.receive());
    const auto third = begin(scope, channel.receive());
    cancelled.cancel();
    for (int i = 1; i <= 3; ++i) co_await channel.send(i);
    EXPECT_EQ(co_await first, 1);
    EXPECT_EQ(co_await third, 2);
    EXPECT_THAT(drain(channel), ElementsAre(3));
  });
}

TEST(Channel, AReceiveInTheMiddleOfARunMakesRoomForASenderThatCameSince) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> channel{4};
    for (int i = 1; i <= 4; ++i) co_await channel.send(i);
    EXPECT_EQ(co_await channel.receive(), 1);
    co_await channel.send(5);
    const Job sender = begin(scope, channel.send(6));
    EXPECT_EQ(co_await channel.receive(), 2);
    co_await sender.join();
    EXPECT_EQ(channel.try_send(7), SendStatus::Full);
    EXPECT_THAT(drain(channel), ElementsAre(3, 4, 5, 6));
  });
}

TEST(Channel, ARunOfSendsEndsAtAWaitingReceiverAndAtAClose) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> channel{8};
    co_await channel.send(1);
    EXPECT_EQ(co_await channel.receive(), 1);
    const auto receiver = begin(scope, channel.receive());
    co_await channel.send(2);
    EXPECT_EQ(co_await receiver, 2);
    co_await channel.send(3);
    channel.close();
    EXPECT_EQ(channel.try_send(4), SendStatus::Closed);
    EXPECT_THAT(drain(channel), ElementsAre(3));
  });
}

TEST(Channel, ACancelEndsARunOfReceives) {
  const Channel<int> channel{8};
  for (int i = 1; i <= 3; ++i) channel.try_send(i);
  EXPECT_EQ(channel.try_receive().value, 1);
  channel.cancel();
  EXPECT_THROW(static_cast<void>(channel.try_receive()), ChannelClosed);
}

TEST(Channel, AFullBufferDropsWhatItsPolicySays) {
  const Channel<int> newest{2, Overflow::DropOldest};
  const Channel<int> oldest{2, Overflow::DropLatest};
  const Channel<int> all{unlimited};
  for (int i = 1; i <= 5; ++i) {
    for (const Channel<int>& channel : {newest, oldest, all}) EXPECT_EQ(channel.try_send(i), SendStatus::Sent);
  }
  EXPECT_THAT(drain(newest), ElementsAre(4, 5));
  EXPECT_THAT(drain(oldest), ElementsAre(1, 2));
  EXPECT_THAT(drain(all), ElementsAre(1, 2, 3, 4, 5));
}

TEST(Channel, CloseLetsReceiversDrainTheBufferAndTheWaitingSenders) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> channel{1};
    co_await channel.send(1);
    const auto waiting = begin(scope, channel.send(2));
    EXPECT_FALSE(channel.is_closed());
    EXPECT_TRUE(channel.close());
    EXPECT_FALSE(channel.close(Boom()));
    EXPECT_TRUE(channel.is_closed());

    EXPECT_EQ(channel.try_send(3), SendStatus::Closed);
    EXPECT_EQ(ending(co_await attempt(channel.send(3))), kClosed);
    EXPECT_EQ(co_await channel.receive(), 1);
    EXPECT_EQ(co_await channel.receive(), 2);
    EXPECT_EQ(co_await channel.receive(), std::nullopt);
    EXPECT_TRUE(channel.try_receive().closed);
    co_await waiting;
  });
}

TEST(Channel, CloseWakesEveryWaitingReceiver) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> channel;
    EXPECT_FALSE(channel.try_receive().closed);
    const auto first = begin(scope, channel.receive());
    const auto second = begin(scope, channel.receive());
    channel.close();
    EXPECT_EQ(co_await first, std::nullopt);
    EXPECT_EQ(co_await second, std::nullopt);
  });
}

TEST(Channel, TheErrorOfACloseComesAfterTheElementsAndIsTheSendersCause) {
  const Channel<int> channel{1};
  channel.try_send(1);
  channel.close(Boom("disk"));
  EXPECT_EQ(run_blocking(channel.receive()), 1);
  EXPECT_THROW(run_blocking(channel.receive()), Boom);
  EXPECT_THROW(static_cast<void>(channel.try_receive()), Boom);
  try {
    run_blocking(channel.send(2));
    ADD_FAILURE() << "the send went through";
  } catch (const ChannelClosed& closed) {
    EXPECT_EQ(message_of(closed.cause()), "disk");
  }
}

TEST(Channel, CancelDestroysTheBufferAndLeavesAWaitingSenderItsElement) {
  run_blocking([](Scope& scope) -> Task<> {
    std::atomic<int> live = 0;
    const Channel<Tracked> channel{2};
    for (int i = 0; i < 2; ++i) co_await channel.send(Tracked(live));
    Tracked kept(live);
    const auto sender =
        begin(scope, [&]() -> Task<Result<>> { co_return co_await attempt(channel.send(std::move(kept))); });
    channel.cancel();
    EXPECT_EQ(live, 1);
    EXPECT_EQ(ending(co_await sender), kClosed);
    EXPECT_TRUE(kept);
    EXPECT_EQ(ending(co_await attempt(channel.receive())), kClosed);
  });
}

TEST(Channel, NoReceiverTakesACancelForTheEndUnlessNothingWasLost) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> open;
    const auto waiting = begin(scope, attempt(open.receive()));
    const auto choosing = begin(scope, attempt(select(on_receive(open, [](std::optional<int>) {}))));
    open.cancel();
    EXPECT_EQ(ending(co_await waiting), kClosed);
    EXPECT_EQ(ending(co_await choosing), kClosed);

    const Channel<int> undrained{1};
    co_await undrained.send(1);
    undrained.close();
    undrained.cancel();
    EXPECT_EQ(ending(co_await attempt(undrained.receive())), kClosed);

    const Channel<int> drained{1};
    drained.close();
    drained.cancel();
    EXPECT_EQ(co_await drained.receive(), std::nullopt);
  });
}

TEST(Channel, TheLastHandleDestroysWhatIsBuffered) {
  std::atomic<int> live = 0;
  for (const Capacity capacity : {Capacity(3), unlimited}) {
    const Channel<Tracked> channel{capacity};
    for (int i = 0; i < 3; ++i) channel.try_send(Tracked(live));
    EXPECT_EQ(live, 3);
  }
  EXPECT_EQ(live, 0);
}

TEST(Channel, ACancelledCoroutineTouchesNothingEvenIfTheChannelIsReady) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> channel{2};
    co_await channel.send(1);
    co_await scope
        .launch([&](Scope& own) -> Task<> {
          own.cancel();
          EXPECT_EQ(ending(co_await attempt(channel.send(2))), "cancelled");
          EXPECT_EQ(ending(co_await attempt(channel.receive())), "cancelled");
        })
        .join();
    EXPECT_THAT(drain(channel), ElementsAre(1));
  });
}

TEST(Channel, OnceTheyHaveMetBothSidesReturnThoughCancelled) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<int> channel;
    std::vector<std::string> log;
    const Job receiver = begin(scope, [&]() -> Task<> {
      const std::optional<int> element = co_await channel.receive();
      log.push_back("received " + std::to_string(*element));
    });
    EXPECT_EQ(channel.try_send(1), SendStatus::Sent);
    receiver.cancel();
    const Job sender = begin(scope, [&]() -> Task<> {
      co_await channel.send(2);
      log.emplace_back("sent");
    });
    EXPECT_EQ(channel.try_receive().value, 2);
    co_await sender.cancel_and_join();
    EXPECT_THAT(log, ElementsAre("received 1", "sent"));
  });
}

TEST(Channel, AWaiterOutlivesEveryHandle) {
  run_blocking([](Scope& scope) -> Task<> {
    auto channel = std::make_unique<Channel<int>>();
    const Job receiver = begin(scope, [&]() -> Task<> { co_await channel->receive(); });
    channel.reset();
    co_await receiver.cancel_and_join();
    EXPECT_TRUE(receiver.is_cancelled());
  });
}

TEST(Channel, AReceiverThatRunsInlineMayDestroyTheSendersHandle) {
  run_blocking([](Scope& scope) {
    auto channel = std::make_unique<Channel<Box>>();
    scope.launch(Dispatchers::Unconfined, Start::Undispatched, [&]() -> Task<> {
      EXPECT_EQ(**co_await channel->receive(), 1);
      channel.reset();
    });
    EXPECT_EQ(channel->try_send(box(1)), SendStatus::Sent);
    EXPECT_EQ(channel, nullptr);
  });
}

TEST(Channel, AWaiterThatACloseOrCancelRunsInlineMayDestroyTheOwnerOfTheNext) {
  for (const bool cancels : {false, true}) {
    const Channel<int> channel;
    auto owner = std::make_unique<OwnedScope>(Dispatchers::Unconfined);
    const Job first = global_scope().launch(Dispatchers::Unconfined, [&]() -> Task<> {
      EXPECT_EQ(ending(co_await attempt(channel.receive())), cancels ? kClosed : "ok");
      owner.reset();
    });
    const Job next = owner->launch(attempt(channel.receive()));
    cancels ? channel.cancel() : static_cast<void>(channel.close());
    EXPECT_TRUE(first.is_completed());
    EXPECT_TRUE(next.is_completed() && next.is_cancelled());
  }
}

TEST(Channel, NothingIsReceivedFromASenderThatACancelHasYetToRefuse) {
  const Channel<int> channel;
  const Job first = global_scope().launch(Dispatchers::Unconfined, [&]() -> Task<> {
    EXPECT_EQ(ending(co_await attempt(channel.send(1))), kClosed);
    EXPECT_THROW(static_cast<void>(channel.try_receive()), ChannelClosed);
  });
  const auto next = global_scope().async(Dispatchers::Unconfined, channel.send(2));
  channel.cancel();
  EXPECT_TRUE(first.is_completed());
  EXPECT_THROW(run_blocking(next), ChannelClosed);
}

TEST(Channel, ViewsShareTheChannelAndOfferOnlyTheirHalf) {
  const auto can_send = []<class View>(const View& view) { return requires { view.try_send(1); }; };
  const auto can_receive = []<class View>(const View& view) { return requires { view.try_receive(); }; };
  SendChannel<int> sending;
  ReceiveChannel<int> receiving;
  {
    const Channel<int> channel{1};
    sending = channel;
    receiving = channel;
  }
  EXPECT_TRUE(can_send(sending) && !can_receive(sending));
  EXPECT_TRUE(can_receive(receiving) && !can_send(receiving));
  sending.try_send(7);
  EXPECT_THAT(drain(receiving), ElementsAre(7));
}

TEST(Channel, APlainThreadFeedsACoroutineInOrder) {
  const Channel<int> channel{4};
  const std::jthread feeder([channel] {
    for (int i = 0; i < 200; ++i) spin_until([&] { return channel.try_send(i) == SendStatus::Sent; });
    channel.close();
  });
  run_blocking(Dispatchers::Default, [&]() -> Task<> {
    int expected = 0;
    while (const std::optional<int> element = co_await channel.receive()) EXPECT_EQ(element, expected++);
    EXPECT_EQ(expected, 200);
  });
}

TEST(Channel, MisuseNamesItsCause) {
  using Invalid = std::invalid_argument;
  EXPECT_THAT([] { Channel<int>{-1}; }, ThrowsMessage<Invalid>(HasSubstr("negative")));
  EXPECT_THAT([] { Channel<int>(0, Overflow::DropOldest); }, ThrowsMessage<Invalid>(HasSubstr("rendezvous")));
  EXPECT_THAT([] { Channel<int>(unlimited, Overflow::DropLatest); }, ThrowsMessage<Invalid>(HasSubstr("never full")));
  EXPECT_THAT([] { Channel<int>{SIZE_MAX / 2}; }, ThrowsMessage<std::length_error>(HasSubstr("weft::unlimited")));
  EXPECT_THAT([] { SendChannel<int>().close(); }, ThrowsMessage<std::logic_error>(HasSubstr("Channel")));
  EXPECT_THAT([] { static_cast<void>(ReceiveChannel<int>().receive()); },
              ThrowsMessage<std::logic_error>(HasSubstr("Channel")));
}

}  // namespace
}  // namespace weft::support
