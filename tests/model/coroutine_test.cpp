// Real coroutines: the decision of a callback's wait and of with_context, and a job's attach, cancel and complete.
#include <array>
#include <stdexcept>
#include <weft/builders/await_all.hpp>
#include <weft/builders/scopes.hpp>
#include <weft/builders/waiting.hpp>
#include <weft/continuation/suspend.hpp>

#include "expect.hpp"
#include "on_two_workers.hpp"
#include "scope_model.hpp"

namespace model {
namespace {

using weft::Dispatcher;
using weft::Job;
using weft::Scope;
using weft::Start;
using weft::Task;

/// A value that shows a race between its writer and its reader or destructor, and a leak or a double free.
struct Payload : weft::detail::Pooled {
  Payload() { number.write(42); }

  Plain<int> number;
};

using Value = std::unique_ptr<Payload>;

/// A coroutine suspends, while one thread resumes it or drops its continuation, and another cancels it.
template <bool Stoppable>
class Callback : public ScopeModel {
  Task<> wait() {
    const auto block = [this](const weft::CancellableContinuation<Value>& continuation) {
      block_ran_ = true;
      continuation_ = continuation;
      registered_.open();
      if (has_handler_) continuation.on_cancellation([this] { handler_runs_.write(handler_runs_.read() + 1); });
    };
    weft::Result<Value> result;
    if constexpr (Stoppable) {
      result = co_await weft::attempt(weft::suspend_stoppable<Value>(block));
      if (block_ran_) require(callback_came_.read(), "it went on before its callback");
    } else {
      result = co_await weft::attempt(weft::suspend_cancellable<Value>(block));
      if (result.is_cancelled() && has_handler_)
        require(handler_runs_.read() == 1, "it was cancelled without its handler");
      if (result.ok()) require(handler_runs_.read() == 0, "the handler ran, yet the value was delivered");
    }
    require(handler_runs_.read() <= 1, "the handler ran twice");
    require(!result.is_failure() || callback_ == Drops, "it failed without a cause");
    if (result.ok()) require(result.value()->number.read() == 42, "the value is wrong");
  }

  void thread(unsigned index) override {
    if (index == 0) {
      job_.start();
      if (!block_ran_) registered_.open();
    } else if (index == 1) {
      job_.cancel();
    } else if (callback_ != NeverComes) {
      registered_.wait();
      callback_came_.write(true);
      const auto continuation = std::move(continuation_);
      if (continuation && callback_ == Resumes) continuation.resume(std::make_unique<Payload>());
    }
  }

  enum : unsigned { Resumes, Drops, NeverComes };

  const bool has_handler_ = choose(2) != 0;  // Only then does cancellation reach the block while it runs.
  const unsigned callback_ = choose(Stoppable ? 2 : 3);
  bool block_ran_ = false;
  weft::CancellableContinuation<Value> continuation_;
  Latch registered_;
  Plain<bool> callback_came_;
  Plain<int> handler_runs_;
  Job job_ = scope_.launch(Start::Lazy, wait());
};

/// with_context() to another thread, which may end the block before the caller has suspended. A third cancels.
class WithContext : public ScopeModel {
  struct Elsewhere final : weft::DispatcherBase {
    explicit Elsewhere(WithContext& owner) : model(owner) {}

    void dispatch(weft::DispatchedTask& task) override {
      model.block_ = &task;
      model.dispatched_.open();
    }

    WithContext& model;
  };

  Task<> call() {
    callers_local_.write(1);
    const Dispatcher elsewhere = weft::make_dispatcher<Elsewhere>(*this);
    auto result = co_await weft::attempt(weft::with_context(elsewhere, [] { return std::make_unique<Payload>(); }));
    callers_local_.write(callers_local_.read() + 1);
    require(callers_local_.read() == 2, "the caller went on twice");
    require(result.ok() ? result.value()->number.read() == 42 : result.is_cancelled(), "the result is wrong");
  }

  void thread(unsigned index) override {
    if (index == 0) {
      job_.start();
      if (block_ == nullptr) dispatched_.open();
    } else if (index == 1) {
      dispatched_.wait();
      if (block_ != nullptr) block_->run();
    } else {
      job_.cancel();
    }
  }

