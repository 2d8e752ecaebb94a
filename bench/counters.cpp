#include "counters.hpp"

#include <cstdint>
#include <weft/dispatch/dispatchers.hpp>

namespace bench {

#ifndef WEFT_BENCH_NO_COUNTERS

void run_with_counters(benchmark::State& state, const std::function<void(benchmark::State&)>& row) {
  using weft::PoolMetrics;
  const PoolMetrics before = weft::process_pool_metrics();
  row(state);
  const PoolMetrics after = weft::process_pool_metrics();
  const auto gain = [&](std::uint64_t PoolMetrics::* total) {
    return static_cast<double>(after.*total - before.*total);
  };

  const double tasks = gain(&PoolMetrics::cpu_tasks) + gain(&PoolMetrics::blocking_tasks);
  if (tasks == 0) return;
  const double millions = tasks / 1e6;
  state.counters["tasks"] = benchmark::Counter(tasks, benchmark::Counter::kAvgIterations);
  state.counters["wake_ups"] = gain(&PoolMetrics::wake_ups) / millions;
  state.counters["steals"] = gain(&PoolMetrics::steals) / millions;
  state.counters["failed_steals"] = gain(&PoolMetrics::failed_steals) / millions;
  state.counters["global_ops"] = (gain(&PoolMetrics::global_pushes) + gain(&PoolMetrics::global_pops)) / millions;
}

#else

void run_with_counters(benchmark::State& state, const std::function<void(benchmark::State&)>& row) { row(state); }

#endif

}  // namespace bench
