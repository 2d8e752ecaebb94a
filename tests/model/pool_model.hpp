// The whole scheduler with three workers. A lost wake-up or a lost task shows as a deadlock, or as an execution that
// never ends.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <optional>
#include <weft/scheduler/coroutine_scheduler.hpp>
#include <weft/scheduler/parker.hpp>

#include "expect.hpp"

namespace model {

using weft::Duration;
using weft::Placement;
using weft::TaskKind;

inline constexpr const char* kHang = "DEADLOCK|LIVELOCK";

class PoolModel : public Model {
 protected:
  /// Checks that it runs once, after its dispatcher's writes, and under a permit if it is a CPU task.
  class Task final : public weft::Runnable {
   public:
    Task(PoolModel& model, TaskKind kind, std::function<void()> body)
        : model_(model), kind_(kind), body_(std::move(body)) {
      runs_left_.write(1);
    }

    void run() noexcept override {
      require(runs_left_.read() == 1, "a task ran twice");
      runs_left_.write(0);
      const std::size_t permits = kind_ == TaskKind::Cpu ? 1 : 0;
      model_.permits_in_use_ += permits;
      require(model_.permits_in_use_ <= model_.pool_->options().core_threads, "more CPU tasks run than permits");
      if (body_) body_();
      ended_.open();
      model_.permits_in_use_ -= permits;
    }

    /// Holds the calling thread, and its permit if it has one.
    void await() const { ended_.wait(); }
    bool has_run() const { return runs_left_.read() == 0; }

   private:
    PoolModel& model_;
    TaskKind kind_;
    std::function<void()> body_;
    Plain<int> runs_left_;
    Latch ended_;
  };

  /// With a finite `keep_alive`, an idle worker's time may run out at any step.
  explicit PoolModel(std::size_t permits, Duration keep_alive = Duration::infinite())
      : pool_(weft::SchedulerOptions{.core_threads = permits, .max_threads = 3, .keep_alive = keep_alive}) {}

  Task& dispatch(TaskKind kind, std::function<void()> body = {}, Placement placement = Placement::Child) {
    Task& task = tasks_.emplace_back(*this, kind, std::move(body));
    pool_->dispatch(task, kind, placement);
    return task;
  }

  /// What an outside thread does. It must not return before the tasks have run: shutdown could rescue them.
  virtual void client(unsigned index) = 0;

  std::deque<Task> tasks_;
  std::optional<weft::CoroutineScheduler> pool_;

 private:
  void thread(unsigned index) override {
    if (index < clients_ended_.size()) {
      client(index);
      return clients_ended_[index].open();
    }
    for (const Latch& ended : clients_ended_) ended.wait();
    require(pool_->shutdown(), "shutdown failed");
  }

  void after() override { pool_.reset(); }

  std::array<Latch, 2> clients_ended_;
  std::size_t permits_in_use_ = 0;  // Not watched, so that it adds no ordering.
};

}  // namespace model
