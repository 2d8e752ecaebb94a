// The part of an executor's dispatcher that needs no Asio: what becomes of its coroutines when the context goes.
#pragma once

#include <mutex>
#include <utility>
#include <weft/continuation/ring.hpp>
#include <weft/dispatch/dispatcher.hpp>

namespace weft::detail {

class ExecutorDispatcher;

/// The dispatchers of one execution context. Its lock is taken before theirs.
class ContextWatch final : public Shared {
 public:
  /// The context is being destroyed: closes the dispatchers, and cancels their coroutines, which unwind here.
  void shut_down() noexcept;

 private:
  friend class ExecutorDispatcher;

  std::mutex mutex_;
  Ring<ExecutorDispatcher> open_;
};

/// A task in an executor's queue. If that destroys it unrun, its coroutine is cancelled and unwinds then.
class PostedTask {
 public:
  explicit PostedTask(DispatchedTask& task) noexcept : task_(&task) {}
  PostedTask(PostedTask&& other) noexcept : task_(std::exchange(other.task_, nullptr)) {}
  ~PostedTask() {
    if (task_ != nullptr) abandon();
  }

  void operator()() noexcept { std::exchange(task_, nullptr)->run(); }

 private:
  void abandon() noexcept;

  DispatchedTask* task_;
};

/// Open while it is in its watch's list, and only then does it hold an executor. So a handle can outlive the context.
class ExecutorDispatcher : public DispatcherBase, public RingNode<ExecutorDispatcher> {
 public:
  void dispatch(DispatchedTask& task) final;
  bool runs_on_this_thread() const noexcept final;

 protected:
  explicit ExecutorDispatcher(Ref<ContextWatch> watch) noexcept : watch_(std::move(watch)) {}

  /// For the end of the derived constructor, and for the derived destructor.
  void open() noexcept;
  void close() noexcept;

  // Each is called under `mutex_`, while open.
  virtual void post(PostedTask task) = 0;
  virtual bool is_in_executor() const noexcept = 0;
  virtual void drop_executor() noexcept = 0;

 private:
  friend class ContextWatch;

  void close_under_watch() noexcept;

  const Ref<ContextWatch> watch_;
  mutable std::mutex mutex_;
  bool closed_ = false;
};

}  // namespace weft::detail
