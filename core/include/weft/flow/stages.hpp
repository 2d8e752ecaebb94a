// The operators that act on each element, in the collector's coroutine. Each wraps the sink that it is given, and what
// it remembers lives in that sink, so it is fresh for each collection.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>
#include <weft/flow/collector.hpp>
#include <weft/flow/shapes.hpp>

namespace weft {

/// An element of flows::with_index().
template <class T>
struct Indexed {
  std::size_t index;
  T value;

  friend bool operator==(const Indexed&, const Indexed&) = default;
};

namespace flows {
namespace detail {

/// A flow of U that calls `push(state, next, element)` for each element of `up`. Each collection copies `initial`.
template <class U, class Up, class State, class Push>
auto stage(Up up, State initial, Push push) {
  return chain<U>([source = std::move(up), initial, each = std::move(push)](auto sink) {
    return Inside::run(source, [&each, state = initial, next = std::move(sink)](Element<Up>&& value) mutable {
      return each(state, next, value);
    });
  });
}

WEFT_BEGIN_COROUTINE_TEMPLATES

/// What `push` of a stopping stage remembers.
struct Progress {
  std::size_t seen = 0;
  bool stopped = false;
};

template <class Up, class Push, class Sink>
Relay<void> run_stopping(const Up& up, const Push& push, Sink sink) {
  Coroutine* const here = &running_coroutine();
  Progress progress;
  auto each = [&](Element<Up>&& value) { return push(progress, sink, value); };
  Result<> ended = co_await attempt(Inside::run(up, std::move(each)));
  if (ended.is_cancelled() && progress.stopped && !here->is_cancelled()) ended.emplace();
  co_return std::move(ended);
}

template <class Up, class Sum, class F, class Sink>
Relay<void> run_scan(const Up& up, Sum sum, const F& function, Sink sink) {
  Coroutine* const here = &running_coroutine();
  const Step first = emit_to(*here, sink, Sum(sum));
  Result<> emitted = co_await first;
  if (!emitted.ok()) co_return std::move(emitted);
  auto each = [&](Element<Up>&& value) {
    return consult(
        value, sink, [&](auto& element) { return give(function, sum, element); },
        [&](auto& out, auto& /*element*/, auto&& answer) {
          sum = std::forward<decltype(answer)>(answer);
          return out(Sum(sum));
        });
  };
  co_return co_await attempt(Inside::run(up, std::move(each)));
}

template <class Up, class Sink>
Relay<void> run_chunked(const Up& up, std::size_t size, Sink sink) {
  Coroutine* const here = &running_coroutine();
  std::vector<Element<Up>> chunk;
  auto each = [&](Element<Up>&& value) {
    chunk.push_back(std::move(value));
    return chunk.size() < size ? Step::done() : sink(std::exchange(chunk, {}));
  };
  Result<> ended = co_await attempt(Inside::run(up, std::move(each)));
  if (!ended.ok() || chunk.empty()) co_return std::move(ended);
  const Step last = emit_to(*here, sink, std::move(chunk));
  co_return co_await last;
}

template <class Inner, class Sink>
Step emit_inner(Inner inner, Sink sink) {
  co_return co_await attempt(Inside::run(inner, std::move(sink)));
}

/// The inner flow may borrow from the element.
template <class T, class F, class Sink>
Step emit_flow_for(T value, const F& function, Sink sink) {
  auto inner = give(function, value);
  co_return co_await attempt(Inside::run(inner, std::move(sink)));
}

WEFT_END_COROUTINE_TEMPLATES

/// As stage(), for a `push` that may stop upstream with stop_after().
template <class U, class Up, class Push>
auto stopping_stage(Up up, Push push) {
  return chain<U>([source = std::move(up), each = std::move(push)](auto sink) {
    return run_stopping(source, each, std::move(sink));
  });
}

template <class Up, class F>
auto mapped(Up up, F function) {
  using U = Given<const F, Element<Up>>;
  return stage<U>(std::move(up), Nothing{}, [own = std::move(function)](Nothing, auto& next, Element<Up>& value) {
    return consult(value, next, giving(own),
                   [](auto& out, auto& /*value*/, U&& answer) { return out(std::move(answer)); });
  });
}

template <class Up, class F>
auto filtered(Up up, F predicate) {
  using T = Element<Up>;
  return stage<T>(std::move(up), Nothing{}, [own = std::move(predicate)](Nothing, auto& next, T& value) {
    return consult(value, next, showing(own),
                   [](auto& out, T& kept, auto&& keeps) { return keeps ? out(std::move(kept)) : Step::done(); });
  });
}

template <class Up>
auto taken(Up up, std::size_t count) {
  using T = Element<Up>;
  return stopping_stage<T>(std::move(up), [count](Progress& progress, auto& next, T& value) {
    const Step step = next(std::move(value));
    return ++progress.seen < count ? step : stop_after(step, progress.stopped);
  });
}

template <class Up, class F>
auto concatenated(Up up, F function) {
  using Inner = Given<const F, Element<Up>>;
  return stage<Element<Inner>>(
      std::move(up), Nothing{}, [own = std::move(function)](Nothing, auto& next, Element<Up>& value) {
        if constexpr (Awaitable<decltype(give(std::declval<const F&>(), value))>) {
          return consult(value, next, giving(own), [&next](auto& /*out*/, auto& /*value*/, Inner&& inner) {
            return running_coroutine().is_cancelled() ? Step::stop() : emit_inner(std::move(inner), borrowed(next));
          });
        } else {
          return emit_flow_for(std::move(value), own, borrowed(next));
        }
      });
}

/// An `ask` that runs a transform's block.
template <class U, class F, class Next>
auto transforming(const F& block, Next& next) noexcept {
  return [&block, &next](auto& value) { return run_block<U>(RawSink::to<U>(next), block, std::move(value)); };
}

}  // namespace detail

/// `function(element)` for each element.
template <class F>
auto map(F function) {
  return detail::shaped<detail::Mapper>(std::move(function),
                                        [](auto up, F own) { return detail::mapped(std::move(up), std::move(own)); });
}

/// The elements for which `predicate` holds.
template <class F>
auto filter(F predicate) {
  return detail::shaped<detail::Predicate>(
      std::move(predicate), [](auto up, F own) { return detail::filtered(std::move(up), std::move(own)); });
}

/// Calls `action` with each element, and then passes the element on.
template <class F>
auto on_each(F action) {
  using namespace detail;
  return shaped<Onlooker>(std::move(action), []<class Up>(Up up, F given) {
    using T = Element<Up>;
    return stage<T>(std::move(up), Nothing{}, [own = std::move(given)](Nothing, auto& next, T& value) {
      return consult(value, next, showing(own), [](auto& out, T& seen, auto&&) { return out(std::move(seen)); });
    });
  });
}

/// Runs `block(FlowCollector<U>&, element)`, which returns Task<>, for each element. U is the element's type by
/// default.
template <class U = void, class F>
auto transform(F block) {
  using namespace detail;
  return shaped<Transformer<U>>(std::move(block), []<class Up>(Up up, F given) {
    using Out = OrSame<U, Element<Up>>;
    return stage<Out>(std::move(up), Nothing{}, [own = std::move(given)](Nothing, auto& next, Element<Up>& value) {
      return consult(value, next, transforming<Out>(own, next), [](auto&, auto&, Nothing) { return Step::done(); });
    });
  });
}

/// The same with a block that returns Task<bool>. False stops upstream.
template <class U = void, class F>
auto transform_while(F block) {
  using namespace detail;
  return shaped<Transformer<U, bool>>(std::move(block), []<class Up>(Up up, F given) {
    using Out = OrSame<U, Element<Up>>;
    return stopping_stage<Out>(std::move(up), [own = std::move(given)](Progress& progress, auto& next, auto& value) {
      return consult(value, next, transforming<Out>(own, next), [&progress](auto&, auto&, bool more) {
        return more ? Step::done() : stop_after(Step::done(), progress.stopped);
      });
    });
  });
}

/// The first `count` elements; then upstream is stopped. Throws std::invalid_argument unless `count` is at least 1.
inline auto take(detail::Count count) {
  return detail::make_operator([most = count.positive("take")](auto up) { return detail::taken(std::move(up), most); });
}

/// The elements before the first for which `predicate` is false; then upstream is stopped.
template <class F>
auto take_while(F predicate) {
  using namespace detail;
  return shaped<Predicate>(std::move(predicate), []<class Up>(Up up, F given) {
    using T = Element<Up>;
    return stopping_stage<T>(std::move(up), [own = std::move(given)](Progress& progress, auto& next, T& value) {
      return consult(value, next, showing(own), [&progress](auto& out, T& kept, auto&& keeps) {
        return keeps ? out(std::move(kept)) : stop_after(Step::done(), progress.stopped);
      });
    });
  });
}

/// All but the first `count` elements. Throws std::invalid_argument if that is negative.
inline auto drop(detail::Count count) {
  using namespace detail;
  return make_operator([skipped = count.not_negative("drop")]<class Up>(Up up) {
    return stage<Element<Up>>(std::move(up), skipped, [](std::size_t& left, auto& next, Element<Up>& value) {
      if (left == 0) return next(std::move(value));
      --left;
      return Step::done();
    });
  });
}

/// The elements from the first for which `predicate` is false.
template <class F>
auto drop_while(F predicate) {
  using namespace detail;
  return shaped<Predicate>(std::move(predicate), []<class Up>(Up up, F given) {
    using T = Element<Up>;
    return stage<T>(std::move(up), true, [own = std::move(given)](bool& dropping, auto& next, T& value) {
      if (!dropping) return next(std::move(value));
      return consult(value, next, showing(own), [&dropping](auto& out, T& tested, auto&& drops) {
        dropping = static_cast<bool>(drops);
        return dropping ? Step::done() : out(std::move(tested));
      });
    });
  });
}

/// `initial`, and then each running result of `function(result, element)`.
template <std::copyable Sum, class F>
auto scan(Sum initial, F function) {
  using namespace detail;
  return shaped<Folder<Sum>>(std::move(function), [first = std::move(initial)](auto up, F given) {
    return chain<Sum>([source = std::move(up), first, own = std::move(given)](auto sink) {
      return run_scan(source, first, own, std::move(sink));
    });
  });
}

/// Leaves out each element that equals the one before it, of which it keeps a copy.
inline auto distinct_until_changed() {
  using namespace detail;
  return make_operator([]<class Up>(Up up) {
    using T = Element<Up>;
    if constexpr (std::copy_constructible<T> && std::equality_comparable<T>) {
      return stage<T>(std::move(up), std::optional<T>(), [](std::optional<T>& last, auto& next, T& value) {
        if (last && *last == value) return Step::done();
        last.emplace(std::as_const(value));
        return next(std::move(value));
      });
    } else {
      static_assert(sizeof(T) == 0, "weft: distinct_until_changed needs elements that can be copied, and have ==");
      return Refused();
    }
  });
}

/// Each element as an Indexed, counted from 0.
inline auto with_index() {
  using namespace detail;
  return make_operator([]<class Up>(Up up) {
    using T = Element<Up>;
    return stage<Indexed<T>>(std::move(up), std::size_t{0}, [](std::size_t& index, auto& next, T& value) {
      return next(Indexed<T>{index++, std::move(value)});
    });
  });
}

/// Vectors of `size` elements. If upstream ends well, the last may be shorter; if it fails, that one is dropped.
/// Throws std::invalid_argument unless `size` is at least 1.
inline auto chunked(detail::Count size) {
  using namespace detail;
  return make_operator([most = size.positive("chunked")]<class Up>(Up up) {
    return chain<std::vector<Element<Up>>>(
        [source = std::move(up), most](auto sink) { return run_chunked(source, most, std::move(sink)); });
  });
}

/// All the elements of the flow `function(element)`, for one element after another.
template <class F>
auto flat_map_concat(F function) {
  return detail::shaped<detail::FlatMapper>(
      std::move(function), [](auto up, F own) { return detail::concatenated(std::move(up), std::move(own)); });
}

}  // namespace flows
}  // namespace weft
