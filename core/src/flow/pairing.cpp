#include <array>
#include <weft/flow/pairing.hpp>

#include "flow/latest.hpp"
#include "flow/piped.hpp"
#include "flow/watch.hpp"

namespace weft::flows::detail {
namespace {

/// The receiver of zip() and take_until(). It collects upstream in a scope that the close of the pipe cancels.
///
/// That must not cancel the collector. A plain one runs inside upstream's emit, where nothing can interrupt it. One
/// that suspends goes on in a child of the outer scope, and upstream's emit waits for it.
class Cutoff {
 public:
  Cutoff(Scope& outer, Pipe& pipe, RawSink sink) noexcept : outer_(outer), pipe_(pipe), downstream_(sink) {}

  /// `sink` takes upstream's elements, and calls emit().
  Relay<void> run(Node& up, RawSink sink) {
    Result<> ended = co_await attempt(coroutine_scope([&](Scope& inner) {
      pipe_.cancel_on_close(inner.job());
      return up.run(sink);
    }));
    if (!downstream_.downstream().ok() || !pipe_.is_closed()) co_return std::move(ended);
    Result<> other = pipe_.take_outcome();
    if (other.is_failure() && ended.is_failure()) report_suppressed(running_coroutine(), ended.failure());
    const bool is_cut_off = ended.is_cancelled() && outer_.is_active();  // Else the whole collection is cancelled.
    co_return other.is_failure() || is_cut_off ? std::move(other) : std::move(ended);
  }

  Step emit(Word word) {
    const Step step = downstream_(word);
    return step.is_pending() ? await_shielded(step.task()) : step;
  }

 private:
  static Relay<void> keep_outcome(Task<> task, Result<>& outcome) {
    outcome = co_await attempt(std::move(task));
    co_return Result<>::success();
  }

  Step await_shielded(Task<> pending) {
    Result<> outcome;
    const Job collector = outer_.launch(Start::Undispatched, Task<>(keep_outcome(std::move(pending), outcome)));
    if (!collector.is_completed()) co_await non_cancellable(collector.join());
    co_return std::move(outcome);
  }

  Scope& outer_;
  Pipe& pipe_;
  Watch downstream_;
};

/// The sink of zip()'s upstream.
class Pairing {
 public:
  Pairing(Cutoff& cutoff, Scope& outer, Pipe& pipe, Packer packer) noexcept
      : cutoff_(cutoff), outer_(outer), pipe_(pipe), packer_(packer) {}

  Step operator()(Word word) {
    return pipe_.is_worth_polling() && pipe_.poll() ? pair({.word = word, .box = {}}) : pair_later(packer_(word));
  }

 private:
  WEFT_ALWAYS_INLINE Step pair(Parcel&& first) {
    if (!pipe_.has_element()) return Step::stop();
    std::array<Parcel, 2> parcels{std::move(first), pipe_.take()};
    std::span<Parcel> both = parcels;
    return cutoff_.emit(to_word(both));
  }

  // The other flow may hand over its last element and end, which cancels this coroutine: that pair still counts.
  Step pair_later(Parcel first) {
    static_cast<void>(co_await Served(pipe_.receive()));
    const Step step = outer_.is_active() ? pair(std::move(first)) : Step::stop();
    if (step.is_done()) co_return Result<>::success();
    co_return co_await step;
  }

