// How a job joins the tree and starts, and the lists that it keeps.
#include <new>
#include <weft/job/job_core.hpp>

#include "dispatch/residents.hpp"
#include "job/attach.hpp"

namespace weft::detail {
namespace {

class Residence final : public Hook, public Pooled {
 public:
  Residence(Residents& residents, JobCore& job) noexcept : entry_(residents, job) {}
  void job_ended(JobCore& /*job*/) noexcept override { delete this; }
  bool is_resource() const noexcept override { return true; }

 private:
  Residents::Entry entry_;
};

}  // namespace

// One that is Grouped already is the top of a group, and brings all its elements along. Unless it is a scope, its
// parent may complete before it is linked, so the result keeps the parent's elements until then.
Ref<const Elements> JobCore::merge_elements(const JobCore& parent, const Elements& extra) {
  Ref<const Elements> kept;
  if (!is(kScoped | kGrouped)) {
    if (const StateLock lock(parent); !lock.state.is(kCompleted)) kept = Ref(parent.elements_);
  }
  const Elements* const inherited = is(kScoped) ? parent.elements_ : kept.get();
  const bool extends = inherited != nullptr && inherited != &extra;
  try {
    elements_ = (extends ? Elements::extend(*inherited, extra) : Ref(&extra)).leak();
  } catch (...) {
    if (!is(kScoped)) end_unattached();
    throw;
  }
  kind_ = kind_ | kOwnsElements | (extends ? kExtendsElements : KindBits{}) |
          (elements_->has_thread_locals ? kHasThreadLocals : KindBits{});
  return kept;
}

bool JobCore::attach(JobCore& parent, const Context* extra) { return attach_inline(parent, extra); }

// Only a lazy or an open job can complete meanwhile, and its maker holds a handle.
void JobCore::enrol(Residents& residents) noexcept {
  if (const StateLock lock(*this); lock.state.is(kSealed) || parent_->dispatcher().residents() == &residents) return;
  try {
    auto* const residence = new Residence(residents, *this);
    if (!add_resource(*residence)) delete residence;
  } catch (const std::bad_alloc&) {
    cancel(std::current_exception());
  }
}

void JobCore::end_unattached() noexcept {
  kind_ = kind_ & KindBits{static_cast<std::uint16_t>(~static_cast<unsigned>(kGrouped))};
  note(kUnstarted);
  cancel();
}

// Once a job is shared it may complete and be freed, and so may a parent that is shared. A biased one cannot, while the
// caller holds the bias.
void JobCore::unbias(Bias& bias) noexcept {
  const auto is_biased = [&](const JobCore* job) {
    return job != nullptr && job->bias_.load(std::memory_order_relaxed) == &bias;
  };
  for (JobCore* job = is_biased(this) ? this : nullptr; job != nullptr;) {
    JobCore* const next = !job->is(kRetired) && is_biased(job->parent_) ? job->parent_ : nullptr;
    std::exchange(job, next)->bias_.store(nullptr, std::memory_order_release);  // Pairs with share().
  }
}

void JobCore::launch(Placement placement) noexcept { launch_inline(placement); }

void JobCore::launch_elsewhere(Placement placement) noexcept {
  DispatcherCore& target = dispatcher();
  const Ref keep_target = RunMarker::keep(&target);
  const bool is_revocable = !is(kRunsAlways) && target.pool() != nullptr;
  Shared* const group = group_of_tree();
  const Ref keep_group(is_revocable && target.cpu_pool() == nullptr ? group : nullptr);
  share();
  if (is_revocable && !StateLock::update(*this, [](State& state) { return transition::make_revocable(state); })) {
    return end_body(Result<>::cancelled(), false);
  }
  dispatch(target, group, placement);
}

bool JobCore::start() noexcept {
  if (!is(kUnstarted) || !StateLock::update(*this, [](State& state) { return transition::start(state); })) return false;
  if (is_probing()) observer().woken(*this);
  launch(Placement::Child);
  return true;
}

State JobCore::note(StateBits bits, StateBits cleared) noexcept {
  return StateLock::update(*this, [=](State& state) {
    const State before = state;
    state.set(bits);
    state.clear(cleared);
    return before;
  });
}

std::vector<Ref<JobCore>> JobCore::children(KindBits left_out) const {
  std::vector<Ref<JobCore>> live;
  const auto add = [&](const JobCore& parent, const auto& add_cohort) -> void {
    const StateLock lock(parent);
    for (JobCore* child = parent.children_.front(); child != nullptr; child = parent.children_.after(*child)) {
      if (child->is(kCohort)) {
        add_cohort(*child, add_cohort);
      } else if (!child->is(kCompleted) && !child->is_cached() && !child->is(left_out)) {
        live.emplace_back(child);
      }
    }
  };
  add(*this, add);
  return live;
}

bool JobCore::only_waits_outside(const DispatcherCore& here) const noexcept {
  for (Ref<const JobCore> job(this);;) {
    StateLock lock(*job);
    if (job->dispatcher_ != &here) return true;
    if (!job->children_.has_one() || !job->children_.front()->is(kScoped)) return false;
    Ref<const JobCore> child(job->children_.front());
    lock.unlock();
    job = std::move(child);
  }
}

bool JobCore::add_hook(Hook& hook) noexcept {
  const StateLock lock(*this);
  if (lock.state.is(kCompleted)) return false;
  hooks_.push_back(hook);
  return true;
}

bool JobCore::remove_hook(Hook& hook) noexcept {
  StateLock lock(*this);
  if (!hook.is_linked()) return false;
  hooks_.remove(hook);
  lock.state.clear(kAwaitedByParent);
  return true;
}

bool JobCore::add_resource(Hook& resource) noexcept {
  StateLock lock(*this);
  if (lock.state.is(kSealed)) return false;
  hooks_.push_front(resource);
  lock.state.set(kNeedsCleanup | kExposed);
  return true;
}

}  // namespace weft::detail
