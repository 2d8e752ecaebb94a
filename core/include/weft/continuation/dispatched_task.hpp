#pragma once

#include <weft/continuation/context.hpp>
#include <weft/scheduler/runnable.hpp>

namespace weft {

/// What a dispatcher is given: a Runnable that knows its context. A dispatcher calls run() on it exactly once, and
/// does not touch it afterwards.
class DispatchedTask : public Runnable {
 public:
  /// The context of the coroutine that is to be resumed; empty for a plain callable.
  virtual Context context() const { return {}; }

 protected:
  ~DispatchedTask() = default;

 private:
  friend struct detail::Access<DispatchedTask>;

  virtual bool is_coroutine() const noexcept { return false; }
};

template <>
struct detail::Access<DispatchedTask> {
  static bool is_coroutine(const DispatchedTask& task) noexcept { return task.is_coroutine(); }
};

}  // namespace weft
