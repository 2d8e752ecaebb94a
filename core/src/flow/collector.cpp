#include <stdexcept>
#include <weft/flow/collector.hpp>
#include <weft/flow/sources.hpp>
#include <weft/job/job_core.hpp>

#include "flow/watch.hpp"

namespace weft::flows::detail {
namespace {

/// Whether `coroutine` is `owner`, or a scope that it has entered with no change of dispatcher, such as a timeout's.
bool runs_in_place_of(Coroutine& coroutine, Coroutine& owner) noexcept {
  for (const JobCore* job = &job_of(coroutine); job != &job_of(owner); job = job->parent()) {
    if (!job->is(JobCore::kScoped) || job->is(JobCore::kConcurrent | JobCore::kOwnsDispatcher)) return false;
  }
  return true;
}

Relay<void> emit_nothing() { co_return Result<>::success(); }

}  // namespace

// A timeout around the emit has not come from downstream, and is the block's to handle.
void Emitter::note(const Result<>& emitted, const Coroutine& coroutine) noexcept {
  open_for_ = nullptr;
  if (emitted.is_failure() || !coroutine.is_cancelled()) downstream_ = emitted;
}

void Emitter::check(Coroutine& coroutine) const {
  if (!runs_in_place_of(coroutine, owner_)) {
    throw std::logic_error(
        "weft: emit was called from another coroutine or dispatcher than the flow's own. Use channel_flow to emit from "
        "several coroutines, and flow_on to change the dispatcher.");
  }
  if (open_for_ == nullptr && !coroutine.is_cancelled()) {
    throw std::logic_error(
        "weft: emit was called after an earlier emit had thrown. Let that exception through; to handle the flow's own "
        "failures, use catch_error.");
  }
}

Task<> Emitter::emit_all(NodeRef flow) { return emit_each(std::move(flow)); }

Relay<void> Emitter::emit_each(NodeRef flow) {
  Coroutine* const here = &running_coroutine();
  check(*here);
  Watch own(next_);
  Watch& watch = own.or_next();
  Result<> ended = co_await attempt(flow->run(watch.sink()));
  if (!watch.downstream().ok()) note(watch.downstream(), *here);
  co_return std::move(ended);
}

NodeRef empty_node() {
  return make_node([](RawSink /*sink*/) { return emit_nothing(); });
}

}  // namespace weft::flows::detail
