#pragma once

#include <source_location>
#include <utility>
#include <weft/builders/scope.hpp>

namespace weft {
namespace detail {

/// Runs `block` as a job with no parent, and gives its value or throws its failure.
template <class B, class WaitFor>
BlockValue<B> run_root(const Context& context, B block, std::source_location site, WaitFor wait_for,
                       KindBits kind = {}) {
  const auto job = Access<Scope>::spawn_lazy(global_scope(), context, std::move(block), kind, site);
  wait_for(*job);
  if (job->is_cancelled()) Result<>::from_exception(job->observe_failure()).rethrow();
  return std::exchange(job->result, {}).value();
}

/// The calling thread's event loop for run_blocking(). Nested calls share the outermost one's, as in Kotlin.
class BlockingLoop {
 public:
  BlockingLoop();
  BlockingLoop(const BlockingLoop&) = delete;
  BlockingLoop& operator=(const BlockingLoop&) = delete;
  ~BlockingLoop();

  /// `context`, on this loop unless it names a dispatcher. Throws std::logic_error if that one needs this thread, or
  /// the pool's poller does.
  Context context_for(const Context& context);
  /// After that: the kind of the job.
  KindBits kind() const noexcept { return group_ ? JobCore::kGrouped : KindBits{}; }
  /// Starts the job, and runs the loop until it has completed.
  void run(JobCore& job) const noexcept;

 private:
  Dispatcher dispatcher_;
  bool outermost_;
  Ref<Shared> group_;  // Null if this thread holds nothing that the job could need.
};

}  // namespace detail

/// The bridge from plain code: runs the block and its children, blocking the calling thread until all have ended, and
/// gives the block's value or throws the first failure. Unless `context` names a dispatcher, they run on this thread,
/// first in first out. A worker that calls this runs the block's tasks for its own pool or view meanwhile, and gives
/// up its CPU permit when it has none.
template <class B>
detail::BlockValue<B> run_blocking(const Context& context, B block,
                                   std::source_location site = std::source_location::current()) {
  detail::BlockingLoop loop;
  const Context full = loop.context_for(context);
  return detail::run_root(full, std::move(block), site, [&](detail::JobCore& job) { loop.run(job); }, loop.kind());
}

template <class B>
detail::BlockValue<B> run_blocking(B block, std::source_location site = std::source_location::current()) {
  return run_blocking(Context(), std::move(block), site);
}

}  // namespace weft
