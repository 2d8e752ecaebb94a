// With thread.hpp, all that weft asks of the operating system. src/os has the answers for each.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <weft/scheduler/duration.hpp>

namespace weft::detail::os {

/// Sleeps if `word` holds `value`, until wake() or the deadline. May return early. False if the deadline has passed.
bool wait_while_equal(std::atomic<std::uint32_t>& word, std::uint32_t value, Instant deadline) noexcept;
void wake(std::atomic<std::uint32_t>& word) noexcept;

/// True only if `time` has not come. It is for a system that can tell that of a distant time at less cost than
/// Clock::now(); on another it is always false.
bool is_far_ahead(Instant time) noexcept;

/// Names the calling thread "PREFIX-NUMBER" for debuggers, shortening the prefix if it must.
void name_this_thread(const std::string& prefix, std::size_t number) noexcept;

/// Ends in a zero byte. Empty if the system does not say.
using ThreadName = std::array<char, 16>;
ThreadName name_of_this_thread() noexcept;

/// The number by which a debugger knows this thread. Where the system has none, this_thread_number().
std::uint32_t id_of_this_thread() noexcept;
/// Empty if the system does not say.
std::string name_of_thread(std::uint32_t id);

int process_id() noexcept;

/// A variable's value in UTF-8. Empty if it is not set, or the program has more privileges than whoever started it.
std::string trusted_environment(const char* name);

/// As fopen(). The path is UTF-8, whatever the code page. Throws if it is not, where the system needs it to be.
std::FILE* open_file(const std::string& path, const char* mode);

/// Gives the whole pages among these bytes back to the system. They stay usable, but lose what they held.
void discard_pages(void* start, std::size_t size) noexcept;

/// Whether weft's threads are gone, with their locks and queues as they were, so that nothing of weft can be used. That
/// is so in the child of a fork(), and on Windows while a process that is ending unloads its libraries.
bool has_lost_threads() noexcept;
/// Throws std::logic_error if so.
void refuse_if_threads_are_lost();
/// Before a wait for another thread: stops the program if a fork() has left none that could end it.
/// `lock_naps` counts the short sleeps of this wait if it is for a spin lock, and is otherwise zero.
void check_wait_after_fork(unsigned lock_naps = 0) noexcept;

/// Whether exit() is among the calling thread's callers. False if the system does not say.
bool is_inside_exit() noexcept;

/// Once, before main(): has `function` called as exit() begins on the main thread, before any static object is
/// destroyed. On some systems that holds for other threads too.
void before_exit(void (*function)()) noexcept;

/// As pthread_atfork(). Any may be null.
void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept;

/// Has `function` called as this thread ends, perhaps unless that is by exit(). It is for one function, once on each
/// thread. False if it cannot be done.
bool at_thread_exit(void (*function)()) noexcept;

/// Returns when every thread of the process has passed a full fence. Only if can_fence_all_threads().
void fence_all_threads() noexcept;
bool can_fence_all_threads() noexcept;

/// At least 1.
std::size_t usable_cpus();

}  // namespace weft::detail::os
