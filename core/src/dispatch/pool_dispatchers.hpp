#pragma once

#include <string>
#include <weft/dispatch/dispatchers.hpp>

namespace weft::detail {

/// A scheduler, and the root of its dispatchers' inner() chains. As a dispatcher it runs blocking tasks, with no limit.
class PoolCore final : public DispatcherBase {
 public:
  explicit PoolCore(const PoolOptions& options);
  ~PoolCore() override;

  void dispatch(DispatchedTask& task) override { dispatch_as(task, Placement::Shared); }
  void dispatch_as(DispatchedTask& task, Placement placement) override {
    scheduler.dispatch(task, TaskKind::Blocking, placement);
  }
  bool is_held_by_this_thread() const noexcept override { return false; }

  CoroutineScheduler scheduler;
  const std::string cpu_label;
  const std::string io_label;
};

/// A pool and its two dispatchers.
struct PoolDispatchers {
  /// Throws std::invalid_argument for a count of zero.
  explicit PoolDispatchers(const PoolOptions& options);

  PoolMetrics metrics() const noexcept;

  Ref<PoolCore> core;
  Dispatcher cpu;
  Dispatcher io;
};

}  // namespace weft::detail
