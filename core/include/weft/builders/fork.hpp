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
  void end() noexcept final;

  virtual void begin() noexcept = 0;
  virtual Outcome& outcome() noexcept = 0;

 protected:
  Branch() noexcept : Strand(true) {}
  Branch(const Branch&) = default;
  ~Branch() = default;

 private:
  friend class Fork;
  class AsJob;

  Coroutine& branch_coroutine() final;
  bool try_become_job() noexcept;

  Fork* fork_ = nullptr;
  JobCore* job_ = nullptr;  // Written under the anchor's fork_lock(), by this branch or by one that it is waiting for.
};

template <class B>
class BlockBranch final : public Branch {
 public:
  explicit BlockBranch(B&& block) : block_(std::move(block)) {}

  void begin() noexcept override { block_.begin(*this, result); }
  Outcome& outcome() noexcept override { return result; }

  Result<BlockValue<B>> result;

 private:
  Block<B> block_;
};

/// An operation calls open(), then spawn() for each branch but the last, then join_with() for that.
class Fork : public ScopeCall {
 protected:
  Fork() = default;
  Fork(Fork&& other) noexcept : ScopeCall(std::move(other)) {}
  ~Fork() = default;

  /// `count` is at least 1. With `as_jobs`, every branch is a job from the start. May throw.
  void open(Frame& caller, std::size_t count, bool as_jobs);
  void spawn(Branch& branch) noexcept;
  void join_with(Branch& last) noexcept;

  /// Whether the branches' values do not count, and the caller gets error().
  bool is_spoilt() const noexcept {
    return job_ ? job_->is_cancelled() || caller_cancelled() : anchor_->is_cancelled();
  }
  Result<> error() const noexcept { return job_ ? Result<>::from_error(job_->outcome()) : Result<>::cancelled(); }

  /// A branch's job has been sealed, with no failure. If it ended well, this is called only with `as_jobs`.
  virtual void branch_ended(Branch& branch, bool well) noexcept;

 private:
  friend class Branch;

  Branch* parent_branch() const noexcept;
  void make_group(JobCore& parent);
  void spawn_as_job(Branch& branch) noexcept;
  void arrive() noexcept;

  JobCore* anchor_ = nullptr;
  CoroutineScheduler* pool_ = nullptr;  // Null if every branch is a job from the start.
  std::atomic<std::size_t> pending_{0};
};

}  // namespace weft::detail
