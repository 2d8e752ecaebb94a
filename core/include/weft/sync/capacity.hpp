#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace weft {

/// What a send does when the channel's buffer is full.
enum class Overflow : std::uint8_t {
  Suspend,     ///< Waits for room.
  DropOldest,  ///< Destroys the oldest element in the buffer.
  DropLatest,  ///< Destroys the element that is being sent.
};

/// How many elements a channel buffers, and what happens beyond that. With zero it is a rendezvous.
/// Throws std::invalid_argument for a negative number, and for a drop policy that could never apply.
class Capacity {
 public:
  constexpr Capacity() = default;

  template <std::integral N>
  constexpr Capacity(N elements) : elements_(static_cast<std::size_t>(elements)) {
    if constexpr (std::signed_integral<N>) {
      if (elements < 0)
        throw std::invalid_argument("weft: a capacity cannot be negative; for none, use weft::unlimited");
    }
  }

  constexpr Capacity(const Capacity& capacity, Overflow overflow) : elements_(capacity.elements_), overflow_(overflow) {
    if (overflow == Overflow::Suspend) return;
    if (elements_ == 0) throw std::invalid_argument("weft: a drop policy needs a buffer, and a rendezvous has none");
    if (is_unlimited()) throw std::invalid_argument("weft: an unlimited channel is never full, so it cannot drop");
  }

  constexpr std::size_t elements() const noexcept { return elements_; }
  constexpr Overflow overflow() const noexcept { return overflow_; }
  constexpr bool is_unlimited() const noexcept { return elements_ == SIZE_MAX; }

 private:
  std::size_t elements_ = 0;
  Overflow overflow_ = Overflow::Suspend;
};

/// The capacity of a channel whose senders never wait.
inline constexpr Capacity unlimited = SIZE_MAX;

}  // namespace weft
