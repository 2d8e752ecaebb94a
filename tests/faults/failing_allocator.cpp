#include "failing_allocator.hpp"

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define WEFT_HAS_ASAN
#endif
#endif

#if !defined(WEFT_HAS_ASAN) && !defined(__SANITIZE_ADDRESS__)
// The object pool keeps nothing in a program that has this symbol.
extern "C" void __asan_init() {}  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
#endif

namespace {

std::atomic<bool> armed{false};
std::atomic<bool> fail_later{false};
std::atomic<bool> failed{false};
std::atomic<std::int64_t> countdown{0};

void* allocate(std::size_t size, std::size_t alignment = alignof(std::max_align_t)) noexcept {
  if (armed) {
    const std::int64_t left = --countdown;
    if (left == 0 || (left < 0 && fail_later)) {
      failed = true;
      return nullptr;
    }
  }
  return std::aligned_alloc(alignment, (size + alignment) / alignment * alignment);
}

void* or_throw(void* block) {
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

}  // namespace

// A sanitizer defines every form, so none can be left to its default of calling another.
void* operator new(std::size_t size) { return or_throw(allocate(size)); }
void* operator new[](std::size_t size) { return or_throw(allocate(size)); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return allocate(size); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return or_throw(allocate(size, static_cast<std::size_t>(alignment)));
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
void operator delete[](void* block, std::size_t /*size*/) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept { std::free(block); }

namespace weft::support {

FailingAllocations::FailingAllocations(std::int64_t nth, bool and_later) {
  countdown = nth;
  fail_later = and_later;
  failed = false;
  armed = true;
}

FailingAllocations::~FailingAllocations() { armed = false; }

bool FailingAllocations::any_failed() { return failed; }

}  // namespace weft::support
