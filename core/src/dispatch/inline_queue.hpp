#pragma once

#include <utility>
#include <weft/continuation/dispatched_task.hpp>

namespace weft::detail {

/// The thread's queue of coroutines that need no dispatch. The first runs at once; those that it resumes wait here
/// until it has suspended, which keeps the stack flat.
class [[nodiscard]] InlineQueue {
 public:
  /// With WakeUps, a coroutine that has yet to begin still runs at once.
  enum class Holds : bool { All, WakeUps };

  /// Opens the thread's queue. If that is open already, it holds all tasks meanwhile.
  explicit InlineQueue(Holds holds = Holds::All) noexcept
      : holds_(current_ != nullptr ? std::exchange(current_->holds_, Holds::All) : holds) {
    if (current_ == nullptr) current_ = this;
  }
  InlineQueue(const InlineQueue&) = delete;
  InlineQueue& operator=(const InlineQueue&) = delete;
  /// If this one opened the queue, runs what is in it and closes it.
  ~InlineQueue() {
    if (current_ != this) {
      current_->holds_ = holds_;
      return;
    }
    if (!tasks_.empty()) drain();
    current_ = nullptr;
  }

  static void run(DispatchedTask& task) noexcept {
    const InlineQueue queue;
    current_->tasks_.push(task);
  }

  /// If the queue holds only wake-ups, runs the task as if that were closed.
  static bool try_run_now(DispatchedTask& task) noexcept {
    if (!holds_only_wake_ups()) return false;
    InlineQueue* const outer = std::exchange(current_, nullptr);
    run(task);
    current_ = outer;
    return true;
  }

  /// For a call that blocks with no Pause: runs one of the wake-ups, which it may need. False if there is none.
  static bool run_held_wake_up() noexcept {
    DispatchedTask* const task = holds_only_wake_ups() ? pop() : nullptr;
    return task != nullptr && try_run_now(*task);
  }

  static bool is_open() noexcept { return current_ != nullptr; }
  static bool has_tasks() noexcept { return is_open() && !current_->tasks_.empty(); }
  static DispatchedTask* pop() noexcept { return is_open() ? current_->tasks_.pop() : nullptr; }

  /// For a call that blocks: runs what is queued, and keeps the queue closed meanwhile, so that nothing waits on it.
  class [[nodiscard]] Pause {
   public:
    Pause() noexcept : paused_(current_) {
      if (has_tasks()) drain();
      current_ = nullptr;
    }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() { current_ = paused_; }

   private:
    InlineQueue* paused_;
  };

 private:
  static bool holds_only_wake_ups() noexcept { return is_open() && current_->holds_ == Holds::WakeUps; }
  // Each held wake-up goes on as it would have at once: what it wakes in turn comes before the next.
  WEFT_NOINLINE static void drain() noexcept {
    while (DispatchedTask* task = pop()) {
      if (!try_run_now(*task)) task->run();
    }
  }

  WEFT_THREAD_LOCAL static inline InlineQueue* current_ = nullptr;

  mutable TaskQueue<DispatchedTask> tasks_;
  mutable Holds holds_;  // Or, if it has not opened the queue, what that held before.
};

}  // namespace weft::detail
