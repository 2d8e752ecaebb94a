#include <algorithm>
#include <cstdio>
#include <weft/builders/owned_scope.hpp>
#include <weft/builders/timeout.hpp>
#include <weft/builders/waiting.hpp>
#include <weft/job/roots.hpp>
#include <weft/scheduler/os.hpp>

#include "builders/blocking_wait.hpp"
#include "builders/completion_flag.hpp"
#include "job/exit.hpp"

namespace weft {
namespace {

using detail::JobCore;
using detail::Ref;
using detail::TaskGroup;

class OwnerJob final : public JobCore {
 public:
  OwnerJob(detail::KindBits kind, std::source_location site) noexcept
      : JobCore(kind | kSupervisor | kGrouped, detail::State(kOpen, 0), site) {
    pins_ = 1;  // Its maker's.
  }
};

Ref<JobCore> make_owner_job(const Context& context, std::source_location site) {
  detail::os::refuse_if_threads_are_lost();
  const Context full = detail::make_ref<TaskGroup>(nullptr)->root_context(context);
  auto job = detail::make_ref<OwnerJob>(detail::KindBits{}, site);
  const detail::Handle<> keeps_failure(job.get());
  job->attach(detail::root_job(), &full);
  if (job->settled_failure()) std::rethrow_exception(job->observe_failure());
  return job;
}

Ref<JobCore> make_owner_job(const Job& parent, const Context& context, std::source_location site) {
  detail::os::refuse_if_threads_are_lost();
  JobCore& above = detail::core_of(parent);
  if (const detail::State state = above.state(); state.is(JobCore::kRetired) && !state.is(JobCore::kCompleted)) {
    throw std::invalid_argument("weft: a CompletableDeferred cannot be the parent of an OwnedScope");
  }
  const Context inherited = above.context();
  const auto group = detail::make_ref<TaskGroup>(nullptr);
  if (const detail::Elements* elements = detail::parts_of(inherited).elements.get(); elements && elements->group) {
    group->nest_in(static_cast<TaskGroup&>(*elements->group));
  }
  const Context full = group->root_context(inherited + context);
  auto job = detail::make_ref<OwnerJob>(JobCore::kBackground, site);
  const detail::Handle<> keeps_failure(job.get());
  job->attach_in_background(above, &full);
  if (job->settled_failure()) std::rethrow_exception(job->observe_failure());
  return job;
}

detail::Relay<bool> close_job(Job job, Ref<detail::Shared> group, Duration grace) {
  const Job caller = co_await current_job();
  if (TaskGroup::is_within(detail::core_of(caller).group_of_tree(), group.get())) {
    throw std::logic_error("weft: a child of an OwnedScope cannot await its close(): it would wait for itself");
  }
  detail::core_of(job).close();
  const Result<bool> waited = co_await attempt(with_timeout_or_null(grace, job.join()));
  const bool in_time = job.is_completed() && !job.is_cancelled();
  job.cancel();
  if (!waited.ok()) co_return Result<bool>::from_error(waited);
  const Result<> joined = co_await attempt(job.join());
  co_return joined.ok() ? Result<bool>::success(in_time) : Result<bool>::from_error(joined);
}

// Whether another thread will ever end the wait cannot be known, so this only names the likely causes.
void report_long_wait(const std::source_location& site) noexcept {
  std::fprintf(stderr,
               "weft: the destructor of the OwnedScope made at %s:%u is still waiting for its coroutines. If they need "
               "this thread, as for work on its dispatcher, await close() first. A blocking "
               "call should heed a std::stop_token.\n",
               site.file_name(), site.line());
}

/// Whether the caller is one of the coroutines that it is about to wait for. Only exit() allows that.
bool check_membership(TaskGroup& group) noexcept {
  const bool is_member = group.is_running_on_this_thread();
  if (is_member && detail::VirtualClock::of_this_thread != nullptr && detail::BlockingWait::is_in_any()) {
    detail::fatal(
        "an OwnedScope was destroyed while one of its own coroutines is blocked, in ~OwnedScope or run_blocking. In "
        "virtual time both share one real thread, so the destructor cannot wait for it. Await close() first");
  }
  if (is_member && !detail::notice_exit()) {
    detail::fatal(
        "an OwnedScope was destroyed by one of its own coroutines, or in a callback or an event loop that one is "
        "running, "
        "and would have to wait for it. Destroy the owner later, from outside the scope, or call detach() first");
  }
  return is_member;
}

bool has_one_leaf(JobCore& top) {
  for (std::vector<Ref<JobCore>> level = top.children(); !level.empty(); level = level.front()->children()) {
    if (level.size() > 1) return false;
  }
  return true;
}

}  // namespace

OwnedScope::OwnedScope(const Context& context, std::source_location site) : OwnedScope(make_owner_job(context, site)) {}

OwnedScope::OwnedScope(const Job& parent, const Context& context, std::source_location site)
    : OwnedScope(make_owner_job(parent, context, site)) {}

OwnedScope::OwnedScope(Ref<JobCore> job) : Scope(std::move(job)) {
  const Context own = this->context();  // Empty if its parent has ended, or its pool has been shut down.
  if (detail::parts_of(own).elements) group_ = detail::parts_of(own).elements->group;
}

OwnedScope::~OwnedScope() {
  JobCore& job = core();
  if (!group_ || job.is(JobCore::kCompleted) || detail::os::has_lost_threads()) return;
  auto& group = static_cast<TaskGroup&>(*group_);
  check_membership(group);
  detail::CompletionFlag flag(job, [owned = Ref(&group)] { owned->wake(); });
  detail::BlockingWait wait(&group, /*has_loop=*/false);
  const detail::ExitWait exit_wait;
  job.cancel();
  if (detail::is_process_exiting()) detail::call_back(job, nullptr);
  if (flag.done.load()) return;

  const bool is_member = check_membership(group);  // Again, since a shared load may have joined the group.
  wait.nest_in_callers_group();
  Instant patience = Clock::now() + std::chrono::seconds(5);
  while (!flag.done.load()) {
    if (wait.help(/*eager=*/true) || !wait.prepare_to_sleep(flag.done)) continue;
    const Instant now = Clock::now();
    const bool is_overdue = now >= patience;
    // A child that has called exit() never ends, and nor does one that waits for it.
    if (is_member && (has_one_leaf(job) || is_overdue) && flag.try_remove(job)) return;
    if (is_overdue && !is_member) {
      report_long_wait(job.site());
      patience = Instant::max();
    }
    // The loop that some outside work needs may stop, and does not say so.
    group.sleep(std::min(group.next_look(), now + std::chrono::milliseconds(is_member ? 1 : 50)));
  }
}

Task<bool> OwnedScope::close(Duration grace) { return close_job(job(), group_, grace); }

void OwnedScope::detach() noexcept {
  group_ = {};
  core().cancel();
}

}  // namespace weft
