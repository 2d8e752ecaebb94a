// All that weft asks of a dispatcher. DispatcherBase has the part that is users'.
#pragma once

#include <atomic>
#include <cstddef>
#include <weft/continuation/dispatched_task.hpp>
#include <weft/dispatch/timer.hpp>
#include <weft/scheduler/coroutine_scheduler.hpp>

namespace weft {
class Dispatcher;
}

namespace weft::detail {

class Residents;

class DispatcherCore : public Shared {
 public:
  virtual void dispatch(DispatchedTask& task) = 0;
  virtual bool is_dispatch_needed() const { return true; }
  virtual bool runs_on_this_thread() const noexcept { return false; }
  virtual void schedule_after(Duration delay, Timer& timer);
  virtual bool unschedule(Timer& timer) noexcept;

  virtual void dispatch_as(DispatchedTask& task, Placement /*placement*/) { dispatch(task); }
  virtual Dispatcher limited(std::size_t limit);
  /// The dispatcher that this one passes its tasks to.
  virtual const DispatcherCore* inner() const noexcept { return nullptr; }
  virtual bool is_unconfined() const noexcept { return false; }
  /// Whether its timers follow a test's clock.
  virtual bool has_virtual_clock() const noexcept { return inner() != nullptr && inner()->has_virtual_clock(); }
  /// Whether its tasks may be stuck until the calling thread has finished what it is doing.
  virtual bool is_held_by_this_thread() const noexcept;
  /// Whether the calling thread is in another library's loop that is behind it and has no other thread, as in another
  /// strand's handler. Only then may it turn that loop once, which may sleep for a moment. `is_stuck` says that no
  /// thread has taken one of its tasks for long, which may be the only sign.
  virtual bool holds_up_its_loop(bool /*is_stuck*/) const noexcept { return false; }
  virtual void turn_its_loop() const noexcept {}
  /// Whether some of its tasks wait for a place.
  virtual bool is_full() const noexcept { return inner() != nullptr && inner()->is_full(); }
  /// The pool that it is a dispatcher of, or a limited view of one; else null.
  virtual CoroutineScheduler* pool() const noexcept { return nullptr; }
  /// The list of the coroutines that must end before what is behind it can. Null if that keeps none.
  Residents* residents() const noexcept { return residents_; }

  /// Non-null if dispatching is just a CPU task on this pool, which then needs no virtual call.
  CoroutineScheduler* cpu_pool() const noexcept {
    return cpu_pool_.load(std::memory_order_acquire);  // Pairs with set_cpu_pool().
  }

  /// What reports call one of weft's own dispatchers. Null for a limited view, and for users' dispatchers.
  const char* report_label() const noexcept { return report_label_; }

 protected:
  DispatcherCore() = default;
  constexpr explicit DispatcherCore(Immortal tag) : Shared(tag) {}

  /// Before it is shared. The text must last as long as the dispatcher.
  constexpr void set_report_label(const char* label) noexcept { report_label_ = label; }
  constexpr void set_residents(Residents* residents) noexcept { residents_ = residents; }
  void set_cpu_pool(CoroutineScheduler* pool) noexcept { cpu_pool_.store(pool, std::memory_order_release); }

 private:
  std::atomic<CoroutineScheduler*> cpu_pool_{nullptr};
  const char* report_label_ = nullptr;
  Residents* residents_ = nullptr;
};

}  // namespace weft::detail
