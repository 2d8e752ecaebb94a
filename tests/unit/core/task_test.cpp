// Task, Result, attempt and the resume loop.
#include <memory>

#include "harness.hpp"

namespace weft {
namespace {

using namespace support;

TEST(Task, RunsOnlyWhenAwaited) {
  Log log;
  run([&](Scope&) -> Task<> {
    Task<> task = note(log, "ran");
    log.add("made");
    co_await std::move(task);
  });
  EXPECT_EQ(log.lines(), (Lines{"made", "ran"}));
}

Task<Tracked> pass_on(Tracked value) { co_return value; }

TEST(Task, ThatIsDroppedDestroysItsParameters) {
  std::atomic<int> live{0};
  Task<Tracked> task = pass_on(Tracked(live));
  EXPECT_EQ(live, 1);
  task = {};
  EXPECT_EQ(live, 0);
}

TEST(Task, GivesAMoveOnlyValue) {
  std::atomic<int> live{0};
  EXPECT_EQ(run_blocking(pass_on(Tracked(live, 5))).value, 5);
  EXPECT_EQ(live, 0);
}

TEST(Task, ThrowsItsFailureInTheCaller) {
  Log log;
  run([&](Scope&) -> Task<> {
    try {
      co_await fail("mine");
    } catch (const Boom& error) {
      log.add(error.what());
    }
  });
  EXPECT_EQ(log.lines(), Lines{"mine"});
}

TEST(Task, ThatIsEmptyOrConsumedThrowsWhenAwaitedOrLaunched) {
  const std::string message = "weft: this Task is empty: it is default-constructed, moved from or already consumed";
  run([&](Scope&) -> Task<> {
    EXPECT_EQ(ending(co_await attempt(Task<int>())), message);
    Task<int> task = give(1);
    EXPECT_EQ(co_await task, 1);
    EXPECT_EQ(ending(co_await attempt(task)), message);
    EXPECT_EQ(ending(co_await attempt(await_all(give(1), Task<int>()))), message);
  });
  EXPECT_THROW(run_blocking(Task<>()), std::logic_error);
}

TEST(Result, HoldsAValueAFailureOrACancellation) {
  EXPECT_EQ(Result<std::string>::success(3U, 'x').value(), "xxx");
  EXPECT_THROW(Result<int>::from_exception(std::make_exception_ptr(Boom())).value(), Boom);
  EXPECT_THROW(Result<int>::cancelled().value(), Cancelled);
  const auto cancelled = Result<>::from_exception(std::make_exception_ptr(Cancelled()));
  EXPECT_TRUE(cancelled.is_cancelled());
  EXPECT_EQ(cancelled.failure(), nullptr);
}

TEST(Result, AssignmentReplacesWhatItHeld) {
  using Shared = Result<std::shared_ptr<int>>;
  const auto value = std::make_shared<int>(1);
  const Shared good = Shared::success(value);
  Shared result = good;
  EXPECT_EQ(value.use_count(), 3);
  result = Shared::from_exception(std::make_exception_ptr(Boom()));
  EXPECT_EQ(value.use_count(), 2);
  EXPECT_EQ(ending(result), "boom");
  result = good;
  EXPECT_EQ(result.value(), value);
  EXPECT_EQ(result.failure(), nullptr);
}

TEST(Attempt, GivesEachEndingAsAValue) {
  Log log;
  run([&](Scope& scope) -> Task<> {
    co_await scope
        .launch(Body([&](Scope& own) -> Task<> {
          log.add(std::to_string((co_await attempt(give(4))).value()));
          log.add(ending(co_await attempt(fail())));
          own.cancel();
          log.add(ending(co_await attempt(delay(1h))));
        }))
        .join();
  });
  EXPECT_EQ(log.lines(), (Lines{"4", "boom", "cancelled"}));
}

constexpr int kDeep = 100'000;

Task<int> count_down(int depth) {
  if (depth == 0) co_return 0;
  co_return co_await count_down(depth - 1) + 1;
}

// libcoro 273, the stack overflow.
TEST(ResumeLoop, BoundsTheStackOverAMillionAwaits) {
  int sum = 0;
  run([&](Scope&) -> Task<> {
    for (int i = 0; i < 1'000'000; ++i) sum += co_await give(1);
  });
  EXPECT_EQ(sum, 1'000'000);
}

TEST(ResumeLoop, BoundsTheStackInDeepRecursion) { EXPECT_EQ(run_blocking(count_down(kDeep)), kDeep); }

Task<int> nest_scopes(int depth) {
  if (depth == 0) co_return 0;
  co_return co_await coroutine_scope(nest_scopes(depth - 1)) + 1;
}

TEST(ResumeLoop, BoundsTheStackInNestedScopes) { EXPECT_EQ(run_blocking(nest_scopes(kDeep)), kDeep); }

Task<int> nest_forks(int depth) {
  if (depth == 0) co_return co_await give_after(1ns, 0);  // Makes every branch above it a job.
  const auto [below] = co_await await_all(nest_forks(depth - 1));
  co_return below + 1;
}

TEST(ResumeLoop, BoundsTheStackInNestedForks) {
  EXPECT_EQ(run_blocking(Dispatchers::Default, nest_forks(kDeep / 2)), kDeep / 2);
}

struct StackUse {
  WEFT_NOINLINE void note() {
    lowest = std::min(lowest, WEFT_STACK_ADDRESS());
    highest = std::max(highest, WEFT_STACK_ADDRESS());
  }
  std::uintptr_t bytes() const { return highest - lowest; }

