// Counts the calls of operator new and delete. A program that uses this links allocations.cpp, which replaces them,
// and is not built with AddressSanitizer, under which weft pools nothing.
#pragma once

#include <cstdint>

namespace weft::support {

/// Calls of operator new so far, on all threads.
std::int64_t allocations();

/// The same, less the calls of operator delete.
std::int64_t live_allocations();

/// While it lives, the calling thread's operator new fails.
class NoMemory {
 public:
  NoMemory();
  NoMemory(const NoMemory&) = delete;
  NoMemory& operator=(const NoMemory&) = delete;
  ~NoMemory();
};

}  // namespace weft::support
