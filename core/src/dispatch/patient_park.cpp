#include "dispatch/patient_park.hpp"

#include <algorithm>
#include <chrono>
#include <weft/scheduler/local_worker.hpp>
#include <weft/scheduler/spin_lock.hpp>

namespace weft::detail {
namespace {

// Long enough for a worker to wake up and answer.
constexpr std::chrono::microseconds kLongestSpin{50};
constexpr unsigned kMostPasses = 255;

WEFT_THREAD_LOCAL unsigned passes = 0;
WEFT_THREAD_LOCAL unsigned penalty = 0;

void spin_until_woken(const Parker& parker, Instant deadline) noexcept {
  const Instant end = Clock::now() + kLongestSpin;
  if (end >= deadline) return;
  while (!parker.is_woken() && Clock::now() < end) cpu_relax();
  passes = penalty = parker.is_woken() ? 0 : std::min((2 * penalty) + 1, kMostPasses);
}

}  // namespace

bool park_patiently(Parker& parker, Instant deadline) noexcept {
  if (deadline != Instant{} && !parker.is_woken() && LocalWorker::current() == nullptr) {
    passes != 0 ? static_cast<void>(--passes) : spin_until_woken(parker, deadline);
  }
  return parker.park(deadline);
}

}  // namespace weft::detail
