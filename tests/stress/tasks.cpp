// The scheduler alone.
#include "pauses.hpp"
#include "round.hpp"

namespace stress {
namespace {

using weft::Placement;
using weft::TaskKind;

/// Task N dispatches tasks 2N and 2N + 1, and each may dispatch itself again a few times.
class Forest {
 public:
  Forest(Round& round, Random& random, std::size_t size) : round_(round), tasks_(size) {
    for (std::size_t i = 0; i < size; ++i) {
      tasks_[i].forest = this;
      tasks_[i].index = i;
      tasks_[i].random = random.fork();
    }
  }

  void dispatch(std::size_t index, Placement placement) {
    if (index >= tasks_.size()) return;
    Task& task = tasks_[index];
    task.kind = task.random.one_in(8) ? TaskKind::Blocking : TaskKind::Cpu;
    task.owed.fetch_add(1, std::memory_order_relaxed);
    unfinished_.fetch_add(1, std::memory_order_relaxed);
    try {
      round_.pool.scheduler().dispatch(task, task.kind, placement);
    } catch (const weft::SchedulerStopped&) {
      task.owed.fetch_sub(1, std::memory_order_relaxed);
      unfinished_.fetch_sub(1, std::memory_order_release);
    }
  }

  const std::atomic<int>& unfinished() const { return unfinished_; }

 private:
  struct Task final : weft::Runnable {
    void run() noexcept override {
      count(totals.tasks);
      require(owed.fetch_sub(1, std::memory_order_relaxed) == 1, "a task ran twice");
      Forest& owner = *forest;
      kind == TaskKind::Cpu ? owner.round_.pool_cpu().work(random) : pause(random);
      if (random.one_in(4)) {
        owner.dispatch(index, static_cast<Placement>(random.below(5)));
      } else {
        owner.dispatch(2 * index, static_cast<Placement>(random.below(3)));  // The other two are for a last act.
        owner.dispatch((2 * index) + 1, static_cast<Placement>(random.below(5)));
      }
      owner.unfinished_.fetch_sub(1, std::memory_order_release);
    }

    Forest* forest = nullptr;
    std::size_t index = 0;
    Random random{0};
    TaskKind kind = TaskKind::Cpu;
    std::atomic<int> owed{0};  // Dispatches less runs.
  };

  Round& round_;
  std::vector<Task> tasks_;
  std::atomic<int> unfinished_{0};
};

}  // namespace

void run_tasks(Round& round, Random random) {
  // Many small forests one after another meet workers that are going to sleep. One large one keeps them stealing.
  const unsigned waves = random.up_to_bits(6);
  const bool stops = random.one_in(3);
  for (unsigned wave = 1; wave <= waves; ++wave) {
    const std::size_t roots = random.up_to_bits(waves < 4 ? 8 : 2);
    Forest forest(round, random, (2 * roots) + random.up_to_bits(waves < 4 ? 12 : 5));
    std::atomic<int> to_dispatch{static_cast<int>(roots)};
    for (std::size_t root = roots; root < 2 * roots; ++root) {
      const auto dispatch = [&, root] {
        forest.dispatch(root, Placement::Child);
        --to_dispatch;
      };
      random.one_in(2) ? dispatch() : round.post_outside(random, dispatch);
    }
    if (stops && wave == waves) round.pool.scheduler().shutdown();
    Watchdog::await_zero(to_dispatch, "a dispatch never returned");
    if (stops && wave == waves) require(forest.unfinished() == 0, "shutdown returned before an accepted task had run");
    Watchdog::await_zero(forest.unfinished(), "a task never ran");
  }
}

}  // namespace stress
