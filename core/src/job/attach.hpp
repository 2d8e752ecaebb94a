// The start of a job's life: what every launch and scope pays for, for the builders to inline.
#pragma once

#include <weft/scheduler/local_worker.hpp>

#include "job/job_state.hpp"
#include "job/worker_cache.hpp"

namespace weft::detail {

/// A parent with this many children is wide: each worker links further ones to a cohort of its own, until that is as
/// wide. So workers seldom meet at a lock, whether they launch children or end them. That loses the order of the
/// children, so it is only for a parent on a pool. cohort.cpp has the rules.
inline constexpr std::uint32_t kWidest = 32;

// A job is biased if it is made by a worker whose Bias is on, as it must be if its parent is biased.
WEFT_ALWAYS_INLINE inline bool JobCore::link_to(JobCore& parent, DispatcherCore* own_dispatcher) noexcept {
  KindBits kind = kind_;  // A copy, which the compiler may know.
  const bool is_direct = (kind & (kScoped | kCohort | kBackground)) != KindBits{};
  JobCore* host = is_direct ? &parent : &worker_cache.host_for(parent);
  StateLock lock(*host);
  if (lock.state.is(kSealed | kClosed) || (!is_direct && host->width_ >= kWidest && Bias::has_mine() &&
                                           host->dispatcher().cpu_pool() != nullptr)) [[unlikely]] {
    lock.unlock();
    host = &choose_host(parent);
    lock.lock(*host);
    if (lock.state.is(kSealed | kClosed) && host != &parent) {
      lock.unlock();
      host = &parent;
      lock.lock(parent);
    }
    if (lock.state.is(kSealed | kClosed)) {
      lock.unlock();
      end_unattached();
      return false;
    }
  }
  dispatcher_ = host->dispatcher_;
  if (own_dispatcher != nullptr && own_dispatcher != dispatcher_) {
    dispatcher_ = Ref<Shared>(own_dispatcher).leak();
    kind = kind | kOwnsDispatcher;
  }
  if ((kind & kOwnsElements) != KindBits{}) {
    kind_ = kind | (host->kind_ & (kGrouped | kUnderShield));
  } else {
    elements_ = host->elements_;
    kind_ = kind | (host->kind_ & (kGrouped | kUnderShield | kHasThreadLocals));
  }
  Bias* const bias = Bias::mine();
  bias_.store(lock.bias() != nullptr || bias->is_on() ? bias : nullptr,
              std::memory_order_relaxed);  // The lock orders it.
  parent_ = host;
  host->children_.push_back(*this);
  ++host->width_;
  if (!is_direct) lock.state.set(kExposed);
  if (lock.state.is(kCancelling) && !is(kShielded)) [[unlikely]] {
    if (!is(kScoped) || is(kConcurrent)) lock.state.set(kLostChild);
    lock.unlock();
    cancel(nullptr, kVisited);
  }
  return true;
}

WEFT_ALWAYS_INLINE inline bool JobCore::attach_inline(JobCore& parent, const Context* extra) {
  DispatcherCore* own = nullptr;
  Ref<const Elements> inherited;
  if (extra != nullptr) {
    const ContextParts& parts = parts_of(*extra);
    if (parts.elements) inherited = merge_elements(parent, *parts.elements);
    own = static_cast<DispatcherCore*>(parts.dispatcher.get());
  }
  if (!link_to(parent, own)) return false;
  if (is(kOwnsDispatcher) && own->residents() != nullptr) enrol(*own->residents());
  return true;
}

// Once it is revocable it may complete, but it stays in memory until the queue gives it up.
WEFT_ALWAYS_INLINE inline void JobCore::launch_inline(Placement placement) noexcept {
  LocalWorker* const worker = LocalWorker::of(dispatcher().cpu_pool());
  if (worker == nullptr) [[unlikely]] {
    return launch_elsewhere(placement);
  }
  if (!is(kRunsAlways) && !StateLock::update(*this, [](State& state) { return transition::make_revocable(state); }))
      [[unlikely]] {
    return end_body(Result<>::cancelled(), false);
  }
  set_queued(Queued::OnPool);
  worker->accept(*this, TaskKind::Cpu, placement);
}

}  // namespace weft::detail
