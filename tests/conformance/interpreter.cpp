#include "interpreter.hpp"

namespace weft::conformance {
namespace {

Statement statement_named(const std::string& name) {
  static const Statements statements = [] {
    Statements all = job_statements();
    all.merge(sync_statements());
    return all;
  }();
  const auto found = statements.find(name);
  if (found == statements.end()) throw std::invalid_argument("unknown statement " + name);
  return found->second;
}

Dispatcher dispatcher_named(const std::string& name) {
  if (name == "A") return Dispatchers::Main;
  if (name == "B") return Dispatchers::IO;
  if (name == "immediate") return Dispatchers::Main.immediate();
  if (name == "unconfined") return Dispatchers::Unconfined;
  throw std::invalid_argument("unknown dispatcher " + name);
}

Overflow overflow_named(const std::string& name) {
  if (name == "suspend") return Overflow::Suspend;
  if (name == "drop_oldest") return Overflow::DropOldest;
  if (name == "drop_latest") return Overflow::DropLatest;
  throw std::invalid_argument("unknown overflow " + name);
}

}  // namespace

std::string head(const Node& statement) { return statement[0].text + " " + std::to_string(statement[1].number); }

std::string describe(const Outcome& outcome) {
  if (!outcome.is_failure()) return outcome.ok() ? "ok" : "cancelled";
  try {
    std::rethrow_exception(outcome.failure());
  } catch (const Failure& failure) {
    return failure.what();
  } catch (const TimeoutError&) {
    return "timeout";
  } catch (const ChannelClosed&) {
    return "closed";
  } catch (const std::exception& error) {
    return std::string("unexpected: ") + error.what();
  }
}

std::vector<std::string> Interpreter::trace_of(const Program& program) {
  Interpreter interpreter;
  std::vector<std::string> trace = interpreter.run(program);
  interpreter.jobs.clear();
  interpreter.deferreds.clear();
  interpreter.scheduler.take_unhandled();  // The failures that nobody awaited.
  try {
    interpreter.scheduler.finish();
  } catch (const std::exception& error) {
    if (trace == program.trace) trace.emplace_back(error.what());  // Else the trace says more.
  }
  return trace;
}

std::vector<std::string> Interpreter::run(const Program& program) {
  for (const Node& spec : program.channels.items) {
    channels.emplace_back(spec[0].number == -1 ? unlimited : Capacity(spec[0].number), overflow_named(spec[1].text));
  }
  const Job root = global_scope().launch(Dispatchers::Main + handler(0), scoped(program.body));
  root.on_completion([this](const Outcome& outcome) { note("end " + describe(outcome)); });
  scheduler.run_until_idle();
  if (!root.is_completed()) {
    note("stuck");
    scheduler.call_after({}, [&] { root.cancel(); });
    scheduler.run_until_idle();
  }
  for (const UnhandledFailure& failure : scheduler.take_unhandled()) note(test::Unhandled(failure).what());
  return trace_;
}

Task<> Interpreter::block(Scope& scope, const Node& body) {
  for (const Node& statement : body.items) co_await statement_named(statement[0].text)(*this, scope, statement);
}

void Interpreter::note(const std::string& text) {
  trace_.push_back(std::to_string(scheduler.now() / std::chrono::milliseconds(1)) + " " + text);
}

Context Interpreter::context(const Node& spec) {
  Context parts;
  if (const Node* on = spec.find("on")) parts = parts + dispatcher_named(on->text);
  if (const Node* name = spec.find("name")) parts = parts + Name(name->text);
  if (const Node* id = spec.find("handler")) parts = parts + handler(id->number);
  return parts;
}

ExceptionHandler Interpreter::handler(int id) {
  return ExceptionHandler([this, id](const Context& /*context*/, const std::exception_ptr& failure) {
    note("unhandled " + std::to_string(id) + " " + describe(Result<>::from_exception(failure)));
  });
}

const char* Interpreter::lane() const {
  const std::string& thread = scheduler.current_thread();
  return thread == "Main" ? "A" : thread == "IO" ? "B" : "-";
}

}  // namespace weft::conformance
