// weft's object pool keeps nothing in a program that has AddressSanitizer's symbol, so that every job and frame comes
// from operator new, and can be made to fail.
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define WEFT_HAS_ASAN
#endif
#endif

#if !defined(WEFT_HAS_ASAN) && !defined(__SANITIZE_ADDRESS__)
// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier,readability-identifier-naming)
extern "C" void __asan_init() {}
#endif
