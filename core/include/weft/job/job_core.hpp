#pragma once

#include <exception>
#include <type_traits>
#include <vector>
#include <weft/continuation/ring.hpp>
#include <weft/dispatch/dispatched_continuation.hpp>

namespace weft::detail {

class JobCore;
class StateLock;

/// The std::stop_source of a block that took a std::stop_token.
class StopSource : public Shared {
 public:
  virtual void request_stop() noexcept = 0;
};

/// Something in a job's list: a waiter or handler, told after the job has completed; or a resource, freed before.
class Hook : public RingNode<Hook> {
 public:
  /// With no lock held. The hook has left the list.
  virtual void job_ended(JobCore& job) noexcept = 0;
  virtual bool is_resource() const noexcept { return false; }
  virtual StopSource* stop_source() noexcept { return nullptr; }
  /// If it stands for an open cohort of the worker with this bias, or with null of any worker.
  virtual JobCore* open_cohort(const Bias* /*owner*/) noexcept { return nullptr; }

 protected:
  ~Hook() = default;
};

/// A node of the job tree. Every child is one: of launch(), async(), a scope, await_all() or race().
///
/// A job's StateLock guards its state, its hooks and its list of children, their links included. A parent's lock is
/// taken before a child's. The ancestors of a shared job are shared, so the children of a biased one are biased. A
/// parent outlives its children's membership, so a child needs no reference to it, and borrows its context. Cancelling
/// and completing are loops: the depth of the tree costs no stack.
///
/// job_state.hpp has the table of states and every transition; attach.hpp the start of a job's life, job_cancel.cpp
/// cancellation, and job_complete.cpp the end.
class JobCore : public DispatchedContinuation, public RingNode<JobCore> {
 public:
  static constexpr KindBits kSupervisor{1U << 3};   ///< Its children fail alone.
  static constexpr KindBits kScoped{1U << 4};       ///< It is a ScopeJob: its outcome goes to its parent's ScopeCall.
  static constexpr KindBits kLaunched{1U << 5};     ///< Nobody can await its failure, so it goes to a handler.
  static constexpr KindBits kShielded{1U << 6};     ///< Its parent's cancellation passes it by.
  static constexpr KindBits kUnderShield{1U << 7};  ///< It or an ancestor is shielded.
  static constexpr KindBits kRoot{1U << 8};         ///< The unseen parent of jobs that have none.
  static constexpr KindBits kCohort{1U << 9};       ///< The unseen parent of some of a wide parent's children.
  /// It runs beside its parent, with a block of its own: what the probes call a coroutine. If Scoped, it is a branch.
  static constexpr KindBits kConcurrent{1U << 10};
  static constexpr KindBits kOwnsDispatcher{1U << 11};   ///< Else it borrows its parent's.
  static constexpr KindBits kOwnsElements{1U << 12};     ///< Likewise.
  static constexpr KindBits kExtendsElements{1U << 13};  ///< It owns a set that borrows from its parent's.
  static constexpr KindBits kBackground{1U << 15};       ///< It is cancelled once only such children are left.

  // Its life.
  static constexpr StateBits kUnstarted{1U << 12};  ///< Lazy, and not yet started.
  static constexpr StateBits kOpen{1U << 13};       ///< It has no block, and is active until closed or cancelled.
  static constexpr StateBits kClosed{1U << 14};     ///< It takes no more children.
  static constexpr StateBits kAbandoned{1U << 15};  ///< Cancelled before its block could begin: the canceller ends it.
  static constexpr StateBits kBodyDone{1U << 16};
  static constexpr StateBits kSealed{1U << 17};  ///< Its outcome is fixed.

  // What it has.
  static constexpr StateBits kNeedsCleanup{1U << 18};     ///< A closure or resources to free when it is sealed.
  static constexpr StateBits kHoldsResult{1U << 19};      ///< A value with a destructor, or a failure.
  static constexpr StateBits kHasStopSource{1U << 20};    ///< Its block took a std::stop_token.
  static constexpr StateBits kHasHandlers{1U << 21};      ///< Its outcome may be read with no handle.
  static constexpr StateBits kAwaitedByParent{1U << 22};  ///< One of its hooks is its parent's wait.

