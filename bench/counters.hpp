#pragma once

#include <benchmark/benchmark.h>

#include <functional>

namespace bench {

/// Runs a row, and adds what the process's pool did meanwhile to its report: `tasks` for each iteration, and
/// `wake_ups`, `steals`, `failed_steals` and `global_ops` for each million tasks. Nothing, if the pool ran no task.
void run_with_counters(benchmark::State& state, const std::function<void(benchmark::State&)>& row);

}  // namespace bench
