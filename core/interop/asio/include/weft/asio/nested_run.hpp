// How ~OwnedScope runs a context whose handlers it waits for. Like inline_completions.hpp it uses Asio's scheduler,
// since a thread_pool has no poll() of its own.
#pragma once

#include <atomic>
#include <mutex>
#include <utility>
#include <weft/asio/flavour.hpp>
#include <weft/continuation/failures.hpp>

namespace weft::detail {
inline namespace WEFT_ASIO_FLAVOUR {

/// A stopped context is restarted for one handler at a time, under `mutex_`, and then stopped again.
class NestedRun final : public net::execution_context::service {
  using Scheduler = net::detail::io_context_impl;

 public:
  using key_type = NestedRun;

  explicit NestedRun(net::execution_context& context)
      : service(context), scheduler_(net::use_service<Scheduler>(context)) {}

  /// Null for a context of some other kind, or with no memory.
  static NestedRun* of(net::execution_context& context) noexcept {
    try {
      return net::has_service<Scheduler>(context) ? &net::use_service<NestedRun>(context) : nullptr;
    } catch (...) {
      return nullptr;
    }
  }

  /// A pool's context has one thread at a time, and is stopped only to wake the worker that sleeps in it.
  void mark_as_pools() noexcept { is_pools_.store(true); }
  bool is_pools() const noexcept { return is_pools_.load(); }

  bool is_stopped() const noexcept { return !is_pools() && (scheduler_.stopped() || restarts_.load() != 0); }

  /// Whether the context's handlers may have nobody but the calling thread to run them.
  bool needs_this_thread() noexcept { return scheduler_.can_dispatch() || is_stopped(); }

  /// Runs one handler, or sleeps for a moment.
  void turn() noexcept {
    if (is_pools()) return run_one_restarted();
    if (scheduler_.can_dispatch() && !scheduler_.stopped()) return run_one();
    const std::lock_guard lock(mutex_);
    if (!scheduler_.stopped()) return;
    restarts_.fetch_add(1);
    run_one_restarted();
    restarts_.fetch_sub(1);
  }

  static inline net::execution_context::id id;

 private:
  static constexpr long kNapMicroseconds = 1000;

  void shutdown() override {}

  /// In a pool's context the stop wakes the poller, if that is another worker. Asio takes it for the only thread, and
  /// would leave it asleep with nobody waiting for the sockets.
  void run_one_restarted() noexcept {
    scheduler_.restart();
    run_one();
    scheduler_.stop();
  }

  void run_one() noexcept {
    publish_private_work();
    try {
      ErrorCode error;
      if (scheduler_.poll_one(error) == 0) scheduler_.wait_one(kNapMicroseconds, error);
    } catch (...) {
      report_to_process(nullptr, std::current_exception());
    }
  }

  /// Asio keeps some of what a handler posts in a list of the thread's, and counts and queues it only as that returns.
  /// If it ran uncounted, the count could reach zero, which would stop the context.
  void publish_private_work() noexcept {
#if WEFT_ASIO_HAS_KNOWN_SCHEDULER
    auto* const outer = static_cast<net::detail::scheduler_thread_info*>(RunStack::contains(&scheduler_));
    for (; outer != nullptr && outer->private_outstanding_work > 0; --outer->private_outstanding_work) {
      scheduler_.work_started();
    }
    if (outer == nullptr) return;
    net::detail::op_queue<net::detail::scheduler_operation> held;  // With one thread, they go back to that list.
    held.push(outer->private_op_queue);
    scheduler_.post_deferred_completions(held);
#endif
  }

  Scheduler& scheduler_;
  std::recursive_mutex mutex_;
  std::atomic<int> restarts_{0};  // That have not been stopped again.
  std::atomic<bool> is_pools_{false};
};

}  // namespace WEFT_ASIO_FLAVOUR
}  // namespace weft::detail
