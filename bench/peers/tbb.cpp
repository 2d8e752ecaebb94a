// The fork-join workloads on oneTBB, with as many threads as weft has workers.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <array>
#include <numeric>

#include "../fork_join.hpp"

namespace bench {
namespace {

Count fib(int n) {
  if (n < 2) return n;
  Count a = 0;
  Count b = 0;
  tbb::parallel_invoke([&] { a = fib(n - 1); }, [&] { b = fib(n - 2); });
  return a + b;
}

Count skynet(Count first, Count size) {
  if (size == 1) return first;
  const Count part = size / kSkynetFanOut;
  std::array<Count, kSkynetFanOut> sums{};
  tbb::task_group group;
  for (std::size_t i = 0; i + 1 < sums.size(); ++i) {
    group.run([&, i] { sums[i] = skynet(first + (static_cast<Count>(i) * part), part); });
  }
  group.run_and_wait([&] { sums.back() = skynet(first + size - part, part); });
  return std::accumulate(sums.begin(), sums.end(), Count{0});
}

Count queens(const Board& board) {
  if (board.rows == kQueens) return 1;
  std::array<Count, kQueens> found{};
  tbb::task_group group;
  for (int column = 0; column < kQueens; ++column) {
    if (board.allows(column))
      group.run([&, column] { found[static_cast<std::size_t>(column)] = queens(board.with(column)); });
  }
  group.wait();
  return std::accumulate(found.begin(), found.end(), Count{0});
}

template <class F>
Count run(F work) {
  static const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, workers());
  static tbb::task_arena arena(static_cast<int>(workers()));
  return arena.execute(work);
}

[[maybe_unused]] const Row rows[] = {
    Row::whole("tbb_fib", kFibAnswer, [] { return run([] { return fib(kFibN); }); }),
    Row::whole("tbb_skynet", kSkynetAnswer, [] { return run([] { return skynet(0, kSkynetLeaves); }); }),
    Row::whole("tbb_nqueens", kQueensAnswer, [] { return run([] { return queens({}); }); }),
};

}  // namespace
}  // namespace bench
