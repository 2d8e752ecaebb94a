#include <algorithm>
#include <weft/test.hpp>

namespace weft::test {
namespace {

std::string with_list(std::string message, const std::vector<std::string>& waiting) {
  const std::size_t shown = std::min<std::size_t>(waiting.size(), 50);
  if (shown != 0) message += " Still waiting:";
  for (std::size_t i = 0; i < shown; ++i) message += "\n  " + waiting[i];
  if (shown < waiting.size()) message += "\n  and " + std::to_string(waiting.size() - shown) + " more";
  return message;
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

Stalled::Stalled(const std::string& reason, std::vector<std::string> waiting)
    : std::runtime_error(with_list("weft: " + reason, waiting)),
      waiting_(std::make_shared<std::vector<std::string>>(std::move(waiting))) {}

Unhandled::Unhandled(const UnhandledFailure& failure)
    : std::runtime_error(message_for(failure)), cause_(failure.exception) {}

}  // namespace weft::test
