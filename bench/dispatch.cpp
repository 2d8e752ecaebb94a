// Moving a coroutine or a task through a dispatcher.
#include "on_pool.hpp"
#include "submit.hpp"

namespace bench {
namespace {

using weft::Dispatchers;
using weft::Task;

Task<Count> yield(Count operations) {
  Count done = 0;
  for (; done < operations; ++done) co_await weft::yield();
  co_return done;
}

Task<Count> yield_limited(Count operations) {
  co_return co_await weft::with_context(Dispatchers::Default.limited_parallelism(1), yield(operations));
}

Task<Count> hop(weft::Dispatcher to, Count operations) {
  Count sum = 0;
  for (Count i = 0; i < operations; ++i) sum += co_await weft::with_context(to, [] { return 1; });
  co_return sum;
}

Task<Count> confined(Count operations) {
  const weft::Dispatcher one_at_a_time = Dispatchers::Default.limited_parallelism(1);
  Count counter = 0;
  co_await shared_among(100, operations, [&](Count hops) -> Task<Count> {
    for (Count i = 0; i < hops; ++i) co_await weft::with_context(one_at_a_time, [&] { ++counter; });
    co_return hops;
  });
  co_return counter;
}

Count loop_hop(Count operations) {
  return weft::run_blocking(shared_among(100, operations, [](Count hops) { return hop(Dispatchers::Default, hops); }));
}

Count enter_here(Count operations) {
  Count sum = 0;
  for (Count i = 0; i < operations; ++i) sum += weft::run_blocking(yield(1));
  return sum;
}

Count enter_pool(Count operations) {
  Count sum = 0;
  for (Count i = 0; i < operations; ++i) sum += weft::run_blocking(Dispatchers::Default, yield(1));
  return sum;
}

Count external_submit(Count operations) {
  return submit_and_wait(operations, [](auto task) { Dispatchers::Default.dispatch(task); });
}

[[maybe_unused]] const Row rows[] = {
    on_pool("yield", 2'000'000, yield),
    on_pool("yield_limited", 2'000'000, yield_limited),
    Row::per_operation("external_submit", 1'000'000, external_submit),
    on_pool("io_hop", 500'000, [](Count count) { return hop(Dispatchers::IO, count); }),
    on_pool("with_context_in_place", 2'000'000, [](Count count) { return hop(Dispatchers::Default, count); }),
    on_pool("with_context_unconfined", 1'000'000, [](Count count) { return hop(Dispatchers::Unconfined, count); }),
    on_pool("timeout", 500'000, timeouts),
    on_pool("many_yield", 1'000'000, [](Count count) { return shared_among(1'000, count, yield); }),
    on_pool("confined", 200'000, confined),
    Row::per_operation("loop_hop", 200'000, loop_hop),
    Row::per_operation("enter_here", 200'000, enter_here),
    Row::per_operation("enter_pool", 5'000, enter_pool),
};

}  // namespace
}  // namespace bench
