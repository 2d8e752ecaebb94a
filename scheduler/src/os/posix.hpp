// What posix.cpp asks of linux_thread.cpp, or else of portable.cpp.
#pragma once

#include <cstddef>

namespace weft::detail::os {

/// From a new thread, which has its starter's. It may also ask to be quick to wake.
void take_process_mask_and_priority() noexcept;

/// False if the system does not say.
bool is_main_thread() noexcept;

/// What the C library takes out of each thread's stack.
std::size_t thread_local_bytes() noexcept;

/// From a thread of a forked child, before each nap of 50 µs for a lock: whether nobody can be holding that.
bool is_only_thread(unsigned lock_naps) noexcept;

}  // namespace weft::detail::os