  std::uintptr_t lowest = UINTPTR_MAX;
  std::uintptr_t highest = 0;
};

/// Each level goes down in another way.
Task<int> descend(int depth, StackUse& use) {
  use.note();
  if (depth == 0) co_return 0;
  Task<int> below = descend(depth - 1, use);
  switch (depth % 5) {
    case 0:
      co_return co_await below + 1;
    case 1:
      co_return co_await with_timeout(1h, std::move(below)) + 1;
    case 2:
      co_return co_await with_context(Name("level"), std::move(below)) + 1;
    case 3:
      co_return std::get<0>(co_await await_all(std::move(below))) + 1;
    default:
      co_return co_await coroutine_scope(
          [&](Scope& scope) -> Task<int> { co_return co_await scope.async(std::move(below)) + 1; });
  }
}

TEST(ResumeLoop, BoundsTheStackInBytesWhateverIsAwaited) {
  Pool pool{{.core_threads = 1}};
  for (const Context& context : {Context(), Context(pool.cpu())}) {
    StackUse use;
    EXPECT_EQ(run_blocking(context, descend(2000, use)), 2000);
    EXPECT_LT(use.bytes(), detail::kMostStack + 8192);  // One level more, in a build with large frames.
  }
}

TEST(ResumeLoop, GoesOnThroughCallsThatWereLeftByASuspension) {
  const auto leaf = [](int value) -> Task<int> { co_return value % 2 == 0 ? value : co_await give_after(1ns, value); };
  const auto middle = [&](int value) -> Task<int> {
    const int first = co_await leaf(value);
    const auto [second, third] = co_await await_all(leaf(value + 1), leaf(value + 2));
    co_return first + second + third + co_await coroutine_scope(leaf(value + 3));
  };
  for (const Context& context : {Context(), Context(Dispatchers::Default)}) {
    const auto outer = [&]() -> Task<int> {
      const int first = co_await middle(0);
      co_return first + co_await middle(101);
    };
    EXPECT_EQ(run_blocking(context, outer), 6 + 410);
  }
}

TEST(ResumeLoop, IsReentrantFromADestructorOfAnEndingFrame) {
  Log log;
  const auto ends = [](std::shared_ptr<void> /*guard*/) -> Task<int> { co_return 1; };
  const auto nested = [&](void*) { run_blocking(note(log, "nested")); };
  run([&](Scope&) -> Task<> {
    Task<int> task = ends(std::shared_ptr<void>(nullptr, nested));
    log.add(std::to_string(co_await task));
  });
  EXPECT_EQ(log.lines(), (Lines{"nested", "1"}));
}

/// A chain of launched jobs, each the only child of the one before.
class DeepTree : public testing::Test {
 protected:
  void grow(const Scope& scope, int depth) {
    scope.launch([this, depth](Scope& own) -> Task<> {
      ++grown_;
      if (depth > 1) co_return grow(own, depth - 1);
      co_await leaf_;
    });
  }

  int grown_ = 0;
  Task<> leaf_;
};

// kotlinx.coroutines 2504, the stack overflow.
TEST_F(DeepTree, Completes) {
  Log log;
  leaf_ = note(log, "leaf");
  run_blocking([&](Scope& scope) { grow(scope, kDeep); });
  EXPECT_EQ(grown_, kDeep);
  EXPECT_EQ(log.lines(), Lines{"leaf"});
}

TEST_F(DeepTree, IsCancelledFromItsRoot) {
  Log log;
  leaf_ = hang(log, "leaf");
  run([&](Scope& scope) -> Task<> {
    grow(scope, kDeep);
    co_await yield_until([&] { return grown_ == kDeep; });
    scope.job().cancel_children();
  });
  EXPECT_EQ(log.lines(), Lines{"leaf cancelled"});
}

TEST_F(DeepTree, FailsFromItsLeaf) {
  leaf_ = []() -> Task<> { co_await fail(); }();
  EXPECT_THROW(run_blocking([&](Scope& scope) { grow(scope, kDeep); }), Boom);
}

// libfork 3.8, the crash on many children.
TEST(ManyChildren, AMillionInOneScope) {
  int ran = 0;
  run_blocking([&](Scope& scope) {
    for (int i = 0; i < 1'000'000; ++i) scope.launch([&] { ++ran; });
  });
  EXPECT_EQ(ran, 1'000'000);
}

TEST(ManyChildren, AMillionInOneAwaitAll) {
  std::atomic<int> ran{0};
  const auto count = [&] { ++ran; };
  run_blocking(Dispatchers::Default, await_all(std::vector(1'000'000, count)));
  EXPECT_EQ(ran, 1'000'000);
}

TEST(Task, PassesCancellationAndFailuresUpThroughFramesThatSeeAnOrdinaryThrow) {
  struct Witness {
    ~Witness() { seen.push_back(std::uncaught_exceptions()); }

    std::vector<int>& seen;
  };
  struct Chain {
    static Task<> descend(int depth, const Result<>& error, std::vector<int>& seen) {
      const Witness witness{seen};
      if (depth != 0) co_await descend(depth - 1, error, seen);
      error.rethrow();
    }
  };
  for (const Result<>& error : {Result<>::cancelled(), Result<>::from_exception(std::make_exception_ptr(7))}) {
    std::vector<int> seen;
    const Result<> result = run_blocking(attempt(Chain::descend(3, error, seen)));
    EXPECT_EQ(seen, std::vector(4, 1));
    EXPECT_EQ(result.is_cancelled(), error.is_cancelled());
    EXPECT_EQ(result.failure(), error.failure());
  }
}

}  // namespace
}  // namespace weft
