// The workload of `call` on Asio's own coroutines.
#include <utility>  // Asio 1.22 uses std::exchange without it.
// Keeps the order of these includes.
#include <asio/awaitable.hpp>
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/version.hpp>
#include <exception>
#include <string>

#include "../harness.hpp"

namespace bench {
namespace {

// The concrete executor spares each coroutine a type-erased one.
using Awaitable = asio::awaitable<Count, asio::io_context::executor_type>;

[[gnu::noinline]] Awaitable successor(Count n) { co_return n + 1; }

Awaitable call(Count operations) {
  Count sum = 0;
  for (Count i = 0; i < operations; ++i) sum = co_await successor(sum);
  co_return sum;
}

Count run_calls(Count operations) {
  asio::io_context context(1);
  Count result = 0;
  asio::co_spawn(context.get_executor(), call(operations), [&](const std::exception_ptr&, Count sum) { result = sum; });
  context.run();
  return result;
}

[[maybe_unused]] const Row rows[] = {
    Row::version("Asio " + std::to_string(ASIO_VERSION / 100'000) + "." + std::to_string(ASIO_VERSION / 100 % 1000)),
    Row::per_operation("asio_call", 10'000'000, run_calls),
};

}  // namespace
}  // namespace bench
