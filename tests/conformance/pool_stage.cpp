// Real threads and a real clock. Lanes A and B are two pools, and `immediate` is a view of A with one place.
#include <condition_variable>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <set>
#include <weft/debug/dump.hpp>
#include <weft/weft.hpp>

#include "history.hpp"
#include "interpreter.hpp"

namespace weft::conformance {
namespace {

using namespace std::chrono_literals;

constexpr auto kMillisecond = 20us;
/// Longer than any program's wait. On a busy machine a program is cancelled early, and every check holds then too.
constexpr auto kSeemsStuck = 2ms;
constexpr auto kHangs = 60s;

struct Pools {
  explicit Pools(std::size_t workers)
      : a({.core_threads = workers, .name = "A"}),
        b({.core_threads = workers, .io_parallelism = workers, .name = "B"}) {}

  Pool a;
  Pool b;
  Dispatcher view = a.cpu().limited_parallelism(1);
};

class PoolStage final : public Stage {
 public:
  PoolStage(const Program& program, const Pools& pools)
      : program_(program), pools_(pools), interpreter_(*this, program), callbacks_(pools.b.io()) {
    for_each_statement(program.body, [this](const Node& statement) {
      if (statement[0].text == "non_cancellable") first_in_shield_.insert(&statement[1][0]);
    });
  }

  History play() {
    const Job root = interpreter_.launch_root();
    await_first_event();
    if (!is_determinate(program_) && !ends_before_idling(kSeemsStuck)) {
      root.cancel();
      if (!ends_before_idling(kSeemsStuck)) cancel_shields();
    }
    if (!ends_before_idling(kHangs)) {
      std::cout << program_.name << " hangs\n";
      dump_coroutines(std::cout);
      std::cout.flush();
      std::_Exit(1);
    }
    for (const Channel<int>& channel : interpreter_.channels) {
      while (const auto value = channel.try_receive().value) history_.left_in_channels.push_back(*value);
    }
    history_.locks_are_free =
        !interpreter_.mutex.is_locked() && interpreter_.semaphore.available() == Interpreter::kPermits;
    const std::lock_guard lock(mutex_);
    return history_;
  }

 private:
  /// A program that was cancelled before it began would pass whatever it holds.
  void await_first_event() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kHangs, [this] { return history_.events != 0; });
  }

  bool ends_before_idling(std::chrono::milliseconds idle) {
    std::unique_lock lock(mutex_);
    for (;;) {
      const std::size_t events = history_.events;
      if (changed_.wait_for(lock, idle, [this] { return ended_; })) return true;
      if (history_.events == events) return false;
    }
  }

  void cancel_shields() {
    std::unique_lock lock(mutex_);
    shields_are_off_ = true;
    const std::vector<Scope> shields = shields_;
    lock.unlock();
    for (const Scope& shield : shields) shield.cancel();
  }

  Dispatcher dispatcher(const std::string& name) const override {
    if (name == "A") return pools_.a.cpu();
    if (name == "B") return pools_.b.io();
    if (name == "immediate") return pools_.view;
    if (name == "unconfined") return Dispatchers::Unconfined;
    throw std::invalid_argument("unknown dispatcher " + name);
  }

  Duration time(int milliseconds) const override { return milliseconds * kMillisecond; }

  void call_after(int milliseconds, std::function<void()> action) override {
    callbacks_.launch([wait = time(milliseconds), call = std::move(action)]() -> Task<> {
      co_await delay(wait);
      call();
    });
  }

  const char* lane() const override {
    return pools_.a.scheduler().owns_this_thread() ? "A" : pools_.b.scheduler().owns_this_thread() ? "B" : "-";
  }

  void note(const std::string& text) override {
    const std::lock_guard lock(mutex_);
    history_.lines[++history_.events] = text;
    ended_ = ended_ || text.starts_with("end ");
    if (ended_ || history_.events == 1) changed_.notify_one();
  }

  void begins(const Scope& scope, const Node& statement) override {
    std::unique_lock lock(mutex_);
    History::Span& span = history_.statements[&statement];
    span.begin = ++history_.events;
    if (span.begin == 1) changed_.notify_one();
    ++span.times_begun;
    if (!first_in_shield_.contains(&statement)) return;
    if (!shields_are_off_) return shields_.push_back(scope);
    lock.unlock();
    scope.cancel();
  }

  void ends(const Node& statement, bool returned) override {
    const std::lock_guard lock(mutex_);
    History::Span& span = history_.statements[&statement];
    span.end = ++history_.events;
    span.returned = returned;
  }

  const Program& program_;
  const Pools& pools_;
  Interpreter interpreter_;
  std::set<const Node*> first_in_shield_;

  std::mutex mutex_;  // For the five below.
  std::condition_variable changed_;
  History history_;
  bool ended_ = false;
  std::vector<Scope> shields_;
  bool shields_are_off_ = false;

  OwnedScope callbacks_;
};

}  // namespace

History history_on_pools(const Program& program, std::size_t workers) {
  static std::map<std::size_t, Pools> pools;
  // The failures that nobody awaited.
  set_unhandled_failure_handler([](const UnhandledFailure& /*failure*/) {});
  return PoolStage(program, pools.try_emplace(workers, workers).first->second).play();
}

}  // namespace weft::conformance
