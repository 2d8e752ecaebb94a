// What blocks inside an Asio handler: ~OwnedScope and run_blocking.

#include <array>
#include <atomic>
#include <chrono>
#include <future>
#include <optional>
#include <stdexcept>

#include "asio_support.hpp"
#include "support/latch.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

TEST(AsioContext, ACoroutineInsideItMayDestroyAScopeWhoseChildrenNeedIt) {
  for (const std::size_t workers : {1U, 2U}) {
    const Pool pool({.core_threads = workers});
    const auto sleep = [&](std::chrono::milliseconds time) -> Task<> {
      asio::steady_timer timer(asio_context(pool), time);
      co_await timer.async_wait(use_task);
    };
    std::atomic<int> unwound{0};
    const auto clean_up = [&]() -> Task<> {
      co_await sleep(1ms);
      ++unwound;
    };
    for (const Dispatcher& inside : {asio_dispatcher(asio_context(pool)),
                                     asio_dispatcher(asio::make_strand(asio_context(pool))), Dispatchers::Unconfined}) {
      std::optional<OwnedScope> nested;
      run_blocking(inside, [&]() -> Task<> {
        const OwnedScope scope(pool.cpu());
        scope.launch(Start::Atomic, try_finally(sleep(1h), clean_up));
        nested.emplace(scope.job()).launch(Start::Atomic, try_finally(sleep(1h), clean_up));
        co_await sleep(2ms);
      });
    }
    EXPECT_EQ(unwound, 6);
  }
}

TEST(AsioContext, AnOwnedScopeOnAStrandEndsChildrenWhoseObjectsUseIt) {
  for (const std::size_t workers : {1U, 2U}) {
    const Pool pool({.core_threads = workers});
    const auto strand = asio::make_strand(asio_context(pool));
    const auto sleep = [&](std::chrono::milliseconds time) -> Task<> {
      asio::steady_timer timer(strand, time);
      co_await timer.async_wait(use_task);
    };
    std::atomic<int> unwound{0};
    const auto clean_up = [&]() -> Task<> {
      co_await delay(1ms);
      co_await sleep(1ms);
      ++unwound;
    };
    for (const Dispatcher& inside : {asio_dispatcher(strand), Dispatchers::Unconfined}) {
      for (const auto life : {0ms, 2ms}) {
        run_blocking(inside, [&]() -> Task<> {
          const OwnedScope scope(pool.cpu());
          scope.launch(Start::Atomic, try_finally(sleep(1h), clean_up));
          co_await sleep(life);
        });
      }
    }
    EXPECT_EQ(unwound, 4);
  }
}

TEST(AsioContext, AHandlerMayDestroyAScopeOnAnotherStrand) {
  const Pool pool({.core_threads = 1});
  support::RunningContext own(1);
  for (asio::io_context* io : {&asio_context(pool), static_cast<asio::io_context*>(&own)}) {
    for (const bool has_view : {false, true}) {
      const Dispatcher strand = asio_dispatcher(asio::make_strand(*io));
      const Dispatcher home = has_view ? strand.limited_parallelism(1) : strand;
      support::Log log;
      support::Latch done;
      asio::post(*io, [&] {
        global_scope().launch(home, [&] {
          log.add("stranger");
          done.count_down();
        });
        OwnedScope(home).launch(Start::Atomic, [&]() -> Task<> {
          co_await non_cancellable(yield());
          log.add("child");
        });
        log.add("handler");
      });
      done.wait();
      EXPECT_THAT(log.lines(), testing::ElementsAre("child", "handler", "stranger"));
    }
  }
}

TEST(AsioContext, AHandlerMayDestroyAScopeWhoseNestedScopeIsOnAnotherStrand) {
  support::RunningContext io(1);
  support::Log log;
  support::Latch done;
  asio::post(io, [&] {
    std::optional<OwnedScope> outer(std::in_place, Dispatchers::Default);
    OwnedScope inner(outer->job(), asio_dispatcher(asio::make_strand(io)));
    const Job child = inner.launch(Start::Atomic, [&] { log.add("child"); });
    outer->launch(Dispatchers::IO, Start::Atomic, non_cancellable([child]() -> Task<> {
                    while (!child.is_completed()) co_await delay(5ms);  // Each wakes the destructor.
                  }));
    outer.reset();
    log.add("handler");
    done.count_down();
  });
  done.wait();
  EXPECT_THAT(log.lines(), testing::ElementsAre("child", "handler"));
}