  Cutoff& cutoff_;
  Scope& outer_;
  Pipe& pipe_;
  Packer packer_;
};

Relay<void> receive_pairs(Scope& outer, Pipe& pipe, const Input& up, RawSink sink) {
  Cutoff cutoff(outer, pipe, sink);
  Pairing pairing(cutoff, outer, pipe, up.pack);
  co_return co_await attempt(cutoff.run(*up.node, RawSink::to(pairing)));
}

Relay<void> receive_until_closed(Scope& outer, Pipe& pipe, Node& up, RawSink sink) {
  Cutoff cutoff(outer, pipe, sink);
  auto pass = [&](Word word) { return cutoff.emit(word); };
  co_return co_await attempt(cutoff.run(up, RawSink::to(pass)));
}

/// Closes the port at the first element of `signal`, and never if it ends without one.
Relay<void> await_signal(Node& signal, Port& port) {
  auto close = [&](Word /*word*/) {
    port.close(Result<>::success());
    return Step::stop();
  };
  Result<> ended = co_await attempt(signal.run(RawSink::to(close)));
  if (ended.ok()) ended = co_await attempt(await_cancellation());
  co_return std::move(ended);
}

/// One collection of combine(). Elements wait in `news_`, and the pipe only carries the word that there are some.
class Combiner final : public Producer {
 public:
  explicit Combiner(const std::vector<Input>& inputs)
      : inputs_(inputs), news_(inputs.size()), taken_(inputs.size()), latest_(inputs.size()), known_(inputs.size()) {}

  Task<> produce(Scope& scope, Port& port) const override { return launch_inputs(scope, port); }

  /// The receiver's sink.
  Step emit_latest(RawSink sink) {
    news_.take(taken_);
    for (std::size_t i = 0; i < taken_.size(); ++i) {
      if (!taken_[i]) continue;
      latest_[i] = *std::exchange(taken_[i], std::nullopt);
      if (!known_[i]) ++known_count_;
      known_[i] = true;
    }
    std::span<Parcel> all = latest_;
    return known_count_ == all.size() ? sink(to_word(all)) : Step::done();
  }

 private:
  Relay<void> launch_inputs(Scope& scope, Port& port) const {
    for (std::size_t i = 0; i < inputs_.size(); ++i) scope.launch(Task<>(read_input(scope, port, i)));
    co_return Result<>::success();
  }

  Relay<void> read_input(Scope& scope, Port& port, std::size_t index) const {
    auto keep = [&, packer = inputs_[index].pack](Word word) {
      return news_.put(index, packer(word)) ? port.put({}) : Step::done();
    };
    co_return co_await attempt(collect_as_child({}, scope, inputs_[index].node, RawSink::to(keep)));
  }

  const std::vector<Input>& inputs_;
  mutable LatestSlots news_;
  // The receiver's own.
  std::vector<std::optional<Parcel>> taken_;
  std::vector<Parcel> latest_;
  std::vector<bool> known_;
  std::size_t known_count_ = 0;
};

Relay<void> run_combined(const std::vector<Input>& inputs, RawSink sink) {
  const auto combiner = make_ref<Combiner>(inputs);
  const auto pipe = make_ref<Pipe>(unlimited, Packer::of<Nothing>());
  auto on_news = [&](Word /*word*/) { return combiner->emit_latest(sink); };
  co_return co_await attempt(run_piped(pipe, {}, *combiner, drain(*pipe, RawSink::to(on_news))));
}

}  // namespace

NodeRef zipped(Input up, Input other) {
  return piped(
      forwarding(std::move(other.node)), Capacity(), other.pack, [own = std::move(up)](Pipe& pipe, RawSink sink) {
        return to_task(
            coroutine_scope([&own, &pipe, sink](Scope& outer) { return receive_pairs(outer, pipe, own, sink); }));
      });
}

NodeRef cut_off(NodeRef up, NodeRef signal) {
  const auto producer =
      make_producer([own = std::move(signal)](Scope& /*scope*/, Port& port) { return await_signal(*own, port); });
  return piped(producer, Capacity(), Packer::of<Nothing>(), [own = std::move(up)](Pipe& pipe, RawSink sink) {
    return to_task(
        coroutine_scope([&own, &pipe, sink](Scope& outer) { return receive_until_closed(outer, pipe, *own, sink); }));
  });
}

NodeRef combined(std::vector<Input> inputs) {
  return make_node([own = std::move(inputs)](RawSink sink) { return run_combined(own, sink); });
}

}  // namespace weft::flows::detail
