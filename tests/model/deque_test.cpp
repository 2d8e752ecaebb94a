// A worker's deque and slot: each task is taken exactly once, by a thread that sees what its dispatcher wrote.
#include <array>

#include "expect.hpp"
#include "work_deque.hpp"

namespace model {
namespace {

class Tasks : public Model {
 protected:
  struct Item {
    Plain<int> runs_left;
  };

  Item* make_ready(std::size_t index) {
    items_[index].runs_left.write(1);
    return &items_[index];
  }

  static bool run(Item* item) {
    if (item == nullptr) return false;
    require(item->runs_left.read() == 1, "a task was taken twice");
    item->runs_left.write(0);
    return true;
  }

  void require_all_ran() {
    for (const Item& item : items_) require(item.runs_left.read() == 0, "a task was lost");
  }

 private:
  std::array<Item, 4> items_;
};

/// The deque starts with room for two, so it either grows or reuses a cell, as the thieves' progress decides.
class Deque : public Tasks {
  void thread(unsigned index) override {
    if (index == 0) return own();
    for (unsigned i = 0; i < index; ++i) run(deque_.steal());
  }

  void own() {
    for (std::size_t i = 0; i < 3; ++i) require(deque_.push(make_ready(i)), "a push failed");
    run(deque_.pop());
    require(deque_.push(make_ready(3)), "a push failed");
    while (run(deque_.pop())) {
    }
  }

  void after() override {
    require(deque_.size() == 0, "the deque is not empty");
    require_all_ran();
  }

  weft::detail::WorkDeque<Item> deque_{2};
};

class Slot : public Tasks {
  void thread(unsigned index) override {
    for (std::size_t i = 0; index == 0 && i < 3; ++i) run(slot_.put(make_ready(i)));
    run(slot_.take());
  }

  void after() override { require_all_ran(); }

  weft::detail::TaskSlot<Item> slot_;
};

const Search kDequeSearch = Search::exhaustive(2);
const Search kSlotSearch = Search::exhaustive(8);

TEST(Deque, GivesEachTaskToOneThread) {
  expect_holds<Deque>(kDequeSearch);
  expect_holds<Deque>(Search::random(50'000));
}

TEST(Deque, CatchesWeakenedOrders) {
  expect_caught<Deque>(kDequeSearch, "push_is_relaxed", "DATA RACE|a task was lost");
  expect_caught<Deque>(kDequeSearch, "pop_claims_with_release", "DATA RACE|taken twice");
  expect_caught<Deque>(kDequeSearch, "new_ring_is_relaxed", "DATA RACE|a task was lost");
}

TEST(Deque, CatchesAMissingCas) {
  expect_caught<Deque>(kDequeSearch, "pop_takes_last_without_cas", "DATA RACE|taken twice|not empty");
}

TEST(Slot, GivesEachTaskToOneThread) { expect_holds<Slot>(kSlotSearch); }

TEST(Slot, CatchesWeakenedOrders) {
  expect_caught<Slot>(kSlotSearch, "slot_take_is_relaxed", "DATA RACE");
  expect_caught<Slot>(kSlotSearch, "slot_put_is_relaxed", "DATA RACE");
}

}  // namespace
}  // namespace model
