#pragma once

#include <cstdint>

namespace weft::detail {

class Coroutine;
struct Frame;

/// What a resume loop does next, in one word: nothing, for zero; else it resumes a Frame, or ends a Coroutine's body.
enum class Next : std::uintptr_t {
  Nothing = 0,
  Ends = 1,      ///< The rest is a Coroutine, not a Frame.
  Returned = 2,  ///< The frame that was resumed last has returned. Whoever resumed it takes this at once.
};

constexpr Next operator|(Next left, Next right) noexcept {
  return static_cast<Next>(static_cast<std::uintptr_t>(left) | static_cast<std::uintptr_t>(right));
}
constexpr bool has(Next next, Next flag) noexcept {
  return (static_cast<std::uintptr_t>(next) & static_cast<std::uintptr_t>(flag)) != 0;
}
inline Next next_of(Frame& frame) noexcept { return static_cast<Next>(reinterpret_cast<std::uintptr_t>(&frame)); }
inline Next next_of(Coroutine& ended) noexcept {
  return static_cast<Next>(reinterpret_cast<std::uintptr_t>(&ended)) | Next::Ends;
}
template <class T>
T& target_of(Next next) noexcept {
  constexpr auto kFlags = static_cast<std::uintptr_t>(Next::Ends | Next::Returned);
  return *reinterpret_cast<T*>(static_cast<std::uintptr_t>(next) & ~kFlags);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace weft::detail
