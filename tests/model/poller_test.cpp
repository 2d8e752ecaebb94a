// Workers that sleep in a poller.
#include <weft/scheduler/blocked_worker.hpp>
#include <weft/scheduler/poller.hpp>

#include "pool_model.hpp"

namespace model {
namespace {

/// Events and plain tasks come while workers take turns to sleep in the poller.
struct Polling : PoolModel, weft::Poller {
  Polling() : PoolModel(1 + choose(2)) {}

  void poll(bool may_sleep) noexcept override {
    pollers.write(pollers.read() + 1);
    if (may_sleep) parker.park();
    if (Task* task = event.exchange(nullptr)) pool_->dispatch(*task, TaskKind::Cpu, Placement::Woken);
  }
  void wake() noexcept override { parker.unpark(); }

  void client(unsigned index) override {
    if (index == 0) attach_to(*pool_);
    for (int i = 0; i < 2; ++i) {
      if (index != 0) {
        dispatch(choose(2) == 0 ? TaskKind::Cpu : TaskKind::Blocking).await();
        continue;
      }
      Task& task = tasks_.emplace_back(*this, TaskKind::Cpu, nullptr);
      event.store(&task);
      wake();
      task.await();
    }
  }

  Plain<int> pollers;
  Atomic<Task*> event;
  weft::detail::Parker parker;
};

/// The poller's handler blocks until a task has run, while other tasks come and may pick its worker to wake.
struct BlockedInPoller : PoolModel, weft::Poller {
  struct Blocked final : weft::detail::BlockedWorker {
    Blocked() : BlockedWorker(this) { prepare_to_sleep(); }
    ~Blocked() { leave(); }
    void wake() noexcept override {}
  };

  BlockedInPoller() : PoolModel(1 + choose(2)) {}

  void poll(bool may_sleep) noexcept override {
    if (may_sleep) parker.park();
    if (!has_event.exchange(false)) return;
    const Blocked blocked;
    dispatch(TaskKind::Cpu).await();
    handled.open();
  }
  void wake() noexcept override { parker.unpark(); }

  void client(unsigned index) override {
    if (index != 0) return dispatch(choose(2) == 0 ? TaskKind::Cpu : TaskKind::Blocking).await();
    attach_to(*pool_);
    has_event.store(true);
    wake();
    handled.wait();
  }

  Atomic<bool> has_event;
  Latch handled;
  weft::detail::Parker parker;
};

const Search kSearch = Search::random(10'000);

TEST(Poller, IsServedBesideOtherTasks) { expect_holds<Polling>(kSearch); }
TEST(Poller, CatchesASleeperThatIsNotWoken) { expect_caught<Polling>(kSearch, "poller_is_not_woken", kHang); }

TEST(Poller, MayBlockInAHandler) { expect_holds<BlockedInPoller>(kSearch); }
TEST(Poller, CatchesABlockedOneThatCountsAsIdle) {
  expect_caught<BlockedInPoller>(kSearch, "blocked_poller_stays_idle", kHang);
}

}  // namespace
}  // namespace model
