// One operation in enough coroutines at once to keep a large machine busy. See docs/scaling.md.
#include <chrono>

#include "on_pool.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;
using weft::Task;

Task<Count> hops(Count operations) {
  Count sum = 0;
  for (Count i = 0; i < operations; ++i) sum += co_await weft::with_context(weft::Dispatchers::IO, [] { return 1; });
  co_return sum;
}

Task<Count> hops_on_each_worker(Count operations) {
  const auto coroutines = static_cast<Count>(workers());
  const Count most = co_await shared_among(coroutines, operations, hops);
  co_return most + co_await hops(operations % coroutines);
}

Task<Count> delays(Count operations) {
  Count done = 0;
  for (; done < operations; ++done) co_await weft::delay(50us);
  co_return done;
}

Task<Count> launch_into(const weft::Scope& scope, Count operations) {
  Count ran = 0;
  for (Count i = 0; i < operations; ++i) {
    const weft::Job child = scope.launch([&ran] { ++ran; });
    co_await child.join();
  }
  co_return ran;
}

Count launches(Count operations) {
  const weft::OwnedScope scope;
  return weft::run_blocking(weft::Dispatchers::Default,
                            shared_among(1'000, operations, [&](Count share) { return launch_into(scope, share); }));
}

Task<Count> name_each(Count operations) {
  Count done = 0;
  for (; done < operations; ++done) co_await weft::with_context(weft::Name("request"), weft::yield());
  co_return done;
}

Task<Count> contexts(Count operations) {
  const weft::ExceptionHandler handler([](const weft::Context& /*context*/, const std::exception_ptr& /*failure*/) {});
  co_return co_await weft::with_context(weft::Name("server") + handler, shared_among(1'000, operations, name_each));
}

[[maybe_unused]] const Row rows[] = {
    on_pool("many_io_hops", 200'000, hops_on_each_worker),
    on_pool("crowded_io_hops", 200'000, [](Count count) { return shared_among(1'000, count, hops); }),
    on_pool("many_timeouts", 200'000, [](Count count) { return shared_among(1'000, count, timeouts); }),
    on_pool("many_delays", 200'000, [](Count count) { return shared_among(20'000, count, delays); }),
    on_pool("many_contexts", 200'000, contexts),
    Row::per_operation("many_launches", 200'000, launches),
};

}  // namespace
}  // namespace bench
