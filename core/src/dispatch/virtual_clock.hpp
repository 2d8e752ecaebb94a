#pragma once

#include <weft/continuation/ref.hpp>

namespace weft::detail {

/// A clock that moves only when its thread moves it. While that thread waits in ~OwnedScope, the scope's timers would
/// never fire, so the destructor asks for them.
class VirtualClock {
 public:
  /// Jumps to the first timer of a coroutine with these Claims, and fires it. False if there is none.
  static bool fire_timer_for(const Shared& claims) noexcept {
    return of_this_thread != nullptr && of_this_thread->fire_first_timer_for(claims);
  }

  static inline constinit thread_local VirtualClock* of_this_thread = nullptr;

 protected:
  ~VirtualClock() = default;

 private:
  virtual bool fire_first_timer_for(const Shared& claims) noexcept = 0;
};

}  // namespace weft::detail
