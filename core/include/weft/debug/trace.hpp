// A timeline of every coroutine's runs, for Perfetto. See docs/observing.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <weft/scheduler/compiler.hpp>

namespace weft {

struct TraceOptions {
  /// The most bytes that recorded events take, at least 1 MiB. Past it, the oldest are dropped.
  std::size_t memory_limit = std::size_t{32} << 20;
};

struct TraceSummary {
  std::uint64_t events = 0;   ///< Those that the file was made from.
  std::uint64_t dropped = 0;  ///< Those that there was no room for.
};

/// Records what the coroutines of the process do, from its construction until stop(), and then writes a file in the
/// Trace Event JSON format. With WEFT_TRACE=FILE in its environment, a program has one from its start to its exit.
class [[nodiscard("it records only while it exists")]] Trace {
 public:
  /// Throws std::system_error if `path` cannot be written, std::invalid_argument for too small a limit, and what the
  /// constructor of Probes throws. What the file holds stays until stop().
  explicit Trace(const std::string& path, const TraceOptions& options = {});
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  /// Unless stop() has been called, calls it, and prints a failure or the number of dropped events on standard error.
  ~Trace();

  /// Stops recording and writes the file. If it cannot, it throws std::system_error and keeps the events, so it may be
  /// called again. From any one thread or coroutine.
  TraceSummary stop();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace weft
