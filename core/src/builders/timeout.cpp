#include <weft/builders/timeout.hpp>

namespace weft::detail {
namespace {

/// While its timer is set, the timer holds a reference to it.
class TimeoutJob final : public ScopeJob, Timer {
 public:
  TimeoutJob(ScopeCall& call, std::source_location site) noexcept : ScopeJob(call, NeedsCleanup, site) {
    make_urgent();
  }

  void arm(Duration limit) {
    Ref keep(this);
    dispatcher().schedule_after(limit, *this);
    keep.leak();
    armed_ = true;
  }

 private:
  void expire(bool /*in_place*/) noexcept override {
    cancel(nullptr, TimedOut);
    release();
  }

  void clean_up() noexcept override {
    if (armed_ && dispatcher().unschedule(*this)) release();
  }

  const Coroutine& coroutine() const noexcept override { return *this; }

  bool armed_ = false;
};

}  // namespace

bool TimedCall::enter_timed(Frame& caller, Duration limit, Outcome& result) {
  if (limit.is_zero()) return false;
  Coroutine& parent = caller.coroutine();
  auto* job = new TimeoutJob(*this, caller.await_site);
  job_ = Ref<ScopeJob>::adopt(job);
  attach(parent, caller, nullptr);
  try {
    if (!limit.is_forever()) job->arm(limit);
  } catch (...) {
    result.fail_pending(std::current_exception());
    continue_at_end(*job);
    return true;
  }
  run_in_place();
  return true;
}

}  // namespace weft::detail
