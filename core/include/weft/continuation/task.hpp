#pragma once

#include <coroutine>
#include <exception>
#include <source_location>
#include <utility>
#include <weft/continuation/operation.hpp>

namespace weft {

template <class T>
class Task;

namespace detail {

template <class T>
class Call;

/// The error for awaiting an X, and an awaiter that keeps it the only one. A higher layer may know better words.
template <class X>
struct Unawaitable {
  static std::suspend_never refuse() {
    static_assert(sizeof(X*) == 0,
                  "weft: a Task can await a Task, a Deferred or any standard awaitable. To wait "
                  "for a Job, await job.join(); to wait for a callback, use suspend_cancellable. "
                  "An Asio operation needs weft::use_task as its last argument, and a QFuture weft::qt::await().");
    return {};
  }
};

template <class T>
struct PromiseBase : Frame {
  // The pool aligns a block as its size allows.
  WEFT_INSIDE_COROUTINE static void* operator new(std::size_t size) { return pool_allocate(WEFT_FRAME_BYTES(size)); }
  WEFT_INSIDE_COROUTINE static void operator delete(void* frame, std::size_t size) noexcept {
    pool_free(frame, WEFT_FRAME_BYTES(size));
  }

  PromiseBase() noexcept {}  // NOLINT(modernize-use-equals-default): that would have it zeroed.

  Task<T> get_return_object() noexcept;
  static std::suspend_always initial_suspend() noexcept { return {}; }

  std::suspend_never final_suspend() noexcept {
    loop_state.next = then;
    return {};
  }

  void unhandled_exception() noexcept {
    if (!is_handling_near_cancelled() || !result->is_cancelled()) keep_exception();
  }
  WEFT_NOINLINE void keep_exception() noexcept { typed_result().set_exception(std::current_exception()); }

  template <class X>
  auto await_transform(X&& awaitable, std::source_location site = std::source_location::current()) {
    ::new (&await_site) std::source_location(site);
    if constexpr (OwnAwaitable<X>) {
      return Awaiter<X>(std::forward<X>(awaitable));
    } else if constexpr (Awaitable<X>) {
      return ForeignAwaiter<X>(std::forward<X>(awaitable));
    } else {
      return Unawaitable<std::remove_cvref_t<X>>::refuse();
    }
  }

  Result<T>& typed_result() const noexcept { return static_cast<Result<T>&>(*result); }
};

template <class T>
struct Promise : PromiseBase<T> {
  template <std::convertible_to<T> U = T>
  void return_value(U&& value) {
    Access<Outcome>::set_returned(this->typed_result(), std::forward<U>(value));
  }
};

template <>
struct Promise<void> : PromiseBase<void> {
  void return_void() const noexcept { Access<Outcome>::set_returned(typed_result()); }
};

}  // namespace detail

/// What a suspend function returns. It is lazy: nothing runs until it is awaited or given to a builder, which
/// consumes it. So a reference parameter must outlive that moment.
template <class T = void>
class [[nodiscard("weft: a Task does nothing by itself; put co_await before it, or give it to scope.launch()")]] Task {
 public:
  using promise_type = detail::Promise<T>;  // NOLINT(readability-identifier-naming)

  /// An empty task. Awaiting one throws std::logic_error.
  Task() noexcept = default;
  Task(Task&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}
  Task& operator=(Task other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }
  ~Task() {
    if (frame_ != nullptr) [[unlikely]] {
      frame_->handle().destroy();
    }
  }

  /// False if it is default-constructed, moved from or consumed.
  explicit operator bool() const noexcept { return frame_ != nullptr; }

 protected:
  explicit Task(detail::Frame& frame) noexcept : frame_(&frame) {}

 private:
  friend struct detail::Access<Task<>>;

  friend detail::Call<T> make_operation(detail::OperationTag /*tag*/, Task& task) noexcept {
    return detail::Call<T>(std::move(task));
  }
  friend detail::Call<T> make_operation(detail::OperationTag /*tag*/, Task&& task) noexcept {
    return detail::Call<T>(std::move(task));
  }

  detail::Frame* frame_ = nullptr;
};

namespace detail {

template <>
struct Access<Task<>> {
  template <class T>
  static Task<T> make(Frame& frame) noexcept {
    return Task<T>(frame);
  }

  /// Consumes the task. Its frame is to be resumed next, and will fill `result`, which is as it was constructed.
  template <class T>
  static Frame& begin(Task<T>& task, Coroutine& coroutine, Next then, Result<T>& result) {
    if (task.frame_ == nullptr) [[unlikely]] {
      throw_empty("Task");
    }
    Frame& frame = *std::exchange(task.frame_, nullptr);
    frame.then = then | Next::Returned;
    frame.owner = &coroutine;
    frame.result = &result;
    return frame;
  }
};

template <class T>
Task<T> PromiseBase<T>::get_return_object() noexcept {
  return Access<Task<>>::make<T>(*this);
}

template <class T>
class Call : public Operation<T> {
 public:
  static constexpr bool kSpendsBudget = false;

  explicit Call(Task<T>&& task) noexcept : task_(std::move(task)) {}

  WEFT_ALWAYS_INLINE bool start(Frame& caller) {
    return !try_call(Access<Task<>>::begin(task_, *caller.owner, next_of(caller), result_));
  }

  Result<T>&& finish() noexcept { return std::move(result_); }

 private:
  Task<T> task_;
  Result<T> result_;
};

/// A Task of weft's own. It co_returns a Result, so it passes an error on without throwing it.
template <class T>
struct Relay : Task<T> {
  struct promise_type : PromiseBase<T> {  // NOLINT(readability-identifier-naming)
    Relay get_return_object() noexcept { return Relay(*this); }
    void return_value(Result<T>&& outcome) { this->typed_result() = std::move(outcome); }
  };

  explicit Relay(Frame& frame) noexcept : Task<T>(frame) {}
};

WEFT_BEGIN_COROUTINE_TEMPLATES

/// Op is a reference for an operation that outlives the frame.
template <class Op>
Relay<typename std::remove_reference_t<Op>::Value> relay(Op operation) {
  co_return co_await Attempt<Op&>(operation);
}

/// X is a reference for an lvalue, which is borrowed.
template <class X>
Task<std::remove_cvref_t<typename ForeignAwaiter<X>::Given>> await_foreign(X awaitable) {
  co_return co_await std::forward<X>(awaitable);
}

WEFT_END_COROUTINE_TEMPLATES

template <class X>
auto foreign_operation(X&& awaitable) {
  return to_operation(await_foreign<X>(std::forward<X>(awaitable)));
}

template <Awaitable X>
Task<AwaitedValue<X>> to_task(X&& awaitable) {
  if constexpr (std::derived_from<std::remove_cvref_t<X>, Task<AwaitedValue<X>>>) {
    return std::forward<X>(awaitable);
  } else {
    return relay(to_operation(std::forward<X>(awaitable)));
  }
}

}  // namespace detail
}  // namespace weft
