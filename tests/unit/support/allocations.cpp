#include "support/allocations.hpp"

#include <atomic>
#include <cstdlib>
#include <new>

namespace {

constinit std::atomic<std::int64_t> allocated{0};
constinit std::atomic<std::int64_t> freed{0};
constinit thread_local bool refusing = false;

}  // namespace

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  if (refusing) return nullptr;
  allocated.fetch_add(1, std::memory_order_relaxed);
  return std::malloc(size != 0 ? size : 1);
}

void* operator new(std::size_t size) {
  if (void* block = operator new(size, std::nothrow)) return block;
  throw std::bad_alloc();
}

void* operator new[](std::size_t size) { return operator new(size); }

// Not inlined, or GCC takes the call of free() for a mismatch with operator new.
[[gnu::noinline]] void operator delete(void* block) noexcept {
  if (block != nullptr) freed.fetch_add(1, std::memory_order_relaxed);
  std::free(block);
}

void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }
void operator delete[](void* block) noexcept { operator delete(block); }
void operator delete[](void* block, std::size_t /*size*/) noexcept { operator delete(block); }

namespace weft::support {

std::int64_t allocations() { return allocated.load(); }
std::int64_t live_allocations() { return allocated.load() - freed.load(); }

NoMemory::NoMemory() { refusing = true; }
NoMemory::~NoMemory() { refusing = false; }

}  // namespace weft::support
