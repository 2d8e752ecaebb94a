// Oracle.kt's counterpart, on weft's public API. Lane A is Dispatchers::Main, and lane B is Dispatchers::IO.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <vector>
#include <weft/builders/scope.hpp>
#include <weft/sync/channel.hpp>
#include <weft/sync/mutex.hpp>
#include <weft/test.hpp>

#include "program.hpp"

namespace weft::conformance {

/// What a program throws: its message is the OUTCOME.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The OUTCOME of the trace.
std::string describe(const Outcome& outcome);

/// A statement's name and its first argument, as most lines of the trace begin.
std::string head(const Node& statement);

/// One run of one program.
class Interpreter {
 public:
  /// The trace of the program, which must outlive the call.
  static std::vector<std::string> trace_of(const Program& program);

  /// Runs the statements of a BODY.
  Task<> block(Scope& scope, const Node& body);
  /// The same as a block for a builder, which gives it a new scope.
  auto scoped(const Node& body) {
    return [this, &body](Scope& scope) { return block(scope, body); };
  }

  /// Adds a line to the trace.
  void note(const std::string& text);
  Context context(const Node& spec);
  const char* lane() const;

  std::map<int, Job> jobs;
  std::map<int, Deferred<int>> deferreds;
  std::vector<Channel<int>> channels;
  Mutex mutex;
  Semaphore semaphore{2};

 private:
  Interpreter() = default;

  std::vector<std::string> run(const Program& program);
  ExceptionHandler handler(int id);

  std::vector<std::string> trace_;

 public:
  test::TestScheduler scheduler;  // Last, since the coroutines that it unwinds use the rest.
};

/// A statement is an array: its name, then its arguments.
using Statement = Task<> (*)(Interpreter& run, Scope& scope, const Node& statement);
using Statements = std::map<std::string, Statement>;

/// Builders, scopes, cancellation, failures, timeouts and callbacks.
Statements job_statements();
/// Channels, select and locks.
Statements sync_statements();

}  // namespace weft::conformance