  weft::DispatchedTask* block_ = nullptr;
  Latch dispatched_;
  Plain<int> callers_local_;
  Job job_ = scope_.launch(Start::Lazy, call());
};

/// A parent whose block waits for `gate_`, and whose scope other threads can launch in.
class Family : public ScopeModel {
 protected:
  Task<> wait_for_gate() { co_await gate_; }

  weft::CompletableDeferred<> gate_;
  Job parent_ = scope_.launch(wait_for_gate());
  Scope parents_scope_ = weft::detail::Access<Scope>::of(weft::detail::core_of(parent_));
};

/// A launch races with its parent's completion: the child is waited for, or never runs (kotlinx.coroutines 3893).
/// A third thread looks on.
class AttachOrComplete : public Family {
  void thread(unsigned index) override {
    if (index == 0) {
      gate_.complete();
    } else if (index == 1) {
      const Job child = parents_scope_.launch([this] {
        require(!parent_.is_completed(), "a parent ended before its child");
        child_ran_.write(true);
      });
      require(child.is_cancelled() != child_ran_.read(), "a child neither ran nor was cancelled");
    } else {
      if (parent_.is_completed()) child_ran_.read();
      parent_.on_completion([this](const weft::Outcome& /*outcome*/) {
        child_ran_.read();
        ++handler_runs_;
      });
    }
  }

  void after() override {
    require(handler_runs_ == 1, "a completion handler did not run once");
    Family::after();
  }

  Plain<bool> child_ran_;
  int handler_runs_ = 0;
};

/// A launch races with its parent's cancellation and a sibling's failure: the child, which would otherwise wait for
/// ever, ends; and the failure is reported once.
class AttachOrCancel : public ScopeModel {
  Task<> fail() {
    co_await weft::suspend_coroutine([this](const weft::Continuation<>& continuation) { failing_ = continuation; });
  }

  void thread(unsigned index) override {
    if (index == 0) {
      std::exchange(parent_, {}).cancel();
    } else if (index == 1) {
      std::exchange(parents_scope_, {}).launch(weft::await_cancellation());
    } else {
      std::exchange(failing_, {}).resume_with_exception(std::runtime_error("failed"));
    }
  }

  void after() override {
    ScopeModel::after();
    require(reports_ == 1, "the failure was not reported once");
  }

  int reports_ = 0;
  weft::Continuation<> failing_;
  Scope parents_scope_;
  Job parent_ =
      scope_.launch(weft::ExceptionHandler([this](const auto&, const auto&) { ++reports_; }), [this](Scope& scope) {
        parents_scope_ = scope;
        scope.launch(fail());
      });
};

/// A coroutine awaits a Deferred, while one thread completes that and another cancels the awaiter. Each drops its
/// handles as soon as it can, so any of them may free either job.
class AwaitOrCancel : public ScopeModel {
  static Task<> await(weft::Deferred<Value> deferred) {
    auto result = co_await weft::attempt(std::move(deferred));
    require(result.ok() ? result.value()->number.read() == 42 : result.is_cancelled(), "the result is wrong");
  }

  void thread(unsigned index) override {
    if (index == 0) {
      std::exchange(to_start_, {}).start();
    } else if (index == 1) {
      std::exchange(to_cancel_, {}).cancel();
    } else {
      const auto deferred = std::move(deferred_);
      deferred.complete(std::make_unique<Payload>());
    }
  }

  weft::CompletableDeferred<Value> deferred_;
  Job to_start_ = scope_.launch(Start::Lazy, await(deferred_));
  Job to_cancel_ = to_start_;
};

/// A child's last handle is dropped while the child completes, and a third thread holds only its memory. The result
/// borrows from the parent's scope, so it must be gone when the parent has completed and the handle has been dropped.
class LastHandle : public Family {
  struct Lease {
    explicit Lease(LastHandle& owner) : model(&owner) {}
    Lease(Lease&& other) noexcept : model(std::exchange(other.model, nullptr)) {}
    ~Lease() {
      if (model != nullptr) model->drops_.write(model->drops_.read() + 1);
    }
    LastHandle* model;
  };

