#include <cstdio>
#include <weft/builders/owned_scope.hpp>
#include <weft/builders/timeout.hpp>
#include <weft/builders/waiting.hpp>
#include <weft/job/roots.hpp>

#include "builders/completion_flag.hpp"
#include "dispatch/claims.hpp"
#include "dispatch/process_pool.hpp"
#include "dispatch/virtual_clock.hpp"

namespace weft {
namespace {

using detail::Claims;
using detail::JobCore;
using detail::Ref;

class OwnerJob final : public JobCore {
 public:
  explicit OwnerJob(std::source_location site) noexcept : JobCore(Supervisor | Open | Owned, true, site) {}
};

Ref<JobCore> make_owner_job(const Context& context, std::source_location site) {
  auto elements = detail::make_ref<detail::Elements>();
  elements->claims = detail::make_ref<Claims>();
  const Context full =
      Context(detail::ContextParts{.dispatcher = {}, .elements = std::move(elements), .job = {}}) + context;
  auto job = detail::make_ref<OwnerJob>(site);
  job->attach(detail::root_job(), &full);
  return job;
}

detail::Relay<bool> close_job(Job job, Ref<detail::Shared> claims, Duration grace) {
  const Job caller = co_await current_job();
  if (claims && caller.core().claims() == claims.get()) {
    throw std::logic_error("weft: a child of an OwnedScope cannot await its close(): it would wait for itself");
  }
  job.core().close();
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
               "this thread, as for an Asio operation or other work on its dispatcher, await close() first. A blocking "
               "call should heed a std::stop_token.\n",
               site.file_name(), site.line());
}

}  // namespace

OwnedScope::OwnedScope(const Context& context, std::source_location site) : Scope(make_owner_job(context, site)) {
  const Context own = this->context();  // Empty if its pool has been shut down meanwhile.
  if (own.parts().elements) claims_ = own.parts().elements->claims;
}

OwnedScope::~OwnedScope() {
  JobCore& job = core();
  if (!claims_ || job.is(JobCore::Completed)) return;
  auto& claims = static_cast<Claims&>(*claims_);
  if (detail::RunMarker::is_running_child_of(claims)) {
    detail::fatal(
        "an OwnedScope was destroyed by one of its own coroutines, which it would have to wait for. Destroy the owner "
        "from outside the scope, or call detach() first");
  }
  detail::CompletionFlag flag(job, [owned = Ref(&claims)] { owned->parker.unpark(); });
  job.cancel();
  if (flag.done.load()) return;

  const BlockingRegion region;
  // Once exit has begun, children that are queued on the process's pool never run: wait only for running ones.
  const bool exiting = detail::is_process_exiting();
  Instant deadline = Clock::now() + std::chrono::seconds(exiting ? 1 : 5);
  detail::VirtualClock::BlockedCall call{.claims = &claims};
  while (!flag.done.load()) {
    if (claims.run_one() || detail::VirtualClock::run_during(call) || claims.parker.park(deadline)) continue;
    if (!exiting) report_long_wait(job.site());
    if (exiting && flag.try_remove(job)) return;
    deadline = Instant::max();
  }
}

Task<bool> OwnedScope::close(Duration grace) { return close_job(job(), claims_, grace); }

void OwnedScope::detach() noexcept {
  claims_ = {};
  core().cancel();
}

}  // namespace weft
