// What probes hear, and when they may come and go.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <list>
#include <map>
#include <optional>
#include <weft/weft.hpp>

#include "support/helpers.hpp"
#include "support/latch.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;
using namespace support;
using testing::ElementsAre;
using testing::IsEmpty;

/// Logs the events of every coroutine that has a name, as "EVENT NAME".
ProbeCallbacks logging_to(Log& log) {
  const auto as = [&log](std::string event) {
    return [&log, event](const CoroutineInfo& coroutine) {
      if (!coroutine.name().empty()) log.add(event + " " + std::string(coroutine.name()));
    };
  };
  return {.created = as("created"),
          .woken = as("woken"),
          .resumed = as("resumed"),
          .suspended = as("suspended"),
          .completed = [as](const CoroutineInfo& coroutine, const Outcome& outcome) {
            as(outcome.ok() ? "returned" : outcome.is_cancelled() ? "cancelled" : "failed")(coroutine);
          }};
}

template <class B>
std::vector<std::string> events_of(B block) {
  Log log;
  const Probes probes(logging_to(log));
  run_blocking(std::move(block));
  return log.lines();
}

Task<int> count_leaves(int depth) {
  if (depth == 0) co_return 1;
  const auto [left, right] = co_await await_all(count_leaves(depth - 1), count_leaves(depth - 1));
  co_return left + right;
}

TEST(Probes, HearEachStepOfACoroutinesLife) {
  EXPECT_THAT(events_of([](Scope& scope) {
                CompletableDeferred<int> answer;
                scope.launch(Name{"a"}, [answer]() -> Task<> {
                  co_await answer;
                  co_await yield();
                });
                scope.launch(Name{"b"}, [answer] { answer.complete(1); });
              }),
              ElementsAre("created a", "created b", "resumed a", "suspended a", "resumed b", "woken a", "returned b",
                          "resumed a", "suspended a", "resumed a", "returned a"));
}

TEST(Probes, HearHowABlockEnded) {
  const UnhandledLog unhandled;
  EXPECT_THAT(events_of(supervisor_scope([](Scope& scope) {
                scope.launch(Name{"thrower"}, Start::Undispatched, [] { throw Boom(); });
                scope.launch(Name{"sleeper"}, Start::Undispatched, delay(1h)).cancel();
                scope.launch(Name{"lazy"}, Start::Lazy, [] {}).cancel();
              })),
              ElementsAre("created thrower", "resumed thrower", "failed thrower", "created sleeper", "resumed sleeper",
                          "suspended sleeper", "woken sleeper", "created lazy", "cancelled lazy", "resumed sleeper",
                          "cancelled sleeper"));
  EXPECT_THAT(unhandled.lines(), ElementsAre("boom"));
}

TEST(Probes, HearOfALaunchInAFinishedScope) {
  const Scope finished = run_blocking([](Scope& scope) { return scope; });
  int created = 0;
  int cancelled = 0;
  const Probes probes(
      {.created = [&](const CoroutineInfo& /*coroutine*/) { ++created; },
       .completed = [&](const CoroutineInfo& /*coroutine*/,
                        const Outcome& outcome) { cancelled += outcome.is_cancelled() ? created : 0; }});
  finished.launch([] {});
  EXPECT_EQ(created, 1);
  EXPECT_EQ(cancelled, 1);
}

TEST(Probes, TakeAScopeAsPartOfItsCaller) {
  EXPECT_THAT(events_of([](Scope& scope) {
                scope.launch(Name{"a"}, []() -> Task<> {
                  co_await with_context(Name{"inner"}, coroutine_scope(yield()));
                  co_await with_timeout(1h, [] {});
                });
              }),
              ElementsAre("created a", "resumed a", "suspended a", "resumed a", "returned a"));
}

TEST(Probes, HearNoSecondRunInsideTheFirst) {
  EXPECT_THAT(events_of([](Scope& scope) { scope.launch(Name{"a"}, with_context(Dispatchers::Unconfined, [] {})); }),
              ElementsAre("created a", "resumed a", "woken a", "returned a"));
}

TEST(Probes, HearNothingOfJobsThatHaveNoBlock) {
  int completed = 0;
  const Probes probes({.completed = [&](const CoroutineInfo& /*coroutine*/, const Outcome& /*how*/) { ++completed; }});
  CompletableDeferred<int>().cancel();
  {
    const OwnedScope owned(Dispatchers::Unconfined);
  }
  EXPECT_EQ(completed, 0);
}

TEST(Probes, AreGivenTheIdTheSiteAndTheContext) {
  struct Request : ContextElement {
    int number = 0;
  };
  std::vector<const void*> ids;
  std::vector<int> requests;
  std::uint_least32_t line = 0;
  const auto note = [&](const CoroutineInfo& coroutine) {
    if (coroutine.name() != "child") return;
    const Context context = coroutine.context();
    EXPECT_FALSE(context.get<Job>());
    EXPECT_EQ(coroutine.site().line(), line);
    ids.push_back(coroutine.id());
    requests.push_back(context.get<Request>() != nullptr ? context.get<Request>()->number : 0);
  };
  const Probes probes({.created = note, .resumed = note, .suspended = note});
  run_blocking(Request{{}, 7}, [&](Scope& scope) {
    line = std::source_location::current().line() + 1;
    scope.launch(Name{"child"}, yield());
  });
  EXPECT_THAT(requests, ElementsAre(7, 7, 0, 7));
  EXPECT_THAT(ids, testing::Each(ids.at(0)));
}

