#include <weft/asio/executor_dispatcher.hpp>
#include <weft/job/job.hpp>
#include <weft/job/roots.hpp>

namespace weft::detail {
namespace {

/// The task that this thread is posting. It turns null if the executor destroys it on the spot.
constinit thread_local DispatchedTask* being_posted = nullptr;

}  // namespace

void PostedTask::abandon() noexcept {
  if (task_ == being_posted) {
    being_posted = nullptr;
    return;
  }
  if (const auto job = task_->context().get<Job>()) job->cancel();
  task_->run();
}

void ContextWatch::shut_down() noexcept {
  {
    const std::lock_guard lock(mutex_);
    if (open_.empty()) return;
    while (ExecutorDispatcher* dispatcher = open_.front()) dispatcher->close_under_watch();
  }
  for (const LiveJob& live : live_jobs()) {
    const Ref<DispatcherBase> own = live.job->shared_dispatcher();
    for (const DispatcherBase* each = own.get(); each != nullptr; each = each->inner()) {
      const auto* dispatcher = dynamic_cast<const ExecutorDispatcher*>(each);
      if (dispatcher != nullptr && dispatcher->watch_.get() == this) live.job->cancel();
    }
  }
}

void ExecutorDispatcher::dispatch(DispatchedTask& task) {
  const std::lock_guard lock(mutex_);
  if (!closed_) {
    being_posted = &task;
    post(PostedTask(task));
    if (std::exchange(being_posted, nullptr) != nullptr) return;
  }
  throw SchedulerStopped("Asio's execution context");
}

bool ExecutorDispatcher::runs_on_this_thread() const noexcept {
  const std::lock_guard lock(mutex_);
  return !closed_ && is_in_executor();
}

void ExecutorDispatcher::open() noexcept {
  const std::lock_guard lock(watch_->mutex_);
  watch_->open_.push_back(*this);
}

void ExecutorDispatcher::close() noexcept {
  const std::lock_guard lock(watch_->mutex_);
  if (is_linked()) close_under_watch();
}

void ExecutorDispatcher::close_under_watch() noexcept {
  watch_->open_.remove(*this);
  const std::lock_guard lock(mutex_);
  closed_ = true;
  drop_executor();
}

}  // namespace weft::detail
