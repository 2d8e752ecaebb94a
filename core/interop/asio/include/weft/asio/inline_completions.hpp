// Ends operations with no trip through the context's queue, by way of Asio's insides.
//
// An operation that ends as it starts, as most writes do, still queues its handler. From a thread outside run() that
// takes a lock, and a system call to wake the thread that sleeps in the reactor. But in a context with a concurrency
// hint of 1, a thread inside run() keeps such handlers in a list of its own. So a worker poses as one while it takes
// a step, and then runs that list.
//
// With a version that has not been tested, or on Windows, the handlers go through the context's queue instead.
#pragma once

#include <exception>
#include <utility>
#include <weft/asio/flavour.hpp>
#include <weft/continuation/failures.hpp>
#include <weft/scheduler/poller.hpp>

namespace weft::detail {
inline namespace WEFT_ASIO_FLAVOUR {

class InlineCompletions {
 public:
  explicit InlineCompletions(net::io_context& io) : scheduler_(net::use_service<net::detail::io_context_impl>(io)) {}

  /// Calls `step`, and then the handlers of the operations that ended meanwhile. If it `may_defer` them, and other
  /// tasks should go first, they go to the context instead. Reports what they throw.
  template <class F>
  WEFT_NOINLINE void run(F& step, bool may_defer) noexcept {
    const InlineCompletions* const outer = std::exchange(running_, this);
    run_and_complete(step, may_defer);
    running_ = outer;
  }

  /// Whether the calling thread is in run().
  WEFT_NOINLINE bool is_running() const noexcept { return running_ == this; }

 private:
  WEFT_ALWAYS_INLINE static void report_failure_of(auto&& function) noexcept {
    try {
      function();
    } catch (...) {
      report_to_process(nullptr, std::current_exception());
    }
  }

#if WEFT_ASIO_HAS_KNOWN_SCHEDULER
  /// Then the rest wait their turn, so that a peer that never pauses cannot keep the worker.
  static constexpr long kMostInARow = 16;

  WEFT_ALWAYS_INLINE void run_and_complete(auto& step, bool may_defer) noexcept {
    net::detail::scheduler_thread_info mine;
    mine.private_outstanding_work = 0;
    long completed = 0;
    {
      const RunStack::context inside_run(&scheduler_, mine);
      report_failure_of(step);
      const bool may_end = !mine.private_op_queue.empty() && (!may_defer || Poller::may_end_at_once());
      for (; may_end && completed < kMostInARow && !mine.private_op_queue.empty(); ++completed) {
        auto* const operation = mine.private_op_queue.front();
        mine.private_op_queue.pop();
        report_failure_of([&] { operation->complete(&scheduler_, ErrorCode(), 0); });
      }
      report_failure_of([&] { mine.rethrow_pending_exception(); });
    }
    for (long i = completed; i < mine.private_outstanding_work; ++i) scheduler_.work_started();
    for (long i = mine.private_outstanding_work; i < completed; ++i) scheduler_.work_finished();
    scheduler_.post_deferred_completions(mine.private_op_queue);
  }
#else
  static void run_and_complete(auto& step, bool /*may_defer*/) noexcept { report_failure_of(step); }
#endif

  static inline thread_local const InlineCompletions* running_ = nullptr;

  net::detail::io_context_impl& scheduler_;
};

}  // namespace WEFT_ASIO_FLAVOUR
}  // namespace weft::detail
