// Who owns an element at each moment, and what its constructors and destructor may do.
#include <functional>

#include "support.hpp"

namespace weft::support {
namespace {

using namespace std::chrono_literals;

// NOLINTBEGIN(bugprone-use-after-move): that an unsent element has not been moved from is the point.

TEST(Element, StaysWithASenderThatIsRefusedCancelledOrTimedOut) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<Box> channel;
    Box element = box(1);
    EXPECT_EQ(channel.try_send(std::move(element)), SendStatus::Full);
    EXPECT_FALSE(co_await with_timeout_or_null(1ms, channel.send(std::move(element))));
    co_await begin(scope, [&]() -> Task<> { co_await channel.send(std::move(element)); }).cancel_and_join();
    channel.close();
    EXPECT_EQ(channel.try_send(std::move(element)), SendStatus::Closed);
    EXPECT_EQ(ending(co_await attempt(channel.send(std::move(element)))), kClosed);
    EXPECT_NE(element, nullptr);
  });
}

TEST(Element, OfAnotherTypeIsConvertedAtTheCallEvenIfItIsNotSent) {
  const Channel<std::optional<Box>> channel;
  Box converted = box(1);
  std::optional<Box> exact = box(2);
  EXPECT_FALSE(run_blocking(with_timeout_or_null(1ms, channel.send(std::move(converted)))));
  EXPECT_FALSE(run_blocking(with_timeout_or_null(1ms, channel.send(std::move(exact)))));
  EXPECT_EQ(converted, nullptr);
  EXPECT_TRUE(exact && *exact);
}

TEST(Element, GoesWithASendThatOutlivesItsStatement) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<Box> channel;
    begin(scope, channel.send(box(1)));                             // Waiting as the statement ends.
    scope.launch(channel.send(box(2)));                             // Not yet started.
    scope.launch([channel] { return channel.send(box(3)); });       // Returned, and never moved.
    scope.launch(with_timeout(1h, attempt(channel.send(box(4)))));  // Moved many times.
    scope.launch(select(on_send(channel, box(5), [] {})));
    auto kept = channel.send(box(6));
    scope.launch(std::move(kept));
    for (int i = 1; i <= 6; ++i) EXPECT_EQ(**co_await channel.receive(), i);
  });
}

TEST(Element, IsDestroyedOnceWithASendThatNeverRuns) {
  std::atomic<int> live = 0;
  run_blocking([&](Scope& scope) {
    const Channel<Tracked> channel;
    const Job job = scope.launch(channel.send(Tracked(live)));
    EXPECT_EQ(live, 1);
    job.cancel();
  });
  EXPECT_EQ(live, 0);
}

TEST(Element, AnOperationThatOutlivesItsHandleKeepsTheChannel) {
  const auto filled = [] {
    const Channel<int> channel{1};
    channel.try_send(7);
    return channel.receive();
  };
  auto receive = filled();
  EXPECT_EQ(run_blocking(std::move(receive)), 7);
}

TEST(Element, ThatIsASmartPointerIsDestroyedOutsideTheLock) {
  const Channel<std::shared_ptr<void>> channel(100, Overflow::DropOldest);
  int destroyed = 0;
  const auto use_channel = [&](void* /*none*/) {
    destroyed += channel.is_closed() ? 0 : 1;
    if (destroyed == 1) static_cast<void>(channel.try_receive());
  };
  for (int i = 0; i < 150; ++i) channel.try_send(std::shared_ptr<void>(nullptr, use_channel));
  EXPECT_EQ(destroyed, 50);
  for (int i = 51; i <= 150; ++i) {
    TryReceived<std::shared_ptr<void>> received = channel.try_receive();
    EXPECT_EQ(destroyed, i - 1);
    received.value.reset();
    EXPECT_EQ(destroyed, i);
  }
}

