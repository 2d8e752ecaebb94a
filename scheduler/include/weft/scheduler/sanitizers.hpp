// Whether the program, not necessarily this library, was built with a sanitizer. False where the linker cannot say.
#pragma once

#include <weft/scheduler/compiler.hpp>

#ifdef WEFT_WEAK
// NOLINTBEGIN(clang-diagnostic-reserved-identifier,readability-identifier-naming)
extern "C" {
WEFT_WEAK void __asan_init();
WEFT_WEAK void __msan_init();
WEFT_WEAK void __tsan_init();
WEFT_WEAK void __tsan_mutex_destroy(void* mutex, unsigned flags);
}
// NOLINTEND(clang-diagnostic-reserved-identifier,readability-identifier-naming)
#define WEFT_IS_LINKED(function) ((function) != nullptr)
#else
#define WEFT_IS_LINKED(function) false
#endif

namespace weft::detail {

inline bool has_address_sanitizer() noexcept { return WEFT_IS_LINKED(__asan_init); }
inline bool has_memory_sanitizer() noexcept { return WEFT_IS_LINKED(__msan_init); }
inline bool has_thread_sanitizer() noexcept { return WEFT_IS_LINKED(__tsan_init); }

/// For the destructor of a pooled object. A std::mutex may end with no call, and its block is not freed, so
/// ThreadSanitizer would hold the order in which it was locked against the next mutex at that address.
inline void note_end_of_mutex([[maybe_unused]] void* mutex) noexcept {
#ifdef WEFT_WEAK
  if (__tsan_mutex_destroy != nullptr) __tsan_mutex_destroy(mutex, 0);
#endif
}

}  // namespace weft::detail
