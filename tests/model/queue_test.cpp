// A worker's queue and the Bias that guards it: each task is taken exactly once, by a thread that sees what its
// dispatcher wrote.
#include <array>
#include <weft/scheduler/local_queue.hpp>

#include "expect.hpp"

namespace model {
namespace {

using weft::detail::Bias;
using weft::detail::Entry;
using weft::detail::LocalQueue;

/// The owner writes a variable inside its bias, which turns on and is revoked, while two others do under its lock.
class BiasedLock : public Model {
  void thread(unsigned index) override {
    if (index == 0) Bias::set_mine(&bias_);
    for (int i = 0; i < (index == 0 ? 5 : 1); ++i) {
      const bool entered = index == 0 && bias_.try_enter();
      if (!entered) bias_.lock();
      const int before = count_.read();
      turns_.fetch_add(1, std::memory_order_relaxed);
      count_.write(before + 1);
      entered ? bias_.leave() : bias_.unlock();
    }
  }

  void after() override { require(count_.read() == 7, "a write was lost"); }

  Bias& bias_ = Bias::take();
  Plain<int> count_;
  Atomic<int> turns_;  // Only gives the other threads one.
};

struct Item final : weft::Runnable {
  void run() noexcept override {
    require(runs_left.read() == 1, "a task was taken twice");
    runs_left.write(0);
  }
  Plain<int> runs_left;
};

/// A thief gives a task back, while the owner runs out of its own and goes idle.
class GivenBack : public Model {
  void thread(unsigned index) override {
    if (index == 2) return;
    weft::detail::TaskQueue<weft::Runnable> left;
    Item& item = items_.at(index);
    item.runs_left.write(1);
    if (index == 0) {
      Bias::set_mine(&queue_.bias());
      queue_.put_in_slot(item);
      queue_.pop()->run();
      queue_.take(LocalQueue::Share::All, left);
    } else {
      left.push(item);
      queue_.join(left);
    }
    while (weft::Runnable* task = left.pop()) task->run();
  }

  void after() override { require(items_[1].runs_left.read() == 0, "a task was lost"); }

  std::array<Item, 2> items_;
  LocalQueue queue_;
};

/// The line starts with room for one, so it grows or moves its entries, as the thieves' progress decides.
class Queue : public Model {
  void thread(unsigned index) override {
    if (index == 0) return own();
    if (index == 1) {
      LocalQueue::Loot loot;
      queue_.steal(loot, /*slot_too=*/true);
      for (std::size_t i = 0; i < loot.count; ++i) run(loot.entries[i].task());
    } else {
      weft::detail::TaskQueue<weft::Runnable> taken;
      queue_.take(LocalQueue::Share::Independent, taken);
      while (run(taken.pop())) {
      }
    }
  }

  void own() {
    Bias::set_mine(&queue_.bias());
    queue_.push(Entry(make_ready(0), true));
    queue_.push(Entry(make_ready(1), false));
    queue_.put_in_slot(make_ready(2));
    run(queue_.pop());
    queue_.push(Entry(make_ready(3), false));
    if (queue_.take_back(items_[3], [] { return true; })) items_[3].run();
    queue_.set_aside(false);
    while (run(queue_.pop()) || run(queue_.pop_turn())) {
    }
  }

  void after() override {
    require(queue_.empty(), "the queue is not empty");
    for (const Item& item : items_) require(item.runs_left.read() == 0, "a task was lost");
  }

  Item& make_ready(std::size_t index) {
    items_[index].runs_left.write(1);
    return items_[index];
  }

  static bool run(weft::Runnable* task) {
    if (task == nullptr) return false;
    weft::detail::TaskQueue<weft::Runnable> tasks;
    tasks.push(*task);
    LocalQueue::sift(tasks, [](weft::Runnable& each) { return each.run(), true; });
    return true;
  }

  std::array<Item, 4> items_;
  LocalQueue queue_;
};

const Search kRandom = Search::random(30'000);

TEST(Bias, LetsOneThreadInAtATime) {
  expect_holds<BiasedLock>(Search::exhaustive(2));
  expect_holds<BiasedLock>(kRandom);
}
TEST(Bias, CatchesWeakenedOrders) {
  expect_caught<BiasedLock>(kRandom, "revocation_has_no_fence", "DATA RACE");
  expect_caught<BiasedLock>(kRandom, "leaving_bias_is_relaxed", "DATA RACE");
  expect_caught<BiasedLock>(kRandom, "answer_is_relaxed", "DATA RACE");
}

TEST(Queue, GivesEachTaskToOneThread) {
  expect_holds<Queue>(Search::exhaustive(1));
  expect_holds<Queue>(kRandom);
}
TEST(Queue, TakesNoTaskOnceItsWorkerIsIdle) {
  expect_holds<GivenBack>(Search::exhaustive(2));
  expect_caught<GivenBack>(Search::exhaustive(2), "idle_queue_takes_tasks", "was lost");
}
TEST(Queue, CatchesMissingChecks) {
  constexpr const char* kFault = "DATA RACE|CRASH|taken twice|was lost|not empty";
  expect_caught<Queue>(kRandom, "revocation_does_not_wait", kFault);
  expect_caught<Queue>(kRandom, "owner_ignores_revocation", kFault);
}

}  // namespace
}  // namespace model
