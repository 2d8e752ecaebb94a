#pragma once

#include <cstdint>
#include <weft/scheduler/duration.hpp>

namespace weft {

namespace detail {
class Coroutine;
class TimerHeap;
class ProcessTimers;
}  // namespace detail

/// A delay or a timeout, as a dispatcher with timers of its own sees it. It lives in the waiting coroutine, so setting
/// one allocates nothing. It is alive until fire() is called or DispatcherBase::unschedule() returns true.
class Timer {
 public:
  /// Call it once, on a thread where the dispatcher runs its tasks, with no lock held. A delay's coroutine runs
  /// inside the call, with no dispatch.
  void fire() noexcept { expire(in_place_); }

  /// Makes fire() dispatch the coroutine, and so safe on any thread.
  void dispatch_on_fire() noexcept { in_place_ = false; }

  /// Whether it has to fire even while the dispatcher's thread is busy, as a timeout does.
  bool is_urgent() const noexcept { return urgent_; }

  /// For weft's own use: the coroutine that it resumes or cancels.
  virtual const detail::Coroutine& coroutine() const noexcept = 0;

 protected:
  Timer() = default;
  Timer(const Timer&) = default;
  Timer& operator=(const Timer&) = default;
  ~Timer() = default;

  virtual void expire(bool in_place) noexcept = 0;

  /// Before it is scheduled.
  void make_urgent() noexcept { urgent_ = true; }

 private:
  friend class detail::TimerHeap;
  friend class detail::ProcessTimers;

  Instant deadline_;
  Timer* child_ = nullptr;
  Timer* next_ = nullptr;
  Timer* previous_ = nullptr;  // The sibling before it, or the parent of a first child.
  bool queued_ = false;
  bool in_place_ = true;
  bool urgent_ = false;
  std::uint8_t shard_ = 0;  // Of the process's timers, counted from 1. Zero if it is not theirs.
};

}  // namespace weft
