#include <chrono>
#include <weft/weft.hpp>

#ifdef WEFT_DYNAMIC_TLS
thread_local char scratch[1 << 16];  // More than dlopen has room for in the initial-exec model.
#endif

namespace {

weft::Task<int> fibonacci(int n) {
  if (n < 2) co_return n;
  const auto [a, b] = co_await weft::await_all(fibonacci(n - 1), fibonacci(n - 2));
  co_return a + b;
}

}  // namespace

// Uses the workers and the timer thread.
extern "C" int plugin_answer() {
  return weft::run_blocking(weft::Dispatchers::Default, []() -> weft::Task<int> {
    co_await weft::delay(std::chrono::milliseconds(1));
    co_return co_await fibonacci(10);
  });
}
