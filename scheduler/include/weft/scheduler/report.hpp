// What weft says when there is no caller to throw to.
#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <weft/scheduler/compiler.hpp>

namespace weft::detail {

/// `text` in double quotes, with quotes, backslashes and control characters escaped, so that it stays on one line.
std::string quoted(std::string_view text);

/// Prints "weft: unhandled failure in WHERE: TYPE: MESSAGE" on standard error.
void print_failure(std::string_view where, const std::exception_ptr& failure) noexcept;

/// Prints the message and aborts: for misuse in a destructor, where going on would hang or corrupt memory.
[[noreturn]] void fatal(const char* message) noexcept;

}  // namespace weft::detail
