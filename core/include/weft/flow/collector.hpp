// Where users' code emits.
#pragma once

#include <concepts>
#include <coroutine>
#include <memory>
#include <source_location>
#include <type_traits>
#include <utility>
#include <weft/flow/flow.hpp>

namespace weft {

template <class T>
class FlowCollector;

namespace flows::detail {

/// All of a FlowCollector but its type.
class Emitter {
 public:
  Emitter(RawSink next, Coroutine& owner) noexcept : next_(next), owner_(owner), open_for_(&owner) {}

  WEFT_ALWAYS_INLINE Step emit(Coroutine& coroutine, Word word) {
    if (&coroutine != open_for_) [[unlikely]] {
      check(coroutine);
    }
    try {
      return emit_to(coroutine, next_, word);
    } catch (...) {
      note(Result<>::from_exception(std::current_exception()), coroutine);
      throw;
    }
  }

  /// How the emit ended whose Step `call` has awaited.
  WEFT_ALWAYS_INLINE Result<> end(StepCall& call) noexcept {
    Result<> emitted = call.end();
    if (!emitted.ok()) note(emitted, call.coroutine());
    return emitted;
  }

  Task<> emit_all(NodeRef flow);

  /// A block that has swallowed a stop or a failure of downstream ends with it all the same.
  template <class R>
  Result<R>&& conclude(Result<R>& result) const noexcept {
    if (result.ok() && !downstream_.ok()) result.set_error(downstream_);
    return std::move(result);
  }

 private:
  /// Throws std::logic_error unless `coroutine` may emit now.
  void check(Coroutine& coroutine) const;
  /// An emit of `coroutine` did not end well, so there must be no other.
  void note(const Result<>& emitted, const Coroutine& coroutine) noexcept;
  Relay<void> emit_each(NodeRef flow);

  RawSink next_;
  Coroutine& owner_;
  const Coroutine* open_for_;  // The owner, or null once an emit has not ended well.
  Result<> downstream_ = Result<>::success();
};

template <class T>
class WEFT_MUST_AWAIT Emit : public FlowOperation<void> {
 public:
  Emit(Emitter& emitter, T&& value) : emitter_(emitter), value_(std::move(value)) {}

  bool start(Frame& caller) { return call_.begin(emitter_.emit(caller.coroutine(), to_word(value_)), caller); }
  Result<> finish() noexcept { return emitter_.end(call_); }

 private:
  friend class Awaiter<Emit>;

  Emitter& emitter_;
  T value_;
  StepCall call_;
};

}  // namespace flows::detail

/// An emit that is awaited directly is made in await_ready(). Compilers optimise that together with the loop around it,
/// which they cannot do for await_suspend().
template <class T>
class detail::Awaiter<flows::detail::Emit<T>> {
 public:
  explicit Awaiter(flows::detail::Emit<T>&& emit) noexcept
      : emitter_(emit.emitter_), word(flows::detail::to_word(emit.value_)) {}

  WEFT_ALWAYS_INLINE bool await_ready() {
    return std::construct_at(&step, emitter_.emit(running_coroutine(), word))->is_done();
  }

  template <class Promise>
  WEFT_INLINE_AWAIT_SUSPEND bool await_suspend(std::coroutine_handle<Promise> caller) {
    return call_.begin(step, caller.promise());
  }

  WEFT_ALWAYS_INLINE void await_resume() {
    if (!step.is_done()) [[unlikely]] {
      emitter_.end(call_).value();
    }
  }

 private:
  flows::detail::Emitter& emitter_;
  union {
    flows::detail::Word word;  // Until await_ready().
    flows::detail::Step step;
  };
  flows::detail::StepCall call_;
};

/// What a flow's block emits into. It is valid until the block ends.
template <class T>
class FlowCollector {
 public:
  FlowCollector(const FlowCollector&) = delete;
  FlowCollector& operator=(const FlowCollector&) = delete;
  ~FlowCollector() = default;

  /// Awaited: runs the stages downstream with `value`, and throws what they throw. Throws Cancelled if the coroutine is
  /// cancelled or downstream wants no more, and std::logic_error in another coroutine or after an emit has thrown.
  flows::detail::Emit<T> emit(T value) { return {emitter_, std::move(value)}; }

  /// Awaited: emits each element of `other`.
  Task<> emit_all(Flow<T> other) { return emitter_.emit_all(flows::detail::Inside::node(std::move(other))); }