  Task<Lease> lend() {
    memory_ = co_await weft::current_context();
    co_await gate_;
    co_return Lease(*this);
  }

  void thread(unsigned index) override {
    if (index == 0) gate_.complete();
    if (index == 1) child_ = {};
    if (index == 2 && choose(2) == 0) memory_ = {};
  }

  void after() override {
    require(drops_.read() == 1, "the result outlived its scope");
    Family::after();
  }

  Plain<int> drops_;
  weft::Context memory_;
  weft::Deferred<Lease> child_ = parents_scope_.async(lend());
};

/// Children that are biased, stolen, revoked, put in cohorts, or called by the parent that awaits them.
class Siblings : public OnTwoWorkers {
  Task<int> child(unsigned index) {
    if (choose(4) == 0) co_await weft::yield();
    require(!ran_[index].read(), "a child ran twice");
    ran_[index].write(true);
    co_return 1;
  }

  Task<> count() override {
    const auto first = co_await weft::attempt(weft::coroutine_scope([this](Scope& scope) -> Task<int> {
      const weft::Deferred<int> awaited = scope.async(child(0));
      for (unsigned index = 1; index < ran_.size(); ++index) scope.launch(child(index));
      under_way_.open();
      if (choose(2) == 0) co_return 1;
      co_return co_await awaited + co_await scope.async([] { return 0; });
    }));
    require(first.ok() ? first.value() == 1 : cancels_, "the result is wrong");
    for (Plain<bool>& ran : ran_) require(ran.read() || !first.ok(), "a scope ended before its child");
  }

  std::array<Plain<bool>, 4> ran_;
};

/// await_all(), whose branches share a job unless one is stolen, suspends, fails or is cancelled.
class ForkJoin : public OnTwoWorkers {
  Task<int> count_leaves(int depth) {
    if (depth == 0) {
      under_way_.open();
      const unsigned deed = choose(8);
      if (deed == 0) co_await weft::yield();
      if (deed == 1) {
        failed_ = true;
        throw std::runtime_error("failed");
      }
      co_return 1;
    }
    const auto [left, right] = co_await weft::await_all(count_leaves(depth - 1), count_leaves(depth - 1));
    co_return left + right;
  }

  Task<> count() override {
    auto leaves = co_await weft::attempt(count_leaves(2));
    require(leaves.is_failure() == failed_, "a failure vanished");
    require(leaves.ok() ? leaves.value() == 4 : failed_ || cancels_, "the result is wrong");
  }

  bool failed_ = false;
};

/// A branch fails, and the others wait for ever unless that stops them, whether or not they have begun.
class FailingFork : public OnTwoWorkers {
  Task<> fail() {
    under_way_.open();
    throw std::runtime_error("failed");
    co_return;
  }

  Task<> count() override {
    const auto forever = [] { return weft::await_cancellation(); };
    const auto ending = co_await weft::attempt(weft::await_all(fail(), forever, forever, forever));
    require(ending.is_failure() || cancels_, "a failure vanished");
  }
};

/// A branch forks again and again, so that its cached job meets the failures of its own forks, and the canceller.
class RepeatedForks : public OnTwoWorkers {
  static Task<> fail_if(bool fails) {
    if (fails) throw std::runtime_error("failed");
    co_return;
  }

  Task<> fork_repeatedly() {
    under_way_.open();
    for (int round = 0; round < 3; ++round) {
      const bool fails = choose(2) == 0;
      const auto ending = co_await weft::attempt(weft::await_all(fail_if(false), fail_if(fails)));
      require(cancels_ || ending.ok() != fails, "the result is wrong");
    }
    if (cancels_) co_await weft::await_all(weft::await_cancellation(), weft::await_cancellation());
  }

