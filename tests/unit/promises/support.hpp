// What the tests of the scheduler's promises share. A promise in time is tested as progress: the work that is in the
// way does not end before the work that waits has, so a broken promise is a test that never ends.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <functional>
#include <string>
#include <weft/sync.hpp>
#include <weft/weft.hpp>

#include "support/gauge.hpp"
#include "support/helpers.hpp"
#include "support/latch.hpp"

namespace weft::support {

using namespace std::chrono_literals;

/// A tree of this height never ends.
inline constexpr int kEndless = 60;

enum class Forks : std::uint8_t { AwaitAll, Async, Yielding };

/// A binary tree, and what it has done so far.
struct Tree {
  Task<> grow(int height) {
    struct Open {
      ~Open() { gauge.leave(); }
      Gauge& gauge;
    };
    frames.enter();
    const Open open{frames};
    if (height == 0) {
      ++leaves;
      if (on_leaf) on_leaf();
      co_return;
    }
    if (forks == Forks::Yielding) co_await yield();
    if (forks != Forks::Async) co_return co_await await_all(grow(height - 1), grow(height - 1));
    co_await coroutine_scope([this, height](Scope& scope) -> Task<> {
      const Deferred<> left = scope.async(grow(height - 1));
      const Deferred<> right = scope.async(grow(height - 1));
      co_await left;
      co_await right;
    });
  }

  void await_leaves(long count) const {
    spin_until([&] { return leaves >= count; });
  }

  Forks forks = Forks::AwaitAll;
  std::function<void()> on_leaf = nullptr;
  std::atomic<long> leaves{0};
  Gauge frames{};
};

/// One worker of two is stuck for the whole test, so the other runs every task.
class OneWorkerStuck : public testing::Test {
 protected:
  OneWorkerStuck() {
    pool_.cpu().dispatch([this] {
      stuck_.count_down();
      released_.wait();
    });
    stuck_.wait();
  }
  ~OneWorkerStuck() override { released_.count_down(); }

  Latch stuck_;
  Latch released_;
  Pool pool_{{.core_threads = 2}};
};

/// The dispatchers that run one task at a time, given a pool of one worker and one place in IO.
enum class Place : std::uint8_t { Cpu, Io, CpuView, IoView };

inline Dispatcher dispatcher_of(const Pool& pool, Place place) {
  const Dispatcher whole = place == Place::Cpu || place == Place::CpuView ? pool.cpu() : pool.io();
  return place == Place::Cpu || place == Place::Io ? whole : whole.limited_parallelism(1);
}

class OnePlace : public testing::TestWithParam<Place> {
 protected:
  Pool pool_{{.core_threads = 1, .io_parallelism = 1}};
  const Dispatcher place_ = dispatcher_of(pool_, GetParam());
};

inline std::string name_of(const testing::TestParamInfo<Place>& info) {
  return std::array{"Cpu", "Io", "CpuView", "IoView"}.at(static_cast<std::size_t>(info.param));
}

#define WEFT_IN_EACH_PLACE(suite) \
  INSTANTIATE_TEST_SUITE_P(In, suite, testing::Values(Place::Cpu, Place::Io, Place::CpuView, Place::IoView), name_of)

}  // namespace weft::support
