#pragma once

#include <source_location>
#include <utility>
#include <weft/builders/scope.hpp>

namespace weft {
namespace detail {

/// Runs `block` as a job with no parent, and gives its value or throws its failure.
template <class B, class WaitFor>
BlockValue<B> run_root(const Context& context, B block, std::source_location site, WaitFor wait_for) {
  const auto job = global_scope().async(context, Start::Lazy, std::move(block), site);
  wait_for(job.core());
  auto& core = static_cast<ResultJob<BlockValue<B>>&>(job.core());
  if (core.is_cancelled()) Result<>::from_exception(core.observe_failure()).rethrow();
  return std::exchange(core.result, {}).value();
}

/// The calling thread's event loop for run_blocking(). Nested calls share the outermost one's, as in Kotlin.
class BlockingLoop {
 public:
  BlockingLoop();
  BlockingLoop(const BlockingLoop&) = delete;
  BlockingLoop& operator=(const BlockingLoop&) = delete;
  ~BlockingLoop();

  /// `context`, on this loop unless it names a dispatcher. Throws std::logic_error if that one needs this thread.
  Context context_for(const Context& context) const;
  /// Starts the job, and runs the loop until it has completed.
  void run(JobCore& job) const noexcept;

 private:
  Dispatcher dispatcher_;
  bool outermost_;
};

}  // namespace detail

/// The bridge from plain code: runs the block and its children, blocking the calling thread until all have ended, and
/// gives the block's value or throws the first failure. Unless `context` names a dispatcher, they run on this thread,
/// first in first out. A worker that calls this gives up its CPU permit meanwhile.
template <class B>
auto run_blocking(const Context& context, B block, std::source_location site = std::source_location::current()) {
  const detail::BlockingLoop loop;
  return detail::run_root(loop.context_for(context), std::move(block), site,
                          [&](detail::JobCore& job) { loop.run(job); });
}

template <class B>
auto run_blocking(B block, std::source_location site = std::source_location::current()) {
  return run_blocking(Context(), std::move(block), site);
}

}  // namespace weft
