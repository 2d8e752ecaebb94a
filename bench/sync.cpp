// Channels, select and the mutex.
#include <array>
#include <optional>

#include "on_pool.hpp"

namespace bench {
namespace {

using weft::Channel;
using weft::Scope;
using weft::Task;

Task<> add_one(Channel<Count> ping, Channel<Count> pong) {
  while (const std::optional<Count> ball = co_await ping.receive()) co_await pong.send(*ball + 1);
}

Task<Count> ping_pong(Count operations) {
  co_return co_await weft::coroutine_scope([operations](Scope& scope) -> Task<Count> {
    const Channel<Count> ping;
    const Channel<Count> pong;
    scope.launch(add_one(ping, pong));
    Count ball = 0;
    for (Count i = 0; i < operations; ++i) {
      co_await ping.send(ball);
      ball = *co_await pong.receive();
    }
    ping.close();
    co_return ball;
  });
}

Task<> send_ones(Channel<Count> channel, Count count) {
  for (Count i = 0; i < count; ++i) co_await channel.send(1);
}

Task<Count> sum_all(Channel<Count> channel) {
  Count sum = 0;
  while (const std::optional<Count> number = co_await channel.receive()) sum += *number;
  co_return sum;
}

Task<Count> channel_mpmc(Count operations) {
  constexpr int kSides = 4;
  co_return co_await weft::coroutine_scope([operations](Scope& scope) -> Task<Count> {
    const Channel<Count> channel{64};
    std::array<weft::Deferred<Count>, kSides> receivers;
    for (auto& receiver : receivers) receiver = scope.async(sum_all(channel));
    co_await weft::coroutine_scope([&](Scope& senders) {
      for (int i = 0; i < kSides; ++i) senders.launch(send_ones(channel, operations / kSides));
    });
    channel.close();
    Count sum = 0;
    for (const auto& receiver : receivers) sum += co_await receiver;
    co_return sum;
  });
}

// One receiver chooses between two rendezvous channels, each with a sender of its own.
Task<Count> select(Count operations) {
  co_return co_await weft::coroutine_scope([operations](Scope& scope) -> Task<Count> {
    const std::array<Channel<Count>, 2> channels;
    for (const auto& channel : channels) scope.launch(send_ones(channel, operations / 2));
    const auto take = [](std::optional<Count> number) { return *number; };
    Count sum = 0;
    for (Count i = 0; i < operations; ++i) {
      sum += co_await weft::select(weft::on_receive(channels[0], take), weft::on_receive(channels[1], take));
    }
    co_return sum;
  });
}

Task<> increment(weft::Mutex& mutex, Count& counter, Count times) {
  for (Count i = 0; i < times; ++i) {
    const weft::MutexGuard guard = co_await mutex.lock();
    ++counter;
  }
}

Task<Count> mutex(Count operations) {
  constexpr int kCoroutines = 100;
  weft::Mutex lock;
  Count counter = 0;
  co_await weft::coroutine_scope([&](Scope& scope) {
    for (int i = 0; i < kCoroutines; ++i) scope.launch(increment(lock, counter, operations / kCoroutines));
  });
  co_return counter;
}

[[maybe_unused]] const Row rows[] = {
    on_pool("ping_pong", 1'000'000, ping_pong),
    on_pool("channel_mpmc", 1'000'000, channel_mpmc),
    on_pool("select", 1'000'000, select),
    on_pool("mutex", 1'000'000, mutex),
};

}  // namespace
}  // namespace bench
