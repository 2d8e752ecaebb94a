#include "test_dispatchers.hpp"

#include "dispatch/inline_queue.hpp"

namespace weft::detail {
namespace {

class TestDispatcher final : public DispatcherBase {
 public:
  TestDispatcher(Timeline& timeline, Lane lane, StandsFor kind) : timeline_(&timeline), lane_(lane), kind_(kind) {}

  void dispatch(DispatchedTask& task) override {
    is_unconfined() ? InlineQueue::run(task) : timeline_->add(lane_, task);
  }
  bool is_dispatch_needed() const override { return kind_ == StandsFor::Immediate ? !is_current() : !is_unconfined(); }
  bool is_unconfined() const noexcept override { return kind_ == StandsFor::Unconfined; }

  bool runs_on_this_thread() const noexcept override { return !is_unconfined() && timeline_->is_own_thread(); }
  bool is_held_by_this_thread() const noexcept override { return kind_ != StandsFor::Pool && is_current(); }

  void schedule_after(Duration delay, Timer& timer) override {
    if (!timeline_->add(lane_, delay, timer)) DispatcherBase::schedule_after(delay, timer);
  }
  bool unschedule(Timer& timer) noexcept override { return timeline_->remove(timer); }

 private:
  bool is_current() const noexcept { return timeline_->is_own_thread() && timeline_->current() == lane_; }

  const Ref<Timeline> timeline_;
  Lane lane_;
  const StandsFor kind_;
};

}  // namespace

Dispatcher make_test_dispatcher(Timeline& timeline, const std::string& lane, StandsFor kind) {
  return make_dispatcher<TestDispatcher>(timeline, timeline.lane(lane), kind);
}

}  // namespace weft::detail
