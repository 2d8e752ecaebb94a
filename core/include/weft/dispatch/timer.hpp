#pragma once

#include <exception>
#include <weft/scheduler/timer_queue.hpp>

namespace weft {

namespace detail {
class Coroutine;
}

/// A delay or a timeout, as a dispatcher with timers of its own sees it. It lives in the waiting coroutine, so setting
/// one allocates nothing. It is alive until fire() is called or DispatcherBase::unschedule() returns true.
class Timer : detail::TimerNode {
 public:
  /// Call it once, on a thread where the dispatcher runs its tasks, with no lock held. A delay's coroutine runs
  /// inside the call, with no dispatch.
  void fire() noexcept { on_fire(in_place_); }

  /// Makes fire() dispatch the coroutine, and so safe on any thread.
  void dispatch_on_fire() noexcept { in_place_ = false; }

  /// Whether it has to fire even while the dispatcher's thread is busy, as a timeout does.
  bool is_urgent() const noexcept { return urgent_; }

 protected:
  Timer() = default;
  Timer(const Timer&) = default;
  Timer& operator=(const Timer&) = default;
  ~Timer() = default;

  /// Before it is scheduled.
  void make_urgent() noexcept { urgent_ = true; }

 private:
  friend struct detail::Access<Timer>;

  virtual void on_fire(bool in_place) noexcept = 0;
  /// The coroutine that it resumes or cancels.
  virtual detail::Coroutine& coroutine() noexcept = 0;

  /// It cannot be kept, and is about to fire early: fails its coroutine.
  virtual void fail(const std::exception_ptr& cause) noexcept;

  void expire() noexcept final;
  void expire_early(const std::exception_ptr& cause) noexcept final;

  bool in_place_ = true;
  bool urgent_ = false;
};

template <>
struct detail::Access<Timer> {
  static TimerNode& node(Timer& timer) noexcept { return timer; }
  static Timer& timer(TimerNode& node) noexcept { return static_cast<Timer&>(node); }
  static Coroutine& coroutine(Timer& timer) noexcept { return timer.coroutine(); }
};

}  // namespace weft
