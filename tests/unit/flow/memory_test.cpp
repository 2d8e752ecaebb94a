// What flows allocate, and how deep their stack gets.
#include <cstdint>
#include <ranges>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "support.hpp"
#include "support/allocations.hpp"

namespace weft::support {
namespace {

constexpr int kWarm = 2'000;
constexpr int kElements = 50'000;

/// Between two of its elements, a flow must allocate nothing and come no deeper in the stack.
void expect_steady(const Ints& values) {
  std::int64_t before = 0;
  std::uintptr_t deepest = UINTPTR_MAX;
  int seen = 0;
  run_blocking((values | flows::take(kElements)).collect([&](int) {
    const auto depth = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    if (++seen <= kWarm) {
      before = allocations();
      deepest = std::min(deepest, depth);
    } else if (seen == kElements) {
      EXPECT_EQ(allocations(), before);
      EXPECT_GE(depth, deepest);
    }
  }));
  EXPECT_EQ(seen, kElements);
}

Ints endless() { return as_flow(std::views::iota(0)); }

Ints upto_one(int /*element*/) { return upto(1); }

Task<int> after_a_yield(int value) {
  co_await yield();
  co_return value;
}

TEST(FlowMemory, StagesAllocateNothingForAnElement) {
  expect_steady(upto(kElements) | flows::map(std::negate{}) | flows::map(after_a_yield) |
                flows::distinct_until_changed());
}

Ints nested(int levels) {
  return flow<int>([levels](FlowCollector<int>& out) -> Task<> {
    co_await out.emit(levels);
    if (levels != 0) co_await out.emit_all(nested(levels - 1));
  });
}

TEST(FlowMemory, AnElementOfARecursiveFlowTakesNoStackForEachLevel) {
  std::uintptr_t highest = 0;
  std::uintptr_t deepest = UINTPTR_MAX;
  run_blocking(nested(10'000).collect([&](int) {
    const auto depth = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    highest = std::max(highest, depth);
    deepest = std::min(deepest, depth);
  }));
  EXPECT_LT(highest - deepest, 16'384U);
}

TEST(FlowMemory, NorDoBuffers) {
  const auto texts = endless() | flows::map([](int) { return std::string("short"); });
  expect_steady(texts | flows::buffer(16) | flows::map([](const std::string&) { return 1; }));
  expect_steady(flows::merge(endless(), endless()));
  expect_steady(endless() | flows::zip(endless(), std::plus{}));
  expect_steady(endless() | flows::map(after_a_yield) | flows::combine(flow_of(1), std::plus{}));
  expect_steady(endless() | flows::map_concurrent(4, after_a_yield));
  expect_steady(endless() | flows::flat_map_latest(upto_one));
}

TEST(FlowMemory, EndlessRetriesAndInnerFlowsTakeConstantMemoryAndStack) {
  expect_steady(endless() | flows::flat_map_concat(upto_one));
  const auto failure = std::make_exception_ptr(Boom());
  const Ints failing = flow<int>([&](Out& out) -> Task<> {
    co_await out.emit(1);
    std::rethrow_exception(failure);
  });
  expect_steady(failing | flows::retry(SIZE_MAX));
}

TEST(FlowMemory, SubscribersThatLeaveLeaveNothingBehind) {
  const MutableSharedFlow<int> shared{{.replay = 1, .extra_capacity = 64}};
  shared.try_emit(1);
  expect_steady(endless() | flows::flat_map_concat([&](int) { return shared | flows::take(1); }));
  EXPECT_EQ(shared.subscription_count().value(), 0);
}

#ifdef __GLIBC__
constexpr int kBacklog = 500'000;

std::int64_t heap_megabytes() { return static_cast<std::int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd) >> 20; }

/// `values` must come as one backlog, and then go on waiting.
Task<> expect_backlog_given_back(Ints values) {
  const std::int64_t before = heap_megabytes();
  co_await (values | flows::first([&](int number) {
              EXPECT_TRUE(number != 0 || heap_megabytes() > before + 6);
              EXPECT_TRUE(number != kBacklog - 1 || heap_megabytes() < before + 3);
              return number == kBacklog - 1;
            }));
}

// The sharing coroutine shares this thread, and so gets no turn while the subscribers come and go.
TEST(FlowMemory, SharingKeepsNoLongRecordOfSubscribersThatItHasMissed) {
  run_blocking([&](Scope& scope) {
    const OwnedScope owner(scope.context());
    const StateFlow<int> state = upto(1) | flows::state_in(owner, Sharing::while_subscribed(), 0);
    const std::int64_t before = heap_megabytes();
    for (int i = 0; i < kBacklog / 2; ++i) scope.launch(Start::Undispatched, state | flows::first());
    EXPECT_TRUE(heap_megabytes() < before + 3);
  });
}

TEST(FlowMemory, ABufferGivesBackWhatABurstNeeded) {
  const Ints burst = callback_flow<int>([](ProducerScope<int>& out) {
    for (int i = 0; i < kBacklog; ++i) out.try_send(i);
    return out.await_close([] {});
  });
  run_blocking(expect_backlog_given_back(burst | flows::buffer(unlimited)));
}

TEST(FlowMemory, SoDoesASharedFlow) {
  const MutableSharedFlow<int> shared{{.replay = 1, .extra_capacity = kBacklog}};
  run_blocking([&](Scope& scope) {
    scope.launch(Start::Undispatched, expect_backlog_given_back(shared));
    for (int i = 0; i < kBacklog; ++i) shared.try_emit(i);
  });
}
#endif

// If joining, an emit or leaving looked at every other subscriber, this would take 10^10 steps for each.
TEST(FlowMemory, AHundredThousandSubscribersEachGetEveryElement) {
  constexpr int kSubscribers = 100'000;
  const MutableSharedFlow<int> shared;
  std::int64_t sum = 0;
  run_blocking([&](Scope& scope) -> Task<> {
    const Ints three = shared | flows::take(3);
    for (int i = 0; i < kSubscribers; ++i) scope.launch(Start::Undispatched, three.collect([&](int n) { sum += n; }));
    for (int n = 1; n <= 3; ++n) co_await shared.emit(n);
  });
  EXPECT_EQ(sum, 6 * kSubscribers);
}

}  // namespace
}  // namespace weft::support
