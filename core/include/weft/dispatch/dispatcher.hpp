#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>
#include <weft/continuation/context.hpp>
#include <weft/continuation/count.hpp>
#include <weft/continuation/dispatched_task.hpp>
#include <weft/continuation/failures.hpp>
#include <weft/continuation/observers.hpp>
#include <weft/dispatch/dispatcher_core.hpp>
#include <weft/scheduler/coroutine_scheduler.hpp>

namespace weft {

class Dispatcher;

/// Derive from this to decide where coroutines run, and make one with make_dispatcher(). Every member may be called
/// from any thread. It lives until the last handle and the last coroutine that use it are gone.
class DispatcherBase : public detail::DispatcherCore {
 public:
  /// Has `task.run()` called exactly once, or throws without having queued it. SchedulerStopped cancels the coroutine;
  /// any other exception fails it. Either way it unwinds on the thread that tried to resume it.
  using DispatcherCore::dispatch;

  /// If false, the coroutine runs at once on the calling thread. yield() dispatches all the same.
  using DispatcherCore::is_dispatch_needed;

  /// True if only the calling thread can run this dispatcher's tasks. It lets ~OwnedScope run its children here, and
  /// run_blocking() report a deadlock.
  using DispatcherCore::runs_on_this_thread;

  /// Has `timer.fire()` called after `delay`, which is neither zero nor for ever. By default a thread of weft's does.
  /// Override it together with unschedule().
  using DispatcherCore::schedule_after;

  /// True if the timer has not fired and now never will. False if fire() has been called, or is about to be.
  using DispatcherCore::unschedule;

 protected:
  DispatcherBase() = default;

  using DispatcherCore::cpu_pool;
  using DispatcherCore::dispatch_as;
  using DispatcherCore::has_virtual_clock;
  using DispatcherCore::inner;
  using DispatcherCore::is_full;
  using DispatcherCore::is_held_by_this_thread;
  using DispatcherCore::is_unconfined;
  using DispatcherCore::limited;
  using DispatcherCore::pool;
  using DispatcherCore::report_label;
  using DispatcherCore::residents;
};

/// A cheap, shared handle to what runs coroutines. It is never empty.
class Dispatcher {
 public:
  Dispatcher(const Dispatcher&) = default;
  Dispatcher& operator=(const Dispatcher&) = default;
  constexpr ~Dispatcher() = default;

  /// Queues a task. Throws SchedulerStopped if its pool has shut down.
  void dispatch(DispatchedTask& task) const;

  /// Queues a copy of a plain callable. What it throws goes to the process-wide handler.
  template <std::invocable F>
  void dispatch(F&& callable) const;

  /// A view that runs at most `limit` tasks at once; the rest wait in the order in which they came. With 1, each task
  /// sees the last one's writes. Throws std::invalid_argument for less than 1.
  [[nodiscard]] Dispatcher limited_parallelism(detail::Count limit) const;

  bool is_dispatch_needed() const { return base_->is_dispatch_needed(); }

  friend bool operator==(const Dispatcher&, const Dispatcher&) = default;

 protected:
  constexpr explicit Dispatcher(detail::Ref<detail::DispatcherCore> base) noexcept : base_(std::move(base)) {}

 private:
  friend struct detail::Access<Dispatcher>;

  detail::Ref<detail::DispatcherCore> base_;
};

namespace detail {

template <>
struct Access<Dispatcher> {
  template <class D = Dispatcher>
  static constexpr D make(Ref<DispatcherCore> base) noexcept {
    return D(std::move(base));
  }
  static DispatcherCore& base(const Dispatcher& dispatcher) noexcept { return *dispatcher.base_; }
  /// The handle may then only be destroyed.
  static Ref<DispatcherCore> take_base(Dispatcher& dispatcher) noexcept { return std::move(dispatcher.base_); }
};

inline DispatcherCore& base_of(const Dispatcher& dispatcher) noexcept { return Access<Dispatcher>::base(dispatcher); }
inline Dispatcher handle_to(DispatcherCore& base) noexcept { return Access<Dispatcher>::make(Ref(&base)); }

}  // namespace detail

/// Derive from this to see or wrap every resumption on its way to another dispatcher: override dispatch(), and end it
/// with `Interceptor::dispatch(task)` or `next().dispatch(callable)`. A coroutine that does not suspend is not seen.
class Interceptor : public DispatcherBase {
 public:
  explicit Interceptor(const Dispatcher& next) : next_(next) { set_residents(detail::base_of(next).residents()); }

