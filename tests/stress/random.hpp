#pragma once

#include <chrono>
#include <cstdint>

namespace stress {

/// SplitMix64. Each task gets its own by value, so a seed gives the same program whatever the threads' timing.
class Random {
 public:
  constexpr explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  Random fork() { return Random(next()); }
  unsigned below(std::size_t limit) { return static_cast<unsigned>(next() % limit); }
  unsigned between(unsigned low, unsigned high) { return low + below(high - low + 1); }
  bool one_in(unsigned chances) { return below(chances) == 0; }
  /// From 1 to 2^`bits`, with each order of magnitude about as likely.
  unsigned up_to_bits(unsigned bits) { return between(1, 1U << between(0, bits)); }
  /// From a microsecond to a millisecond.
  std::chrono::microseconds moment() { return std::chrono::microseconds(up_to_bits(10)); }

 private:
  std::uint64_t state_;
};

}  // namespace stress
