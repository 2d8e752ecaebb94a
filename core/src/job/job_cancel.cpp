// How cancellation goes down the tree, and a failure up.
#include <algorithm>
#include <chrono>
#include <new>
#include <optional>
#include <thread>
#include <vector>
#include <weft/job/scope_call.hpp>
#include <weft/scheduler/prefetch.hpp>

#include "dispatch/inline_queue.hpp"
#include "job/job_state.hpp"

namespace weft::detail {
namespace {

/// The jobs that a long cancellation has marked and retained, and whose children it has yet to visit.
///
/// On a pool, the subtrees that a depth-first walk has not reached keep growing, and get the workers of those that it
/// has. A walk that is slower than they are would visit the whole of a computation. Level by level, it visits only what
/// is alive at one time in each. Off the pool the walk stays depth first, which is Kotlin's order.
///
/// Those subtrees also compete with the walk for the cores, and for its locks. So they are slowed until it has ended.
class Backlog {
 public:
  Backlog() = default;
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;
  ~Backlog() {
    if (!jobs_.empty()) observers.fetch_sub(Spreading);
  }

  /// False if the walk is to go down into the job now.
  bool try_add(JobCore& job) noexcept {
    if (++descents_ <= kLongWalk || job.is(JobCore::kCohort) || !is_on_pool(job)) return false;
    try {
      jobs_.push_back(&job);
      if (jobs_.size() == 1) observers.fetch_add(Spreading);
      return true;
    } catch (const std::bad_alloc&) {
      return false;
    }
  }

  JobCore* take_oldest() noexcept { return taken_ != jobs_.size() ? jobs_[taken_++] : nullptr; }

 private:
  static constexpr std::size_t kLongWalk = 256;

  static bool is_on_pool(const JobCore& job) noexcept {
    const StateLock lock(job);
    return !lock.state.is(JobCore::kCompleted) && job.dispatcher().cpu_pool() != nullptr;
  }

  std::size_t descents_ = 0;
  std::vector<JobCore*> jobs_;
  std::size_t taken_ = 0;
};

/// While a cancellation of a group's jobs goes on. A call that blocks for the group, on top of it, would wait for jobs
/// that it has yet to reach. So coroutines that need no dispatch run after it, and a cancellation handler counts as its
/// coroutine.
class [[nodiscard]] InGroup {
 public:
  /// It does nothing for null.
  explicit InGroup(const Shared* group) noexcept {
    if (group != nullptr) [[unlikely]] {
      enter(*group);
    }
  }

 private:
  WEFT_NOINLINE void enter(const Shared& group) noexcept {
    resumed_.emplace();
    marker_.emplace(nullptr, &group);
  }

