#include <algorithm>
#include <vector>
#include <weft/job/join.hpp>
#include <weft/scheduler/local_worker.hpp>

#include "continuation/suspension.hpp"
#include "job/exit.hpp"
#include "job/job_state.hpp"

namespace weft::detail {

// Awaiting a child that is next in this worker's line is a call. The parent suspends all the same, so that a
// cancellation lets it go on while the child blocks.
bool JobWait::wait(Frame& caller) noexcept {
  bind(caller);
  // Once it has suspended, the caller may go on elsewhere and destroy this.
  const Coroutine& parent = waiter();
  JobCore& job = *job_;
  if (job.is(JobCore::kUnstarted)) [[unlikely]] {
    job.start();
  }
  if (is_process_exiting()) [[unlikely]] {
    call_back(job, &job_of(waiter()));
  }

  StateLock lock(job);
  if (lock.state.is(JobCore::kCompleted)) return false;
  job.hooks_.push_back(*this);
  bool calls = false;
  if (job.parent_ == &waiter()) {
    lock.state.set(JobCore::kAwaitedByParent);
    calls = lock.state.is(JobCore::kRevocable) && loop_state.worker != nullptr && current_observers() == 0 &&
            loop_state.worker->take_back(job, [] { return true; });
    if (calls) transition::claim(lock.state);
  }
  const bool is_biased = lock.bias() != nullptr;
  lock.unlock();

  waited_ = true;
  if (!is_biased) waiter().share();
  const bool is_suspended = suspend_biased();
  if (!calls) return is_suspended;
  if (!is_suspended || take_up(job) != 0) [[unlikely]] {
    job.schedule(Placement::Awaited);
    return is_suspended;
  }
  switch_to(job);
  if (!try_finish_block(job.enter())) return true;
  end_block(job);
  // A parent that is cancelled may have gone on meanwhile, and be at another await.
  return loop_state.next == Next::Nothing || parent.is_cancelled() || (take_next(), false);
}

// An awaiter that is cancelled because the job that it awaits has failed gets that failure.
bool ValueWait::withdraw() noexcept {
  if (!JobWait::withdraw()) return false;
  failed_when_withdrawn_ = job_->settled_failure() != nullptr;
  withdrawn_ = true;
  return true;
}

std::exception_ptr ValueWait::error() noexcept {
  if (withdrawn_ && !failed_when_withdrawn_) return nullptr;
  return error_for(waiter(), *job_);
}

std::exception_ptr error_for(const Coroutine& awaiter, JobCore& job) noexcept {
  std::exception_ptr failure = job.observe_failure();
  return failure ? std::move(failure) : awaited_cancellation(awaiter);
}

void throw_error_of(JobCore& job) {
  if (const std::exception_ptr failure = job.observe_failure()) std::rethrow_exception(failure);
  throw AwaitedCancelled();
}

/// The source of an AllJobsWait. It is on the heap, and each hook holds it, since jobs may call after the wait is over.
/// Whoever first changes `verdict` ends the wait.
class AllJobsWait::Tally final : public Shared {
 public:
  static constexpr std::size_t kOpen = SIZE_MAX;
  static constexpr std::size_t kWithdrawn = SIZE_MAX - 1;

  struct Member final : Hook {
    void job_ended(JobCore& ended) noexcept override {
      const auto held = Ref<Tally>::adopt(tally);
      const bool has_no_value = ended.is_cancelled();
      if (!has_no_value && held->left.fetch_sub(1) != 1) return;
      if (held->try_end(has_no_value ? static_cast<std::size_t>(this - held->members.data()) : held->members.size())) {
        held->wait.resume();
      }
    }

    Tally* tally = nullptr;
    JobCore* job = nullptr;
  };

  Tally(Wait& waiting, std::size_t count) : wait(waiting), members(count), left(count) {}

  bool try_end(std::size_t how) noexcept {
    std::size_t open = kOpen;
    return verdict.compare_exchange_strong(open, how);
  }

  Wait& wait;
  std::vector<Member> members;
  std::atomic<std::size_t> left;
  std::atomic<std::size_t> verdict{kOpen};
};

AllJobsWait::AllJobsWait() noexcept = default;
AllJobsWait::AllJobsWait(AllJobsWait&& /*unstarted*/) noexcept {}
AllJobsWait::~AllJobsWait() = default;

bool AllJobsWait::wait(Frame& caller, std::span<JobCore* const> jobs) {
  bind(caller);
  auto* const tally = new Tally(*this, jobs.size());
  tally_.fill(tally);
  const bool is_cancelled = waiter().is_cancelled() && withdraw();
  tally->retain(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    Tally::Member& member = tally->members[i];
    member.tally = tally;
    member.job = jobs[i];
    member.job->start();
    if (is_process_exiting()) call_back(*member.job, &job_of(waiter()));
    if (!member.job->add_hook(member)) member.job_ended(*member.job);
  }
  return !is_cancelled && suspend();
}

bool AllJobsWait::withdraw() noexcept { return static_cast<Tally&>(*tally_).try_end(Tally::kWithdrawn); }

WaitTarget AllJobsWait::target() const noexcept {
  const auto& members = static_cast<const Tally&>(*tally_).members;
  const auto live = std::ranges::find_if(members, [](const auto& each) { return !each.job->is(JobCore::kCompleted); });
  return {.kind = WaitTarget::Kind::Job, .object = (live != members.end() ? *live : members.back()).job};
}

std::optional<std::size_t> AllJobsWait::conclude() noexcept {
  auto& tally = static_cast<Tally&>(*tally_);
  const std::size_t verdict = tally.verdict.load();
  if (verdict == tally.members.size()) return waiter().is_cancelled() ? std::nullopt : std::optional(verdict);
  for (Tally::Member& member : tally.members) {
    if (member.job->remove_hook(member)) tally.release();
  }
  return verdict == Tally::kWithdrawn ? std::nullopt : std::optional(verdict);
}

}  // namespace weft::detail
