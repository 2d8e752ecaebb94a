#include <stdexcept>
#include <weft/services/flight.hpp>

#include "dispatch/inline_queue.hpp"
#include "dispatch/task_group.hpp"

namespace weft::detail {
namespace {

const JobCore& topmost_above(const JobCore& job) noexcept {
  const JobCore* top = &job;
  while (top->parent() != nullptr && !top->parent()->is(JobCore::kRoot)) top = top->parent();
  return *top;
}

}  // namespace

Context Flight::in_own_group(const Context& context) {
  auto* const group = new TaskGroup(nullptr);
  group_ = Ref<Shared>::adopt(group);
  return group->root_context(context);
}

void Flight::start(JobCore& job) noexcept {
  Handle<> handle(&job);
  {
    const SpinGuard guard(lock_);
    job_ = std::move(handle);
  }
  job_->note(JobCore::kHasHandlers);  // So that each caller finds the failure.
  retain();
  if (!job_->add_hook(*this)) return job_ended(*job_);
  job_->start();
}

void Flight::job_ended(JobCore& job) noexcept {
  land(!job.is_cancelled());
  release();
}

// None runs inline before all are woken: it may cancel a later one, and wait for it.
void Flight::land(bool has_value) noexcept {
  leave_table(has_value);
  Ring<FlightWait> waits;
  {
    const SpinGuard guard(lock_);
    has_landed_ = true;
    waits = std::exchange(waits_, {});
  }
  const InlineQueue woken;
  while (FlightWait* wait = waits.pop_front()) wait->resume();
}

bool FlightWait::start(Frame& caller) {
  bind(caller);
  const JobCore& top = topmost_above(job_of(waiter()));
  {
    const SpinGuard guard(flight_.lock_);
    if (&top == flight_.job_.get()) {
      throw std::logic_error("weft: a load of a Once or a SingleFlight asked for its own value, and would never end");
    }
    if (!is_caller_ && !flight_.is_abandoned_) {
      is_caller_ = true;
      ++flight_.callers_;
    }
    if (flight_.has_landed_) return false;
    flight_.waits_.push_back(*this);
  }
  return suspend();
}

bool FlightWait::withdraw() noexcept {
  {
    const SpinGuard guard(flight_.lock_);
    if (flight_.has_landed_) return false;
    if (!is_caller_ || --flight_.callers_ != 0) {
      flight_.waits_.remove(*this);
      return is_withdrawn_ = true;
    }
    flight_.is_abandoned_ = true;
  }
  if (auto* const callers = static_cast<TaskGroup*>(waiter().group_of_tree())) {
    static_cast<TaskGroup&>(*flight_.group_).nest_late_in(*callers);
  }
  flight_.job_->cancel();
  return false;
}

// A caller that has been cancelled still gets the load's failure, which might otherwise reach nobody.
Result<bool> FlightWait::finish() const noexcept {
  if (is_withdrawn_) return Result<bool>::cancelled();
  const bool is_served = flight_.job_ && (is_caller_ || !flight_.job_->is_cancelled());
  if (waiter().is_cancelled() && !(is_served && flight_.job_->is_cancelled())) return Result<bool>::cancelled();
  return Result<bool>::success(is_served);
}

}  // namespace weft::detail
