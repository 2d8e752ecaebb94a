// Linux: sleeping, memory and fences. linux_thread.cpp and posix.cpp have the rest.
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <ctime>
#include <memory>

#include <weft/scheduler/os.hpp>
#include <weft/scheduler/report.hpp>

namespace weft::detail::os {

// FUTEX_WAIT_BITSET takes an absolute time on CLOCK_MONOTONIC, which is steady_clock's. SYS_futex takes it as two
// longs, whatever the C library's time_t is; and even 32 bits hold 68 years since the machine started.
bool wait_while_equal(std::atomic<std::uint32_t>& word, std::uint32_t value, Instant deadline) noexcept {
  check_wait_after_fork();
  const auto seconds = std::chrono::floor<std::chrono::seconds>(deadline.time_since_epoch());
  const std::array<long, 2> until{static_cast<long>(seconds.count()),
                                  static_cast<long>((deadline.time_since_epoch() - seconds).count())};
  const bool is_endless = deadline == Instant::max() || seconds.count() > LONG_MAX;
  return syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, value, is_endless ? nullptr : until.data(), nullptr,
                 FUTEX_BITSET_MATCH_ANY) == 0 ||
         errno != ETIMEDOUT;
}

void wake(std::atomic<std::uint32_t>& word) noexcept { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1); }

// The coarse clock is that of the last tick, and ticks are at most 10 ms apart.
bool is_far_ahead(Instant time) noexcept {
  constexpr std::chrono::milliseconds kManyTicks{100};
  timespec tick{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &tick);
  return time > Instant(std::chrono::seconds(tick.tv_sec) + std::chrono::nanoseconds(tick.tv_nsec) + kManyTicks);
}

std::string trusted_environment(const char* name) {
  const char* const value = secure_getenv(name);
  return value != nullptr ? value : "";
}

void discard_pages(void* start, std::size_t size) noexcept {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (std::align(page, page, start, size) != nullptr) madvise(start, size - (size % page), MADV_DONTNEED);
}

// At start-up, since registering takes milliseconds once the process has threads. A forked child inherits it.
const bool has_membarrier = syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;

bool can_fence_all_threads() noexcept { return has_membarrier; }

void fence_all_threads() noexcept {
  while (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0) {
    if (errno != ENOMEM) fatal("the system has begun to refuse membarrier(); a seccomp filter must allow it");
  }
}

}  // namespace weft::detail::os
