#pragma once

#include <atomic>
#include <thread>

namespace weft::support {

/// Counts how many of something there are at once, and remembers the most.
class Gauge {
 public:
  void enter() {
    const int now = ++now_;
    for (int peak = peak_; now > peak && !peak_.compare_exchange_weak(peak, now);) {
    }
  }
  void leave() { --now_; }

  /// Stays inside for long enough that another thread can overlap.
  void visit() {
    enter();
    std::this_thread::yield();
    leave();
  }

  int now() const { return now_; }
  int peak() const { return peak_; }

 private:
  std::atomic<int> now_{0};
  std::atomic<int> peak_{0};
};

}  // namespace weft::support
