// Tasks for the scheduler's tests.
#pragma once

#include <functional>
#include <utility>
#include <weft/scheduler/coroutine_scheduler.hpp>

#include "support/latch.hpp"

namespace weft::support {

/// An intrusive task that calls a function, and can be dispatched again and again.
class Step final : public Runnable {
 public:
  Step() = default;
  explicit Step(std::function<void()> function) : body(std::move(function)) {}

  void run() noexcept override { body(); }

  std::function<void()> body;
};

/// Runs `each` on `count` threads of the pool at once, and returns when all have called it.
inline void on_threads(CoroutineScheduler& pool, int count, TaskKind kind, const std::function<void()>& each) {
  Latch together(count);
  Latch done(count);
  for (int i = 0; i < count; ++i) {
    pool.dispatch(
        [&] {
          each();
          together.arrive_and_wait();
          done.count_down();
        },
        kind);
  }
  done.wait();
}

}  // namespace weft::support
