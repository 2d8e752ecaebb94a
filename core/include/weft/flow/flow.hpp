// What a flow is, and how `|` applies an operator to one.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>
#include <weft/flow/callable.hpp>
#include <weft/flow/erasure.hpp>

namespace weft {

template <class T>
class Flow;

namespace flows::detail {

struct FlowTag {};

template <class F>
concept AnyFlow = std::derived_from<F, FlowTag>;

template <class F>
using Element = typename F::value_type;

/// The way to the insides of flows.
struct Inside {
  /// One collection of `flow`, which must outlive it.
  template <class F, class Sink>
  static Task<> run(const F& flow, Sink sink) {
    return flow.run(std::move(sink));
  }
  template <class T>
  static NodeRef node(Flow<T> flow) {
    static_cast<void>(flow.node());
    return std::move(flow.node_);
  }
  template <class Generator, class Collector>
  static Task<> start(Generator generator, Collector& out) noexcept {
    return std::move(generator).emitting_to(out);
  }
  template <class Collector>
  static auto& emitter(Collector& out) noexcept {
    return out.emitter_;
  }
  template <class Handle, class... Args>
  static Handle make(Args&&... args) {
    return Handle(std::forward<Args>(args)...);
  }
};

WEFT_BEGIN_COROUTINE_TEMPLATES

/// Collects `up`, for `function` to do with each element as it likes.
template <class Up, class F>
Relay<void> collect_into(Up up, F function) {
  Nothing end;
  auto sink = [&](Element<Up>&& value) {
    return consult(value, end, giving(function), [](auto&, auto&, auto&&) { return Step::done(); });
  };
  co_return co_await attempt(Inside::run(up, std::move(sink)));
}

template <class T, class Sink>
Relay<void> run_erased(Node& node, Sink sink) {
  co_return co_await attempt(node.run(RawSink::to<T>(sink)));
}

WEFT_END_COROUTINE_TEMPLATES

/// What every flow has.
template <class Self, class T>
class FlowBase : public FlowTag {
  static_assert(std::is_object_v<T> && !std::is_const_v<T>,
                "weft: a flow's element is a value, not void, const or a reference. For a bare signal, use "
                "std::monostate.");

 public:
  using value_type = T;

  template <class F>
  Task<> collect(F function) const {
    if constexpr (Takes<F, T>) {
      return collect_into(static_cast<const Self&>(*this), std::move(function));
    } else {
      static_assert(sizeof(F) == 0, "weft: the callable of collect must take one element of the flow");
      return {};  // Keeps the message above the only error.
    }
  }
  Task<> collect() const {
    return collect([](const T& /*value*/) {});
  }
};

/// A flow that keeps the type of its `Body`, a callable `Task<>(Sink)`. So its stages inline into one another.
template <class T, class Body>
class [[nodiscard("weft: a flow does nothing until it is collected")]] Chain : public FlowBase<Chain<T, Body>, T> {
 public:
  explicit Chain(Body&& body) : held_(make_ref<Held>(std::move(body))) {}

 private:
  friend struct Inside;

  struct Held final : Shared {
    explicit Held(Body&& given) : body(std::move(given)) {}
    const Body body;
  };

  template <class Sink>
  Task<> run(Sink sink) const {
    if (!held_) throw_empty("Flow");
    return held_->body(std::move(sink));
  }

  Ref<Held> held_;
};

template <class T, class Body>
Chain<T, Body> chain(Body body) {
  return Chain<T, Body>(std::move(body));
}

}  // namespace flows::detail

/// A stream of T that runs afresh for each collection. Every flow of T converts to this type, at the cost of one
/// indirect call for each element. A shared handle: cheap to copy, and safe to collect from many coroutines at once.
///
/// `co_await flow.collect(f)` calls `f` with each element, and awaits what it returns if that is awaitable. The task
/// keeps the flow alive.
template <class T>
class [[nodiscard("weft: a flow does nothing until it is collected")]] Flow
    : public flows::detail::FlowBase<Flow<T>, T> {
 public:
  /// An empty handle. Using one throws std::logic_error.
  Flow() = default;

  template <class Body>
  Flow(flows::detail::Chain<T, Body> stages)
      : node_(flows::detail::make_node([own = std::move(stages)](flows::detail::RawSink sink) {
          return flows::detail::Inside::run(own, flows::detail::TypedSink<T>{sink});
        })) {}

 protected:
  explicit Flow(flows::detail::NodeRef erased) noexcept : node_(std::move(erased)) {}

 private:
  friend struct flows::detail::Inside;

  const flows::detail::NodeRef& node() const {
    if (!node_) detail::throw_empty("Flow");
    return node_;
  }

  Task<> run(flows::detail::TypedSink<T> sink) const { return node()->run(sink.raw); }
  template <class Sink>
  Task<> run(Sink sink) const {
    return flows::detail::run_erased<T>(*node(), std::move(sink));
  }

  flows::detail::NodeRef node_;
};

namespace flows::detail {

template <class T>
Flow<T> typed(NodeRef node) {
  return Inside::make<Flow<T>>(std::move(node));
}

template <class Up>
NodeRef erased(Up up) {
  return Inside::node(Flow<Element<Up>>(std::move(up)));
}

template <class Up>
Input input(Up up) {
  return {.node = erased(std::move(up)), .pack = Packer::of<Element<Up>>()};
}

/// What the functions of weft::flows return: `flow | operator` is `apply(flow)`.
template <class Apply>
struct [[nodiscard("weft: an operator does nothing by itself; write flow | operator")]] Operator {
  Apply apply;
};

template <class Apply>
Operator<Apply> make_operator(Apply apply) {
  return {std::move(apply)};
}

template <AnyFlow Up, class Apply>
auto operator|(Up up, Operator<Apply> stage) {
  return stage.apply(std::move(up));
}

/// Takes the place of a flow or an end that has been refused, so that no further error follows.
struct Refused : std::suspend_never {
  static Refused await_resume() noexcept { return {}; }
  template <class Apply>
  Refused operator|(const Operator<Apply>& /*stage*/) const noexcept {
    return {};
  }
  template <class... F>
  static Task<> collect(const F&... /*function*/) noexcept {
    return {};
  }
  template <class T>
  operator T() const;
};

/// An operator `make(flow, function)`, for a callable that must have a `Shape`. That has `kFits<F, T>`, and
/// `refuse<F>()` with the one error that a misfit gets.
template <class Shape, class F, class Make>
auto shaped(F function, Make make) {
  return make_operator([own = std::move(function), build = std::move(make)]<class Up>(Up up) mutable {
    if constexpr (Shape::template kFits<const F, Element<Up>>) {
      return build(std::move(up), std::move(own));
    } else {
      Shape::template refuse<F>();
      return Refused();
    }
  });
}

}  // namespace flows::detail

template <flows::detail::AnyFlow F>
struct detail::Unawaitable<F> {
  static flows::detail::Refused refuse() {
    static_assert(sizeof(F) == 0,
                  "weft: a flow cannot be awaited, and co_await binds tighter than |. Put the flow and its end in "
                  "parentheses, as in co_await (flow | flows::to_vector()), or await flow.collect(function).");
    return {};
  }
};

}  // namespace weft
