#include <array>

#include "support.hpp"
#include "support/allocations.hpp"

namespace weft::support {
namespace {

using namespace std::chrono_literals;

/// Too large for the object pool, which would hide an allocation once it is warm. Its destructor is not trivial.
struct Bulky {
  std::array<char, 4096> bytes{};
  std::string text;
};

TEST(Allocation, NoneForTheElementsOfABoundedChannel) {
  for (const Overflow overflow : {Overflow::Suspend, Overflow::DropOldest, Overflow::DropLatest}) {
    const Channel<Bulky> channel{100, overflow};
    const std::int64_t before = allocations();
    int received = 0;
    for (int round = 0; round < 3; ++round) {
      for (int i = 0; i < 150; ++i) channel.try_send(Bulky());
      while (channel.try_receive().value) ++received;
    }
    EXPECT_EQ(allocations(), before);
    EXPECT_EQ(received, 300);
  }
}

TEST(Allocation, NoneToWaitInSendReceiveSelectOrLock) {
  constexpr int kRounds = 1000;
  run_blocking([](Scope& scope) -> Task<> {
    const Channel<Bulky> channel;
    const Channel<Bulky> idle;
    Mutex mutex;
    const Job peer = scope.launch([&]() -> Task<> {
      for (;;) {
        const MutexGuard guard = co_await mutex.lock();
        co_await channel.send(Bulky());
        co_await channel.receive();
      }
    });
    std::int64_t before = 0;
    for (int i = 0; i <= kRounds; ++i) {
      if (i == 1) before = allocations();
      co_await select(on_receive(channel, [](const std::optional<Bulky>&) {}), on_send(idle, Bulky(), [] {}),
                      on_join(peer, [] {}), on_timeout(1h, [] {}));
      co_await channel.send(Bulky());
      static_cast<void>(co_await mutex.lock());
    }
    EXPECT_EQ(allocations(), before);
    co_await peer.cancel_and_join();
  });
}

TEST(Allocation, AnUnlimitedChannelGivesItsMemoryBackAsItDrains) {
  constexpr int kElements = 1'000'000;
  const Channel<int> channel{unlimited};
  const std::int64_t before = live_allocations();
  for (int i = 0; i < kElements; ++i) channel.try_send(i);
  const std::int64_t full = live_allocations() - before;
  for (int i = 0; i < kElements / 2; ++i) ASSERT_EQ(channel.try_receive().value, i);
  EXPECT_LT(live_allocations() - before, full * 6 / 10);
  EXPECT_EQ(drain(channel).size(), std::size_t{kElements / 2});
  EXPECT_LT(live_allocations() - before, full / 10);
}

TEST(Allocation, ASendThatFindsNoMemoryKeepsItsElement) {
  const Channel<Bulky> channel{unlimited};
  Bulky element{.text = "kept"};
  bool refused = false;
  try {
    const NoMemory no_memory;
    channel.try_send(std::move(element));
  } catch (const std::bad_alloc&) {
    refused = true;
  }
  EXPECT_TRUE(refused);
  EXPECT_EQ(element.text, "kept");  // NOLINT(bugprone-use-after-move)
  EXPECT_FALSE(channel.try_receive().value);
}

}  // namespace
}  // namespace weft::support
