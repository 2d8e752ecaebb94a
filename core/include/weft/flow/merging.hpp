// The operators that run several flows, or a block for each element, in children that emit into one buffer. If one
// fails, the rest are cancelled. Their callables may run on several threads at once.
#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>
#include <weft/flow/stages.hpp>

namespace weft::flows {
namespace detail {

// `inners` is a flow of NodeRef, and `packer` is for the elements of those.
NodeRef merged(std::vector<NodeRef> flows, Packer packer);
NodeRef flatten_merge(NodeRef inners, std::size_t limit, Packer packer);
/// Each inner flow has one element.
NodeRef flatten_in_order(NodeRef inners, std::size_t limit, Packer packer);
NodeRef flatten_latest(NodeRef inners, Packer packer);
/// The inner flows have none.
Task<> collect_latest_of(NodeRef inners);

/// A flow of NodeRef: for each element, a flow that is collected once, as `run(sink, element, kept)`. That may
/// put a flow in `kept`, to outlive the collection.
template <class Up, class Run>
NodeRef inner_flows(Up up, Run run) {
  using T = Element<Up>;
  struct Inner final : Node {
    Inner(const Run& shared, T&& given) : body(shared), value(std::move(given)) {}
    Task<> run(RawSink sink) override { return body(sink, value, kept); }

    const Run& body;
    T value;
    NodeRef kept;
  };
  return erased(mapped(
      std::move(up), [own = std::move(run)](T&& value) -> NodeRef { return make_ref<Inner>(own, std::move(value)); }));
}

/// A flow of NodeRef: each `function(element)`, which is called at once, with the element that it may borrow from.
template <class Up, class F>
NodeRef flows_made_by(Up up, F function) {
  using T = Element<Up>;
  struct Made final : Node {
    explicit Made(T&& given) : value(std::move(given)) {}
    Task<> run(RawSink sink) override { return flow->run(sink); }

    T value;
    NodeRef flow;
  };
  return erased(stage<NodeRef>(std::move(up), Nothing{}, [own = std::move(function)](Nothing, auto& next, T& value) {
    Ref<Made> fresh = make_ref<Made>(std::move(value));
    return consult(
        fresh, next, [&own](const Ref<Made>& made) { return give(own, made->value); },
        [](auto& out, Ref<Made>& made, Given<const F, T>&& inner) {
          made->flow = erased(std::move(inner));
          return out(NodeRef(std::move(made)));
        });
  }));
}

WEFT_BEGIN_COROUTINE_TEMPLATES

/// Calls `function`, and then does `use(sink, element, answer)`.
template <class T, class F, class Use>
Relay<void> run_call(RawSink sink, T& value, const F& function, Use use) {
  const Step step = consult(value, sink, giving(function), use);
  co_return co_await step;
}

WEFT_END_COROUTINE_TEMPLATES

/// Inner flows with the one element `function(element)`.
template <class Up, class F>
NodeRef inner_results(Up up, F function) {
  return inner_flows(std::move(up), [own = std::move(function)](RawSink sink, Element<Up>& value, NodeRef& /*kept*/) {
    return run_call(sink, value, own, [](auto& out, auto& /*value*/, auto&& answer) { return out(to_word(answer)); });
  });
}

template <class F>
auto map_operator(NodeRef (*flatten)(NodeRef, std::size_t, Packer), std::size_t limit, F function) {
  return shaped<Mapper>(std::move(function), [flatten, limit]<class Up>(Up up, F own) {
    using U = Given<const F, Element<Up>>;
    return typed<U>(flatten(inner_results(std::move(up), std::move(own)), limit, Packer::of<U>()));
  });
}

template <class U>
Flow<U> latest_of(NodeRef inners) {
  return typed<U>(flatten_latest(std::move(inners), Packer::of<U>()));
}

}  // namespace detail

/// Not an operator but a source: the elements of all these flows, as they come.
template <detail::AnyFlow First, detail::AnyFlow... Rest>
Flow<detail::Element<First>> merge(First first, Rest... rest) {
  using T = detail::Element<First>;
  static_assert((std::same_as<detail::Element<Rest>, T> && ...),
                "weft: the flows of a merge must have one element type");
  return detail::typed<T>(
      detail::merged({detail::erased(std::move(first)), detail::erased(std::move(rest))...}, detail::Packer::of<T>()));
}

/// The same for a range of flows.
template <std::ranges::input_range R>
  requires detail::AnyFlow<std::ranges::range_value_t<R>>
auto merge(R&& all) {
  using T = detail::Element<std::ranges::range_value_t<R>>;
  std::vector<detail::NodeRef> nodes;
  if constexpr (std::ranges::sized_range<R>) nodes.reserve(std::ranges::size(all));
  // NOLINTNEXTLINE(performance-inefficient-vector-operation): it does not see the line above.
  for (const auto& each : all) nodes.push_back(detail::erased(each));
  return detail::typed<T>(detail::merged(std::move(nodes), detail::Packer::of<T>()));
}

/// The elements of the flows `function(element)`, as they come. Upstream waits while `limit` of them are running.
/// Throws std::invalid_argument unless that is at least 1, as do the two below.
template <class F>
auto flat_map_merge(detail::Count limit, F function) {
  using namespace detail;
  return shaped<FlatMapper>(std::move(function), [most = limit.positive("flat_map_merge")]<class Up>(Up up, F own) {
    using Inner = Given<const F, Element<Up>>;
    NodeRef inners = flows_made_by(std::move(up), std::move(own));
    return typed<Element<Inner>>(flatten_merge(std::move(inners), most, Packer::of<Element<Inner>>()));
  });
}

/// As map(), with up to `limit` calls at once. Results, and a failure, come in the order of their elements.
template <class F>
auto map_concurrent(detail::Count limit, F function) {
  return detail::map_operator(detail::flatten_in_order, limit.positive("map_concurrent"), std::move(function));
}

/// The same, with results in the order in which they are ready.
template <class F>
auto map_unordered(detail::Count limit, F function) {
  return detail::map_operator(detail::flatten_merge, limit.positive("map_unordered"), std::move(function));
}

/// As transform(), but each element cancels the block of the one before, and waits until that has ended.
template <class U = void, class F>
auto transform_latest(F block) {
  using namespace detail;
  return shaped<Transformer<U>>(std::move(block), []<class Up>(Up up, F given) {
    using Out = OrSame<U, Element<Up>>;
    return latest_of<Out>(
        inner_flows(std::move(up), [own = std::move(given)](RawSink sink, Element<Up>& value, NodeRef& /*kept*/) {
          return run_block<Out>(sink, own, std::move(value));
        }));
  });
}

/// The same for map().
template <class F>
auto map_latest(F function) {
  using namespace detail;
  return shaped<Mapper>(std::move(function), []<class Up>(Up up, F own) {
    return latest_of<Given<const F, Element<Up>>>(inner_results(std::move(up), std::move(own)));
  });
}

/// The same for flat_map_concat().
template <class F>
auto flat_map_latest(F function) {
  using namespace detail;
  return shaped<FlatMapper>(std::move(function), []<class Up>(Up up, F given) {
    using Inner = Given<const F, Element<Up>>;
    auto run = [own = std::move(given)](RawSink sink, Element<Up>& value, [[maybe_unused]] NodeRef& kept) {
      if constexpr (Awaitable<decltype(give(std::declval<const F&>(), value))>) {
        return run_call(sink, value, own, [sink](auto&, auto&, Inner&& inner) {
          return emit_inner(std::move(inner), TypedSink<Element<Inner>>{sink});
        });
      } else {
        kept = erased(give(own, value));
        return kept->run(sink);
      }
    };
    return latest_of<Element<Inner>>(inner_flows(std::move(up), std::move(run)));
  });
}

/// The same for collect(). It is an end, and gives a Task.
template <class F>
auto collect_latest(F function) {
  using namespace detail;
  return shaped<Consumer>(std::move(function), []<class Up>(Up up, F given) {
    return collect_latest_of(
        inner_flows(std::move(up), [own = std::move(given)](RawSink sink, Element<Up>& value, NodeRef& /*kept*/) {
          return run_call(sink, value, own, [](auto&, auto&, auto&&) { return Step::done(); });
        }));
  });
}

}  // namespace weft::flows
