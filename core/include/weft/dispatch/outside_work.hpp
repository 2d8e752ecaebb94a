#pragma once

#include <weft/continuation/coroutine.hpp>
#include <weft/continuation/ring.hpp>

namespace weft::detail {

/// What another library's event loop must do before a coroutine can resume. If ~OwnedScope blocks that loop's thread
/// while it waits for the coroutine, it turns the loop itself.
class OutsideWork : public Shared, public RingNode<OutsideWork> {
 public:
  /// Whether the calling thread is inside the loop. Under a spin lock.
  virtual bool needs_this_thread() const noexcept = 0;
  /// Turns the loop once. It may sleep for a moment.
  virtual void serve() noexcept = 0;

 protected:
  /// Does nothing unless `waiter` is below an OwnedScope, nor if it has been called before.
  void enlist(const Coroutine& waiter) noexcept;
  bool is_enlisted() const noexcept { return group_ != nullptr; }
  /// Before the coroutine resumes, and while the caller holds a reference to this.
  void delist() noexcept;

 private:
  Shared* group_ = nullptr;  // The waiter keeps it alive.
};

}  // namespace weft::detail
