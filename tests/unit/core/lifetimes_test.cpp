// The manual's first four rules on lifetimes.
#include <memory>

#include "harness.hpp"

namespace weft {
namespace {

using namespace support;

class Lifetimes : public VirtualTime {
 protected:
  /// Logs "NAME destroyed" when its last copy goes.
  std::shared_ptr<void> witness(const std::string& name) {
    return {nullptr, [this, name](void*) { log_.add(name + " destroyed"); }};
  }

  Task<> slow_child() {
    co_await delay(1s);
    log_.add("child ended");
  }
};

// drogon 1069, the dangling closure.
TEST_F(Lifetimes, ATemporaryClosureKeepsItsCapturesAcrossASuspension) {
  global_scope().launch(dispatcher_, [this, text = std::string(100, 'x')]() -> Task<> {
    co_await delay(1s);
    log_.add(text);
  });
  clock_.run();
  EXPECT_EQ(log_.lines(), Lines{std::string(100, 'x')});
}

TEST_F(Lifetimes, LocalsDieWithTheBlockAndTheRestAfterTheChildrenAndBeforeAJoinReturns) {
  run_virtually([&](Scope& scope) -> Task<> {
    const Job job = scope.launch([this, closure = witness("closure")](Scope& own) -> Task<> {
      const auto local = witness("local");
      own.make<std::shared_ptr<void>>(witness("older"));
      own.make<std::shared_ptr<void>>(witness("newer"));
      own.launch(slow_child());
      co_return;
    });
    co_await job.join();
    log_.add("joined");
  });
  EXPECT_EQ(log_.lines(), (Lines{"local destroyed", "child ended", "newer destroyed", "older destroyed",
                                 "closure destroyed", "joined"}));
}

TEST_F(Lifetimes, AScopesClosureAndWhatItMadeOutliveChildrenThatAFailureCancels) {
  const auto child = [&]() -> Task<> { co_await non_cancellable(slow_child()); };
  run_virtually([&](Scope&) -> Task<> {
    const auto result = co_await attempt(coroutine_scope([&, closure = witness("closure")](Scope& own) {
      own.make<std::shared_ptr<void>>(witness("made"));
      own.launch(Start::Undispatched, child());
      throw Boom();
    }));
    log_.add(ending(result));
  });
  EXPECT_EQ(log_.lines(), (Lines{"child ended", "made destroyed", "closure destroyed", "boom"}));
}

TEST_F(Lifetimes, TheClosureOfABlockThatNeverRunsIsDestroyedWhileItsJobIsHeld) {
  const Job lazy = global_scope().launch(dispatcher_, Start::Lazy, [closure = witness("lazy")] {});
  const Job queued = global_scope().launch(dispatcher_, [closure = witness("queued")] {});
  lazy.cancel();
  queued.cancel();
  clock_.run();
  EXPECT_EQ(log_.lines(), (Lines{"lazy destroyed", "queued destroyed"}));
}

TEST_F(Lifetimes, AValueThatNobodyTakesDiesBeforeWhatItsParentMade) {
  run_blocking([&](Scope& scope) {
    scope.make<std::shared_ptr<void>>(witness("made"));
    scope.async([&] { return witness("value"); });
  });
  EXPECT_EQ(log_.lines(), (Lines{"value destroyed", "made destroyed"}));
}

TEST_F(Lifetimes, AFinishedScopeGivesACancelledJobAndMakesNothing) {
  const Scope finished = run_blocking([](Scope& scope) { return scope; });
  for (const Start start : {Start::Default, Start::Lazy, Start::Atomic, Start::Undispatched}) {
    const Job job = finished.launch(Name("n"), start, [this, closure = witness("closure")] { log_.add("ran"); });
    EXPECT_TRUE(job.is_cancelled() && job.is_completed());
  }
  EXPECT_EQ(log_.lines(), Lines(4, "closure destroyed"));
  EXPECT_THROW(finished.make<int>(), std::logic_error);
}

TEST_F(Lifetimes, AFinishedJobKeepsOnlyItsResultNameAndSite) {
  struct Holder : ContextElement {
    std::shared_ptr<void> held;
  };
  Deferred<int> child;
  run_blocking(Name("parent") + Holder{{}, witness("element")}, [&](Scope& scope) { child = scope.async(give(1)); });
  EXPECT_EQ(log_.lines(), Lines{"element destroyed"});
  EXPECT_EQ(run_blocking(child), 1);
  EXPECT_EQ(child.name(), "parent");
  EXPECT_STREQ(child.launch_site().file_name(), __FILE__);
}

TEST_F(Lifetimes, HandlesAreSafeOnAnyThreadWhileTheJobEnds) {
  for (int round = 0; round < 200; ++round) {
    std::atomic<int> handlers{0};
    Latch used(2);
    const Job job = global_scope().launch(Name("n"), [](Scope& scope) { scope.launch(yield()); });
    for (int user = 0; user < 2; ++user) {
      Dispatchers::IO.dispatch([&, job] {
        for (const Job& child : job.children()) child.cancel();
        job.on_completion([&](const Outcome&) { ++handlers; });
        EXPECT_EQ(job.name(), "n");
        used.count_down();
      });
    }
    used.wait();
    run_blocking(job.join());
    spin_until([&] { return handlers == 2; });
  }
}

TEST_F(Lifetimes, AScopeThatIsABranchDropsItsClosureAsItEnds) {
  auto held = std::make_shared<int>();
  const std::weak_ptr<int> watch = held;
  const auto look_later = [&]() -> Task<bool> {
    co_await yield();
    co_return watch.expired();
  };
  const auto [first, has_gone] =
      run_blocking(await_all(with_timeout(1h, [own = std::move(held)] { return *own; }), look_later));
  EXPECT_TRUE(has_gone);
}

}  // namespace
}  // namespace weft