TEST(Probes, SeeEveryBranchOfAForkOnAPoolAsACoroutine) {
  static thread_local std::vector<const void*>* runs = nullptr;
  std::atomic<int> created{0};
  std::atomic<int> completed{0};
  const auto end_run = [](const CoroutineInfo& coroutine) {
    EXPECT_THAT(*runs, ElementsAre(coroutine.id()));
    runs->clear();
  };
  const Probes probes({.created = [&](const CoroutineInfo& /*coroutine*/) { ++created; },
                       .resumed = [](const CoroutineInfo& coroutine) { runs->push_back(coroutine.id()); },
                       .suspended = end_run,
                       .completed =
                           [&](const CoroutineInfo& coroutine, const Outcome& /*outcome*/) {
                             end_run(coroutine);
                             ++completed;
                           }});
  Pool pool({.core_threads = 3,
             .on_worker_start = [] { runs = new std::vector<const void*>; },
             .on_worker_stop =
                 [] {
                   EXPECT_THAT(*runs, IsEmpty());
                   delete runs;
                 }});
  EXPECT_EQ(run_blocking(pool.cpu(), count_leaves(6)), 64);
  EXPECT_EQ(created, 127);
  EXPECT_EQ(completed, 127);
}

TEST(Probes, InstalledDuringARunHearNoEndOfItButCompletion) {
  Log earlier;
  Log log;
  const Probes first(logging_to(earlier));
  std::optional<Probes> second;
  run_blocking(Name{"a"}, [&]() -> Task<> {
    second.emplace(logging_to(log));
    co_await yield();
  });
  EXPECT_THAT(log.lines(), ElementsAre("resumed a", "returned a"));
  EXPECT_THAT(earlier.lines(),
              ElementsAre("created a", "woken a", "resumed a", "suspended a", "resumed a", "returned a"));
}

TEST(Probes, MayBeRemovedByTheirOwnCallback) {
  Log log;
  std::optional<Probes> probes;
  probes.emplace(ProbeCallbacks{.resumed = [&, text = std::string(40, 'x')](const CoroutineInfo& /*coroutine*/) {
    probes.reset();
    log.add(text);
  }});
  run_blocking(yield());
  EXPECT_THAT(log.lines(), ElementsAre(std::string(40, 'x')));
}

TEST(Probes, AreRemovedOnlyOnceTheirCallbacksHaveReturned) {
  Latch inside;
  std::atomic<bool> removing{false};
  bool returned = false;
  std::optional<Probes> probes(ProbeCallbacks{.created = [&](const CoroutineInfo& /*coroutine*/) {
    inside.count_down();
    spin_until([&] { return removing.load(); });
    std::this_thread::sleep_for(5ms);  // Time for the removal to return, if it were not to wait.
    returned = true;
  }});
  std::thread launcher([] { run_blocking([] {}); });
  inside.wait();
  removing = true;
  probes.reset();
  EXPECT_TRUE(returned);
  launcher.join();
}

TEST(Probes, ComeAndGoWhileCoroutinesRun) {
  Pool pool({.core_threads = 3});
  std::atomic<bool> stop{false};
  const Deferred<void> load = global_scope().async(pool.cpu(), [&]() -> Task<> {
    while (!stop) {
      const int leaves = co_await count_leaves(4);
      EXPECT_EQ(leaves, 16);
      co_await with_context(pool.io(), [] {});
    }
  });
  const auto watch = [] {
    for (int round = 0; round < 20; ++round) {
      std::mutex mutex;
      std::map<std::thread::id, int> open;
      std::atomic<int> events{0};
      const auto add = [&](int runs) {
        return [&, runs](const CoroutineInfo& /*coroutine*/) {
          const std::lock_guard lock(mutex);
          EXPECT_GE(open[std::this_thread::get_id()] += runs, 0);
          ++events;
        };
      };
      const Probes probes({.resumed = add(1), .suspended = add(-1)});
      spin_until([&] { return events > round; });
    }
  };
  std::thread other(watch);
  watch();
  other.join();
  stop = true;
  run_blocking([&]() -> Task<> { co_await load; });
}

TEST(Probes, DoNotHearWhatTheyCauseThemselves) {
  int created = 0;
  int ran = 0;
  const Probes probes({.created = [&](const CoroutineInfo& /*coroutine*/) {
    ++created;
    global_scope().launch(Dispatchers::Unconfined, [&] { ++ran; });
  }});
  run_blocking([] {});
  EXPECT_EQ(created, 1);
  EXPECT_EQ(ran, 1);
}

TEST(Probes, ThatThrowAreReportedAndHarmNothing) {
  Log log;
  const Probes thrower({.resumed = [](const CoroutineInfo& /*coroutine*/) { throw std::runtime_error("bad probe"); }});
  const Probes logger(logging_to(log));
  testing::internal::CaptureStderr();
  EXPECT_EQ(run_blocking(Name{"a"}, [] { return 5; }), 5);
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "weft: unhandled failure in a probe: std::runtime_error: \"bad probe\"\n");
  EXPECT_THAT(log.lines(), ElementsAre("created a", "woken a", "resumed a", "returned a"));
}

TEST(Probes, AreRefusedPastTheMostUntilOneGoes) {
  std::list<Probes> all;
  while (all.size() < Probes::kMost) all.emplace_back(ProbeCallbacks{});
  EXPECT_THAT([&] { all.emplace_back(ProbeCallbacks{}); },
              testing::ThrowsMessage<std::length_error>(testing::HasSubstr("at most 8")));
  all.pop_front();
  EXPECT_THAT(events_of([](Scope& scope) { scope.launch(Name{"a"}, [] {}); }),
              ElementsAre("created a", "resumed a", "returned a"));
}

}  // namespace
}  // namespace weft
