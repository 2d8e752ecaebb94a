#pragma once

#include <cstddef>
#include <cstdint>
#include <weft/scheduler/held_place.hpp>
#include <weft/scheduler/runnable.hpp>

namespace weft::detail {

class Worker;

/// A worker whose task blocks until a group of other tasks has ended. It runs that group's tasks meanwhile, and no
/// others, since it may hold locks that those need. On a thread that is no worker, it does nothing.
///
/// It finds them on its own line, where what it dispatches goes. Once it has slept it is also listed with its pool, and
/// if that stalls, the group's queued tasks are given to it and run with no permit.
class BlockedWorker {
 public:
  /// `group` is compared with Runnable::group().
  explicit BlockedWorker(const void* group) noexcept;
  BlockedWorker(const BlockedWorker&) = delete;
  BlockedWorker& operator=(const BlockedWorker&) = delete;

  /// Runs one of the group's tasks: one that it has been given, or if `eager` one on its line. False if there is none.
  bool run_one(bool eager) noexcept;

  /// Before it runs other code, which may block: the monitor may take its permit, and will if that code takes long.
  void offer_permit() noexcept;

  /// Gives up its permit. It must then sleep until wake() or its own event.
  void prepare_to_sleep() noexcept;

  bool is_worker() const noexcept { return worker_ != nullptr; }
  /// Whether a short spin is worth more than a sleep: it holds a permit, which would go to a new thread.
  bool has_permit() const noexcept;

 protected:
  /// Takes a permit back, if it had one and one is free. The derived class must call this from its destructor.
  void leave() noexcept;
  ~BlockedWorker() = default;

 private:
  friend class BlockedWorkers;

  /// From any thread, under a lock: it has been given a task.
  virtual void wake() noexcept = 0;
  bool should_make_way() const noexcept;
  Runnable* take_from_line() noexcept;
  void place_handoff() noexcept;

  const HeldPlace::Left left_;
  Worker* const worker_;
  const void* const group_;
  std::size_t mark_ = 0;
  bool had_permit_ = false;
  bool had_offered_ = false;
  bool is_listed_ = false;
  std::uint8_t yields_ = 0;
  std::uint8_t attention_ = 0;  // Kept for the worker's own loop.
  std::size_t slices_ = 0;      // That have ended while it ran the group's tasks.

  // Under the lock of its pool's BlockedWorkers.
  BlockedWorker* next_ = nullptr;
  TaskQueue<Runnable> given_;
};

}  // namespace weft::detail
