#include <weft/builders/fork.hpp>

namespace weft::detail {

class Branch::AsJob final : public JobCore {
 public:
  AsJob(Branch& branch, std::uint32_t kind) noexcept
      : JobCore(kind, true, branch.fork_->caller_->await_site), branch_(branch) {}

 private:
  void begin() noexcept override { branch_.begin(); }
  void end() noexcept override { branch_.end(); }
  void clean_up() noexcept override {
    if (!settled_failure()) branch_.fork_->branch_ended(branch_, !is_cancelled());
  }

  Branch& branch_;
};

void Branch::run() noexcept { fork_->anchor_->host(*this, false); }

void Branch::run_on_worker() noexcept { fork_->anchor_->host(*this, true); }

void Branch::enter() noexcept {
  if (fork_->anchor_->is(JobCore::Cancelling | JobCore::ForkHasJobs | JobCore::ForkCancelled)) [[unlikely]] {
    if (!try_become_job() || job_->is_cancelled()) return continue_at_end(*this);
  }
  begin();
}

void Branch::end() noexcept {
  if (job_ != nullptr || !outcome().ok()) [[unlikely]] {
    if (try_become_job()) job_->end_body(outcome(), false);
  }
  fork_->arrive();
}

// With no memory for a job the branch fails alone, and the caller finds that in its result.
bool Branch::try_become_job() noexcept {
  try {
    branch_coroutine();
    return true;
  } catch (const std::bad_alloc&) {
    if (!outcome().is_failure()) outcome().fail_pending(std::current_exception());
    return false;
  }
}

// The branches between this one and its anchor all share that anchor, and so its lock. None of them is queued, so
// their queue links can hold the way back down.
Coroutine& Branch::branch_coroutine() {
  if (job_ != nullptr) return *job_;
  JobCore& anchor = *fork_->anchor_;
  const SpinGuard guard(anchor.fork_lock());
  if (!anchor.is(JobCore::ForkHasJobs)) anchor.update(JobCore::ForkHasJobs);

  Branch* branch = this;
  next_in_queue = nullptr;
  for (Branch* up = fork_->parent_branch(); up != nullptr && up->job_ == nullptr; up = up->fork_->parent_branch()) {
    up->next_in_queue = std::exchange(branch, up);
  }
  for (; branch != nullptr; branch = static_cast<Branch*>(branch->next_in_queue)) {
    Fork& fork = *branch->fork_;
    if (!fork.job_) fork.make_group(fork.parent_branch() != nullptr ? *fork.parent_branch()->job_ : anchor);
    const auto job = make_ref<AsJob>(*branch, fork.pool_ == nullptr ? JobCore::NeedsCleanup : 0U);
    job->attach(*fork.job_, nullptr);
    branch->job_ = job.get();
  }
  return *job_;
}

Branch* Fork::parent_branch() const noexcept {
  return caller_->strand->is_branch() ? static_cast<Branch*>(caller_->strand) : nullptr;
}

void Fork::make_group(JobCore& parent) {
  job_ = make_ref<ScopeJob>(*this, 0U, caller_->await_site);
  attach(parent, *caller_, nullptr);
  if (&parent == anchor_ && parent.is(JobCore::ForkCancelled)) job_->cancel();
}

void Fork::open(Frame& caller, std::size_t count, bool as_jobs) {
  caller_ = &caller;
  pending_.store(count, std::memory_order_relaxed);  // Published by each branch's dispatch.
  if (const Branch* parent = parent_branch(); parent != nullptr && parent->job_ == nullptr && !as_jobs) [[likely]] {
    anchor_ = parent->fork_->anchor_;
    pool_ = parent->fork_->pool_;
    return;
  }
  anchor_ = &job_of(caller.coroutine());
  constexpr std::uint32_t kFromEarlierForks = JobCore::ForkHasJobs | JobCore::ForkCancelled;
  if (anchor_->is(kFromEarlierForks)) anchor_->update(0, kFromEarlierForks);
  pool_ = as_jobs ? nullptr : anchor_->dispatcher().cpu_pool();
  if (pool_ == nullptr) {
    make_group(*anchor_);
    pending_.store(count + 1, std::memory_order_relaxed);  // The caller arrives too, once it has spawned them all.
  }
}

void Fork::spawn(Branch& branch) noexcept {
  branch.fork_ = this;
  if (pool_ != nullptr) [[likely]] {
    try {
      return pool_->dispatch(branch, TaskKind::Cpu, Placement::Child);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a job knows what to do when it is refused.
    }
  }
  spawn_as_job(branch);
}

void Fork::spawn_as_job(Branch& branch) noexcept {
  if (branch.try_become_job()) return branch.job_->schedule(Placement::Child);
  if (pool_ == nullptr) job_->cancel(branch.outcome().failure());
  arrive();
}

void Fork::join_with(Branch& last) noexcept {
  last.fork_ = this;
  if (pool_ != nullptr) [[likely]] {
    return last.enter();
  }
  spawn_as_job(last);
  arrive();
}

// The orders pair with each other: the last to arrive sees every result, and needs no write to know that it is last.
void Fork::arrive() noexcept {
  if (pending_.load(std::memory_order_acquire) != 1 && pending_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (!job_) return continue_with(*caller_);
  job_->end_body(Result<>::success(), pool_ != nullptr);
}

void Fork::branch_ended(Branch& /*branch*/, bool well) noexcept {
  if (!well) job_->cancel();
}

}  // namespace weft::detail
