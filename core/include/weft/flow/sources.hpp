// The sources that run in their collector's coroutine.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>
#include <weft/flow/collector.hpp>
#include <weft/scheduler/duration.hpp>
#include <weft/sync/channel.hpp>

namespace weft {
namespace flows::detail {

template <class F>
concept GeneratorBlock =
    std::invocable<const F&> &&
    std::same_as<std::invoke_result_t<const F&>, Generator<Element<std::invoke_result_t<const F&>>>>;

WEFT_BEGIN_COROUTINE_TEMPLATES

/// `R` is a const reference, or a copy of a view that changes as it is read.
template <class T, class R, class Sink>
Relay<void> emit_range(R range, Sink sink) {
  Coroutine* const here = &running_coroutine();
  const auto end = std::ranges::end(range);
  for (auto next = std::ranges::begin(range); next != end; ++next) {
    const Step step = emit_to(*here, sink, T(*next));
    if (step.is_done()) [[likely]] {
      continue;
    }
    Result<> emitted = co_await step;
    if (!emitted.ok()) co_return std::move(emitted);
  }
  co_return Result<>::success();
}

template <class T, class Sink>
Relay<void> emit_received(const ReceiveChannel<T>& channel, Sink sink) {
  for (;;) {
    Result<std::optional<T>> received = co_await attempt(channel.receive());
    if (!received.ok()) co_return Result<>::from_error(received);
    if (!received.value()) co_return Result<>::success();
    const Step step = sink(std::move(*received.value()));  // The receive was the check: a later one would lose this.
    Result<> emitted = co_await step;
    if (!emitted.ok()) co_return std::move(emitted);
  }
}

WEFT_END_COROUTINE_TEMPLATES

NodeRef empty_node();

}  // namespace flows::detail

/// A flow that runs `block(FlowCollector<T>&)`, which returns Task<>, in each coroutine that collects it.
template <class T, class F>
Flow<T> flow(F block) {
  using namespace flows::detail;
  if constexpr (EmittingBlock<const F, T, void>) {
    return typed<T>(make_node([own = std::move(block)](RawSink sink) { return run_block<T>(sink, own); }));
  } else {
    static_assert(sizeof(F) == 0,
                  "weft: the block of flow<T> must take a weft::FlowCollector<T>&, return Task<>, and not be mutable");
    return {};  // Keeps the message above the only error.
  }
}

/// The same for a block that takes nothing, returns Generator<T> and uses co_yield.
template <class F>
auto flow(F block) {
  if constexpr (flows::detail::GeneratorBlock<F>) {
    using T = flows::detail::Element<std::invoke_result_t<const F&>>;
    return flow<T>(
        [own = std::move(block)](FlowCollector<T>& out) { return flows::detail::Inside::start(own(), out); });
  } else {
    static_assert(sizeof(F) == 0,
                  "weft: the block of flow must take nothing and return weft::Generator<T>. For one that takes a "
                  "FlowCollector<T>&, name the element's type: flow<T>(block).");
  }
}

/// A copy of each item of `range`. The flow owns the range, so a container is copied or moved in, and a view borrows.
template <std::ranges::input_range R>
auto as_flow(R range) {
  using T = std::ranges::range_value_t<R>;
  using Held = std::conditional_t<std::ranges::input_range<const R>, const R&, R>;
  constexpr bool kRepeats =
      std::constructible_from<Held, const R&> && std::constructible_from<T, std::ranges::range_reference_t<Held>>;
  static_assert(kRepeats,
                "weft: a flow can be collected many times, so as_flow and flow_of copy their items. Emit move-only "
                "ones from flow<T>(block), or send them through a channel.");
  if constexpr (kRepeats) {
    return flows::detail::chain<T>(
        [own = std::move(range)](auto sink) { return flows::detail::emit_range<T, Held>(own, std::move(sink)); });
  }
}

/// What `channel` receives, until it is closed. Each element goes to one collector, and the channel stays open.
template <class T>
auto as_flow(ReceiveChannel<T> channel) {
  return flows::detail::chain<T>(
      [own = std::move(channel)](auto sink) { return flows::detail::emit_received(own, std::move(sink)); });
}

/// A copy of each of the values, with the type of the first.
template <class T, std::convertible_to<T>... Rest>
auto flow_of(T first, Rest... rest) {
  static_assert((flows::detail::Becomes<Rest, T> && ...),
                "weft: the elements of flow_of have the type of the first, so write that as 1.0 if others have a "
                "fraction");
  static_assert(!(detail::WouldDangle<Rest, T> || ...),
                "weft: the elements of flow_of have the type of the first, which would be a view of a temporary here");
  std::vector<T> values;
  values.reserve(1 + sizeof...(rest));
  values.push_back(std::move(first));
  (values.push_back(std::move(rest)), ...);
  return as_flow(std::move(values));
}

/// Ends at once.
template <class T>
Flow<T> empty_flow() {
  return flows::detail::typed<T>(flows::detail::empty_node());
}

/// Emits 0, 1, 2 and so on, at each multiple of `period` from the start of the collection. A collector that has missed
/// some of those times gets one element at once. Throws std::invalid_argument for a period of zero.
Flow<std::int64_t> interval(Duration period);

}  // namespace weft
