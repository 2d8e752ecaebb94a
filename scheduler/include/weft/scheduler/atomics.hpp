#pragma once

#include <atomic>
#include <cstddef>
#include <weft/scheduler/race_point.hpp>

namespace weft::detail {

/// The lock-free protocols are templates on this policy, so that a model checker can run the same source.
struct StdAtomics {
  template <class T>
  using Atomic = std::atomic<T>;
};

inline constexpr std::size_t kCacheLine = 64;

}  // namespace weft::detail
