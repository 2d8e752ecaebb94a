// Any POSIX system. posix.cpp has the rest.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <thread>

#include <weft/scheduler/os.hpp>
#include <weft/scheduler/thread_number.hpp>
#include "posix.hpp"
#include "thread_name.hpp"

namespace weft::detail::os {
namespace {

struct Sleepers {
  std::mutex mutex;
  std::condition_variable changed;
};
using SleeperTable = std::array<Sleepers, 61>;

// Never destroyed: threads sleep here while the process exits.
SleeperTable& sleeper_table() {
  static SleeperTable& table = *new SleeperTable;
  return table;
}

// In a forked child, it would still count the parent's threads as waiters.
WEFT_AT_START void renew_sleepers_after_fork() {
  sleeper_table();
  on_fork(nullptr, nullptr, [] { std::construct_at(&sleeper_table()); });
}

Sleepers& sleepers_on(const void* word) {
  return sleeper_table()[reinterpret_cast<std::uintptr_t>(word) % sleeper_table().size()];
}

constinit thread_local ThreadName own_name{};

}  // namespace

bool wait_while_equal(std::atomic<std::uint32_t>& word, std::uint32_t value, Instant deadline) noexcept {
  check_wait_after_fork();
  Sleepers& sleepers = sleepers_on(&word);
  std::unique_lock lock(sleepers.mutex);
  // An hour at a time, since some libraries overflow on a distant deadline.
  if (word.load() == value) sleepers.changed.wait_until(lock, std::min(deadline, Clock::now() + std::chrono::hours(1)));
  return Clock::now() < deadline;
}

void wake(std::atomic<std::uint32_t>& word) noexcept {
  Sleepers& sleepers = sleepers_on(&word);
  const std::lock_guard lock(sleepers.mutex);
  sleepers.changed.notify_all();
}

bool is_far_ahead(Instant /*time*/) noexcept { return false; }

// Only traces show it.
void name_this_thread(const std::string& prefix, std::size_t number) noexcept {
  own_name = make_thread_name(prefix, number);
}

ThreadName name_of_this_thread() noexcept { return own_name; }

std::uint32_t id_of_this_thread() noexcept { return static_cast<std::uint32_t>(this_thread_number()); }

std::string name_of_thread(std::uint32_t /*id*/) { return {}; }

std::string trusted_environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr && getuid() == geteuid() && getgid() == getegid() ? value : "";
}

bool is_main_thread() noexcept { return false; }

// With a new mapping, since what madvise() does differs between systems.
void discard_pages(void* start, std::size_t size) noexcept {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (std::align(page, page, start, size) == nullptr) return;
  size -= size % page;
  // NOLINTNEXTLINE(bugprone-unused-return-value): it is at `start`, or else the pages are only kept.
  static_cast<void>(mmap(start, size, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANON, -1, 0));
}

bool can_fence_all_threads() noexcept { return false; }

void fence_all_threads() noexcept {}

std::size_t usable_cpus() { return std::max(1U, std::thread::hardware_concurrency()); }

// POSIX has no CPU masks, and its nice value is the process's.
void take_process_mask_and_priority() noexcept {}

std::size_t thread_local_bytes() noexcept { return 0; }

// POSIX does not say. But a lock that is held for a few instructions has no holder if it stays shut for ten seconds.
bool is_only_thread(unsigned lock_naps) noexcept { return lock_naps > 200'000; }

}  // namespace weft::detail::os
