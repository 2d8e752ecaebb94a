// The workload of external_submit, for weft and its peers.
#pragma once

#include <atomic>

#include "harness.hpp"

namespace bench {

/// Gives `submit` that many tasks, and returns how many ran.
template <class Submit>
Count submit_and_wait(Count operations, Submit submit) {
  // Static, since the last task may still be notifying when this returns.
  static std::atomic<Count> ran;
  static std::atomic<bool> all_ran;
  ran = 0;
  all_ran = false;
  for (Count i = 0; i < operations; ++i) {
    submit([operations] {
      if (ran.fetch_add(1) + 1 != operations) return;
      all_ran = true;
      all_ran.notify_one();
    });
  }
  all_ran.wait(false);
  return ran;
}

}  // namespace bench
