// The part of an executor's dispatcher that needs no Asio: what becomes of its coroutines when the context goes.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <weft/continuation/ring.hpp>
#include <weft/dispatch/dispatcher.hpp>

namespace weft::detail {

class ContextUser;
class PostedTask;

/// What holds executors of one execution context, and may outlive it. Its lock is taken before theirs.
class ContextWatch final : public Shared {
 public:
  /// The context is being destroyed: closes its users, and cancels its dispatchers' coroutines, which unwind here.
  void shut_down() noexcept;

  /// Asio does not say how many threads run a context. This is the number of one that a task was stuck behind, until
  /// another runs a task; else zero. Only a hint.
  std::atomic<std::size_t> lone_thread{0};

 private:
  friend class ContextUser;

  std::mutex mutex_;
  Ring<ContextUser> open_;
};

/// Open while it is in its watch's list, and only then does it hold an executor. So it can outlive the context.
class ContextUser : public RingNode<ContextUser> {
 protected:
  explicit ContextUser(Ref<ContextWatch> watch) noexcept : watch_(std::move(watch)) {}
  ~ContextUser() = default;

  /// For the end of the derived constructor, and for the derived destructor.
  void open() noexcept;
  void close() noexcept;

  /// Called once, under `mutex_`. What it returns is destroyed with no lock held, while the context still exists.
  virtual std::shared_ptr<void> drop_executor() noexcept = 0;

  const Ref<ContextWatch> watch_;
  mutable std::mutex mutex_;
  bool closed_ = false;

 private:
  friend class ContextWatch;

  std::shared_ptr<void> close_under_watch() noexcept;
};

/// While one exists, this thread turns a context for ~OwnedScope, and so its handlers resume no stranger.
class [[nodiscard]] NestedTurning {
 public:
  NestedTurning() noexcept;
  NestedTurning(const NestedTurning&) = delete;
  NestedTurning& operator=(const NestedTurning&) = delete;
  ~NestedTurning();

  static bool is_active() noexcept;

 private:
  bool was_active_;
};

/// It counts as its context's work while it has a coroutine.
class ExecutorDispatcher : public DispatcherCore, public ContextUser {
 public:
  void dispatch(DispatchedTask& task) final;
  bool runs_on_this_thread() const noexcept final;

 protected:
  explicit ExecutorDispatcher(Ref<ContextWatch> watch);
  ~ExecutorDispatcher() override;

  /// From a thread that runs the context: whether it seems to be the only one.
  bool is_lone_thread(bool is_stuck) const noexcept;

  // Each is called under `mutex_`, while open.
  virtual void post(PostedTask task) = 0;
  virtual bool is_in_executor() const noexcept = 0;
  virtual bool is_stopped() const noexcept = 0;
  virtual void count_as_work(bool counts) noexcept = 0;

 private:
  friend class PostedTask;

  class Occupancy;

  std::unique_ptr<Occupancy> occupancy_;
};

/// A task in an executor's queue. If that destroys it unrun, its coroutine is cancelled and unwinds then.
class PostedTask {
 public:
  PostedTask(ExecutorDispatcher& dispatcher, DispatchedTask& task) noexcept : dispatcher_(&dispatcher), task_(&task) {}
  PostedTask(PostedTask&& other) noexcept
      : dispatcher_(std::move(other.dispatcher_)), task_(std::exchange(other.task_, nullptr)) {}
  ~PostedTask() {
    if (task_ != nullptr) abandon();
  }

  void operator()();

 private:
  void abandon() noexcept;

  Ref<ExecutorDispatcher> dispatcher_;
  DispatchedTask* task_;
};

}  // namespace weft::detail
