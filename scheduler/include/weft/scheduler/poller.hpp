#pragma once

#include <weft/scheduler/coroutine_scheduler.hpp>

namespace weft {

/// A source of events, such as sockets, that a pool's workers drive. One idle worker sleeps in it, and while none
/// does, a busy one visits it in each time slice. Only one thread is in poll() at a time.
class Poller {
 public:
  /// Dispatches the tasks whose events are ready. With `may_sleep` it first waits for an event or for wake(), and the
  /// first CPU task that it dispatches to its pool runs on this thread, if a permit is free. It should run no long
  /// task. It may leave ready events for its next call, and so have one worker take them in turn.
  virtual void poll(bool may_sleep) noexcept = 0;

  /// From any thread: ends the sleep of poll(), or keeps its next one from starting.
  virtual void wake() noexcept = 0;

  /// Its pool is being destroyed, and will not use it again.
  virtual void detached() noexcept {}

  /// The one that is attached to `pool`, or null.
  static Poller* of(const CoroutineScheduler& pool) noexcept;

  /// Whether the calling thread is in its pool's poll(), so that no event is served for as long as it blocks.
  static bool is_held_by_this_thread() noexcept;

  /// Asked for each operation of the running task whose result is there at once. If false, it should come as an event
  /// instead, so that a client that is always ready does not hold up the others.
  static bool may_end_at_once() noexcept;

  /// Has `pool` drive this until it has shut down. This must last until detached(). Throws std::logic_error if the pool
  /// has a poller already, SchedulerStopped if it has shut down, and std::system_error if it cannot start a thread.
  void attach_to(CoroutineScheduler& pool);

 protected:
  ~Poller() = default;
};

}  // namespace weft
