// All that weft asks of the operating system. linux.cpp answers on Linux, portable.cpp elsewhere.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <weft/scheduler/duration.hpp>

namespace weft::detail::os {

/// Sleeps if `word` holds `value`, until wake() or the deadline. May return early. False if the deadline has passed.
bool wait_while_equal(std::atomic<std::uint32_t>& word, std::uint32_t value, Instant deadline) noexcept;
void wake(std::atomic<std::uint32_t>& word) noexcept;

/// Names the calling thread "PREFIX-NUMBER" for debuggers, shortening the prefix if it must.
void name_this_thread(const std::string& prefix, std::size_t number) noexcept;

/// Whether this is the thread that runs main(). False if the system does not say.
bool is_main_thread() noexcept;

/// At least 1.
std::size_t usable_cpus();

}  // namespace weft::detail::os
