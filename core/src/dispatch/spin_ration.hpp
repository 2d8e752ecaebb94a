#pragma once

#include <algorithm>

namespace weft::detail {

/// For a waiter that may spin before it sleeps. Each spin that is in vain, as when it shares a core with the thread
/// that it waits for, doubles the number of chances that it lets pass.
class SpinRation {
 public:
  /// False if this chance is to pass.
  bool take() noexcept {
    if (passes_ == 0) return true;
    --passes_;
    return false;
  }

  void note_spin(bool has_paid) noexcept {
    passes_ = penalty_ = has_paid ? 0 : std::min((2 * penalty_) + 1, kMostPasses);
  }

 private:
  static constexpr unsigned kMostPasses = 1023;

  unsigned passes_ = 0;
  unsigned penalty_ = 0;
};

}  // namespace weft::detail
