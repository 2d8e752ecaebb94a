#include <new>
#include <weft/builders/fork.hpp>
#include <weft/scheduler/os.hpp>

#include "job/attach.hpp"
#include "job/resume_caller.hpp"

namespace weft::detail {
namespace {

WEFT_ALWAYS_INLINE inline bool may_start_in_place(const JobCore& parent, const LocalWorker* worker) noexcept {
  return worker != nullptr && worker->serves(parent.dispatcher().cpu_pool()) && !is_probing() &&
         !parent.is(JobCore::kCancelling | JobCore::kChildrenCancelled);
}

}  // namespace

/// The branches from `first` up to `end`, as a task. While it is queued, its queue's lock guards it.
class Fork::Rest final : public Runnable {
 public:
  Rest(Fork& owner, std::size_t from, std::size_t to) noexcept : fork(owner), first(from), end(to) {}

  void run() noexcept override { fork.run_rest(*this); }

  Fork& fork;
  std::size_t first;
  std::size_t end;

 private:
  void unbias(Bias& bias) noexcept override { Access<Runnable>::unbias(fork.waiter(), bias); }
  const void* group() const noexcept override { return fork.waiter().group_of_tree(); }
};

WEFT_ALWAYS_INLINE inline void Fork::queue_rest(BranchJob& job, RestSlot& slot, std::size_t end,
                                                LocalWorker& worker) noexcept {
  static_assert(sizeof(Rest) <= sizeof(RestSlot));
  job.rest_ = ::new (slot.bytes) Rest(*this, job.index + 1, end);
  worker.accept(*job.rest_, TaskKind::Cpu, Placement::Awaited);
}

inline Fork::BranchJob* Fork::BranchJob::of(JobCore& job) noexcept {
  return job.is(kScoped) && job.is(kConcurrent) ? static_cast<BranchJob*>(&job) : nullptr;
}

WEFT_ALWAYS_INLINE inline Fork::BranchJob* Fork::start_with(BranchJob& job, std::size_t count,
                                                            LocalWorker& worker) noexcept {
  pending_ = job.fork_width_ = count;
  if (count > 1) queue_rest(job, first_slot_, count, worker);
  return &job;
}

// A cancellation reaches a cached job as it does any child, so it cannot miss one that is taken meanwhile.
Fork::BranchJob* Fork::start_branches(Frame& caller, std::size_t count, const LoopState& loop) {
  JobCore& parent = job_of(caller.coroutine());
  const BranchJob* const owner = BranchJob::of(parent);
  BranchJob* const job = owner != nullptr ? owner->cached_ : nullptr;
  if (job == nullptr || job->is(JobCore::kExposed | JobCore::kCancelling) || !may_start_in_place(parent, loop.worker) ||
      loop.worker->needs_attention()) [[unlikely]] {
    return start_with_new_job(caller, count);
  }
  bind(caller);
  job->call_ = this;
  job->index = 0;
  job->blocks_ = 1;
  job->set_site(caller.await_site);
  job->set_queued(Coroutine::Queued::No);
  return start_with(*job, count, *loop.worker);
}

// A dump needs the fence to tell whether a job is cached: see try_stay_cached(). A recursion gives way on its way down
// too, or its whole leftmost path would be one task.
WEFT_NOINLINE Fork::BranchJob* Fork::start_with_new_job(Frame& caller, std::size_t count) {
  JobCore& parent = job_of(caller.coroutine());
  LocalWorker* const worker = LocalWorker::current();
  if (!may_start_in_place(parent, worker)) return start_each(caller, count), nullptr;
  bind(caller);
  auto* const job = new BranchJob(*this, 0, {}, caller.await_site);
  const bool gives_way = worker->needs_attention();
  if (BranchJob* owner = BranchJob::of(parent); owner != nullptr && !gives_way && os::can_fence_all_threads()) {
    owner->end_cached_jobs();
    job->cache_depth_ = static_cast<std::uint8_t>(owner->cache_depth_ + 1);
    if (job->cache_depth_ != 0) owner->cached_ = job;
  }
  job->link_to(parent, nullptr);
  start_with(*job, count, *worker);
  if (!gives_way) return job;
  job->launch(Placement::Awaited);
  return nullptr;
}

// A worker runs the newest of its tasks first. The caller counts as one more block, until it has started them all.
void Fork::start_each(Frame& caller, std::size_t count) noexcept {
  bind(caller);
  JobCore& parent = job_of(waiter());
  if (parent.is(JobCore::kChildrenCancelled)) parent.note({}, JobCore::kChildrenCancelled);
  pending_ = count + 1;
  path_ = Path::Dispatched;
  const bool backwards = LocalWorker::of(parent.dispatcher().cpu_pool()) != nullptr;
  std::size_t started = 0;
  for (; started != count; ++started) {
    BranchJob* const job = try_add_branch(backwards ? count - 1 - started : started, JobCore::kNeedsCleanup);
    if (job == nullptr) break;
    job->launch(Placement::Child);
  }
  arrive(count - started + 1);
}

// With no memory for the job, the fork fails, and the result is null.
Fork::BranchJob* Fork::try_add_branch(std::size_t index, StateBits state) noexcept {
  JobCore& parent = job_of(waiter());
  BranchJob* job = nullptr;
  std::exception_ptr failure;
  try {
    job = new BranchJob(*this, index, state, parent.top().await_site);
  } catch (const std::bad_alloc&) {
    failure = std::current_exception();
  }
  if (job == nullptr) {
    Fork::child_stopped(failure);
    return nullptr;
  }
  if (is_probing()) observer().created(*job, parent, nullptr);
  job->link_to(parent, nullptr);
  // Relaxed: the parent's lock has ordered this after stop_branches(), or that after the link.
  if (is_stopped_.load(std::memory_order_relaxed) || parent.is(JobCore::kChildrenCancelled)) job->cancel();
  return job;
}

void Fork::run_rest(Rest& rest) noexcept {
  const std::size_t first = rest.first;
  std::size_t end = rest.end;
  BranchJob* const job = try_add_branch(first, {});
  if (job == nullptr) return arrive(end - first);
  LocalWorker& worker = *LocalWorker::current();
  if (job->is_cancelled()) {
    job->blocks_ = end - first;
  } else if (end - first > 1) {
    if (end - first > 2) {
      end = rest.first = first + ((end - first + 1) / 2);
      worker.accept(rest, TaskKind::Cpu, Placement::Awaited);
    }
    queue_rest(*job, slot_for(first), end, worker);
  }
  job->run_on_own_pool();
}

// Only one that is cancelled can have run no block.
WEFT_ALWAYS_INLINE inline bool Fork::BranchJob::may_go_on(const LoopState& loop) const noexcept {
  return loop.worker != nullptr && !is(kExposed | kCancelling) && outcome_->ok();
}

bool Fork::BranchJob::try_take_from_rest(const LoopState& loop) noexcept {
  if (!may_go_on(loop) || (current_observers() & (Pausing | Probing | AnySpreading)) != 0) return false;
  return loop.worker->take_back(*rest_, [this] {
    auto& rest = static_cast<Rest&>(*rest_);
    ++blocks_;
    index = rest.first++;
    if (rest.first == rest.end) rest_ = nullptr;
    return rest_ == nullptr;
  });
}

// The parent then goes on without its lock. As in take_up(), either a dump sees the change or this sees the pause; and
// likewise Job::children() and its reference.
WEFT_ALWAYS_INLINE inline bool Fork::BranchJob::try_stay_cached() noexcept {
  if (blocks_ != fork_width_ || cache_depth_ == 0) return false;
  set_queued(Queued::Cached);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if ((current_observers() & (Pausing | Probing)) == 0 && !is(kExposed)) [[likely]] {
    return true;
  }
  set_queued(Queued::No);
  return false;
}

// One that has run every branch has queued no Rest that is left.
void Fork::BranchJob::leave(LoopState& loop) noexcept {
  loop.running = nullptr;
  may_go_on(loop) && try_stay_cached() ? static_cast<Fork*>(call_)->resume_caller(true, loop) : end_for_good();
}

void Fork::BranchJob::end() noexcept {
  if (!try_take_next_branch(loop_state)) return leave(loop_state);
  loop_state.next = begin();
}

// Its parent waits for it, and so does not look at `cached_` meanwhile.
WEFT_NOINLINE void Fork::BranchJob::end_for_good() noexcept {
  end_cached_jobs();
  if (cache_depth_ != 0) static_cast<BranchJob*>(parent_)->cached_ = nullptr;
  ScopeJob::end();
}

// The deepest first.
void Fork::BranchJob::end_cached_jobs() noexcept {
  BranchJob* job = this;
  while (job->cached_ != nullptr) job = job->cached_;
  while (job != this) {
    job = static_cast<BranchJob*>(job->parent_);
    BranchJob* const cached = std::exchange(job->cached_, nullptr);
    cached->call_ = nullptr;
    cached->end_body(Result<>::success(), false);
  }
}

void Fork::child_stopped(const std::exception_ptr& failure) noexcept {
  ScopeCall::child_stopped(failure);
  stop_branches();
}

// If the caller is cancelled, that reaches them all anyway, and in its own order.
void Fork::stop_branches() noexcept {
  JobCore& parent = job_of(waiter());
  if (parent.is_cancelled() || is_stopped_.exchange(true)) return;
  BranchJob* first = nullptr;
  {
    const StateLock lock(parent);
    BranchJob** link = &first;
    for (JobCore* child = parent.children_.front(); child != nullptr; child = parent.children_.after(*child)) {
      if (!child->is(JobCore::kScoped)) continue;
      child->retain();
      child->note(JobCore::kDoomed);
      *link = static_cast<BranchJob*>(child);
      link = &(*link)->next_to_cancel_;
    }
    *link = nullptr;
  }
  while (first != nullptr) Ref<BranchJob>::adopt(std::exchange(first, first->next_to_cancel_))->cancel();
}

}  // namespace weft::detail
