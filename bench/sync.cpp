// Channels, select and the mutex.
#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "on_pool.hpp"

namespace bench {
namespace {

using weft::Channel;
using weft::Scope;
using weft::Task;

Task<> add_one(Channel<Count> from, Channel<Count> to) {
  while (const std::optional<Count> number = co_await from.receive()) co_await to.send(*number + 1);
  to.close();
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

Task<Count> fan_in(Count operations) {
  co_return co_await weft::coroutine_scope([operations](Scope& scope) -> Task<Count> {
    const std::array channels{Channel<Count>{64}, Channel<Count>{64}, Channel<Count>{64}, Channel<Count>{64}};
    for (const auto& channel : channels) scope.launch(send_ones(channel, operations / 4));
    const auto take = [](std::optional<Count> number) { return *number; };
    Count sum = 0;
    for (Count i = 0; i < operations; ++i) {
      sum += co_await weft::select(weft::on_receive(channels[0], take), weft::on_receive(channels[1], take),
                                   weft::on_receive(channels[2], take), weft::on_receive(channels[3], take));
    }
    co_return sum;
  });
}

/// One sender's ones go through `channels` in a row, with a coroutine that adds one between each two.
Task<Count> through(Count channels, weft::Capacity capacity, Count operations) {
  co_return co_await weft::coroutine_scope([=](Scope& scope) -> Task<Count> {
    Channel<Count> last{capacity};
    scope.launch([first = last, operations]() -> Task<> {
      co_await send_ones(first, operations);
      first.close();
    });
    for (Count i = 1; i < channels; ++i) {
      const Channel<Count> next{capacity};
      scope.launch(add_one(last, next));
      last = next;
    }
    co_return co_await sum_all(last) / channels;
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

Task<Count> free_mutex(Count operations) {
  weft::Mutex lock;
  Count counter = 0;
  co_await increment(lock, counter, operations);
  co_return counter;
}

// One sender copies each element to many receivers. They are quickest on the sender's own worker.
Task<Count> broadcast(Count operations) {
  constexpr Count kReceivers = 50;
  std::atomic<Count> received{0};
  co_await weft::coroutine_scope([&](Scope& scope) -> Task<> {
    std::vector<weft::Channel<Count>> channels;
    for (Count i = 0; i < kReceivers; ++i) {
      scope.launch([&received, channel = channels.emplace_back(16)]() -> Task<> {
        Count sum = 0;
        while (const std::optional<Count> element = co_await channel.receive()) sum += *element;
        received += sum;
      });
    }
    for (Count i = 0; i < operations / kReceivers; ++i) {
      for (const weft::Channel<Count>& channel : channels) co_await channel.send(1);
    }
    for (const weft::Channel<Count>& channel : channels) channel.close();
  });
  co_return received.load();
}

// Each step waits for the last, so the time does not depend on where the loop lies in memory.
void multiply(Count steps) {
  auto product = static_cast<std::uint64_t>(steps) | 1U;
  for (Count step = 0; step < steps; ++step) product *= product;
  benchmark::DoNotOptimize(product);
}

// Each unlock wakes the next waiter, and then the coroutine computes.
Task<Count> convoy(Count operations) {
  weft::Mutex lock;
  Count counter = 0;
  co_await shared_among(16, operations, [&](Count turns) -> Task<Count> {
    for (Count i = 0; i < turns; ++i) {
      multiply(30'000);
      const weft::MutexGuard guard = co_await lock.lock();
      multiply(3'000);
      ++counter;
    }
    co_return turns;
  });
  co_return counter;
}

[[maybe_unused]] const Row rows[] = {
    on_pool("ping_pong", 1'000'000, ping_pong),
    on_pool("channel_mpmc", 1'000'000, channel_mpmc),
    on_pool("select", 1'000'000, select),
    on_pool("fan_in", 400'000, fan_in),
    on_pool("pipeline", 200'000, [](Count count) { return through(5, weft::Capacity(64), count); }),
    on_pool("unlimited", 1'000'000, [](Count count) { return through(1, weft::unlimited, count); }),
    on_pool("broadcast", 1'000'000, broadcast),
    on_pool("mutex", 1'000'000, mutex),
    on_pool("convoy", 1'600, convoy),
    on_pool("free_mutex", 2'000'000, free_mutex),
};

}  // namespace
}  // namespace bench
