// Replaces operator new for the whole test program, and turns weft's object pool off so that each object comes from it.
#pragma once

#include <cstdint>

namespace weft::support {

/// While it lives, the nth allocation in the process fails, counting from 1; with `and_later`, so do all after it.
class FailingAllocations {
 public:
  FailingAllocations(std::int64_t nth, bool and_later);
  FailingAllocations(const FailingAllocations&) = delete;
  FailingAllocations& operator=(const FailingAllocations&) = delete;
  ~FailingAllocations();

  /// Whether one has failed since the last of these was made.
  static bool any_failed();
};

}  // namespace weft::support
