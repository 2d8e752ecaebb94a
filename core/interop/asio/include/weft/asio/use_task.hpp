#pragma once

#include <cstddef>
#include <exception>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/asio/call.hpp>
#include <weft/continuation/task.hpp>

namespace weft {
inline namespace WEFT_ASIO_FLAVOUR {

/// The type of use_task and use_task_nothrow.
template <bool Throws>
struct UseTask {};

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

inline bool is_abort(const ErrorCode& error) noexcept { return error == net::error::operation_aborted; }

inline bool is_abort(const std::exception_ptr& error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const SystemError& thrown) {
    return is_abort(thrown.code());
  } catch (...) {
    return false;
  }
}

/// Turns a handler's arguments into what the coroutine gets.
template <bool Throws, class... Args>
struct Completion {
  using Value = typename Packed<Args...>::type;

  static Result<Value> conclude(bool /*cancelled*/, Args&... args) {
    return Result<Value>::success(std::move(args)...);
  }
};

template <bool Throws, class Error, class... Values>
  requires std::is_same_v<Error, ErrorCode> || std::is_same_v<Error, std::exception_ptr>
struct Completion<Throws, Error, Values...> {
  using Value = typename std::conditional_t<Throws, Packed<Values...>, Packed<Error, Values...>>::type;

  static constexpr bool kIsTransfer = std::is_same_v<std::tuple<Error, Values...>, std::tuple<ErrorCode, std::size_t>>;

  static Result<Value> conclude(bool cancelled, Error& error, Values&... values) {
    if constexpr (kIsTransfer && !Throws) cancelled = cancelled && ((values == 0) && ...);
    if (error && cancelled && is_abort(error)) return Result<Value>::cancelled();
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
  AsioOperation(Initiation initiation, Inputs inputs)
      : initiation_(std::move(initiation)), inputs_(std::move(inputs)) {}

  bool start(Frame& caller) {
    bind(caller);
    if (waiter().is_cancelled()) return false;
    send_home(AsioCall::make(*this, object_executor()));
    return suspend();
  }

  Result<typename Ending::Value> finish() {
    if (refusal_ || !given_) return Result<typename Ending::Value>::from_exception(error_without_result());
    return std::apply([&](Args&... args) { return Ending::conclude(waiter().is_cancelled(), args...); }, *given_);
  }

 private:
  net::any_io_executor object_executor() const {
    if constexpr (requires { net::any_io_executor(initiation_.get_executor()); }) {
      return net::any_io_executor(initiation_.get_executor());
    } else {
      return {};
    }
  }

  void send_home(const Ref<AsioCall>& call) noexcept {
    attach(*call);
    try {
      call->run([this, handler = Handler(call, given_)]() mutable { initiate(handler); }, true);
    } catch (...) {
      refusal_ = std::current_exception();  // It could not be queued, so the handler has been dropped.
    }
  }

  void initiate(Handler& handler) noexcept {
    if (handler.call().is_stopped()) return;
    try {
      std::apply([&](auto&... inputs) { std::move(initiation_)(std::move(handler), std::move(inputs)...); }, inputs_);
    } catch (...) {
      refusal_ = std::current_exception();
    }
  }

  Initiation initiation_;
  Inputs inputs_;
  std::optional<std::tuple<Args...>> given_;
};

}  // namespace WEFT_ASIO_FLAVOUR
}  // namespace detail
}  // namespace weft

/// @cond
template <bool Throws, class R, class... Args>
class WEFT_ASIO_NAMESPACE::async_result<weft::UseTask<Throws>, R(Args...)> {
 public:
  template <class Initiation, class... Inputs>
  static auto initiate(Initiation initiation, weft::UseTask<Throws> /*token*/, Inputs... inputs) {
    return weft::detail::AsioOperation<Throws, Initiation, std::tuple<Inputs...>, std::decay_t<Args>...>(
        std::move(initiation), std::tuple<Inputs...>(std::move(inputs)...));
  }
};
/// @endcond
