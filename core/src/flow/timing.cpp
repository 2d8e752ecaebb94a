#include <algorithm>
#include <weft/builders/timeout.hpp>
#include <weft/dispatch/now.hpp>
#include <weft/flow/sources.hpp>
#include <weft/flow/timing.hpp>

#include "dispatch/virtual_clock.hpp"
#include "flow/latest.hpp"
#include "flow/piped.hpp"

namespace weft::flows::detail {
namespace {

using weft::detail::loop_state;
using weft::detail::VirtualClock;

/// The delays that keep a loop to a schedule. A turn that is late comes at once, and any others that are due are
/// skipped. No delay is longer than the period, so unlike a Ticker it also suits a dispatcher with a clock of its own.
class FixedRate {
 public:
  explicit FixedRate(Duration period) noexcept : period_(period) {}

  Duration next_delay() noexcept {
    const Instant present = now();
    due_ = period_.after(std::min(due_, present));
    if (due_ > present) return due_ == Instant::max() ? Duration::infinite() : due_ - present;
    due_ = present - ((present - due_) % period_.nanoseconds());
    return {};
  }

 private:
  const Duration period_;
  Instant due_ = Instant::max();
};

Relay<void> run_paced(NodeRef up, RawSink sink) {
  static constexpr std::chrono::milliseconds kSlice{1};
  auto pass_on = [sink, slice_end = now() + kSlice](Word word) mutable {
    const Step step = sink(word);
    if (const Instant present = now(); present >= slice_end) {
      slice_end = present + kSlice;
      loop_state.budget = 1;
    }
    return step;
  };
  co_return co_await attempt(up->run(RawSink::to(pass_on)));
}

/// Only a pool's CPU dispatcher has time slices. Elsewhere an upstream that computes must be made to give way, or the
/// stage's timer, which shares its thread, would never be heard. In virtual time, computing takes no time.
NodeRef paced(NodeRef up) {
  return make_node([own = std::move(up)](RawSink sink) -> Task<> {
    const bool needs_none = loop_state.worker != nullptr || VirtualClock::of_this_thread != nullptr;
    return needs_none ? own->run(sink) : Task<>(run_paced(own, sink));
  });
}

/// Pipe::receive() with a time limit. False if that passed first.
Relay<bool> receive_within(Pipe& pipe, std::size_t wanted, Duration limit) {
  if (pipe.poll(wanted)) co_return Result<bool>::success(true);
  const Result<bool> in_time = co_await attempt(with_timeout_or_null(limit, pipe.receive(wanted)));
  if (!in_time.ok()) co_return Result<bool>::from_error(in_time);
  co_return Result<bool>::success(in_time.value() || pipe.poll(wanted));
}

Relay<void> emit_word(RawSink sink, Word word) {
  Coroutine* const here = &running_coroutine();
  const Step step = emit_to(*here, sink, word);
  co_return co_await step;
}

Relay<void> receive_debounced(Pipe& pipe, RawSink sink, Duration quiet) {
  std::optional<Parcel> held;
  for (;;) {
    const Result<bool> in_time = co_await attempt(receive_within(pipe, 1, held ? quiet : Duration::infinite()));
    if (!in_time.ok()) co_return Result<>::from_error(in_time);
    if (pipe.has_element()) {
      held = pipe.take();
      continue;
    }
    const bool has_ended = in_time.value();
    Result<> outcome = has_ended ? pipe.take_outcome() : Result<>::success();
    if (outcome.ok() && held) outcome = co_await attempt(emit_word(sink, held->word));
    if (has_ended || !outcome.ok()) co_return std::move(outcome);
    held.reset();
  }
}

Relay<void> receive_timed(Pipe& pipe, RawSink sink, Duration limit) {
  for (;;) {
    const Result<bool> in_time = co_await attempt(receive_within(pipe, 1, limit));
    if (!in_time.ok()) co_return Result<>::from_error(in_time);
    if (!in_time.value()) {
      const Result<Job> own = co_await attempt(current_job());
      co_return Result<>::from_exception(make_timeout_error(detail::core_of(own.value()), limit, {}));
    }
    if (!pipe.has_element()) co_return pipe.take_outcome();
    const Parcel parcel = pipe.take();
    Result<> emitted = co_await attempt(emit_word(sink, parcel.word));
    if (!emitted.ok()) co_return std::move(emitted);
  }
}

Relay<void> receive_batches(Pipe& pipe, RawSink sink, std::size_t size, Duration limit) {
  std::vector<Parcel> parcels;
  for (;; parcels.clear()) {
    Result<> received = co_await attempt(pipe.receive());
    if (!received.ok()) co_return std::move(received);
    if (!pipe.has_element()) co_return pipe.take_outcome();
    const Result<bool> in_time = co_await attempt(receive_within(pipe, size, limit));
    if (!in_time.ok()) co_return Result<>::from_error(in_time);
    while (pipe.has_element()) parcels.push_back(pipe.take());
    std::span<Parcel> batch = parcels;
    Result<> emitted = co_await attempt(emit_word(sink, to_word(batch)));
    if (!emitted.ok()) co_return std::move(emitted);
  }
}

/// The pause after an emit is a child, so that it runs beside the collector, and does not hold up the end.
Relay<void> receive_throttled(Scope& scope, Pipe& pipe, RawSink sink, Duration period) {
  for (Job pause;;) {
    Result<> went_on = co_await attempt(pipe.receive());
    if (!went_on.ok()) co_return std::move(went_on);
    if (!pipe.has_element()) {
      if (pause) pause.cancel();
      co_return pipe.take_outcome();
    }
    Parcel parcel = pipe.take();
    if (pause && !pause.is_completed()) {
      went_on = co_await attempt(pause.join());
      if (!went_on.ok()) co_return std::move(went_on);
      if (pipe.poll() && pipe.has_element()) parcel = pipe.take();
    }
    pause = scope.launch(Start::Undispatched, delay(period));
    went_on = co_await attempt(emit_word(sink, parcel.word));
    if (!went_on.ok()) co_return std::move(went_on);
  }
}

Relay<void> tick(LatestSlots& latest, Port& port, Duration period) {
  std::vector<std::optional<Parcel>> taken(1);
  for (FixedRate rate(period);; taken[0].reset()) {
    Result<> waited = co_await attempt(delay(rate.next_delay()));
    if (!waited.ok()) co_return std::move(waited);
    latest.take(taken);
    if (taken[0]) port.try_put(*taken[0]);
  }
}

Relay<void> produce_samples(Scope& scope, Port& port, const Input& up, Duration period) {
  auto& latest = scope.make<LatestSlots>(std::size_t{1});
  const Job ticker = scope.launch(Start::Undispatched, Task<>(tick(latest, port, period)));
  auto keep = [&](Word word) {
    latest.put(0, up.pack(word));
    return Step::done();
  };
  Result<> ended = co_await attempt(up.node->run(RawSink::to(keep)));
  ticker.cancel();
  co_return std::move(ended);
}

}  // namespace

NodeRef debounced(Input up, Duration quiet) {
  if (quiet.is_zero()) return std::move(up.node);
  return piped(forwarding(std::move(up.node)), kConflated, up.pack,
               [quiet](Pipe& pipe, RawSink sink) { return receive_debounced(pipe, sink, quiet); });
}

NodeRef sampled(Input up, Duration period) {
  up.node = paced(std::move(up.node));
  const auto producer =
      make_producer([up, period](Scope& scope, Port& port) { return produce_samples(scope, port, up, period); });
  return piped(producer, kConflated, up.pack, drain);
}

NodeRef throttled(Input up, Duration period) {
  return piped(forwarding(paced(std::move(up.node))), kConflated, up.pack, [period](Pipe& pipe, RawSink sink) {
    pipe.keep_first();
    return to_task(
        coroutine_scope([&pipe, sink, period](Scope& scope) { return receive_throttled(scope, pipe, sink, period); }));
  });
}

NodeRef timed(Input up, Duration limit) {
  return piped(forwarding(std::move(up.node)), Capacity(), up.pack,
               [limit](Pipe& pipe, RawSink sink) { return receive_timed(pipe, sink, limit); });
}

NodeRef batched(Input up, std::size_t size, Duration limit) {
  return piped(forwarding(paced(std::move(up.node))), size, up.pack,
               [size, limit](Pipe& pipe, RawSink sink) { return receive_batches(pipe, sink, size, limit); });
}

}  // namespace weft::flows::detail

weft::Flow<std::int64_t> weft::interval(Duration period) {
  flows::detail::positive(period, "interval");
  return flow<std::int64_t>([period](FlowCollector<std::int64_t>& out) -> Task<> {
    flows::detail::FixedRate rate(period);
    for (std::int64_t count = 0;; ++count) {
      co_await delay(rate.next_delay());
      co_await out.emit(count);
    }
  });
}
