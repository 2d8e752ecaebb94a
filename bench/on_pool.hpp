#pragma once

#include <weft/weft.hpp>

#include "harness.hpp"

namespace bench {

/// A row whose round is one coroutine on Dispatchers::Default.
inline Row on_pool(const char* name, Count operations, weft::Task<Count> (*round)(Count)) {
  return Row::per_operation(
      name, operations, [round](Count count) { return weft::run_blocking(weft::Dispatchers::Default, round(count)); });
}

}  // namespace bench