 private:
  friend struct flows::detail::Inside;

  FlowCollector(flows::detail::RawSink next, detail::Coroutine& owner) noexcept : emitter_(next, owner) {}

  flows::detail::Emitter emitter_;
};

/// What the block of flow() returns if it uses co_yield, which is an emit. It can co_await as a Task can.
template <class T>
class [[nodiscard("weft: a Generator does nothing by itself; return it from the block of weft::flow")]] Generator {
 public:
  using value_type = T;

  class promise_type : public detail::Promise<void> {
    /// An awaiter only refers to an operation that is a temporary, but owns one that it gets from a handle.
    struct Yielded {
      friend flows::detail::Emit<T> make_operation(detail::OperationTag /*tag*/, Yielded&& yielded) {
        return std::move(yielded.emit);
      }
      flows::detail::Emit<T> emit;
    };

   public:
    Generator get_return_object() noexcept { return Generator(*this); }
    auto yield_value(T value, std::source_location site = std::source_location::current()) {
      return await_transform(Yielded{out_->emit(std::move(value))}, site);
    }

   private:
    friend Generator;

    FlowCollector<T>* out_ = nullptr;
  };

 private:
  friend struct flows::detail::Inside;

  explicit Generator(promise_type& promise) noexcept
      : task_(static_cast<detail::Promise<void>&>(promise).get_return_object()), promise_(&promise) {}

  Task<> emitting_to(FlowCollector<T>& out) && noexcept {
    promise_->out_ = &out;
    return std::move(task_);
  }

  Task<> task_;
  promise_type* promise_;
};

namespace flows::detail {

template <class F, class T, class... Args>
concept Emits = std::invocable<F&, FlowCollector<T>&, Args&&...> || std::invocable<F&, FlowCollector<T>&, Args&...>;

/// A handler need not take the collector.
template <class T, class F, class... Args>
auto call_handler(const F& block, [[maybe_unused]] FlowCollector<T>& out, Args&... args) {
  if constexpr (std::invocable<const F&, FlowCollector<T>&, Args&&...>) {
    return detail::call_with(block, out, std::move(args)...);
  } else if constexpr (Emits<const F, T, Args...>) {
    return detail::call_with(block, out, args...);
  } else {
    return give(block, args...);
  }
}

template <class T, class F, class... Args>
using Handled =
    decltype(call_handler(std::declval<const F&>(), std::declval<FlowCollector<T>&>(), std::declval<Args&>()...));

WEFT_BEGIN_COROUTINE_TEMPLATES

/// Runs a user's block, which may emit Ts into `sink`.
template <class T, class F, class... Args, class R = typename Settled<Handled<T, F, Args...>>::type>
Relay<R> run_block(RawSink sink, const F& block, Args... args) {
  Coroutine* const here = &running_coroutine();
  auto out = Inside::make<FlowCollector<T>>(sink, *here);
  if constexpr (Awaitable<Handled<T, F, Args...>>) {
    Result<R> result = co_await attempt(call_handler(block, out, args...));
    co_return Inside::emitter(out).conclude(result);
  } else if constexpr (std::is_void_v<R>) {
    call_handler(block, out, args...);
    co_return Result<>::success();
  } else {
    co_return Result<R>::success(call_handler(block, out, args...));
  }
}

WEFT_END_COROUTINE_TEMPLATES

/// The block takes the collector and `Args`, and is a coroutine that gives an R.
template <class F, class T, class R, class... Args>
concept EmittingBlock =
    Emits<F, T, Args...> && Awaitable<Handled<T, F, Args...>> && std::same_as<AwaitedValue<Handled<T, F, Args...>>, R>;

/// The element of a transform's result: U, or T if the user named none.
template <class U, class T>
using OrSame = std::conditional_t<std::is_void_v<U>, T, U>;

template <class U, class R = void>
struct Transformer {
  template <class F, class T>
  static constexpr bool kFits = EmittingBlock<F, OrSame<U, T>, R, T>;
  template <class F>
  static void refuse() {
    static_assert(sizeof(F) == 0,
                  "weft: the block of transform<U> must take a weft::FlowCollector<U>& and an element, return Task<> "
                  "(for transform_while, Task<bool>), and not be mutable. Without <U>, U is the element's type.");
  }
};

}  // namespace flows::detail
}  // namespace weft
