// Timeouts on channels and in select, in virtual time.
#include <weft/builders/deadline.hpp>
#include <weft/test.hpp>

#include "support.hpp"

namespace weft::support {
namespace {

using namespace std::chrono_literals;

TEST(SelectTimeout, TheSoonestWinsAndOfEqualsTheFirst) {
  test::run_test([]() -> Task<> {
    const auto after = [](Duration delay, int number) { return on_timeout(delay, [number] { return number; }); };
    EXPECT_EQ(co_await select(after(Duration::infinite(), 1), after(5s, 2), after(3s, 3), after(3s, 4)), 3);
    EXPECT_EQ(test::now(), 3s);
  });
}

TEST(SelectTimeout, ThatLosesLeavesNoTimer) {
  test::TestScheduler scheduler;
  const Channel<int> channel;
  scheduler.call_after(1s, [&] { channel.try_send(1); });
  EXPECT_EQ(scheduler.run(select(on_timeout(1h, [] { return 0; }),
                                 on_receive(channel, [](std::optional<int> number) { return *number; }))),
            1);
  scheduler.run_until_idle();
  EXPECT_EQ(scheduler.now(), 1s);
}

TEST(ReceiveTimeout, ThatFiresAfterTheMeetingKeepsTheElement) {
  test::TestScheduler scheduler;
  const Channel<int> channel;
  scheduler.call_after(1s, [&] { EXPECT_EQ(channel.try_send(1), SendStatus::Sent); });
  EXPECT_EQ(scheduler.run(with_timeout_or_null(1s, channel.receive())), std::optional<int>(1));
}

TEST(SendTimeout, ThatFiresAfterTheMeetingReportsTheSend) {
  test::TestScheduler scheduler;
  const Channel<int> channel;
  scheduler.call_after(1s, [&] { EXPECT_EQ(channel.try_receive().value, 1); });
  EXPECT_TRUE(scheduler.run(with_timeout_or_null(1s, channel.send(1))));
}

TEST(LockTimeout, ThatFiresAfterTheHandOverGivesTheMutexBack) {
  test::TestScheduler scheduler;
  Mutex mutex;
  std::optional<MutexGuard> guard = mutex.try_lock();
  scheduler.call_after(1s, [&] { guard.reset(); });
  EXPECT_FALSE(scheduler.run(with_timeout_or_null(1s, mutex.lock())));
  EXPECT_FALSE(mutex.is_locked());
}

/// Runs tasks at once. A coroutine that sets a timer fails.
class WithoutTimers final : public DispatcherBase {
 public:
  void dispatch(DispatchedTask& task) override { task.run(); }
  void schedule_after(Duration /*delay*/, Timer& /*timer*/) override { throw std::runtime_error("a timer"); }
  bool unschedule(Timer& /*timer*/) noexcept override { return false; }
};

TEST(ReadyTimeout, SetsNoTimer) {
  run_blocking(make_dispatcher<WithoutTimers>(), []() -> Task<> {
    const Channel<std::string> channel(20);
    for (int i = 0; i < 20; ++i) co_await with_timeout(1s, channel.send(std::to_string(i)));
    EXPECT_EQ(ending(co_await attempt(with_timeout(1s, channel.send("full")))), "a timer");
    for (int i = 0; i < 20; ++i) EXPECT_EQ(co_await with_deadline(now() + 1h, channel.receive()), std::to_string(i));
    channel.close();
    EXPECT_EQ(co_await with_timeout(1s, channel.receive()), std::nullopt);
    EXPECT_EQ(ending(co_await attempt(with_timeout(1s, channel.send("late")))), kClosed);

    Semaphore permits(3);
    const std::optional<Permit> permit = co_await with_timeout_or_null(1s, permits.acquire(2));
    EXPECT_EQ(permits.available(), 1U);
    Mutex mutex;
    const MutexGuard guard = co_await with_timeout(1s, mutex.lock());
    EXPECT_TRUE(mutex.is_locked());
  });
}

TEST(ReadyTimeout, TakesNothingWithNoTimeLeftOrInACancelledCaller) {
  test::run_test([](Scope& scope) -> Task<> {
    const Channel<int> channel(1);
    channel.try_send(1);
    EXPECT_FALSE(co_await with_timeout_or_null(0s, channel.receive()));
    EXPECT_FALSE(co_await with_deadline_or_null(now(), channel.receive()));
    std::string seen;
    co_await begin(scope, [&](Scope& own) -> Task<> {
      own.cancel();
      seen = ending(co_await attempt(with_timeout(1s, channel.receive())));
    }).join();
    EXPECT_EQ(seen, "cancelled");
    EXPECT_THAT(drain(channel), ElementsAre(1));
  });
}

}  // namespace
}  // namespace weft::support
