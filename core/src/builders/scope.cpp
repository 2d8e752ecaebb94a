#include <weft/builders/scope.hpp>
#include <weft/job/roots.hpp>

#include "dispatch/schedule.hpp"
#include "job/attach.hpp"

namespace weft {

using detail::JobCore;

void Scope::start_child(JobCore& child, JobCore& parent) noexcept {
  if (detail::is_probing() || !child.try_attach_inline(parent)) [[unlikely]] {
    return start_child(child, parent, nullptr, Start::Default);  // With no context to merge, it cannot throw.
  }
  child.schedule_inline<Placement::Child>();
}

[[gnu::noinline]] void Scope::start_child(JobCore& child, JobCore& parent, const Context* context, Start start) {
  if (detail::is_probing()) probe_created(child, parent, context);
  if (!child.attach(parent, context) || start == Start::Lazy) return;
  if (start == Start::Undispatched) {
    child.run_here();
  } else {
    child.schedule_inline<Placement::Child>();
  }
}

void Scope::keep(detail::Hook& resource) const {
  if (core().is(JobCore::Root)) throw std::logic_error("weft: global_scope() never ends, so make() would leak");
  if (!core().add_resource(resource)) throw std::logic_error("weft: make() was called on a scope that has finished");
}

Job Scope::job() const {
  if (core().is(JobCore::Root)) {
    throw std::logic_error("weft: global_scope() has no job and cannot be cancelled; use an OwnedScope");
  }
  return Job(detail::Ref(job_));
}

Context Scope::context() const { return core().is(JobCore::Root) ? core().context().minus<Job>() : core().context(); }

Scope global_scope() { return Scope(detail::Ref(&detail::root_job())); }

}  // namespace weft