  // How it ended.
  static constexpr StateBits kFailedFirst{1U << 23};  ///< A failure, not a cancellation, was the first cause.
  static constexpr StateBits kTimedOut{1U << 24};     ///< Its own timer was the first cause.
  static constexpr StateBits kLostChild{1U << 25};    ///< Its cancellation reached an active child that is no scope.
  static constexpr StateBits kUnanswered{1U << 26};   ///< No parent or handler has taken its failure.
  static constexpr StateBits kObserved{1U << 27};     ///< Its failure has been thrown to an awaiter, or reported.
  static constexpr StateBits kConsumed{1U << 28};     ///< An awaiter has taken its move-only value.
  static constexpr StateBits kVisited{1U << 29};      ///< Its parent's cancellation has been here.
  static constexpr StateBits kChildrenCancelled{1U << 30};  ///< By cancel_children(), since its last fork began.
  static constexpr StateBits kDoomed{1U << 31};  ///< A cancellation that has to reach others first is on its way.

  /// Makes this a child of `parent`, with the parent's context plus `extra`, which may be null. If the parent takes no
  /// more children, this completes as cancelled instead, and the result is false. Unless it is Scoped, it ends so too
  /// if this throws.
  bool attach(JobCore& parent, const Context* extra);
  /// The same for one of the kind Background.
  bool attach_in_background(JobCore& parent, const Context* extra);
  /// The first dispatch of one that has been attached.
  void launch(Placement placement) noexcept;
  /// What those two are made of, for the builders to inline. They are in attach.hpp.
  bool attach_inline(JobCore& parent, const Context* extra);
  bool link_to(JobCore& parent, DispatcherCore* own_dispatcher) noexcept;
  void launch_inline(Placement placement) noexcept;

  /// Starts a lazy job. False if it had started, or been cancelled.
  bool start() noexcept;

  /// Cancels the children, in the order they were launched; then this job's own wait; then, for a failure, the parent.
  /// `reason` is added to the state if this is the first cause.
  void cancel(const std::exception_ptr& failure = nullptr, StateBits reason = {}) noexcept;
  void cancel_children();
  void abort(const std::exception_ptr& failure) noexcept final { cancel(failure); }
  void let_cancellation_catch_up() noexcept final;

  /// The children that have not completed, but for those of the kinds `left_out`.
  std::vector<Ref<JobCore>> children(KindBits left_out = {}) const;
  /// Whether all of its tree that is on `here`, if any, waits for one scope elsewhere, and so has nothing to run.
  bool only_waits_outside(const DispatcherCore& here) const noexcept;
  /// Only before completion.
  JobCore* parent() const noexcept {
    JobCore* above = parent_;
    while (above != nullptr && above->is(kCohort)) above = above->parent_;
    return above;
  }

  /// The block has ended like this. `in_loop` says that the caller is the job's own end().
  void end_body(const Outcome& outcome, bool in_loop) noexcept;

  /// Makes an Open job refuse new children, and complete when the last has.
  void close() noexcept;

  /// Fixes the outcome of an Open job with no children. If true, the caller must call complete_with().
  bool try_seal_open() noexcept;
  void complete_with(const Outcome& outcome) noexcept;

  /// False if the job has completed, and the hook was not added.
  bool add_hook(Hook& hook) noexcept;
  /// False if the hook has been taken to be told.
  bool remove_hook(Hook& hook) noexcept;
  /// Resources are freed newest first. False if the job is sealed, and the resource was not added.
  bool add_resource(Hook& resource) noexcept;

  /// Has the source stopped when the job is cancelled. Only from the job's own block.
  void add_stop_source(StopSource& source);

  /// The caller keeps the job alive meanwhile. The last handle takes the result with it, and cancels a lazy job.
  void add_handle() noexcept;
  void drop_handle() noexcept;
  bool has_one_handle() const noexcept { return state().handles() == 1; }

  bool is_active() const noexcept { return !is(kUnstarted | kCancelling | kCompleted); }

  /// From the job itself: whether it is cancelled, or a cancellation is on its way to it.
  bool is_being_cancelled() const noexcept;

  /// Only after completion.
  Result<> outcome() const noexcept {
    return is_cancelled() ? Result<>::from_exception(failure_) : Result<>::success();
  }

  /// The failure that the job is ending with, as far as that is settled; else null.
  std::exception_ptr settled_failure() const noexcept;
  /// The same for an awaiter, which holds a handle and is about to throw it. The last to be able to ask takes it along,
  /// so that the exception is destroyed where it is caught, and not by whichever thread lets go of the job last.
  std::exception_ptr observe_failure() noexcept;

  /// Sets bits that only record something, and returns the state before.
  State note(StateBits bits, StateBits cleared = {}) noexcept;

 protected:
  JobCore(KindBits kind, State state, std::source_location site) noexcept : DispatchedContinuation(state, kind, site) {}
  ~JobCore() override {
    if (elements_ != nullptr || is(kUnanswered)) [[unlikely]] {
      drop_remains();
    }
  }