TEST(Element, IsCopiedConvertedOrBuiltFromBraces) {
  struct Letter {
    int id;
    Box body;
  };
  run_blocking([]() -> Task<> {
    const Channel<std::string> texts{3};
    std::string text(40, 'x');
    co_await texts.send(text);
    co_await texts.send("literal");
    EXPECT_EQ(texts.try_send(text), SendStatus::Sent);
    EXPECT_EQ(text.size(), 40U);
    EXPECT_EQ(co_await texts.receive(), text);
    EXPECT_EQ(co_await texts.receive(), "literal");
    EXPECT_EQ(co_await texts.receive(), text);

    const Channel<Letter> letters{1};
    co_await letters.send({.id = 1, .body = box(2)});
    EXPECT_EQ(*letters.try_receive().value->body, 2);
  });
}

TEST(Element, IsAlignedInTheBuffer) {
  struct alignas(128) Wide {
    Wide() = default;
    Wide(Wide&& other) noexcept : aligned(other.aligned && reinterpret_cast<std::uintptr_t>(this) % 128 == 0) {}
    bool aligned = true;
  };
  for (const Capacity capacity : {Capacity(3), unlimited}) {
    const Channel<Wide> channel{capacity};
    for (int i = 0; i < 3; ++i) channel.try_send(Wide());
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(channel.try_receive().value->aligned);
  }
}

/// Its move constructor throws while `*jammed`.
struct Fragile {
  Fragile(int number, const bool& jam) : value(number), jammed(&jam) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor)
  Fragile(Fragile&& other) : value(other.value), jammed(other.jammed) {
    if (*jammed) throw Boom("jammed");
    other.value = 0;
  }

  int value;
  const bool* jammed;
};

constexpr bool kNever = false;
constexpr bool kAlways = true;

Task<std::string> send_fragile(Channel<Fragile> channel, Fragile& element) {
  co_return ending(co_await attempt(channel.send(std::move(element))));
}

TEST(ThrowingMove, FailsTheSendAndLeavesTheReceiverWaiting) {
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<Fragile> channel;
    const auto receiver =
        begin(scope, select(on_receive(channel, [](std::optional<Fragile> got) { return got.value().value; })));
    Fragile bad(1, kAlways);
    EXPECT_THROW(channel.try_send(std::move(bad)), Boom);
    EXPECT_EQ(co_await send_fragile(channel, bad), "jammed");
    EXPECT_EQ(bad.value, 1);
    co_await channel.send(Fragile(2, kNever));
    EXPECT_EQ(co_await receiver, 2);
  });
}

TEST(ThrowingMove, FailsAWaitingSenderAndTheNextTakesItsPlace) {
  for (const int capacity : {0, 1}) {
    run_blocking([capacity](Scope& scope) -> Task<> {
      const Channel<Fragile> channel{capacity};
      if (capacity != 0) co_await channel.send(Fragile(9, kNever));
      Fragile bad(1, kAlways);
      Fragile good(2, kNever);
      const auto first = begin(scope, send_fragile(channel, bad));
      const auto second = begin(scope, send_fragile(channel, good));
      if (capacity != 0) {
        EXPECT_EQ(channel.try_receive().value->value, 9);
      }
      EXPECT_EQ(channel.try_receive().value->value, 2);
      EXPECT_EQ(co_await first, "jammed");
      EXPECT_EQ(co_await second, "ok");
      EXPECT_EQ(bad.value, 1);
    });
  }
}

TEST(ThrowingMove, ASenderThatFailsAndRunsInlineMayDestroyTheOwnerOfTheNext) {
  for (const int capacity : {0, 1}) {
    const Channel<Fragile> channel{capacity};
    channel.try_send(Fragile(9, kNever));
    Fragile bad(1, kAlways);
    Fragile good(2, kNever);
    auto owner = std::make_unique<OwnedScope>(Dispatchers::Unconfined);
    const Job first = global_scope().launch(Dispatchers::Unconfined, [&]() -> Task<> {
      EXPECT_EQ(co_await send_fragile(channel, bad), "jammed");
      owner.reset();
    });
    const Job next = owner->launch(send_fragile(channel, good));
    EXPECT_EQ(channel.try_receive().value->value, capacity == 0 ? 2 : 9);
    EXPECT_TRUE(first.is_completed());
    EXPECT_TRUE(next.is_completed());
    EXPECT_EQ(good.value, 0);
  }
}

