#include <algorithm>
#include <array>
#include <string>
#include <typeinfo>
#include <weft/builders/deadline.hpp>
#include <weft/builders/timeout.hpp>
#include <weft/scheduler/slow_timer.hpp>

namespace weft::detail {
namespace {

/// While its timer is set, the timer retains it.
class TimeoutJob final : public ScopeJob, Timer {
 public:
  TimeoutJob(ScopeCall& call, Duration limit, std::source_location site) noexcept
      : ScopeJob(call, {}, kNeedsCleanup, site), is_armed_(!limit.is_forever()) {
    make_urgent();
    pins_ = is_armed_ ? 1 : 0;
  }

  /// If the timer cannot be set, the job fails, and the result is false.
  bool try_arm(Duration limit, const Instant* deadline) noexcept {
    std::exception_ptr failure;
    try {
      if (is_armed_) arm(limit, deadline);
      return true;
    } catch (...) {
      failure = std::current_exception();
    }
    is_armed_ = false;
    release();
    abort(failure);
    return false;
  }

  /// For the block and what it launches. Instant::max() if there is none.
  Instant deadline() const noexcept { return deadline_; }

 private:
  // A pool's timers have read the clock already.
  void arm(Duration limit, const Instant* deadline) {
    const bool is_on_pool = dispatcher().cpu_pool() != nullptr;
    dispatcher().schedule_after(limit, *this);
    if (deadline != nullptr) {
      deadline_ = *deadline;
    } else {
      deadline_ = is_on_pool ? Access<Timer>::node(*this).queued_for() : limit.after(now());
    }
  }

  void on_fire(bool /*in_place*/) noexcept override {
    note_timer_may_be_slow();  // Cancellation handlers run here.
    JobCore::cancel(nullptr, kTimedOut);
    release();
  }

  // The timer does not keep the job from completing, so it must not touch the call.
  void fail(const std::exception_ptr& cause) noexcept override { timer_failure_ = cause; }

  void clean_up() noexcept override {
    if (is_armed_ && dispatcher().unschedule(*this)) release();
    if (is(kTimedOut)) call().child_stopped(timer_failure_);
    ScopeJob::clean_up();
  }

  Coroutine& coroutine() noexcept override { return *this; }

  Instant deadline_ = Instant::max();
  std::exception_ptr timer_failure_;  // Published by the cancellation that follows it.
  bool is_armed_;
};

std::string in_largest_unit(std::chrono::nanoseconds span) {
  constexpr std::array<const char*, 4> kUnits{" ns", " us", " ms", " s"};
  std::int64_t count = span.count();
  std::size_t unit = 0;
  for (; count % 1000 == 0 && unit + 1 < kUnits.size(); ++unit) count /= 1000;
  return std::to_string(count) + kUnits[unit];
}

// `limit` is null for a deadline.
std::exception_ptr timeout_error(Coroutine& coroutine, const Duration* limit,
                                 const std::source_location& site) noexcept {
  try {
    std::string text;
    text.reserve(200);
    text.append(limit != nullptr ? "after " + in_largest_unit(limit->nanoseconds()) : "at a deadline");
    if (dispatched(coroutine).dispatcher().has_virtual_clock()) text.append(" of virtual time");
    if (const std::string name = coroutine.name(); !name.empty()) text.append(" in ").append(detail::quoted(name));
    if (site.line() != 0) text.append(" at ").append(site.file_name()).append(":").append(std::to_string(site.line()));
    return std::make_exception_ptr(TimeoutError(text));
  } catch (const std::bad_alloc&) {
    return std::current_exception();
  }
}

}  // namespace

std::exception_ptr make_timeout_error(Coroutine& coroutine, Duration limit, const std::source_location& site) noexcept {
  return timeout_error(coroutine, &limit, site);
}

std::exception_ptr make_timeout_error(Coroutine& coroutine, Instant /*deadline*/,
                                      const std::source_location& site) noexcept {
  return timeout_error(coroutine, nullptr, site);
}

bool TimedCall::enter_timed(Frame& caller, Duration limit) { return enter_timed(caller, limit, nullptr); }

bool TimedCall::enter_timed(Frame& caller, Instant deadline) {
  return enter_timed(caller, time_until(deadline), &deadline);
}

bool TimedCall::enter_timed(Frame& caller, Duration limit, const Instant* deadline) {
  if (limit.is_zero()) {
    bind(caller);
    ending_ = JobCore::kTimedOut;
    return spend_budget(caller);
  }
  auto* const job = new TimeoutJob(*this, limit, caller.await_site);
  open(caller, *job);
  return run_in_place(*job, job->try_arm(limit, deadline) ? begin_block(*job) : next_of(*job));
}

// A job's ancestors outlive it.
Result<std::optional<Instant>> read_deadline(JobCore& job) {
  Instant first = Instant::max();
  for (const JobCore* each = &job; each != nullptr && !each->is(JobCore::kShielded); each = each->parent()) {
    if (each->is(JobCore::kScoped) && typeid(*each) == typeid(TimeoutJob)) {
      first = std::min(first, static_cast<const TimeoutJob*>(each)->deadline());
    }
  }
  return Result<std::optional<Instant>>::success(first != Instant::max() ? std::optional(first) : std::nullopt);
}

}  // namespace weft::detail
