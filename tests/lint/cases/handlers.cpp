#include "common.hpp"

namespace handlers {

Task<> wrong(Scope& scope) {
  try {
    co_await weft::delay(1s);
  } catch (...) {  // finds: swallowed-cancellation
  }
  try {
    use(co_await by_value("nested"));
  } catch (const std::exception&) {
    throw;
  } catch (...) {  // finds: swallowed-cancellation
    use(std::current_exception());
  }
  try {
    co_await weft::yield();
  } catch (...) {  // finds: swallowed-cancellation
    throw std::runtime_error("turns a cancellation into a failure");
  }
  scope.launch([]() -> Task<> {
    try {
      co_await weft::yield();
    } catch (...) {  // finds: swallowed-cancellation
      co_return;
    }
  });
}

template <class T>
Task<T> wrong_in_a_template(Task<T> task) try {
  co_return co_await std::move(task);
} catch (...) {  // finds: swallowed-cancellation
  co_return T();
}

Task<> right(Scope& scope) {
  try {
    co_await weft::delay(1s);
  } catch (...) {
    use("cleaning up");
    throw;
  }
  try {
    co_await weft::delay(1s);
  } catch (const std::exception&) {
  }
  try {
    co_await weft::delay(1s);
  } catch (const weft::Cancelled&) {
    throw;
  } catch (...) {
  }
  try {
    scope.launch([]() -> Task<> { co_await weft::yield(); });
  } catch (...) {
  }
  try {
    co_await weft::non_cancellable(weft::delay(1s));
  } catch (...) {
  }
}

Task<> right_to_rethrow_later() {
  std::exception_ptr error;
  try {
    co_await weft::delay(1s);
  } catch (...) {
    error = std::current_exception();
  }
  co_await weft::non_cancellable(weft::yield());
  if (error) std::rethrow_exception(error);
}

Task<> right_to_hand_it_over(weft::CompletableDeferred<int> result) {
  try {
    result.complete(co_await by_value("text"));
  } catch (...) {
    result.complete_exceptionally(std::current_exception());
  }
}

Task<> right_to_check_again() {
  for (;;) {
    try {
      co_await weft::delay(1s);
    } catch (...) {
    }
    co_await weft::ensure_active();
  }
}

}  // namespace handlers
