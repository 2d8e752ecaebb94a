#include <cxxabi.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <typeinfo>
#include <weft/scheduler/report.hpp>

namespace weft::detail {
namespace {

std::string current_exception_type() {
  const char* mangled = abi::__cxa_current_exception_type()->name();
  const std::unique_ptr<char, decltype(&std::free)> name(abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr),
                                                         &std::free);
  return name ? name.get() : mangled;
}

std::string describe(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    return current_exception_type() + ": " + quoted(error.what());
  } catch (...) {
    return current_exception_type();
  }
}

}  // namespace

std::string quoted(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7f) {
      std::array<char, 5> escape{};
      std::snprintf(escape.data(), escape.size(), "\\x%02x", byte);
      out += escape.data();
      continue;
    }
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  return out + '"';
}

void print_failure(std::string_view where, const std::exception_ptr& failure) noexcept {
  try {
    std::fputs(("weft: unhandled failure in " + std::string(where) + ": " + describe(failure) + "\n").c_str(), stderr);
  } catch (const std::bad_alloc&) {
    std::fputs("weft: unhandled failure, and no memory to describe it\n", stderr);
  }
}

void fatal(const char* message) noexcept {
  std::fprintf(stderr, "weft: %s\n", message);
  std::abort();
}

}  // namespace weft::detail
