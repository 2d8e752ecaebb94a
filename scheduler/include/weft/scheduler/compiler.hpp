// Refuses the compilers that are known to miscompile programs written against weft, and names the extensions that weft
// uses. Outside this file there are none, but for the near throw, which is for one platform.
#pragma once

// A missing header is fatal and #error is not: each #include below keeps a thousand lines from burying the message.
#if defined(__clang__) && __clang_major__ < 17
#error "weft needs Clang 17+ or GCC 13+: older Clang keeps thread-local addresses across a suspension. Use clang++-19."
#include <weft stops at the error above>
#elif !defined(__clang__) && defined(__GNUC__) && __GNUC__ < 13
#error "weft needs GCC 13+ or Clang 17+: GCC 12 destroys temporaries in co_await twice. Use g++-13 or clang++-19."
#include <weft stops at the error above>
#elif __cplusplus < 202002L
#error "weft needs C++20: compile with -std=c++20, or link the CMake target weft::weft."
#include <weft stops at the error above>
#elif !defined(__cpp_exceptions) || !defined(__cpp_rtti)
#error "weft needs exceptions and RTTI: compile without -fno-exceptions and -fno-rtti."
#include <weft stops at the error above>
#endif

#define WEFT_ALWAYS_INLINE [[gnu::always_inline]]
#define WEFT_INLINE_LAMBDA __attribute__((always_inline))  // After its parameters.
#define WEFT_NOINLINE [[gnu::noinline]]
#define WEFT_FLATTEN [[gnu::flatten]]
#define WEFT_KEEP [[gnu::used]]
#define WEFT_ASSUME(condition) ((condition) ? void() : __builtin_unreachable())

// On a function that runs before main(); the second also before the constructor of any static object.
#define WEFT_AT_START [[gnu::constructor]]
#define WEFT_AT_VERY_START [[gnu::constructor(101)]]

// On a function whose address is null if nothing defines it. Only ELF has that.
#if defined(__ELF__)
#define WEFT_WEAK [[gnu::weak]]
#endif

// Tells the core that this thread is in a spin loop.
#if defined(__x86_64__) || defined(__i386__)
#define WEFT_PAUSE() __builtin_ia32_pause()
#elif defined(__aarch64__)
#define WEFT_PAUSE() asm volatile("isb" ::: "memory")
#else
#define WEFT_PAUSE()
#endif

// Without -mprfchw, the built-in asks an x86 core only for a shared copy of the line.
#if defined(__x86_64__)
#define WEFT_PREFETCH_TO_WRITE(address) asm volatile("prefetchw (%0)" : : "r"(address))
#define WEFT_READ_CYCLES() __builtin_ia32_rdtsc()
#else
#define WEFT_PREFETCH_TO_WRITE(address) __builtin_prefetch(address, 1)
#endif

// Where the calling function's frame is, also if a sanitizer keeps its variables elsewhere. Stacks grow downwards.
#define WEFT_STACK_ADDRESS() reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0))

// Per-thread state. One that a header reads is defined in a source file, or a library with hidden visibility would have
// its own. It has the default model, which the linker makes a fixed offset in a program: with initial-exec, dlopen
// would have to fit all of a library's thread-locals, its user's included, in a reserve of about 1 KB.
#define WEFT_THREAD_LOCAL constinit thread_local

// On a class that does nothing unless it is awaited.
#define WEFT_MUST_AWAIT [[nodiscard("weft: this does nothing until it is awaited; put co_await before it")]]

// Before version 19, Clang must keep await_suspend() out of line: inlined, its locals may land in a frame that another
// thread has resumed.
#if defined(__clang__) && __clang_major__ < 19
#define WEFT_INLINE_AWAIT_SUSPEND WEFT_NOINLINE
#else
#define WEFT_INLINE_AWAIT_SUSPEND WEFT_ALWAYS_INLINE
#endif

// On a function that a coroutine's body calls, and that reads a thread-local. Before version 19, Clang may move the
// address out of a loop that suspends.
#if defined(__clang__) && __clang_major__ < 19
#define WEFT_READS_THREAD_LOCAL WEFT_NOINLINE
#else
#define WEFT_READS_THREAD_LOCAL
#endif

// A frame's size, as a multiple of its alignment. GCC's is that already. Clang gives the alignment only to code in the
// coroutine itself, so a function that asks must be inlined there, and no instrumentation may keep a copy of it.
#if defined(__clang__)
#define WEFT_FRAME_BYTES(size) (((size) + __builtin_coro_align() - 1) & ~(__builtin_coro_align() - 1))
#define WEFT_INSIDE_COROUTINE [[gnu::always_inline, gnu::no_instrument_function, gnu::no_profile_instrument_function]]
#else
#define WEFT_FRAME_BYTES(size) (size)
#define WEFT_INSIDE_COROUTINE
#endif

// Around coroutine templates: GCC warns of every frame that holds a user's lambda, though it is that file's alone.
#if defined(__clang__)
#define WEFT_BEGIN_COROUTINE_TEMPLATES
#define WEFT_END_COROUTINE_TEMPLATES
#else
#define WEFT_BEGIN_COROUTINE_TEMPLATES \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wsubobject-linkage\"")
#define WEFT_END_COROUTINE_TEMPLATES _Pragma("GCC diagnostic pop")
#endif
