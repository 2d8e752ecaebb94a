#pragma once

#include <atomic>
#include <cstddef>
#include <weft/scheduler/compiler.hpp>

namespace weft::detail {

/// A number from 1 up that no other thread has had. It spreads threads over shards.
inline std::size_t this_thread_number() noexcept {
  static constinit std::atomic<std::size_t> threads{0};
  WEFT_THREAD_LOCAL static std::size_t number = 0;
  if (number == 0) number = threads.fetch_add(1, std::memory_order_relaxed) + 1;
  return number;
}

}  // namespace weft::detail
