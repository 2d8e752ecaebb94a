#pragma once

#include <cstdint>
#include <exception>
#include <stop_token>
#include <vector>
#include <weft/continuation/ring.hpp>
#include <weft/dispatch/dispatched_continuation.hpp>

namespace weft::detail {

class JobCore;

/// Something in a job's list: a waiter or handler, told after the job has completed; or a resource, freed before.
class Hook : public RingNode<Hook> {
 public:
  /// With no lock held. The hook has left the list.
  virtual void job_ended(JobCore& job) noexcept = 0;
  virtual bool is_resource() const noexcept { return false; }
  virtual std::stop_source* stop_source() noexcept { return nullptr; }
  /// Not null if all that job_ended() does is to resume this.
  virtual Wait* plain_wait() noexcept { return nullptr; }

 protected:
  ~Hook() = default;
};

/// A node of the job tree. Every coroutine and every scope is one.
///
///   state        bits                     is_active  is_cancelled  is_completed
///   new          Unstarted                no         no            no
///   active       (BodyDone)               yes        no            no
///   cancelling   Cancelling (BodyDone)    no         yes           no
///   completed    Sealed Completed         no         no            yes
///   cancelled    the same, Cancelling     no         yes           yes
///
/// A job is sealed, which fixes its outcome and bars new children, when its body is done and its last child has left.
/// The one thread that seals it then frees its closure and resources, reports its failure, marks it Completed, runs
/// its hooks and takes it out of its parent, in that order.
///
/// A job's lock guards its state, its hooks and its list of children, their links included. A parent's lock is taken
/// before a child's, and no user code runs under either. A parent outlives its children's membership, so a child
/// needs no reference to it. Cancelling and completing are loops: the depth of the tree costs no stack.
///
/// job_tree.cpp has attaching, job_cancel.cpp cancellation, job_complete.cpp completion, and job_leave.cpp leaving.
class JobCore : public DispatchedContinuation, public RingNode<JobCore> {
 public:
  /// Makes this a child of `parent`, with the parent's context plus `extra`, which may be null. If the parent takes no
  /// more children, this completes as cancelled instead, and the result is false. It ends so too if this throws.
  bool attach(JobCore& parent, const Context* extra);

  /// The same with no context to add, inlined: only for sources that include job/attach.hpp. False, with nothing done,
  /// if the parent's lock is held, it has thread-locals, or it is anything but active.
  bool try_attach_inline(JobCore& parent) noexcept;

  /// Starts a lazy job. False if it had started, or been cancelled.
  bool start() noexcept;

  /// Cancels the children, in the order they were launched; then this job's own wait; then, for a failure, the parent.
  /// `reason` is added to the state if this is the first cause.
  void cancel(const std::exception_ptr& failure = nullptr, std::uint32_t reason = 0) noexcept;
  void cancel_children();
  void abort(const std::exception_ptr& failure) noexcept final { cancel(failure); }

  /// The children that have not completed, shielded ones included.
  std::vector<Ref<JobCore>> children() const;
  /// Only before completion.
  JobCore* parent() const noexcept { return parent_; }

  /// The block has ended like this. `in_loop` says that the caller is the job's own Strand::end().
  void end_body(const Outcome& outcome, bool in_loop) noexcept;
  /// The same from Strand::end(), with a short cut for a job that has nothing to wait for, free or report.
  void end_in_loop(const Outcome& outcome) noexcept;

  /// Makes an Open job refuse new children, and complete when the last has.
  void close() noexcept;
  /// Fixes the outcome of an Open job with no children. If true, the caller must call complete_with().
  bool try_seal_open() noexcept;
  void complete_with(const Outcome& outcome) noexcept;

  /// False if the job has completed, and the hook was not added.
  bool add_hook(Hook& hook) noexcept {
    const SpinGuard guard(lock_);
    if (is(Completed)) return false;
    hooks_.push_back(hook);
    return true;
  }
  /// False if the hook has been taken to be told.
  bool remove_hook(Hook& hook) noexcept;
  /// Resources are freed newest first. False if the job is sealed, and the resource was not added.
  bool add_resource(Hook& resource) noexcept;
  /// A token that is stopped when the job is cancelled. Only from the job's own block.
  std::stop_token make_stop_token();

  /// Whether it has a block of its own, and is no scope: what the probes call a coroutine.
  virtual bool is_coroutine() const noexcept { return false; }

