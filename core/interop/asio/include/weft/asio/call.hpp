// Where an awaited operation runs, and the executor that its handler shows to Asio.
#pragma once

#include <atomic>
#include <optional>
#include <thread>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <weft/asio/context.hpp>
#include <weft/asio/dispatcher.hpp>
#include <weft/asio/io_call.hpp>
#include <weft/dispatch/dispatched_continuation.hpp>
#include <weft/job/job_core.hpp>
#include <weft/scheduler/compiler.hpp>

namespace weft::detail {
inline namespace WEFT_ASIO_FLAVOUR {

template <class... Args>
class TaskHandler;

/// Whether calling an F only hands the operation's result to the coroutine.
template <class F>
inline constexpr bool kOnlyDelivers = false;
#if WEFT_ASIO_HAS_KNOWN_SCHEDULER
template <class... Args, class First>
inline constexpr bool kOnlyDelivers<net::detail::binder1<TaskHandler<Args...>, First>> = true;
template <class... Args, class First, class Second>
inline constexpr bool kOnlyDelivers<net::detail::binder2<TaskHandler<Args...>, First, Second>> = true;
#endif

/// Its home is the executor in which the operation starts, takes its steps and is cancelled.
///
/// The way from start() to Asio is inlined: after a system call, the processor mispredicts each return.
class AsioCall final : public IoCall {
 public:
  /// `object` is the I/O object's executor, or empty. It is the home, unless the coroutine is on an executor that
  /// serves as well: the same, or a strand of the context that `object` is the plain executor of.
  static Ref<AsioCall> make(IoWait& wait, const net::any_io_executor& object) {
    const DispatcherCore& dispatcher = dispatched(wait.waiter()).dispatcher();
    if (PoolContext* const pool = PoolContext::find(dispatcher.pool())) {
      if (pool->has_plain_executor(object)) return make_ref<AsioCall>(wait, *pool);
      if (object && &context_of(object) == &pool->io) return make_ref<AsioCall>(wait, *pool, object);
    } else if (typeid(dispatcher) == typeid(AsioDispatcher)) {
      const net::any_io_executor& own = static_cast<const AsioDispatcher&>(dispatcher).executor();
      if (own &&
          (!object || object == own || (PlainExecutors::include(object) && &context_of(object) == &context_of(own)))) {
        return make_ref<AsioCall>(wait, own, true);
      }
    }
    return make_ref<AsioCall>(wait, object, false);
  }

  /// At home on every worker of the coroutine's pool. Enlisting takes a lock that a scope's children share, so it is
  /// put off until the operation is cancelled, unless ~OwnedScope could not cancel it.
  AsioCall(IoWait& wait, PoolContext& pool) : IoCall(wait, false), pool_(&pool) {
    if (wait.waiter().is(JobCore::kUnderShield)) depend_on_outside();
  }

  /// In another executor of that pool's context, such as a strand.
  AsioCall(IoWait& wait, PoolContext& pool, const net::any_io_executor& home)
      : IoCall(wait, false), pool_(&pool), home_(home) {
    depend_on_outside();
  }

  /// In some other context, or with no home.
  AsioCall(IoWait& wait, const net::any_io_executor& home, bool in_place)
      : IoCall(wait, in_place), has_home_(static_cast<bool>(home)), home_(home) {
    if (!has_home_) {
      *home_ = net::system_executor();
      return;
    }
    if (!in_place) work_ = as_work(home);
    depend_on_outside();
  }

  bool is_on_own_pool() const noexcept { return pool_ != nullptr; }

  /// Has `initiate` called at home. On the pool, an operation that can end at once does so before this returns.
  template <class F>
  WEFT_ALWAYS_INLINE void start(F initiate) {
    // Entering a strand runs its other handlers too, which may destroy the coroutine's scope: not from inside it.
    if (pool_ != nullptr && !is_anywhere() && is_enlisted()) return send(std::move(initiate), true);
    if (pool_ != nullptr) {
      auto first = [&]() WEFT_INLINE_LAMBDA { is_anywhere() ? take_step(initiate) : send(std::move(initiate), true); };
      return pool_->completions.run(first, is_anywhere());
    }
    if (has_home_) return send(std::move(initiate), true);
    starter_.store(std::this_thread::get_id());
    send(std::move(initiate), true);
    starter_.store({});
  }

  /// Calls `function` at home, in a Turn, and destroys it before the coroutine can go on.
  template <class F>
  void run(F function, bool may_block) {
    const bool is_here = is_anywhere() && may_block && (kOnlyDelivers<F> || pool_->completions.is_running());
    if (!is_here) return send(std::move(function), may_block);
    const Ref self(this);
    take_step(function);
  }

  /// Asio names the I/O object's executor when it asks for the handler's. A call that is starting with no home takes
  /// that one for its steps and its cancellation.
  template <class Executor>
  void learn_home(const Executor& object) noexcept {
    if constexpr (std::is_constructible_v<net::any_io_executor, const Executor&>) {
      if (pool_ != nullptr || starter_.load() != std::this_thread::get_id() || has_home_) return;
      net::any_io_executor found(object);
      if (!found || found.target_type() == typeid(net::system_executor)) return;
      if (Strands::include(found) && !is_running_in(found)) warn_of_unknown_strand();
      has_home_ = true;
      home_ = std::move(found);
      depend_on_outside();
    }
  }

  net::execution_context& context() const { return pool_ != nullptr ? pool_->io : context_of(*home_); }
  net::cancellation_slot slot() noexcept { return signal_.slot(); }

 private:
  bool is_anywhere() const noexcept { return !home_; }

  /// At home. The caller holds a reference to the call.
  template <class F>
  WEFT_ALWAYS_INLINE void take_step(F& function) {
    const Turn turn(*this, true);
    F local(std::move(function));
    if (may_take_step()) local();
  }

  /// Takes the step now if this thread is at home, and else later.
  template <class F>
  WEFT_NOINLINE void send(F function, bool may_block) {
    const bool is_outside_step = pool_ != nullptr && !pool_->completions.is_running();
    if (is_anywhere() && !is_outside_step) {
      // The poller may be the one to find it.
      net::post(pool_->io,
                [self = Ref(this), held = std::move(function)]() mutable { self->run(std::move(held), true); });
      return;
    }
    auto step = [self = Ref(this), held = std::move(function)]() mutable { self->take_step(held); };
    if (is_anywhere()) {
      queue_on_pool(std::move(step));
    } else if (may_block && is_running_in(*home_)) {
      step();
    } else if (is_enlisted() && Strands::include(*home_)) {
      send_away(list_step(std::move(step)), may_block, is_outside_step);
    } else {
      send_away(std::move(step), may_block, is_outside_step);
    }
  }

  template <class Step>
  void send_away(Step step, bool may_block, bool is_outside_step) {
    if (is_outside_step && !is_running_in(*home_)) {
      queue_on_pool([home = *home_, held = std::move(step)]() mutable { net::dispatch(home, std::move(held)); });
    } else if (may_block) {
      net::dispatch(*home_, std::move(step));
    } else {
      net::post(*home_, std::move(step));
    }
  }

  /// Under a Turn. A cancellation reaches only a step that waits, so a library that forgets it would go on for as long
  /// as its peer keeps it fed. Such an operation is destroyed between two steps, as a terminal cancellation allows.
  bool may_take_step() noexcept {
    return !is_stopped() || !slot().has_handler() || ++steps_since_stop_ <= kMostStepsAfterStop;
  }

  /// So the poller only finds events and delivers results, and any worker may parse or decrypt.
  template <class Step>
  void queue_on_pool(Step step) {
    auto task = [context = pool_, may_defer = is_anywhere(), held = std::move(step)]() mutable {
      context->completions.run(held, may_defer);
    };
    try {
      CallableTask<PlainTask, decltype(task)>::submit(std::move(task), [&pool = pool_->pool](Runnable& queued) {
        pool.dispatch(queued, TaskKind::Cpu, Placement::Woken);
      });
    } catch (const SchedulerStopped&) {  // NOLINT(bugprone-empty-catch): dropping the handler has ended the wait.
    }
  }

  bool needs_this_thread() const noexcept override {
    NestedRun* const run = NestedRun::of(context());
    return run != nullptr && run->needs_this_thread();
  }

  void serve() noexcept override {
    const NestedTurning nested;
    if (!is_anywhere() && is_running_in(*home_)) {
      if (is_stop_wanted()) stop(true);
      if (take_listed_step()) return;
    }
    NestedRun::of(context())->turn();
  }

  bool post_stop() override {
    if (!has_home_ || is_anywhere()) return false;
    net::post(*home_, [self = Ref(this)] { self->stop(true); });
    return true;
  }
#pragma push_macro("emit")  // Qt defines it as nothing.
#undef emit
  void emit_cancellation() override { signal_.emit(net::cancellation_type::terminal); }
#pragma pop_macro("emit")

  static constexpr int kMostStepsAfterStop = 16;

  int steps_since_stop_ = 0;
  bool has_home_ = true;
  PoolContext* pool_ = nullptr;               // The home's context, if the coroutine's own pool drives that.
  std::atomic<std::thread::id> starter_;      // While it starts with no home.
  std::optional<net::any_io_executor> home_;  // None if every worker of `pool_` is at home.
  std::optional<net::any_io_executor> work_;
  net::cancellation_signal signal_;
};

/// Asio runs each step of an operation, and the handler itself, through this.
class CallExecutor {
 public:
  explicit CallExecutor(Ref<AsioCall> call, bool may_block = true) noexcept
      : call_(std::move(call)), may_block_(may_block) {}

  template <class F>
  void execute(F&& function) const {
    call_->run(std::forward<F>(function), may_block_);
  }

  net::execution_context& query(net::execution::context_t /*property*/) const noexcept { return call_->context(); }
  net::execution::blocking_t query(net::execution::blocking_t /*property*/) const noexcept {
    if (may_block_) return net::execution::blocking.possibly;
    return net::execution::blocking.never;
  }
  CallExecutor require(net::execution::blocking_t::never_t /*property*/) const noexcept {
    return CallExecutor(call_, false);
  }
  CallExecutor require(net::execution::blocking_t::possibly_t /*property*/) const noexcept {
    return CallExecutor(call_, true);
  }

  bool operator==(const CallExecutor&) const noexcept = default;

 private:
  Ref<AsioCall> call_;
  bool may_block_;
};

}  // namespace WEFT_ASIO_FLAVOUR
}  // namespace weft::detail
