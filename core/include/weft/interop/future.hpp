// Not part of <weft/weft.hpp>, since <future> is slow to compile.
#pragma once

#include <exception>
#include <future>
#include <memory>
#include <type_traits>
#include <utility>
#include <weft/interop/awaitable.hpp>

namespace weft {

/// A future for what awaiting `deferred` would give: its value, its failure or Cancelled. It starts a lazy job.
/// Dropping the future neither waits nor cancels.
template <class T>
[[nodiscard]] std::future<T> to_future(Deferred<T> deferred) {
  const auto promise = std::make_shared<std::promise<T>>();
  std::future<T> future = promise->get_future();
  const Job job = deferred;
  job.on_completion([promise, completed = std::move(deferred)](const Outcome& /*outcome*/) mutable {
    std::exception_ptr failure;
    try {
      if constexpr (std::is_void_v<T>) {
        detail::result_of(std::move(completed)).value();
        return promise->set_value();
      } else {
        return promise->set_value(detail::result_of(std::move(completed)).value());
      }
    } catch (...) {
      failure = std::current_exception();
    }
    promise->set_exception(std::move(failure));
  });
  job.start();
  return future;
}

}  // namespace weft
