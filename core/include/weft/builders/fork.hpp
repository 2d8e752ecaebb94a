// The mechanism behind await_all() and race(): children that become jobs only when they have to.
//
// Most branches of a fork-join tree compute, fork again and return; they never wait, fail or ask who they are. On a
// pool's CPU dispatcher such a branch is only a Runnable in the caller's frame, and joining is one counter. The first
// time a branch needs a job, it makes one for itself, one for its fork (the group, an ordinary scope) and so on up to
// the nearest real job, its anchor. From there the job tree's rules apply.
//
// A branch with no job cannot be marked cancelled, so each looks at its anchor as it starts: if that is cancelled, or
// any branch below it has become a job and so might have failed, the branch becomes a job too and sees the truth.
#pragma once

#include <atomic>
#include <cstddef>
#include <utility>
#include <weft/builders/scope_call.hpp>

namespace weft::detail {

class Fork;

class Branch : public Strand {
 public:
  void run() noexcept final;
  void run_on_worker() noexcept final;
  void enter() noexcept final;

  virtual void begin() noexcept = 0;
  virtual Outcome& outcome() noexcept = 0;

 protected:
  Branch() noexcept : Strand(true) {}  // Fork::enlist() fills it in.
  Branch(const Branch& /*other*/) noexcept : Branch() {}
  ~Branch() = default;

  /// Strand::end(), given whether the block ended well.
  void end_as(bool well) noexcept { (well && job_ == nullptr) ? pass_on() : end_slow(); }

 private:
  friend class Fork;
  class AsJob;

  Coroutine& branch_coroutine() final;
  bool try_become_job() noexcept;
  void enter_slow() noexcept;
  void end_slow() noexcept;
  void pass_on() noexcept;

  // Itself, and those that ran before it on its thread and left their arrival to it. They are few, since a worker's
  // next poll ends the row.
  std::uint16_t arrivals_ = 1;
  Fork* fork_;
  Branch* previous_;        // Spawned just before it.
  JobCore* job_ = nullptr;  // Written under the anchor's fork_lock(), by this branch or by one that it is waiting for.
};

template <class B>
class BlockBranch final : public Branch {
 public:
  explicit BlockBranch(B&& block) : block_(std::move(block)) {}

  void begin() noexcept override { block_.begin(*this, result); }
  void end() noexcept override { end_as(result.ok()); }
  Outcome& outcome() noexcept override { return result; }

  Result<BlockValue<B>> result;

 private:
  Block<B> block_;
};

/// An operation calls open(), then enlist() for each branch, then start_branches() with the last.
class Fork : public ScopeCall {
 protected:
  Fork() noexcept {}  // NOLINT(modernize-use-equals-default): open() fills it in.
  Fork(Fork&& /*other*/) noexcept : Fork() {}
  ~Fork() = default;

  /// `count` is at least 1. With `as_jobs`, every branch is a job from the start. May throw.
  [[gnu::always_inline]] void open(Frame& caller, std::size_t count, bool as_jobs) {
    caller_ = &caller;
    pending_.store(count, std::memory_order_relaxed);  // Published by each branch's dispatch.
    const Strand& strand = *caller.strand;
    if (as_jobs || !strand.is_branch() || static_cast<const Branch&>(strand).job_ != nullptr) [[unlikely]] {
      return open_below_job(as_jobs);
    }
    anchor_ = static_cast<const Branch&>(strand).fork_->anchor_;
  }

  /// `previous` is the branch enlisted before this one, or null.
  void enlist(Branch& branch, Branch* previous) noexcept {
    branch.fork_ = this;
    branch.previous_ = previous;
  }

  /// Dispatches the `count` branches. On a pool, the last runs in place.
  template <class B>
  [[gnu::always_inline]] void start_branches(BlockBranch<B>& last, std::size_t count) noexcept {
    if (count == 2) {
      dispatch_one(*last.previous_);
    } else if (count > 2) {
      dispatch(*last.previous_, count - 1);
    }
    if (lazy_ && anchor_is_calm()) [[likely]] {
      return last.begin();
    }
    join_slow(last);
  }

  /// Whether the branches' values do not count, and the caller gets error().
  bool is_spoilt() const noexcept {
    if (job_) [[unlikely]] {
      return job_->is_cancelled() || caller_cancelled();
    }
    return anchor_->is(JobCore::Cancelling | JobCore::ForkCancelled);
  }
  Result<> error() const noexcept;

  /// A branch's job has been sealed, with no failure. If it ended well, this is called only with `as_jobs`.
  virtual void branch_ended(Branch& branch, bool well) noexcept;

 private:
  friend class Branch;

  Branch* parent_branch() const noexcept {
    return caller_->strand->is_branch() ? static_cast<Branch*>(caller_->strand) : nullptr;
  }

  bool anchor_is_calm() const noexcept {
    return !anchor_->is(JobCore::Cancelling | JobCore::ForkHasJobs | JobCore::ForkCancelled);
  }

  void open_below_job(bool as_jobs);
  void dispatch(Branch& newest, std::size_t count) noexcept;
  void dispatch_one(Branch& branch) noexcept;
  void dispatch_each(Branch& newest) noexcept;
  void spawn_slow(Branch& branch) noexcept;
  void join_slow(Branch& last) noexcept;
  void make_group(JobCore& parent);
  void arrive(std::size_t count) noexcept;
  void end_group() noexcept;

  /// Else every branch is a job from the start. A branch with no job runs only on a worker of its anchor's pool.
  bool lazy_ = true;
  JobCore* anchor_;
  std::atomic<std::size_t> pending_{0};
};

}  // namespace weft::detail
