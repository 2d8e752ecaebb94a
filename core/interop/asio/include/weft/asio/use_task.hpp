#pragma once

#include <cstddef>
#include <exception>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/asio/call.hpp>
#include <weft/asio/object_executor.hpp>
#include <weft/continuation/task.hpp>

namespace weft {
inline namespace WEFT_ASIO_FLAVOUR {

/// What UseTask::on() gives.
template <bool Throws>
struct UseTaskOn {
  detail::net::any_io_executor executor;
};

/// The type of use_task and use_task_nothrow.
template <bool Throws>
struct UseTask {
  /// A token whose operation starts, takes its steps and is cancelled in `executor`, such as a strand, instead of in
  /// the I/O object's. The coroutine stays on its dispatcher. Throws std::invalid_argument for an empty executor.
  UseTaskOn<Throws> on(detail::net::any_io_executor executor) const {
    if (!executor) throw std::invalid_argument("weft: use_task.on was given an empty executor");
    return {std::move(executor)};
  }
};

/// A completion token: the operation starts when it is awaited, and gives its values or throws its error. Cancelling
/// the coroutine cancels the operation, and Cancelled is thrown once Asio has let go of the buffers.
inline constexpr UseTask<true> use_task;

/// The same, but it gives the error too, before the values. It still throws Cancelled, unless bytes were transferred.
inline constexpr UseTask<false> use_task_nothrow;

/// What use_task throws for a read or a write that failed.
class TransferError : public detail::SystemError {
 public:
  TransferError(const detail::ErrorCode& error, std::size_t bytes) : detail::SystemError(error), bytes_(bytes) {}

  /// How many bytes got through first.
  std::size_t bytes_transferred() const noexcept { return bytes_; }

 private:
  std::size_t bytes_;
};

}  // namespace WEFT_ASIO_FLAVOUR

namespace detail {
inline namespace WEFT_ASIO_FLAVOUR {

/// Nothing, one value or a tuple.
template <class... Values>
struct Packed : std::type_identity<std::tuple<Values...>> {};
template <class Value>
struct Packed<Value> : std::type_identity<Value> {};
template <>
struct Packed<> : std::type_identity<void> {};

/// What had happened by the time that an operation ended.
struct Circumstances {
  bool cancelled;  ///< Its coroutine.
  bool stopped;    ///< The cancellation had been sent to it. Each library has its own code for that.
};

/// The peer has gone, or was never there. That is news, and comes only once: Asio would leave a later read waiting for
/// ever. TLS and Beast have errors of their own for it, and none for a cancellation. They are known by name, since
/// their headers may be missing.
inline bool is_news_of_peer(const ErrorCode& error) noexcept {
  const std::string_view source = error.category().name();
  return error == net::error::eof || error == net::error::connection_reset || error == net::error::timed_out ||
         error == net::error::connection_refused || error == net::error::host_unreachable ||
         source == "asio.ssl.stream" || source == "beast.http" || source == "boost.beast.websocket";
}

inline bool is_abort(const ErrorCode& error, bool stopped) noexcept {
  return error == net::error::operation_aborted || (stopped && !is_news_of_peer(error));
}

inline bool is_abort(const std::exception_ptr& error, bool stopped) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const SystemError& thrown) {
    return is_abort(thrown.code(), stopped);
  } catch (...) {
    return false;
  }
}

/// Turns a handler's arguments into what the coroutine gets.
template <bool Throws, class... Args>
struct Completion {
  using Value = typename Packed<Args...>::type;

  static Result<Value> conclude(Circumstances /*end*/, Args&... args) {
    return Result<Value>::success(std::move(args)...);
  }
};

template <bool Throws, class Error, class... Values>
  requires std::is_same_v<Error, ErrorCode> || std::is_same_v<Error, std::exception_ptr>
struct Completion<Throws, Error, Values...> {
  using Value = typename std::conditional_t<Throws, Packed<Values...>, Packed<Error, Values...>>::type;

  static constexpr bool kIsTransfer = std::is_same_v<std::tuple<Error, Values...>, std::tuple<ErrorCode, std::size_t>>;

  static Result<Value> conclude(Circumstances end, Error& error, Values&... values) {
    if constexpr (kIsTransfer && !Throws) end.cancelled = end.cancelled && ((values == 0) && ...);
    if (error && end.cancelled && is_abort(error, end.stopped)) return Result<Value>::cancelled();
    if constexpr (!Throws) {
      return Result<Value>::success(std::move(error), std::move(values)...);
    } else if (!error) {
      return Result<Value>::success(std::move(values)...);
    } else if constexpr (kIsTransfer) {
      return Result<Value>::from_exception(std::make_exception_ptr(TransferError(error, values...)));
    } else if constexpr (std::is_same_v<Error, ErrorCode>) {
      return Result<Value>::from_exception(std::make_exception_ptr(SystemError(error)));
    } else {
      return Result<Value>::from_exception(std::move(error));
    }
  }
};

/// The completion handler. It writes its arguments into the waiting frame.
template <class... Args>
class TaskHandler {
 public:
  using executor_type = CallExecutor;
  using cancellation_slot_type = net::cancellation_slot;

  TaskHandler(Ref<AsioCall> call, std::optional<std::tuple<Args...>>& given) noexcept
      : call_(call.get()), owned_(std::move(call)), given_(&given) {}
  TaskHandler(TaskHandler&& other) noexcept
      : call_(other.call_), owned_(std::move(other.owned_)), given_(std::exchange(other.given_, nullptr)) {}
  ~TaskHandler() {
    if (given_ != nullptr) call_->drop();
  }

  executor_type get_executor() const noexcept { return CallExecutor(Ref(call_)); }
  cancellation_slot_type get_cancellation_slot() const noexcept { return call_->slot(); }
  AsioCall& call() const noexcept { return *call_; }

