#include "dispatch/patient_park.hpp"

#include <chrono>
#include <weft/scheduler/local_worker.hpp>
#include <weft/scheduler/spin_lock.hpp>

#include "dispatch/spin_ration.hpp"

namespace weft::detail {
namespace {

// Long enough for a worker to wake up and answer.
constexpr std::chrono::microseconds kLongestSpin{50};

WEFT_THREAD_LOCAL SpinRation spins_before_parking;

void spin_until_woken(const Parker& parker, Instant deadline) noexcept {
  const Instant end = Clock::now() + kLongestSpin;
  if (end >= deadline) return;
  while (!parker.is_woken() && Clock::now() < end) cpu_relax();
  spins_before_parking.note_spin(parker.is_woken());
}

}  // namespace

bool park_patiently(Parker& parker, Instant deadline) noexcept {
  if (deadline != Instant{} && !parker.is_woken() && LocalWorker::current() == nullptr && spins_before_parking.take()) {
    spin_until_woken(parker, deadline);
  }
  return parker.park(deadline);
}

}  // namespace weft::detail
