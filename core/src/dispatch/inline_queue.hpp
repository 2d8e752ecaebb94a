#pragma once

#include <weft/continuation/dispatched_task.hpp>

namespace weft::detail {

/// The thread's queue of coroutines that need no dispatch. The first runs at once; those that it resumes wait here
/// until it has suspended, which keeps the stack flat.
class [[nodiscard]] InlineQueue {
 public:
  /// Opens the thread's queue, unless it is open already.
  InlineQueue() noexcept {
    if (current_ == nullptr) current_ = this;
  }
  InlineQueue(const InlineQueue&) = delete;
  InlineQueue& operator=(const InlineQueue&) = delete;
  /// If this one opened the queue, runs what is in it and closes it.
  ~InlineQueue() {
    if (current_ != this) return;
    drain();
    current_ = nullptr;
  }

  static void run(DispatchedTask& task) noexcept {
    const InlineQueue queue;
    current_->tasks_.push(task);
  }

  static bool is_open() noexcept { return current_ != nullptr; }
  static bool has_tasks() noexcept { return is_open() && !current_->tasks_.empty(); }
  static DispatchedTask* pop() noexcept { return is_open() ? current_->tasks_.pop() : nullptr; }

  /// For a call that blocks: runs what is queued, and keeps the queue closed meanwhile, so that nothing waits on it.
  class [[nodiscard]] Pause {
   public:
    Pause() noexcept : paused_(current_) {
      drain();
      current_ = nullptr;
    }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() { current_ = paused_; }

   private:
    InlineQueue* paused_;
  };

 private:
  static void drain() noexcept {
    while (DispatchedTask* task = pop()) task->run();
  }

  WEFT_THREAD_LOCAL static inline InlineQueue* current_ = nullptr;

  mutable TaskQueue<DispatchedTask> tasks_;
};

}  // namespace weft::detail