  void operator()(Args... args) {
    if (given_ == nullptr) throw AlreadyResumed();
    const IoCall::Turn turn(*call_, false);
    given_->emplace(std::move(args)...);
    given_ = nullptr;
    call_->end();
  }

 private:
  AsioCall* call_;  // Kept when moved from: Asio may still ask for the executor.
  Ref<AsioCall> owned_;
  std::optional<std::tuple<Args...>>* given_;  // Null once called or moved from.
};

template <bool Throws, class Initiation, class Inputs, class... Args>
class WEFT_MUST_AWAIT AsioOperation final : public Operation<typename Completion<Throws, Args...>::Value>, IoWait {
  using Ending = Completion<Throws, Args...>;
  using Handler = TaskHandler<Args...>;

 public:
  /// `home` is the one that the token names, if any.
  AsioOperation(std::optional<net::any_io_executor> home, Initiation initiation, Inputs inputs)
      : home_(std::move(home)), initiation_(std::move(initiation)), inputs_(std::move(inputs)) {}

  /// For the token adapters of older versions, which need one type for every operation with a signature.
  operator Task<typename Ending::Value>() && { return as_task(std::move(*this)); }

  bool start(Frame& caller) {
    bind(caller);
    if (waiter().is_cancelled()) return false;
    send_home(AsioCall::make(*this, take_home()));
    return suspend();
  }

  Result<typename Ending::Value> finish() {
    if (refusal_ || !given_) return Result<typename Ending::Value>::from_exception(error_without_result());
    const Circumstances end{.cancelled = waiter().is_cancelled(), .stopped = was_stopped_};
    return std::apply([&](Args&... args) { return Ending::conclude(end, args...); }, *given_);
  }

 private:
  /// Not a lambda, since Clang and GCC want an attribute on different sides of `mutable`.
  struct FirstStep {
    WEFT_ALWAYS_INLINE void operator()() noexcept { operation->initiate(handler); }

    AsioOperation* operation;
    Handler handler;
  };

  static Task<typename Ending::Value> as_task(AsioOperation operation) { co_return co_await std::move(operation); }

  net::any_io_executor take_home() {
    if (home_ && *home_) return std::move(*home_);
    return object_executor(initiation_, inputs_);
  }

  WEFT_ALWAYS_INLINE void send_home(const Ref<AsioCall>& call) noexcept {
    attach(*call, call->is_on_own_pool());
    try {
      call->start(FirstStep{.operation = this, .handler = Handler(call, given_)});
    } catch (...) {
      refusal_ = std::current_exception();  // It could not be queued, so the handler has been dropped.
    }
  }

  WEFT_ALWAYS_INLINE void initiate(Handler& handler) noexcept {
    if (handler.call().is_stopped()) return;
    try {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion"  // Beast passes a literal 0 for a size.
      std::apply([&](auto&... inputs) { std::move(initiation_)(std::move(handler), std::move(inputs)...); }, inputs_);
#pragma GCC diagnostic pop
    } catch (...) {
      refusal_ = std::current_exception();
    }
  }

  std::optional<net::any_io_executor> home_;
  Initiation initiation_;
  Inputs inputs_;
  std::optional<std::tuple<Args...>> given_;
};

template <bool Throws>
std::nullopt_t home_named_by(UseTask<Throws> /*token*/) {
  return std::nullopt;
}
template <bool Throws>
net::any_io_executor home_named_by(const UseTaskOn<Throws>& token) {
  return token.executor;
}
template <bool Throws, class Executor>
net::any_io_executor home_named_by(const net::executor_binder<UseTask<Throws>, Executor>& token) {
  return token.get_executor();
}

/// Asio's async_result, for each of the tokens.
template <bool Throws, class... Args>
struct TaskResult {
  using return_type = Task<typename Completion<Throws, Args...>::Value>;

  template <class Initiation, class Token, class... Inputs>
  static auto initiate(Initiation initiation, const Token& token, Inputs... inputs) {
    return AsioOperation<Throws, Initiation, std::tuple<Inputs...>, Args...>(
        home_named_by(token), std::move(initiation), std::tuple<Inputs...>(std::move(inputs)...));
  }
};

}  // namespace WEFT_ASIO_FLAVOUR
}  // namespace detail
}  // namespace weft

/// @cond
namespace WEFT_ASIO_NAMESPACE {

template <bool Throws, class R, class... Args>
class async_result<weft::UseTask<Throws>, R(Args...)> : public weft::detail::TaskResult<Throws, std::decay_t<Args>...> {
};

template <bool Throws, class R, class... Args>
class async_result<weft::UseTaskOn<Throws>, R(Args...)>
    : public weft::detail::TaskResult<Throws, std::decay_t<Args>...> {};

// As on(). Asio's own would run the steps in that executor, but start and cancel the operation outside it.
template <bool Throws, class Executor, class R, class... Args>
class async_result<executor_binder<weft::UseTask<Throws>, Executor>, R(Args...)>
    : public weft::detail::TaskResult<Throws, std::decay_t<Args>...> {};

template <class... Args, class Candidate>
struct associated_executor<weft::detail::TaskHandler<Args...>, Candidate> {
  using type = weft::detail::CallExecutor;

  static type get(const weft::detail::TaskHandler<Args...>& handler) noexcept { return handler.get_executor(); }
  static type get(const weft::detail::TaskHandler<Args...>& handler, const Candidate& object) noexcept {
    if constexpr (!std::is_same_v<Candidate, type>) handler.call().learn_home(object);
    return handler.get_executor();
  }
};

}  // namespace WEFT_ASIO_NAMESPACE
/// @endcond