  bool is_active() const noexcept { return !is(Unstarted | Cancelling | Completed); }
  bool has_ended_well() const noexcept { return is(Completed) && !is_cancelled(); }
  /// Only after completion.
  Result<> outcome() const noexcept {
    return is_cancelled() ? Result<>::from_exception(failure_) : Result<>::success();
  }
  /// The failure that the job is ending with, as far as that is settled; else null.
  std::exception_ptr settled_failure() const noexcept;
  /// The same for an awaiter, which holds a handle and is about to throw it. The last to be able to ask takes it along,
  /// so that the exception is destroyed where it is caught, and not by whichever thread lets go of the job last.
  std::exception_ptr observe_failure() noexcept;

  /// Changes bits under the lock, and returns the state before.
  std::uint32_t update(std::uint32_t set, std::uint32_t clear = 0) noexcept;

  void run_on_worker() noexcept final;
  const void* family() const noexcept final;
  void enter() noexcept final {
    if (top_ != nullptr) return continue_with(*top_);
    if (is_cancelled() && !is(RunsAlways)) [[unlikely]] {
      return continue_at_end(*this);
    }
    begin();
  }

  /// Held while the branches below this job are being made into jobs.
  SpinLock& fork_lock() noexcept { return fork_lock_; }

 protected:
  /// With `self_ref` it stays alive until it has completed. Otherwise, whoever made it must see to that.
  JobCore(std::uint32_t kind, bool self_ref, std::source_location site) noexcept
      : DispatchedContinuation(kind, kHandleRef + (self_ref ? kSelfRef : 0), site) {}
  ~JobCore() override {
    if (is(Unanswered)) [[unlikely]] {
      report_unobserved();
    }
  }

  /// From the destructor of an Open job with no parent: if nobody completed it, tells its handlers that it is
  /// cancelled.
  void end_unreachable() noexcept;

  /// Starts the block: says what the resume loop continues with. The default is for a job with no block.
  virtual void begin() noexcept {}
  void end() noexcept override {}
  /// After sealing, if NeedsCleanup or Cancelling is set: frees the closure.
  virtual void clean_up() noexcept {}
  /// If HoldsValue is set and nobody can read the value any more.
  virtual void drop_value() noexcept {}
  /// For a Scoped job, last of all: lets the caller go on.
  virtual void resume_caller(bool /*in_loop*/) noexcept {}

 private:
  friend class Inspector;

  void adopt_context(const JobCore& parent, const ContextParts& extra);
  void link_to(JobCore& parent, std::uint32_t theirs) noexcept;
  void end_unattached() noexcept;

  bool mark_cancelled(const std::exception_ptr& failure, std::uint32_t reason) noexcept;
  bool mark_locked(std::uint32_t reason) noexcept;
  JobCore* cancel_next_child() noexcept;
  void spread_cancellation() noexcept;
  void stop_body() noexcept;
  bool fails_parent() const noexcept { return !is(Scoped) && parent_ != nullptr && !parent_->is(Supervisor); }

  /// Under the lock.
  bool try_seal() noexcept {
    if ((state() & (BodyDone | Sealed)) != BodyDone || !children_.empty()) return false;
    set_state(state() | Sealed);
    return true;
  }
  void end_locked(bool in_loop) noexcept;
  void complete_upwards(bool in_loop) noexcept;
  void complete_chain(bool in_loop) noexcept;
  void wind_down() noexcept;
  void publish_completion() noexcept;
  void tell_hooks() noexcept;

  void end_with_hooks() noexcept;
  void return_to_caller(bool in_loop) noexcept;
  void leave_in_loop() noexcept;
  bool try_linger() noexcept;
  bool try_go_on_with_sibling() noexcept;
  void stop_lingering() noexcept final;
  void leave_and_complete_parent(JobCore* siblings) noexcept;
  JobCore* leave_parent(JobCore* siblings) noexcept;
  void drop_result_within_parent() noexcept;
  bool release_self_unless_last() noexcept;
  void report_unobserved() noexcept;

  JobCore* parent_ = nullptr;
  Ring<JobCore> children_;
  Ring<Hook> hooks_;            // Resources, then the rest.
  std::exception_ptr failure_;  // The first. Constant once Sealed.
};

/// Every Coroutine is one.
inline JobCore& job_of(Coroutine& coroutine) noexcept { return static_cast<JobCore&>(coroutine); }

/// A job and the result of its block.
template <class T>
class ResultJob : public JobCore {
 public:
  ResultJob(std::uint32_t kind, bool self_ref, std::source_location site) noexcept
      : JobCore(kind | (kHasDestructor ? HoldsValue : 0U), self_ref, site) {}

  Result<T> result;

 protected:
  static constexpr bool kHasDestructor = !std::is_void_v<T> && !std::is_trivially_destructible_v<T>;

  void drop_value() noexcept final { result.set_cancelled(); }
};

}  // namespace weft::detail
