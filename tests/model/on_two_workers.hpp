#pragma once

#include <weft/scheduler/coroutine_scheduler.hpp>

#include "scope_model.hpp"

namespace model {

/// One coroutine on a real pool of two, which another thread may cancel.
class OnTwoWorkers : public ScopeModel {
  struct OnPool final : weft::DispatcherBase {
    explicit OnPool(weft::CoroutineScheduler& pool) { set_cpu_pool(&pool); }
    void dispatch(weft::DispatchedTask& task) override { cpu_pool()->dispatch(task); }
  };

  virtual weft::Task<> count() = 0;

  void cancel(const weft::Job& job) {
    if (choose(2) == 0) under_way_.wait();
    job.cancel();
  }

  void thread(unsigned index) override {
    if (index != 0) return;
    const weft::Job job = scope_.launch(weft::make_dispatcher<OnPool>(pool_), count());
    job.on_completion([this](const weft::Outcome& /*outcome*/) { ended_.open(); });
    if (cancels_) cancel(job);
    ended_.wait();
    pool_.shutdown();
  }

  weft::CoroutineScheduler pool_{{.core_threads = 2, .max_threads = 2, .keep_alive = weft::Duration::infinite()}};
  Latch ended_;

 protected:
  const bool cancels_ = choose(2) == 0;
  Latch under_way_;  // Each run opens it, unless it is cancelled first.
};

}  // namespace model
