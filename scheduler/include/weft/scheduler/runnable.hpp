#pragma once

#include <utility>
#include <weft/scheduler/access.hpp>
#include <weft/scheduler/compiler.hpp>

namespace weft {

namespace detail {
class Bias;
}

/// An intrusive task: queueing one allocates nothing. It stays alive, and in one queue only, until run() begins;
/// after that the scheduler does not touch it, so run() may destroy it or dispatch it again.
class Runnable {
 public:
  virtual void run() noexcept = 0;

  /// What a worker calls. The worker picks its next task as soon as this returns, so the last thing that it does may
  /// be a dispatch with Placement::Handoff or Placement::Yield.
  virtual void run_on_worker() noexcept { run(); }

  /// Belongs to whichever queue holds the task, and is unset outside one.
  Runnable* next_in_queue;

 protected:
  // NOLINTBEGIN(modernize-use-equals-default,bugprone-unhandled-self-assignment): they leave `next_in_queue` alone.
  Runnable() noexcept {}
  Runnable(const Runnable& /*other*/) noexcept {}
  Runnable& operator=(const Runnable& /*other*/) noexcept { return *this; }
  // NOLINTEND(modernize-use-equals-default,bugprone-unhandled-self-assignment)
  ~Runnable() = default;

 private:
  friend struct detail::Access<Runnable>;

  /// The task leaves the thread that owns `bias`, which the caller holds: a chance to end what is biased to it.
  virtual void unbias(detail::Bias& /*bias*/) noexcept {}
  /// What a BlockedWorker that waits for this task knows it by. Asked only by whoever holds the task, with no lock.
  virtual const void* group() const noexcept { return nullptr; }
};

namespace detail {

template <>
struct Access<Runnable> {
  static void unbias(Runnable& task, Bias& bias) noexcept { task.unbias(bias); }
  static const void* group(const Runnable& task) noexcept { return task.group(); }
};

/// A first-in first-out list of tasks of type T. Its owner does the locking.
template <class T>
class TaskQueue {
 public:
  bool empty() const noexcept { return head_ == nullptr; }

  void push(T& task) noexcept {
    task.next_in_queue = nullptr;
    (head_ != nullptr ? tail_->next_in_queue : head_) = &task;
    tail_ = &task;
  }

  void push_front(T& task) noexcept {
    if (head_ == nullptr) tail_ = &task;
    task.next_in_queue = head_;
    head_ = &task;
  }

  /// push(), and then pop().
  T& rotate(T& task) noexcept {
    if (empty()) return task;
    task.next_in_queue = nullptr;
    std::exchange(tail_, &task)->next_in_queue = &task;
    return static_cast<T&>(*std::exchange(head_, head_->next_in_queue));
  }

  /// Empties `other`.
  void append(TaskQueue& other) noexcept {
    if (other.empty()) return;
    (head_ != nullptr ? tail_->next_in_queue : head_) = other.head_;
    tail_ = other.tail_;
    other.head_ = nullptr;
  }

  T* front() const noexcept { return static_cast<T*>(head_); }

  T* pop() noexcept {
    Runnable* task = head_;
    if (task != nullptr) head_ = task->next_in_queue;
    return static_cast<T*>(task);
  }

 private:
  Runnable* head_ = nullptr;
  Runnable* tail_ = nullptr;
};

}  // namespace detail
}  // namespace weft