  Task<> count() override { co_await weft::await_all(fork_repeatedly()); }
};

const Search kSearch = Search::random(20'000);
constexpr const char* kMemoryFault = "DATA RACE|after it was destroyed|freed twice|never freed";

template <class M>
void expect_holds_in_both_searches() {
  expect_holds<M>(Search::exhaustive(1));
  expect_holds<M>(kSearch);
}

TEST(SafeContinuation, GoesOnOnceWhoeverComesFirst) { expect_holds_in_both_searches<Callback<false>>(); }

TEST(SafeContinuation, WaitsForAStoppedOperation) { expect_holds_in_both_searches<Callback<true>>(); }

TEST(SafeContinuation, CatchesWeakenedOrders) {
  expect_caught<Callback<false>>(kSearch, "decision_does_not_release", "DATA RACE");
  expect_caught<Callback<false>>(kSearch, "leave_is_relaxed", kMemoryFault);
}

TEST(SafeContinuation, CatchesMissingChecks) {
  expect_caught<Callback<false>>(kSearch, "suspend_ignores_interrupt", "never ended");
  expect_caught<Callback<false>>(kSearch, "update_ignores_lock", "never ended|DEADLOCK|freed twice");
  expect_caught<Callback<false>>(kSearch, "resume_ignores_pin", kMemoryFault);
  expect_caught<Callback<false>>(kSearch, "listener_ignores_pin", "");
  expect_caught<Callback<false>>(kSearch, "resume_ignores_cancellation", kMemoryFault);
}

TEST(WithContext, ResumesItsCallerOnce) { expect_holds_in_both_searches<WithContext>(); }

TEST(WithContext, CatchesAMissingCheck) {
  expect_caught<WithContext>(kSearch, "suspend_ignores_early_resume", "never ended");
}

TEST(Job, WaitsForAChildOrNeverRunsIt) { expect_holds_in_both_searches<AttachOrComplete>(); }

TEST(Job, CancelsALateChildAndReportsAFailureOnce) { expect_holds_in_both_searches<AttachOrCancel>(); }

TEST(Job, IsAwaitedOrCancelledAndFreedOnce) { expect_holds_in_both_searches<AwaitOrCancel>(); }

TEST(Job, CatchesMissingChecks) {
  expect_caught<AttachOrComplete>(kSearch, "attach_ignores_seal", "before its child|DATA RACE");
  expect_caught<AttachOrComplete>(kSearch, "seal_ignores_children", "before its child|DATA RACE");
  expect_caught<AttachOrComplete>(kSearch, "hook_ignores_completion", "did not run once");
  expect_caught<AttachOrCancel>(kSearch, "attach_ignores_cancellation", "never ended");
}

TEST(Job, CatchesAWeakenedOrder) { expect_caught<AttachOrComplete>(kSearch, "unlock_is_relaxed", "DATA RACE"); }
TEST(Job, DropsItsResultWithItsLastHandle) { expect_holds_in_both_searches<LastHandle>(); }
TEST(Job, CatchesAResultThatStays) { expect_caught<LastHandle>(kSearch, "unread_result_stays", "outlived its scope"); }

const Search kPoolSearch = Search::random(10'000);
constexpr const char* kAnyFault = "DATA RACE|CRASH|destroyed|freed|DEADLOCK|LIVELOCK|twice|wrong|before its child";

TEST(Siblings, AllLeaveBeforeTheirParentEnds) { expect_holds<Siblings>(kPoolSearch); }
TEST(Siblings, CatchesMissingChecks) {
  expect_caught<Siblings>(kPoolSearch, "queue_ignores_revocation", kAnyFault);
  expect_caught<Siblings>(kPoolSearch, "lock_ignores_bias", kAnyFault);
}

TEST(ForkJoin, GivesTheValuesOrTheFailure) { expect_holds<ForkJoin>(kPoolSearch); }
TEST(ForkJoin, StopsEveryBranchOnAFailure) { expect_holds<FailingFork>(kPoolSearch); }
TEST(ForkJoin, ReusesAJobOnlyIfNothingHasReachedIt) { expect_holds<RepeatedForks>(kPoolSearch); }
TEST(ForkJoin, CatchesABranchThatIsNotStopped) {
  expect_caught<FailingFork>(kPoolSearch, "late_branch_is_not_stopped", "DEADLOCK|LIVELOCK");
}

}  // namespace
}  // namespace model
