// A program that names nothing of the probes or the trace, for the tests of WEFT_TRACE.
#include <filesystem>
#include <weft/builders/run_blocking.hpp>

namespace {

void run_named(const char* name) {
  weft::run_blocking(weft::Name{name}, [] {});
}

const struct Static {
  Static() { run_named("before main"); }
  ~Static() { run_named("after main"); }
} kStatic;

}  // namespace

int main() {
  std::filesystem::current_path("/");
  run_named("in main");
}
