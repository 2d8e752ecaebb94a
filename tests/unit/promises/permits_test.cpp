// CPU permits and places in IO are never exceeded, and never left unused while tasks wait.
#include <vector>

#include "support.hpp"

namespace weft {
namespace {

using namespace support;

TEST(Permits, AViewStartsNoTaskOnAThreadThatHasLostItsPermit) {
  const Pool pool({.core_threads = 1});
  const Dispatcher view = pool.cpu().limited_parallelism(1);
  Latch in_region;
  Latch permit_taken;
  std::atomic<bool> holding{false};
  std::atomic<int> extra{0};
  run_blocking([&](Scope& scope) {
    const Job first = scope.launch(view, [&] {
      const BlockingRegion region;
      in_region.count_down();
      permit_taken.wait();
    });
    in_region.wait();
    for (int i = 0; i < 40; ++i) scope.launch(view, [&] { extra += holding ? 1 : 0; });
    scope.launch(pool.cpu(), [&, first] {
      holding = true;
      permit_taken.count_down();
      spin_until([&] { return first.is_completed() && pool.metrics().blocking_workers == 0; });
      holding = false;
    });
  });
  EXPECT_EQ(extra, 0);
}

// With no tick of the monitor to fall back on.
TEST(Permits, OneThatAHopToIoHasKeptGoesToTheNextArrival) {
  const Pool pool({.core_threads = 1});
  stop_clock(pool.scheduler());
  Latch in_io;
  Latch arrived;
  run_blocking([&](Scope& scope) {
    scope.launch(pool.cpu(), [&](Scope& own) -> Task<> {
      co_await own.async([] {});
      co_await with_context(pool.io(), [&] {
        in_io.count_down();
        arrived.wait();
      });
    });
    in_io.wait();
    EXPECT_EQ(pool.metrics().blocking_workers, 1U);
    scope.launch(pool.cpu(), [&] { arrived.count_down(); });
  });
}

TEST(Permits, OneThatIsKeptAfterManyQuickHopsIsPassedOnWhenAHopBlocks) {
  const Pool pool({.core_threads = 1});
  int rounds = 0;
  run_blocking(pool.cpu(), [&](Scope& scope) -> Task<> {
    for (; rounds < 5; ++rounds) {
      for (int i = 0; i < 2'000; ++i) {
        scope.launch([] {});
        co_await with_context(pool.io(), [] {});
      }
      Latch ran;
      const Job waiting = scope.launch([&] { ran.count_down(); });
      co_await with_context(pool.io(), [&] { ran.wait(); });
      co_await waiting.join();
    }
  });
  EXPECT_EQ(rounds, 5);
}

// With no tick of the monitor, and behind a line that has itself just come from outside.
TEST(Permits, ATaskThatComesDuringAQuickHopGoesFirstAfterIt) {
  const Pool pool({.core_threads = 1});
  stop_clock(pool.scheduler());
  std::atomic<bool> has_run{false};
  const int hops_later = run_blocking(pool.cpu(), [&](Scope& scope) -> Task<int> {
    for (int i = 0; i < 5'000; ++i) {
      scope.launch([] {});
      co_await with_context(pool.io(), [] {});
    }
    scope.launch([] {});
    co_await with_context(pool.io(), [&] { pool.cpu().dispatch([&] { has_run = true; }); });
    int hops = 0;
    for (; !has_run && hops < 1'000; ++hops) co_await with_context(pool.io(), [] {});
    co_return hops;
  });
  EXPECT_LT(hops_later, 1'000);
}

TEST(Places, ThoseThatOtherThreadsHaveLeftAreAllUsed) {
  constexpr int kPlaces = 4;
  const Pool pool({.core_threads = 2, .io_parallelism = kPlaces});
  Gauge running;
  for (int round = 0; round < 50; ++round) {
    Latch together(kPlaces);
    const auto meet = [&] {
      running.enter();
      together.count_down();
      together.wait();
      running.leave();
    };
    run_blocking(pool.io(), await_all(std::vector(std::size_t{3} * kPlaces, meet)));
  }
  EXPECT_EQ(running.peak(), kPlaces);
}

}  // namespace
}  // namespace weft