  const Dispatcher& next() const noexcept { return next_; }

  void dispatch(DispatchedTask& task) override { next_.dispatch(task); }
  bool runs_on_this_thread() const noexcept override { return detail::base_of(next_).runs_on_this_thread(); }
  void schedule_after(Duration delay, Timer& timer) override;
  bool unschedule(Timer& timer) noexcept override { return detail::base_of(next_).unschedule(timer); }

 protected:
  void dispatch_as(DispatchedTask& task, Placement placement) override;
  const DispatcherCore* inner() const noexcept override { return &detail::base_of(next_); }
  bool is_held_by_this_thread() const noexcept override;

 private:
  Dispatcher next_;
};

/// Makes a dispatcher or an interceptor of your own type.
template <std::derived_from<detail::DispatcherCore> D, class... Args>
Dispatcher make_dispatcher(Args&&... args) {
  static_assert(std::is_same_v<decltype(&D::schedule_after), decltype(&DispatcherBase::schedule_after)> ||
                    !std::is_same_v<decltype(&D::unschedule), decltype(&DispatcherBase::unschedule)>,
                "weft: a dispatcher that overrides schedule_after must override unschedule too");
  return detail::Access<Dispatcher>::make(detail::make_ref<D>(std::forward<Args>(args)...));
}

namespace detail {

/// Records, on this thread's stack, which dispatcher's task it is running and which group it is working for.
class [[nodiscard]] RunMarker {
 public:
  /// Either may be null. They are only compared, apart from the dispatcher's inner().
  RunMarker(const DispatcherCore* dispatcher, const Shared* group) noexcept
      : kept_(keep(dispatcher)), dispatcher_(dispatcher), group_(group), outer_(std::exchange(innermost_, this)) {}
  /// For a caller that keeps the dispatcher alive meanwhile. That spares its tasks the counting of references.
  explicit RunMarker(const DispatcherCore& held) noexcept
      : dispatcher_(&held), group_(nullptr), outer_(std::exchange(innermost_, this)) {}
  RunMarker(const RunMarker&) = delete;
  RunMarker& operator=(const RunMarker&) = delete;
  ~RunMarker() { innermost_ = outer_; }

  /// Keeps a dispatcher alive for the rest of the caller's call. It is null if the innermost marker does that.
  static Ref<const DispatcherCore> keep(const DispatcherCore* dispatcher) noexcept {
    return Ref(innermost_ != nullptr && innermost_->dispatcher_ == dispatcher ? nullptr : dispatcher);
  }

  static bool is_running(const DispatcherCore& dispatcher) noexcept;
  static bool is_running_member_of(const Shared& group) noexcept;
  /// Whether the thread is in a task of any dispatcher that does not lead to `root`.
  static bool is_running_other_than(const DispatcherCore& root) noexcept;

 private:
  WEFT_THREAD_LOCAL static RunMarker* innermost_;

  Ref<const DispatcherCore> kept_;
  const DispatcherCore* dispatcher_;
  const Shared* group_;
  RunMarker* outer_;
};

struct PlainTask : DispatchedTask {
  bool is_held() noexcept { return (current_observers() & Exiting) != 0 && !is_admitted && exit_gate->hold(*this); }

  const bool is_admitted = (current_observers() & Exiting) != 0 && exit_gate->admits_new_task();

  static void failed(const std::exception_ptr& failure) noexcept { report_to_process(nullptr, failure); }
};

template <class D>
  requires std::derived_from<D, Dispatcher>
struct ContextSlot<D> {
  static ContextParts make(Dispatcher&& spent) {
    return {.dispatcher = Access<Dispatcher>::take_base(spent), .elements = {}, .job = {}};
  }
  static std::optional<Dispatcher> get(const ContextParts& parts) {
    if (!parts.dispatcher) return std::nullopt;
    return handle_to(static_cast<DispatcherCore&>(*parts.dispatcher));
  }
  static void remove(ContextParts& parts) { parts.dispatcher = {}; }
};

}  // namespace detail

template <std::invocable F>
void Dispatcher::dispatch(F&& callable) const {
  auto marked = [base = base_, function = std::forward<F>(callable)]() mutable {
    const detail::RunMarker marker(*base);
    function();
  };
  detail::CallableTask<detail::PlainTask, decltype(marked)>::submit(std::move(marked),
                                                                    [&](DispatchedTask& task) { dispatch(task); });
}

}  // namespace weft