TEST(ThrowingMove, OutOfTheBufferLeavesTheElementFirst) {
  const Channel<Fragile> channel{2};
  bool jammed = false;
  channel.try_send(Fragile(1, jammed));
  channel.try_send(Fragile(2, kNever));
  jammed = true;
  EXPECT_THROW(run_blocking(channel.receive()), Boom);
  jammed = false;
  EXPECT_EQ(channel.try_receive().value->value, 1);
  EXPECT_EQ(channel.try_receive().value->value, 2);
}

TEST(ThrowingMove, IntoAFullBufferDropsNothing) {
  const Channel<Fragile> channel{1, Overflow::DropOldest};
  channel.try_send(Fragile(1, kNever));
  EXPECT_THROW(channel.try_send(Fragile(2, kAlways)), Boom);
  EXPECT_EQ(channel.try_receive().value->value, 1);
}

TEST(ThrowingMove, IntoASendThatOutlivesItsStatementFailsThatSend) {
  const Channel<Fragile> channel{1};
  auto send = channel.send(Fragile(1, kAlways));
  EXPECT_THROW(run_blocking(std::move(send)), Boom);
  EXPECT_FALSE(channel.try_receive().value);
}

// NOLINTEND(bugprone-use-after-move)

/// It has no move constructor, so even what a receive leaves behind runs the action.
struct Parting {
  explicit Parting(const std::function<void()>& on_destruction) : action(&on_destruction) {}
  Parting(const Parting&) = default;
  ~Parting() { (*action)(); }

  const std::function<void()>* action;
};

TEST(Destructor, MayUseTheChannelOnEveryPath) {
  for (const Capacity capacity :
       {Capacity(2), Capacity(2, Overflow::DropOldest), Capacity(2, Overflow::DropLatest), unlimited}) {
    const Channel<Parting> channel{capacity};
    int open = 0;
    int closed = 0;
    const std::function<void()> look = [&] { ++(channel.is_closed() ? closed : open); };
    Parting element(look);
    // NOLINTNEXTLINE(bugprone-use-after-move,performance-move-const-arg)
    for (int i = 0; i < 3; ++i) channel.try_send(std::move(element));
    EXPECT_EQ(open, capacity.overflow() == Overflow::Suspend ? 0 : 1);
    open = 0;
    EXPECT_TRUE(channel.try_receive().value);
    EXPECT_EQ(open, 2);  // The buffer's copy, and the receiver's.
    channel.cancel();
    EXPECT_EQ(closed, capacity.is_unlimited() ? 2 : 1);
  }
}

TEST(Destructor, OfADroppedElementMaySendAgainAndAgain) {
  using Note = std::shared_ptr<void>;
  const Channel<Note> channel{1, Overflow::DropOldest};
  int dropped = 0;
  std::function<void()> send = [&] {
    channel.try_send(Note(nullptr, [&](void*) {
      if (++dropped < 20) send();
    }));
  };
  send();
  send();
  EXPECT_EQ(dropped, 20);
  channel.cancel();
  EXPECT_EQ(dropped, 21);
}

TEST(Destructor, OfADroppedElementMayDropTheLastHandle) {
  using Note = std::shared_ptr<void>;
  auto channel = std::make_unique<Channel<Note>>(1, Overflow::DropOldest);
  channel->try_send(Note(nullptr, [&](void*) { channel.reset(); }));
  EXPECT_EQ(channel->try_send(Note()), SendStatus::Sent);
  EXPECT_EQ(channel, nullptr);
}

}  // namespace
}  // namespace weft::support