  std::optional<InlineQueue> resumed_;
  std::optional<RunMarker> marker_;
};

}  // namespace

// Under the lock, once it is marked. Most jobs are leaves with only a wait to end, and need no reference: the pin of
// that wait keeps them alive.
WEFT_ALWAYS_INLINE inline JobCore::Interruption JobCore::interrupt(State& state) noexcept {
  if (children_.empty() && !state.is(kAbandoned | kHasStopSource)) {
    return Decision::interrupt(state) ? Interruption::EndWait : Interruption::Done;
  }
  ++pins_;
  return Interruption::Walk;
}

// On the way up, each job is kept alive by the failing one, which cannot complete before this returns.
void JobCore::cancel(const std::exception_ptr& failure, StateBits reason) noexcept {
  if (!failure) {
    if (is(kCancelling | kSealed)) return;
    StateLock lock(*this);
    if (!transition::try_cancel(lock.state, pins_, reason)) return;
    const Shared* const group = group_of_tree();
    const Interruption left = interrupt(lock.state);
    lock.unlock();
    // A coroutine that unwinds inline may destroy the caller's handle.
    const auto keep = Ref<JobCore>::adopt(left == Interruption::Walk ? this : nullptr);
    const InGroup in_group(group);
    if (left == Interruption::EndWait) end_pinned_wait(Placement::Woken);
    if (left == Interruption::Walk) spread_cancellation();
    return;
  }
  for (JobCore* job = this; !job->is(kScoped) && job->fails_parent() && !job->is(kSealed); job = job->parent()) {
    if (job->parent()->note(kDoomed).is(kDoomed | kCancelling)) break;
  }
  for (JobCore* job = this; job->mark_failed(failure); job = job->parent()) {
    {
      const InGroup in_group(static_cast<const Shared*>(Access<Runnable>::group(*job)));
      job->spread_cancellation();
    }
    if (job->is(kCompleted)) return;  // It had not begun, and its maker holds a handle.
    if (job->is(kScoped)) return static_cast<ScopeJob*>(job)->call().child_stopped(failure);
    if (!job->fails_parent()) return;
  }
}

void JobCore::cancel_children() {
  note(kChildrenCancelled);
  std::vector<Ref<JobCore>> doomed = children(kShielded);
  const auto for_each = [&doomed](auto visit) {
    constexpr std::size_t kAhead = 8;
    for (std::size_t i = 0; i != doomed.size(); ++i) {
      prefetch_to_write(doomed[std::min(i + kAhead, doomed.size() - 1)].get(), sizeof(JobCore));
      visit(doomed[i]);
    }
  };
  for_each([](const Ref<JobCore>& child) { child->note(kDoomed); });
  for_each([](Ref<JobCore>& child) { std::exchange(child, {})->cancel(); });
}

bool JobCore::is_being_cancelled() const noexcept {
  const JobCore* job = this;
  while (!job->is(kCancelling | kDoomed) && !job->is(kShielded | kRoot)) job = job->parent_;
  return job->is(kCancelling | kDoomed);
}

// Not until it comes: the walk may be in a handler that waits for this job. The more workers share a core, the longer
// each must pause to leave it to the walk.
void JobCore::let_cancellation_catch_up() noexcept {
  const CoroutineScheduler* const pool = dispatcher().cpu_pool();
  if (pool == nullptr || is_cancelled() || !is_being_cancelled()) return;
  static const std::size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
  const std::size_t workers_for_each = (pool->options().core_threads + cores - 1) / cores;
  std::this_thread::sleep_for(std::chrono::microseconds(200) * workers_for_each);
}

std::exception_ptr awaited_cancellation(const Coroutine& waiter) noexcept {
  return static_cast<const JobCore&>(waiter).is_being_cancelled() ? nullptr : make_failure<AwaitedCancelled>();
}

// True for the first cause: the caller must then spread it.
bool JobCore::mark_failed(const std::exception_ptr& failure) noexcept {
  StateLock lock(*this);
  const bool news = failure != failure_ && !lock.state.is(kSealed);
  const bool suppressed = news && failure_;
  if (news && !failure_) {
    failure_ = failure;
    lock.state.set(kHoldsResult);
  }
  const bool first = transition::try_cancel(lock.state, pins_, kFailedFirst);
  lock.unlock();
  if (suppressed) report_suppressed(*this, failure);
  return first;
}

// Depth first with no stack: the way back is the parent pointers, and each job on the path is retained.
void JobCore::spread_cancellation() noexcept {
  Backlog backlog;
  for (JobCore *top = this, *job = this; job != nullptr;) {
    if (JobCore* next = job->cancel_next_child()) {
      if (next != job && !backlog.try_add(*next)) job = next;
      continue;
    }
    job->stop_body();
    if (job == top) {
      if (top != this) top->release();
      job = top = backlog.take_oldest();
      continue;
    }
    std::exchange(job, job->parent_)->release();
  }
}

// Returns the job that the walk goes on with, or null if no child is left. Children come and go while no lock is held,
// so the list is its own cursor: each child that has been visited moves to the back. Only the thread that marked this
// job walks it.
inline JobCore* JobCore::cancel_next_child() noexcept {
  StateLock own(*this);
  JobCore* const child = children_.front();
  if (child == nullptr) return nullptr;
  StateLock lock(*child);
  if (lock.state.is(kVisited)) return nullptr;
  lock.state.set(kVisited);
  children_.rotate();
  JobCore* const sibling = children_.front();
  prefetch_to_write(sibling, sizeof(JobCore));

  const bool marked = !child->is(kShielded) && transition::try_cancel(lock.state, child->pins_, {});
  if (marked && !child->is(kCohort) && (!child->is(kScoped) || child->is(kConcurrent))) own.state.set(kLostChild);
  const Interruption left = marked ? child->interrupt(lock.state) : Interruption::Done;
  lock.unlock();
  own.unlock();

  // Siblings would only push each other out of the worker's slot.
  if (left == Interruption::EndWait) child->end_pinned_wait(sibling == child ? Placement::Woken : Placement::Child);
  return left == Interruption::Walk ? child : this;
}

void JobCore::stop_body() noexcept {
  if (is(kAbandoned)) return end_body(Result<>::success(), false);
  if (is(kHasStopSource)) {
    Ref<StopSource> source;
    {
      const StateLock lock(*this);
      for (Hook* hook = hooks_.front(); hook != nullptr && !source; hook = hooks_.after(*hook)) {
        source = Ref(hook->stop_source());
      }
    }
    if (source) source->request_stop();
  }
  if (StateLock::update(*this, [](State& state) { return Decision::interrupt(state); })) {
    end_pinned_wait(Placement::Woken);
  }
}

void JobCore::add_stop_source(StopSource& source) {
  struct Resource final : Hook, Pooled {
    explicit Resource(StopSource& given) noexcept : source(&given) {}
    void job_ended(JobCore& /*job*/) noexcept override { delete this; }
    bool is_resource() const noexcept override { return true; }
    StopSource* stop_source() noexcept override { return source.get(); }
    const Ref<StopSource> source;
  };
  add_resource(*new Resource(source));
  if (note(kHasStopSource).is(kCancelling)) source.request_stop();
}

std::exception_ptr JobCore::settled_failure() const noexcept {
  const StateLock lock(*this);
  return lock.state.is(kSealed | kFailedFirst) ? failure_ : nullptr;
}

std::exception_ptr JobCore::observe_failure() noexcept {
  StateLock lock(*this);
  lock.state.set(kObserved);
  const bool is_last = lock.state.is(kCompleted) && !lock.state.is(kHasHandlers) && lock.state.handles() == 1;
  if (is_last) return std::exchange(failure_, nullptr);
  return lock.state.is(kSealed | kFailedFirst) ? failure_ : nullptr;
}

}  // namespace weft::detail
