#include "harness.hpp"

namespace weft::support {

void run(const Body& body) { run_blocking(body); }

void run(const Context& context, const Body& body) { run_blocking(context, body); }

std::string ending(const Outcome& outcome) {
  if (outcome.is_failure()) return message_of(outcome.failure());
  return outcome.ok() ? "ok" : "cancelled";
}

Task<int> give(int value) { co_return value; }

Task<int> give_after(Duration wait, int value) {
  co_await delay(wait);
  co_return value;
}

Task<int> fail(std::string message) {
  throw Boom(message);
  co_return 0;
}

Task<> note(Log& log, std::string line) {
  log.add(std::move(line));
  co_return;
}

Task<> hang(Log& log, std::string name) {
  const Result<> result = co_await attempt(await_cancellation());
  log.add(name + " " + ending(result));
  result.rethrow();
}

Task<> fail_when_cancelled(std::string message) {
  static_cast<void>(co_await attempt(await_cancellation()));
  throw Boom(message);
}

Task<> yield_until(std::function<bool()> condition) {
  while (!condition()) co_await yield();
}

Task<std::thread::id> thread_id() { co_return std::this_thread::get_id(); }

ExceptionHandler logging_handler(Log& log) {
  return ExceptionHandler(
      [&log](const Context&, const std::exception_ptr& failure) { log.add("handled " + message_of(failure)); });
}

SuppressedFailureHandler logging_suppressed(Log& log) {
  return SuppressedFailureHandler(
      [&log](const Context&, const std::exception_ptr& failure) { log.add("suppressed " + message_of(failure)); });
}

bool ManualDispatcher::unschedule(Timer& timer) noexcept {
  return std::erase_if(timers_, [&](const auto& entry) { return entry.second == &timer; }) != 0;
}

void ManualDispatcher::run() {
  while (!tasks_.empty() || !timers_.empty()) {
    if (tasks_.empty()) {
      const auto first = timers_.extract(timers_.begin());
      now_ = first.key();
      first.mapped()->fire();
    } else {
      DispatchedTask* task = tasks_.front();
      tasks_.pop_front();
      task->run();
    }
  }
}

void VirtualTime::run_virtually(const Body& body) {
  const Deferred<> job = global_scope().async(dispatcher_, body);
  clock_.run();
  ASSERT_TRUE(job.is_completed()) << "it waits for something that will never happen";
  run_blocking(job);
}

}  // namespace weft::support
