#include <weft/builders/scope.hpp>
#include <weft/job/roots.hpp>
#include <weft/scheduler/os.hpp>

#include "job/attach.hpp"

namespace weft {

using detail::JobCore;

namespace {

// What a Deferred stands for will be awaited, so it can wait for that.
Placement placement_of(const JobCore& child) noexcept {
  return child.is(JobCore::kLaunched) ? Placement::Child : Placement::Awaited;
}

}  // namespace

void Scope::start_child(JobCore& child, JobCore& parent) noexcept {
  if (detail::is_probing()) [[unlikely]] {
    detail::observer().created(child, parent, nullptr);
  }
  WEFT_ASSUME(!child.is(JobCore::kScoped | JobCore::kCohort | JobCore::kBackground | JobCore::kOwnsElements));
  if (child.link_to(parent, nullptr)) child.launch_inline(placement_of(child));
}

void Scope::start_child(JobCore& child, JobCore& parent, const Context* context, Start start) {
  if (detail::is_probing()) detail::observer().created(child, parent, context);
  const bool is_attached = child.is(JobCore::kBackground) ? child.attach_in_background(parent, context)
                                                          : child.attach_inline(parent, context);
  if (!is_attached || start == Start::Lazy) return;
  start == Start::Undispatched ? child.run_here(false) : child.launch_inline(placement_of(child));
}

JobCore& Scope::ending_core(const char* function) const {
  if (!core().is(JobCore::kRoot)) return *job_;
  throw std::logic_error(std::string("weft: global_scope() never ends, so ") + function + " would leak");
}

void Scope::keep(detail::Hook& resource) const {
  if (!ending_core("make()").add_resource(resource))
    throw std::logic_error("weft: make() was called on a scope that has finished");
}

Job Scope::job() const {
  if (core().is(JobCore::kRoot)) {
    throw std::logic_error("weft: global_scope() has no job and cannot be cancelled; use an OwnedScope");
  }
  return detail::handle_to(*job_);
}

Context Scope::context() const { return core().is(JobCore::kRoot) ? core().context().minus<Job>() : core().context(); }

Scope global_scope() {
  detail::os::refuse_if_threads_are_lost();
  return detail::Access<Scope>::of(detail::root_job());
}

}  // namespace weft