TEST(AsioContext, AHandlerMayDestroyAScopeWhoseChildOwnsOneThatNeedsTheContext) {
  support::RunningContext io(1);
  asio::steady_timer timer(io, 1h);
  support::Log log;
  support::Latch done;
  asio::post(io, [&] {
    OwnedScope(Dispatchers::IO).launch(Start::Atomic, [&] {
      OwnedScope(Dispatchers::IO).launch(Start::Undispatched, [&]() -> Task<> {
        static_cast<void>(co_await attempt(timer.async_wait(use_task)));
        log.add("grandchild");
      });
    });
    log.add("handler");
    done.count_down();
  });
  done.wait();
  EXPECT_THAT(log.lines(), testing::ElementsAre("grandchild", "handler"));
}

TEST(AsioContext, AnOwnedScopeWhoseChildrenDoNotNeedItRunsNoOtherHandler) {
  const Pool pool({.core_threads = 2});
  support::Log log;
  support::Latch done;
  asio::post(asio_context(pool), [&] {
    asio::post(asio_context(pool), [&] {
      log.add("other");
      done.count_down();
    });
    OwnedScope(pool.cpu()).launch(Start::Atomic, non_cancellable(delay(5ms)));
    log.add("destroyed");
  });
  done.wait();
  EXPECT_THAT(log.lines(), testing::ElementsAre("destroyed", "other"));
}

TEST(AsioContext, AStrandsHandlerMayDestroyAScopeWhoseChildrenKeepItBusy) {
  const Pool pool({.core_threads = 2});
  support::RunningContext own(1);
  for (asio::io_context* io : {&asio_context(pool), static_cast<asio::io_context*>(&own)}) {
    for (int round = 0; round < 50; ++round) {
      const auto strand = asio::make_strand(*io);
      support::Connection connection(strand);
      std::optional<OwnedScope> scope(std::in_place, pool.cpu());
      std::array<char, 4096> out{};
      std::array<char, 3000> in{};
      support::Latch has_read;
      const Job writer = scope->launch([&]() -> Task<> {
        for (;;) co_await asio::async_write(connection.near, asio::buffer(out), use_task);
      });
      scope->launch([&]() -> Task<> {
        for (int reads = 0;; ++reads) {
          if (reads == round) has_read.count_down();
          co_await asio::async_read(connection.far, asio::buffer(in), use_task);
        }
      });
      has_read.wait();
      support::Latch destroyed;
      asio::post(strand, [&] {
        scope.reset();
        destroyed.count_down();
      });
      destroyed.wait();
      ASSERT_TRUE(writer.is_completed());
    }
  }
}

TEST(AsioContext, AHandlerCannotBlockForAJob) {
  for (const bool is_busy : {false, true}) {
    const Pool pool({.core_threads = 1});
    const OwnedScope load(pool.cpu());
    if (is_busy) {
      load.launch([]() -> Task<> {
        for (;;) co_await yield();
      });
    }
    asio::steady_timer timer(asio_context(pool), 1ms);
    const auto wait = [&] { run_blocking(timer.async_wait(use_task)); };
    std::promise<void> handled;
    asio::post(asio_context(pool), [&] {
      EXPECT_THAT(wait, testing::ThrowsMessage<std::logic_error>(testing::HasSubstr("asio_context()")));
      handled.set_value();
    });
    handled.get_future().wait();
    EXPECT_NO_THROW(run_blocking(pool.cpu(), wait)) << "the same worker, outside the handler";
  }
}

TEST(AsioContext, AChildThatAHandlersDestructorRunsMayBlockForAJob) {
  const Pool pool({.core_threads = 1});
  int flushed = 0;
  const auto flush = [&]() -> Task<> { co_return run_blocking([&] { ++flushed; }); };
  run_blocking(asio_dispatcher(asio_context(pool)), [&] {
    const OwnedScope scope(asio_dispatcher(asio_context(pool)));
    scope.launch(Start::Atomic, try_finally(await_cancellation(), flush));
  });
  EXPECT_EQ(flushed, 1);
}

}  // namespace
}  // namespace weft