  /// From the destructor of an Open job with no parent: if nobody completed it, tells its handlers that it is
  /// cancelled.
  void end_unreachable() noexcept;

  /// These two are for a job with no block.
  Next begin() noexcept override { return next_of(*this); }
  void end() noexcept override {}
  /// After sealing, if it needs cleanup or is cancelled: frees the closure.
  virtual void clean_up() noexcept {}
  /// Nobody can read the value any more.
  virtual void drop_value() noexcept {}

  std::exception_ptr failure_;  // The first. Constant once it is sealed.

 private:
  friend class Fork;
  friend class Inspector;
  friend class JobWait;

  static constexpr std::int32_t kDismissed = INT32_MIN;  // For `background_`.

  void unbias(Bias& bias) noexcept final;
  Ref<const Elements> merge_elements(const JobCore& parent, const Elements& extra);
  void enrol(Residents& residents) noexcept;
  JobCore& choose_host(JobCore& parent) noexcept;
  JobCore& add_cohort(JobCore* open) noexcept;
  JobCore* find_open_cohort(const Bias* owner) const noexcept;
  bool try_open_cohort(JobCore& cohort, Hook& resource) noexcept;
  void close_cohorts() noexcept;
  void end_unattached() noexcept;
  void launch_elsewhere(Placement placement) noexcept;

  /// What is left of cancelling a job once its lock is given back.
  enum class Interruption : std::uint8_t { Done, EndWait, Walk };

  Interruption interrupt(State& state) noexcept;
  bool mark_failed(const std::exception_ptr& failure) noexcept;
  JobCore* cancel_next_child() noexcept;
  void spread_cancellation() noexcept;
  void stop_body() noexcept;
  bool fails_parent() const noexcept { return parent_ != nullptr && !parent()->is(kSupervisor); }

  /// Under the lock. If true, it has been pinned, and the caller must call dismiss_background() with no lock held.
  bool try_dismiss_background(State state) noexcept {
    if (background_ <= 0 || static_cast<std::uint32_t>(background_) != width_ || !state.is(kBodyDone)) return false;
    background_ = kDismissed;
    ++pins_;
    return true;
  }
  void dismiss_background() noexcept;

  void end_body_slowly(const Outcome& outcome, bool in_loop) noexcept;
  void complete_in_group(bool in_loop) noexcept;
  void complete_upwards(bool in_loop) noexcept;
  void complete_ancestors() noexcept;
  JobCore* complete(bool in_loop) noexcept;
  void tell_hooks(Hook* hook, bool more) noexcept;
  void free_context(const Elements* elements, bool in_loop) noexcept;
  JobCore* lock_and_leave(bool resumes_parent, bool in_loop) noexcept;
  JobCore* leave(JobCore* parent, StateLock& lock, StateLock& above, bool resumes_parent, bool in_loop) noexcept;
  void free_closure_and_report(bool has_resources) noexcept;
  void drop_result() noexcept;
  void drop_remains() noexcept;
  void report_unobserved() noexcept;

  JobCore* parent_ = nullptr;
  Ring<JobCore> children_;
  Ring<Hook> hooks_;             // Resources, then the rest.
  std::uint32_t width_ = 0;      // The length of `children_`.
  std::int32_t background_ = 0;  // See background.cpp.
};

/// Every Coroutine is one.
inline JobCore& job_of(Coroutine& coroutine) noexcept { return static_cast<JobCore&>(coroutine); }

/// What `waiter` gets when what it waited for has been cancelled: AwaitedCancelled, or null for Cancelled.
std::exception_ptr awaited_cancellation(const Coroutine& waiter) noexcept;

/// What a Job holds. A plain Ref keeps only a job's memory.
struct Handled {
  static void take(JobCore& job) noexcept { job.add_handle(); }
  static void drop(JobCore& job) noexcept { job.drop_handle(); }
};
template <class J = JobCore>
using Handle = Ref<J, Handled>;

/// A job and the result of its block. It starts with one handle.
template <class T>
class ResultJob : public JobCore {
 public:
  ResultJob(KindBits kind, StateBits state, std::source_location site) noexcept
      : JobCore(kind, State(kHasDestructor ? state | kHoldsResult : state, 1), site) {}

  [[no_unique_address]] Result<T> result;  // A small block fits in its padding.

 protected:
  static constexpr bool kHasDestructor = !std::is_void_v<T> && !std::is_trivially_destructible_v<T>;

  void drop_value() noexcept final { result.set_cancelled(); }
};

}  // namespace weft::detail
