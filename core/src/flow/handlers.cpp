#include <cmath>
#include <weft/builders/try_finally.hpp>
#include <weft/flow/handlers.hpp>

#include "flow/watch.hpp"

namespace weft::flows::detail {
namespace {

using HandledRun = Relay<void> (*)(Node& up, const Handler& handler, RawSink sink);

NodeRef handled(HandledRun run, NodeRef up, HandlerRef handler) {
  return make_node(
      [run, source = std::move(up), own = std::move(handler)](RawSink sink) { return run(*source, *own, sink); });
}

Relay<void> tell(const Handler& handler, RawSink sink, Result<> outcome) {
  const Result<bool> told = co_await attempt(handler.handle(sink, {.outcome = std::move(outcome)}));
  co_return told.ok() ? Result<>::success() : Result<>::from_error(told);
}

Relay<void> end_as(Result<> outcome) { co_return std::move(outcome); }

Relay<void> run_on_start(Node& up, const Handler& handler, RawSink sink) {
  Result<> told = co_await attempt(tell(handler, sink, Result<>::success()));
  if (!told.ok()) co_return std::move(told);
  co_return co_await attempt(up.run(sink));
}

Relay<void> run_on_empty(Node& up, const Handler& handler, RawSink sink) {
  bool is_empty = true;
  auto noting = [&](Word word) {
    is_empty = false;
    return sink(word);
  };
  Result<> ended = co_await attempt(up.run(RawSink::to(noting)));
  if (!ended.ok() || !is_empty) co_return std::move(ended);
  co_return co_await attempt(tell(handler, sink, ended));
}

Relay<void> start_collection(Node& up, RawSink sink) { co_return co_await attempt(up.run(sink)); }

Relay<void> run_on_completion(Node& up, const Handler& handler, RawSink sink) {
  const Result<> ended = co_await attempt(start_collection(up, sink));
  if (ended.ok()) co_return co_await attempt(tell(handler, sink, ended));
  auto closed = [](Word /*word*/) { return Step::stop(); };
  co_return co_await attempt(try_finally(Task<>(end_as(ended)), Task<>(tell(handler, RawSink::to(closed), ended))));
}

Relay<void> run_recovering(Node& up, const Handler& handler, RawSink sink) {
  Coroutine* const here = &running_coroutine();
  Watch watch(sink);
  for (std::size_t tries = 0;; ++tries) {
    Result<> ended = co_await attempt(start_collection(up, RawSink::to(watch)));
    if (!ended.is_failure() || !watch.downstream().ok()) co_return std::move(ended);
    const Result<bool> again = co_await attempt(handler.handle(sink, {.outcome = ended, .attempt = tries}));
    if (!again.ok()) co_return Result<>::from_error(again);
    if (!again.value()) co_return Result<>::success();
    // An upstream that fails before it emits would never see a cancellation.
    const Step step = emit_to(*here, [](Nothing) { return Step::done(); }, Nothing{});
    Result<> goes_on = co_await step;
    if (!goes_on.ok()) co_return std::move(goes_on);
  }
}

}  // namespace

NodeRef handle_start(NodeRef up, HandlerRef handler) {
  return handled(run_on_start, std::move(up), std::move(handler));
}

NodeRef handle_empty(NodeRef up, HandlerRef handler) {
  return handled(run_on_empty, std::move(up), std::move(handler));
}

NodeRef handle_completion(NodeRef up, HandlerRef handler) {
  return handled(run_on_completion, std::move(up), std::move(handler));
}

NodeRef handle_failures(NodeRef up, HandlerRef handler) {
  return handled(run_recovering, std::move(up), std::move(handler));
}

void check_backoff(const Backoff& backoff) {
  if (!(backoff.factor >= 1)) throw_bad_argument("retry", "a back-off factor of at least 1");
}

Task<bool> back_off(Backoff backoff, std::size_t attempt) {
  using Nanoseconds = std::chrono::duration<double, std::nano>;
  const Nanoseconds grown = backoff.first.nanoseconds() * std::pow(backoff.factor, static_cast<double>(attempt));
  const Duration pause = grown > backoff.longest.nanoseconds() ? backoff.longest : Duration(grown);
  co_await delay(pause);
  co_return true;
}

}  // namespace weft::flows::detail
