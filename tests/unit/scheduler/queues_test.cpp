// A line, a local queue, a timer queue and the global queue, each alone.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <map>
#include <random>
#include <thread>
#include <weft/scheduler/local_queue.hpp>
#include <weft/scheduler/timer_queue.hpp>

#include "global_queue.hpp"
#include "tasks.hpp"

namespace weft::detail {
namespace {

using support::Step;

TEST(Line, AgreesWithAPlainDequeAsItGrowsAndIsSplit) {
  std::mt19937 random(1);
  std::vector<Step> tasks(20'000);
  Line line;
  std::deque<Entry> model;
  const auto same = [](Entry one, Entry other) {
    return one.task() == other.task() && one.is_independent() == other.is_independent();
  };
  for (Step& task : tasks) {
    const auto choice = random() % 100;
    if (choice < 58) {
      model.emplace_back(task, random() % 8 == 0);
      ASSERT_TRUE(line.push(model.back()));
    } else if (model.empty()) {
      ASSERT_FALSE(line.newest());
    } else if (choice < 79) {
      ASSERT_TRUE(same(line.newest(), model.back()));
      line.drop_newest();
      model.pop_back();
    } else if (choice < 99) {
      ASSERT_TRUE(same(line.pop_oldest(), model.front()));
      model.pop_front();
    } else {
      const std::size_t count = random() % (model.size() + 1);
      Line moved;
      line.offer(count, [&](Entry entry) { return entry.is_independent() && moved.push(entry); });
      std::deque<Entry> independent;
      std::deque<Entry> kept;
      for (std::size_t i = 0; i < model.size(); ++i) {
        (i < count && model[i].is_independent() ? independent : kept).push_back(model[i]);
      }
      model = kept;
      ASSERT_TRUE(std::equal(moved.begin(), moved.end(), independent.begin(), independent.end(), same));
      ASSERT_TRUE(std::equal(line.begin(), line.end(), model.begin(), model.end(), same));
    }
    ASSERT_EQ(line.size(), model.size());
  }
}

TEST(LocalQueue, GivesEachTaskToExactlyOneOfTheOwnerAndTheThieves) {
  std::vector<Step> tasks(50'000);
  std::vector<int> times_taken(tasks.size());
  const auto take = [&](Runnable* task) {
    if (task != nullptr) ++times_taken[static_cast<std::size_t>(static_cast<Step*>(task) - tasks.data())];
    return task != nullptr;
  };
  LocalQueue queue;
  std::atomic<bool> over{false};
  const auto thieve = [&] {
    while (!over) {
      LocalQueue::Loot loot;
      queue.steal(loot, true);
      for (std::size_t i = 0; i < loot.count; ++i) take(loot.entries[i].task());
      for (int i = 0; i < 500; ++i) cpu_relax();  // Lets the bias come on.
    }
  };
  std::thread first(thieve);
  std::thread second(thieve);
  Bias::set_mine(&queue.bias());
  std::mt19937 random(2);
  for (Step& task : tasks) {
    random() % 4 == 0 ? static_cast<void>(queue.put_in_slot(task)) : queue.push(Entry(task, true));
    if (random() % 3 != 0) take(queue.pop());
  }
  while (take(queue.pop())) {
  }
  over = true;
  first.join();
  second.join();
  queue.bias().turn_off();
  Bias::set_mine(nullptr);
  EXPECT_EQ(std::ranges::count(times_taken, 1), std::ssize(times_taken));
}

TEST(TimerQueue, AgreesWithASortedMapUnderRandomAddsRemovalsAndPops) {
  struct Inert final : TimerNode {
    void expire() noexcept override {}
    void expire_early(const std::exception_ptr& /*cause*/) noexcept override {}
  };
  std::mt19937 random(3);
  std::vector<Inert> timers(100);
  std::multimap<Instant, TimerNode*> model;
  TimerQueue queue;
  for (int step = 0; step < 20'000; ++step) {
    TimerNode& timer = timers[random() % timers.size()];
    const bool is_queued = std::erase_if(model, [&](const auto& entry) { return entry.second == &timer; }) != 0;
    ASSERT_EQ(timer.cancel(), is_queued);
    if (Instant deadline; !is_queued) {
      ASSERT_TRUE(queue.add(timer, std::chrono::hours(1 + (random() % 40)), deadline));
      ASSERT_EQ(model.count(deadline), 0U);
      model.emplace(deadline, &timer);
    }
    const Instant time = Clock::now() + std::chrono::hours(random() % 3);
    for (; !model.empty() && model.begin()->first <= time; model.erase(model.begin())) {
      ASSERT_EQ(queue.pop_due(time), model.begin()->second);
    }
    ASSERT_EQ(queue.pop_due(time), nullptr);
    ASSERT_EQ(queue.next_deadline(), model.empty() ? Instant::max() : model.begin()->first);
  }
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

TEST(GlobalQueue, GivesEachTaskOfAnOverflowToOneOfSeveralConsumers) {
  constexpr std::size_t kBacklog = 10'000;  // More than a lane has cells.
  std::atomic<std::size_t> ran{0};
  std::vector<int> runs(4 * kBacklog);
  std::vector<Step> tasks;
  tasks.reserve(runs.size());
  for (int& count : runs) tasks.emplace_back([&] { ++count; });
  GlobalQueue queue;
  const auto consume = [&] {
    GlobalQueue::Consumer consumer(queue);
    while (ran < tasks.size()) {
      Runnable* const task = consumer.pop();
      task != nullptr ? task->run() : std::this_thread::yield();
      if (task != nullptr) ++ran;
    }
  };
  std::vector<std::thread> consumers;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    queue.push(tasks[i]);
    if (i == kBacklog || i == 2 * kBacklog) consumers.emplace_back(consume);
  }
  for (std::thread& consumer : consumers) consumer.join();
  EXPECT_EQ(std::ranges::count(runs, 1), std::ssize(runs));
  EXPECT_TRUE(queue.empty());
}

TEST(GlobalQueue, ABusyLaneHoldsUpAQuietOneForOnePop) {
  std::vector<Step> busy(100);
  Step quiet;
  GlobalQueue queue;
  GlobalQueue::Consumer consumer(queue);
  for (Step& task : busy) queue.push(task);
  EXPECT_EQ(consumer.pop(), busy.data());

  // Threads share 16 lanes, so one of two in a row has a lane that is not this thread's.
  Step other;
  std::thread([&] {
    queue.push(quiet);
    std::thread([&] { queue.push(other); }).join();
  }).join();
  const Runnable* const next = consumer.pop();
  EXPECT_TRUE(next == &quiet || next == &other);
}

}  // namespace
}  // namespace weft::detail
