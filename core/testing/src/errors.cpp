#include <algorithm>
#include <weft/test.hpp>

namespace weft::test {
namespace {

std::string cut_short(const std::string& dump) {
  constexpr std::ptrdiff_t kMostLines = 200;
  const std::ptrdiff_t lines = std::ranges::count(dump, '\n');
  std::size_t end = 0;
  for (std::ptrdiff_t line = 0; line < std::min(lines, kMostLines); ++line) end = dump.find('\n', end) + 1;
  if (lines <= kMostLines) return dump.substr(0, end - 1);
  return dump.substr(0, end) + "and " + std::to_string(lines - kMostLines) + " more lines";
}

std::string message_for(const UnhandledFailure& failure) {
  const std::string where =
      failure.site.line() != 0 ? detail::describe_coroutine(failure.name, failure.site) : "a task";
  const std::string start = "weft: unhandled failure in " + where + ": ";
  try {
    std::rethrow_exception(failure.exception);
  } catch (const std::exception& error) {
    return start + detail::quoted(error.what());
  } catch (...) {
    return start + "not a std::exception";
  }
}

}  // namespace

Stalled::Stalled(const std::string& reason, std::string dump)
    : std::runtime_error("weft: " + reason + '\n' + cut_short(dump)),
      dump_(std::make_shared<std::string>(std::move(dump))) {}

Unhandled::Unhandled(const UnhandledFailure& failure)
    : std::runtime_error(message_for(failure)), cause_(failure.exception) {}

}  // namespace weft::test
