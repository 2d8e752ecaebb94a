#include "dispatch/timer_lane.hpp"

#include <utility>

#include "dispatch/limited_dispatcher.hpp"
#include "dispatch/process_pool.hpp"

namespace weft::detail {
namespace {

WEFT_THREAD_LOCAL bool is_in_timer_lane = false;

LimitedDispatcher& timer_lane() { return static_cast<LimitedDispatcher&>(base_of(process_pool().timer_lane)); }

class LaneTask final : public DispatchedTask, public Pooled {
 public:
  explicit LaneTask(DispatchedTask& task) noexcept : task_(task) {}

  void run() noexcept override { run_and_delete(&DispatchedTask::run); }
  void run_on_worker() noexcept override { run_and_delete(&DispatchedTask::run_on_worker); }
  Context context() const override { return task_.context(); }

 private:
  void run_and_delete(void (DispatchedTask::*how)() noexcept) noexcept {
    is_in_timer_lane = true;
    (task_.*how)();
    is_in_timer_lane = false;
    delete this;
  }

  DispatchedTask& task_;
};

}  // namespace

void run_in_timer_lane(DispatchedTask& task) noexcept {
  LaneTask* in_lane = nullptr;
  try {
    in_lane = new LaneTask(task);
    return timer_lane().dispatch(*in_lane);
  } catch (const std::exception&) {
    delete in_lane;
  }
  task.run();
}

OutOfTimerLane::OutOfTimerLane() noexcept : was_in_lane_(std::exchange(is_in_timer_lane, false)) {
  if (was_in_lane_) timer_lane().leave_place();
}

OutOfTimerLane::~OutOfTimerLane() {
  if (!was_in_lane_) return;
  timer_lane().retake_place();
  is_in_timer_lane = true;
}

}  // namespace weft::detail
