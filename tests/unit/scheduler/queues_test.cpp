// The deque, the slot and the global queue, each alone.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>
#include <thread>

#include "global_queue.hpp"
#include "tasks.hpp"
#include "work_deque.hpp"

namespace weft::detail {
namespace {

using support::Step;

TEST(WorkDeque, AgreesWithAPlainDequeAsItGrowsAndWraps) {
  std::mt19937 random(1);
  std::vector<int> items(20'000);
  WorkDeque<int> deque(2);
  std::deque<int*> model;
  for (int& item : items) {
    const auto choice = random() % 9;
    if (choice < 5) {
      ASSERT_TRUE(deque.push(&item));
      model.push_back(&item);
    } else if (model.empty()) {
      ASSERT_EQ(choice < 7 ? deque.pop() : deque.steal(), nullptr);
    } else if (choice < 7) {
      ASSERT_EQ(deque.pop(), model.back());
      model.pop_back();
    } else {
      ASSERT_EQ(deque.steal(), model.front());
      model.pop_front();
    }
    ASSERT_EQ(deque.size(), std::ssize(model));
  }
}

TEST(WorkDeque, GivesEachTaskToExactlyOneOfTheOwnerAndTheThieves) {
  std::vector<int> times_taken(50'000);
  WorkDeque<int> deque(2);
  std::atomic<bool> over{false};
  const auto thieve = [&] {
    while (!over) {
      if (int* task = deque.steal()) ++*task;
    }
  };
  std::thread first(thieve);
  std::thread second(thieve);
  std::mt19937 random(2);
  for (int& task : times_taken) {
    EXPECT_TRUE(deque.push(&task));
    if (random() % 3 == 0) continue;
    if (int* own = deque.pop()) ++*own;
  }
  while (int* own = deque.pop()) ++*own;
  over = true;
  first.join();
  second.join();
  EXPECT_EQ(std::ranges::count(times_taken, 1), std::ssize(times_taken));
}

TEST(TaskSlot, HoldsTheLastTaskAndGivesBackTheOneBefore) {
  int first = 0;
  int second = 0;
  TaskSlot<int> slot;
  EXPECT_EQ(slot.put(&first), nullptr);
  EXPECT_EQ(slot.put(&second), &first);
  EXPECT_TRUE(slot.occupied());
  EXPECT_EQ(slot.take(), &second);
  EXPECT_EQ(slot.take(), nullptr);
}

TEST(GlobalQueue, KeepsEachThreadsOrderAndLosesNothing) {
  constexpr std::size_t kThreads = 20;  // More than there are lanes.
  constexpr std::size_t kEach = 200;
  std::vector<Step> tasks(kThreads * kEach);
  GlobalQueue queue;
  std::vector<std::thread> producers;
  producers.reserve(kThreads);
  for (std::size_t thread = 0; thread < kThreads; ++thread) {
    producers.emplace_back([&, thread] {
      for (std::size_t i = 0; i < kEach; ++i) queue.push(tasks[(thread * kEach) + i]);
    });
  }
  GlobalQueue::Consumer consumer(queue);
  std::vector<std::size_t> next(kThreads);
  for (std::size_t taken = 0; taken < tasks.size();) {
    auto* task = static_cast<Step*>(consumer.pop());
    if (task == nullptr) continue;
    const auto index = static_cast<std::size_t>(task - tasks.data());
    EXPECT_EQ(index % kEach, next[index / kEach]++);
    ++taken;
  }
  for (std::thread& producer : producers) producer.join();
  EXPECT_TRUE(queue.empty());
}

}  // namespace
}  // namespace weft::detail
