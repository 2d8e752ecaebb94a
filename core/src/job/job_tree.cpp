// How a job joins the tree and starts, and the lists that it keeps.
#include <weft/job/job_core.hpp>

#include "job/attach.hpp"

namespace weft::detail {

void JobCore::adopt_context(const JobCore& parent, const ContextParts& extra) {
  std::uint32_t owned = 0;
  if (extra.elements) {
    Ref<const Elements> inherited;
    {
      const SpinGuard guard(parent.lock_);
      if (!parent.is(Completed)) inherited = Ref(parent.elements_);
    }
    try {
      elements_ = Elements::merge(inherited.get(), extra.elements.get()).leak();
    } catch (...) {
      if (!is(Scoped)) end_unattached();
      throw;
    }
    owned = OwnsElements | (elements_->has_thread_locals ? HasThreadLocals : 0U);
  }
  if (extra.dispatcher) {
    dispatcher_ = Ref(extra.dispatcher).leak();
    owned |= OwnsDispatcher;
  }
  set_state(state() | owned);
}

bool JobCore::attach(JobCore& parent, const Context* extra) {
  if (extra != nullptr) adopt_context(parent, extra->parts());
  const std::uint32_t own = state();

  parent.lock_.lock();
  const std::uint32_t theirs = parent.state();
  if ((theirs & (Sealed | Closed)) != 0) [[unlikely]] {
    parent.lock_.unlock();
    end_unattached();
    return false;
  }
  if ((own & OwnsDispatcher) == 0) dispatcher_ = parent.dispatcher_;
  if ((own & OwnsElements) == 0) {
    elements_ = parent.elements_;
    set_state(own | (theirs & HasThreadLocals));
  }
  link_to(parent, theirs);
  const bool born_cancelled = (theirs & Cancelling) != 0 && (own & Shielded) == 0;
  if (born_cancelled) [[unlikely]] {
    seen_by_cancellation_ = true;
    parent.set_state(theirs | LostChild);
  }
  parent.lock_.unlock();

  if (born_cancelled) [[unlikely]] {
    cancel();
  }
  return true;
}

void JobCore::end_unattached() noexcept {
  set_state((state() | Unstarted) & ~Owned);
  cancel();
}

bool JobCore::start() noexcept {
  if (!is(Unstarted) || (update(0, Unstarted) & Unstarted) == 0) return false;
  schedule(Placement::Child);
  return true;
}

void JobCore::run_on_worker() noexcept { host_on_worker(*this); }

std::uint32_t JobCore::update(std::uint32_t set, std::uint32_t clear) noexcept {
  const SpinGuard guard(lock_);
  const std::uint32_t before = state();
  set_state((before | set) & ~clear);
  return before;
}

std::vector<Ref<JobCore>> JobCore::children() const {
  std::vector<Ref<JobCore>> live;
  const SpinGuard guard(lock_);
  for (JobCore* child = children_.front(); child != nullptr; child = children_.after(*child)) {
    if (!child->is(Completed)) live.emplace_back(child);
  }
  return live;
}

bool JobCore::remove_hook(Hook& hook) noexcept {
  const SpinGuard guard(lock_);
  if (!hook.is_linked()) return false;
  hooks_.remove(hook);
  return true;
}

bool JobCore::add_resource(Hook& resource) noexcept {
  const SpinGuard guard(lock_);
  if (is(Sealed)) return false;
  hooks_.push_front(resource);
  set_state(state() | NeedsCleanup);
  return true;
}

}  // namespace weft::detail
