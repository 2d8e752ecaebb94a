#include "dispatch/timer_lane.hpp"

#include <weft/scheduler/held_place.hpp>

#include "dispatch/limited_dispatcher.hpp"
#include "dispatch/process_pool.hpp"

namespace weft::detail {
namespace {

LimitedDispatcher& timer_lane() { return static_cast<LimitedDispatcher&>(base_of(process_pool().timer_lane)); }

class LaneTask final : public DispatchedTask, public Pooled, HeldPlace {
 public:
  explicit LaneTask(DispatchedTask& task) noexcept : task_(task) {}

  void run() noexcept override { run_and_delete(&DispatchedTask::run); }
  void run_on_worker() noexcept override { run_and_delete(&DispatchedTask::run_on_worker); }
  Context context() const override { return task_.context(); }

 private:
  void run_and_delete(void (DispatchedTask::*how)() noexcept) noexcept {
    of_this_thread_ = this;
    (task_.*how)();
    of_this_thread_ = nullptr;
    delete this;
  }
  void leave() noexcept override { timer_lane().leave_place(); }
  void retake() noexcept override { timer_lane().retake_place(); }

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

}  // namespace weft::detail
