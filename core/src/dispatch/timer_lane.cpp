#include "dispatch/timer_lane.hpp"

#include <memory>
#include <weft/scheduler/held_place.hpp>

#include "dispatch/dispatch_or_run.hpp"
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
  dispatch_or_run(task, [&] {
    auto in_lane = std::make_unique<LaneTask>(task);
    timer_lane().dispatch(*in_lane);
    static_cast<void>(in_lane.release());  // NOLINT(bugprone-unused-return-value): it deletes itself.
  });
}

}  // namespace weft::detail
