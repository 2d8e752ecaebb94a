#include <weft/builders/fork.hpp>

#include "dispatch/schedule.hpp"

namespace weft::detail {

class Branch::AsJob final : public JobCore {
 public:
  AsJob(Branch& branch, std::uint32_t kind) noexcept
      : JobCore(kind | Forked, true, branch.fork_->caller_->await_site), branch_(branch) {}

  bool is_coroutine() const noexcept override { return true; }

 private:
  void begin() noexcept override { branch_.begin(); }
  void end() noexcept override { branch_.end(); }
  void clean_up() noexcept override {
    if (!settled_failure()) branch_.fork_->branch_ended(branch_, !is_cancelled());
  }

  Branch& branch_;
};

void Branch::run() noexcept { fork_->anchor_->host(*this); }

void Branch::run_on_worker() noexcept { fork_->anchor_->host_on_worker(*this); }

// What follows is shaped so that the usual path makes no call but its last, and so saves no register.
void Branch::enter() noexcept {
  if (!fork_->anchor_is_calm()) [[unlikely]] {
    return enter_slow();
  }
  begin();
}

[[gnu::noinline]] void Branch::enter_slow() noexcept {
  if (!try_become_job() || job_->is_cancelled()) return continue_at_end(*this);
  begin();
}

// The orders pair with each other: the last to arrive sees every result, and needs no write to know that it is last.
[[gnu::always_inline]] inline void Fork::arrive(std::size_t count) noexcept {
  race_point();
  if (pending_.load(std::memory_order_acquire) != count) [[unlikely]] {
    if (pending_.fetch_sub(count, std::memory_order_acq_rel) != count) return;
  }
  if (job_) [[unlikely]] {
    return end_group();
  }
  continue_with(*caller_);
}

[[gnu::noinline]] void Fork::end_group() noexcept { job_->end_body(Result<>::success(), lazy_); }

// Unless a thief came, the worker's next task is the sibling spawned before this one. Going straight on with it spares
// a round through the worker's loop, and a fork that nobody stole from never writes to its counter.
void Branch::pass_on() noexcept {
  Branch* const previous = previous_;
  if (previous != nullptr && loop_state.on_worker && Worker::current()->try_take_back(*previous)) {
    previous->arrivals_ = static_cast<std::uint16_t>(arrivals_ + 1);
    return previous->enter();
  }
  fork_->arrive(arrivals_);
}

[[gnu::noinline]] void Branch::end_slow() noexcept {
  if (try_become_job()) job_->end_body(outcome(), false);
  pass_on();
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
    const auto job = make_ref<AsJob>(*branch, fork.lazy_ ? 0U : JobCore::NeedsCleanup);
    job->attach(*fork.job_, nullptr);
    branch->job_ = job.get();
  }
  return *job_;
}

void Fork::make_group(JobCore& parent) {
  job_ = make_ref<ScopeJob>(*this, JobCore::Forked, caller_->await_site);
  attach(parent, *caller_, nullptr);
  if (&parent == anchor_ && parent.is(JobCore::ForkCancelled)) job_->cancel();
}

void Fork::open_below_job(bool as_jobs) {
  anchor_ = &job_of(caller_->coroutine());
  constexpr std::uint32_t kFromEarlierForks = JobCore::ForkHasJobs | JobCore::ForkCancelled;
  if (anchor_->is(kFromEarlierForks)) anchor_->update(0, kFromEarlierForks);
  lazy_ = !as_jobs && !is_probing() && worker_for(anchor_->dispatcher()) != nullptr;
  if (!lazy_) {
    make_group(*anchor_);
    pending_.fetch_add(1, std::memory_order_relaxed);  // The caller arrives too, once it has spawned them all.
  }
}

[[gnu::flatten]] void Fork::dispatch_one(Branch& branch) noexcept { dispatch(branch, 1); }

void Fork::dispatch(Branch& newest, std::size_t count) noexcept {
  auto next = [branch = &newest]() mutable { return std::exchange(branch, branch->previous_); };
  if (!lazy_ || !Worker::current()->try_accept_children(count, next)) [[unlikely]] {
    dispatch_each(newest);
  }
}

// Oldest first. None of them is queued yet, so their queue links can hold that order.
[[gnu::noinline]] void Fork::dispatch_each(Branch& newest) noexcept {
  Branch* branch = &newest;
  newest.next_in_queue = nullptr;
  for (; branch->previous_ != nullptr; branch = branch->previous_) branch->previous_->next_in_queue = branch;
  while (branch != nullptr) {
    Branch& oldest = *std::exchange(branch, static_cast<Branch*>(branch->next_in_queue));
    Worker* worker = lazy_ ? worker_for(anchor_->dispatcher()) : nullptr;
    worker != nullptr ? worker->accept(oldest, TaskKind::Cpu, Placement::Child) : spawn_slow(oldest);
  }
}

// As a job, it can go to any dispatcher, and knows what to do when it is refused.
[[gnu::noinline]] void Fork::spawn_slow(Branch& branch) noexcept {
  if (branch.try_become_job()) {
    if (is_probing()) probe_created(*branch.job_, *job_, nullptr);
    return branch.job_->schedule_inline<Placement::Child>();
  }
  if (!lazy_) job_->cancel(branch.outcome().failure());
  arrive(1);
}

void Fork::join_slow(Branch& last) noexcept {
  if (lazy_) return last.enter();
  spawn_slow(last);
  arrive(1);
}

Result<> Fork::error() const noexcept { return job_ ? Result<>::from_error(job_->outcome()) : Result<>::cancelled(); }

void Fork::branch_ended(Branch& /*branch*/, bool well) noexcept {
  if (!well) job_->cancel();
}

}  // namespace weft::detail
