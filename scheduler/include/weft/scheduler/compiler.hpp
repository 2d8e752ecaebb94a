// Refuses the compilers that are known to miscompile programs written against weft.
#pragma once

#if defined(__clang__)
#if __clang_major__ < 17
#error "weft needs Clang 17+ or GCC 13+: older Clang keeps thread-local addresses across a suspension. Use clang++-19."
#endif
#elif defined(__GNUC__) && __GNUC__ < 13
#error "weft needs GCC 13+ or Clang 17+: GCC 12 destroys temporaries in co_await twice. Use g++-13 or clang++-19."
#endif

#if __cplusplus < 202002L
#error "weft needs C++20: compile with -std=c++20, or link the CMake target weft::weft."
#endif

// Per-thread state on the hot path. The initial-exec model keeps each access to one instruction in
// position-independent code too; weft holds such state to a few words, so that dlopen has room for it.
#define WEFT_THREAD_LOCAL [[gnu::tls_model("initial-exec")]] constinit thread_local

// Around coroutine templates: GCC warns of every frame that holds a user's lambda, though it is that file's alone.
#if defined(__clang__)
#define WEFT_BEGIN_COROUTINE_TEMPLATES
#define WEFT_END_COROUTINE_TEMPLATES
#else
#define WEFT_BEGIN_COROUTINE_TEMPLATES \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wsubobject-linkage\"")
#define WEFT_END_COROUTINE_TEMPLATES _Pragma("GCC diagnostic pop")
#endif
