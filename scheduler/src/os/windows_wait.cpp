// Sleeping on Windows. WaitOnAddress rounds its timeout up to the system's tick of about 16 ms, so a thread waits on an
// event and a high-resolution timer instead.
#ifdef _WIN32

#include <windows.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <ratio>
#include <utility>

#include <weft/scheduler/os.hpp>
#include "../linked_list.hpp"

namespace weft::detail::os {
namespace {

HANDLE make_timer() noexcept {
  constexpr DWORD kHighResolution = 2;  // From Windows 10, version 1803.
  if (HANDLE timer = CreateWaitableTimerExW(nullptr, nullptr, kHighResolution, TIMER_ALL_ACCESS)) return timer;
  return CreateWaitableTimerExW(nullptr, nullptr, 0, TIMER_ALL_ACCESS);
}

/// An event and a timer.
using Handles = std::array<HANDLE, 2>;

void close(const Handles& handles) noexcept {
  for (HANDLE handle : handles) {
    if (handle != nullptr) CloseHandle(handle);
  }
}

struct Sleeper {
  void sleep_until(Instant deadline) noexcept {
    if (deadline != Instant::max()) {
      using Ticks = std::chrono::duration<LONGLONG, std::ratio<1, 10'000'000>>;
      LARGE_INTEGER due{};
      due.QuadPart = -std::max<LONGLONG>(std::chrono::ceil<Ticks>(deadline - Clock::now()).count(), 1);  // From now.
      SetWaitableTimer(handles[1], &due, 0, nullptr, nullptr, FALSE);
    }
    WaitForMultipleObjects(deadline != Instant::max() ? 2 : 1, handles.data(), FALSE, INFINITE);
  }

  Handles handles{};
  const void* word = nullptr;
  Links<Sleeper> links{};
};

/// Those who sleep on the words of one hash. It keeps spare handles for one, so that a sleep seldom has to make any.
/// An event that is set too late only ends the next sleep early.
class Bucket {
 public:
  void lock() noexcept { AcquireSRWLockExclusive(&lock_); }
  void unlock() noexcept { ReleaseSRWLockExclusive(&lock_); }

  /// False if the system has no handles to give.
  bool join(Sleeper& sleeper) noexcept {
    if (spare_[0] == nullptr) spare_ = {CreateEventW(nullptr, FALSE, FALSE, nullptr), make_timer()};
    sleeper.handles = std::exchange(spare_, {});
    if (std::ranges::count(sleeper.handles, nullptr) != 0) return close(sleeper.handles), false;
    sleepers_.push_front(sleeper);
    return true;
  }

  void leave(Sleeper& sleeper) noexcept {
    sleepers_.remove(sleeper);
    close(std::exchange(spare_, sleeper.handles));
  }

  void wake(const void* word) noexcept {
    for (const Sleeper* sleeper = sleepers_.front(); sleeper != nullptr; sleeper = sleeper->links.next) {
      if (sleeper->word == word) SetEvent(sleeper->handles[0]);
    }
  }

 private:
  SRWLOCK lock_ = SRWLOCK_INIT;
  LinkedList<Sleeper, &Sleeper::links> sleepers_;
  Handles spare_{};
};

constinit std::array<Bucket, 61> buckets;

Bucket& bucket_of(const void* word) noexcept {
  return buckets[reinterpret_cast<std::uintptr_t>(word) % buckets.size()];
}

}  // namespace

bool wait_while_equal(std::atomic<std::uint32_t>& word, std::uint32_t value, Instant deadline) noexcept {
  check_wait_after_fork();
  Bucket& bucket = bucket_of(&word);
  std::unique_lock lock(bucket);
  if (word.load() != value) return true;
  Sleeper sleeper{.word = &word};
  const bool has_joined = bucket.join(sleeper);
  lock.unlock();
  if (has_joined) {
    sleeper.sleep_until(deadline);
    lock.lock();
    bucket.leave(sleeper);
  } else {
    Sleep(1);
  }
  return Clock::now() < deadline;
}

void wake(std::atomic<std::uint32_t>& word) noexcept {
  Bucket& bucket = bucket_of(&word);
  const std::lock_guard lock(bucket);
  bucket.wake(&word);
}

}  // namespace weft::detail::os

#endif
