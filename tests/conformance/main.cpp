// weft-conformance FILE...: runs each recorded program on weft, and compares its trace with Kotlin's.
#include <algorithm>
#include <fstream>
#include <iostream>
#include <span>

#include "interpreter.hpp"

namespace {

using weft::conformance::Interpreter;
using weft::conformance::Program;

/// Empty if the record passes.
std::string problem_with(const std::string& record) {
  try {
    const Program program = weft::conformance::parse_program(record);
    const std::vector<std::string> trace = Interpreter::trace_of(program);
    if (trace == program.trace) return "";
    const auto [kotlin, ours] = std::ranges::mismatch(program.trace, trace);
    return "line " + std::to_string(ours - trace.begin() + 1) + " of the trace differs" +
           "\n  Kotlin: " + (kotlin != program.trace.end() ? *kotlin : "(nothing)") +
           "\n  weft:   " + (ours != trace.end() ? *ours : "(nothing)");
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    std::cerr << "usage: weft-conformance FILE...\n";
    return 2;
  }
  int passed = 0;
  int failed = 0;
  for (const char* path : std::span(argv + 1, argv + argc)) {
    std::ifstream file(path);
    int number = 0;
    for (std::string record; std::getline(file, record);) {
      ++number;
      const std::string problem = problem_with(record);
      ++(problem.empty() ? passed : failed);
      if (!problem.empty()) std::cout << path << ':' << number << ": " << problem << "\n  " << record << '\n';
    }
    if (number == 0 || file.bad()) {
      ++failed;
      std::cout << path << ": cannot be read, or holds no program\n";
    }
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return failed == 0 ? 0 : 1;
}
