#include "common.hpp"

namespace short_circuits {

Task<int> load();
Task<bool> ready();

Task<int> wrong(bool needed, int total, std::string text, const Service* service) {
  use(needed ? co_await load() : 0);  // finds: gcc-short-circuit
  use(needed && co_await ready());  // finds: gcc-short-circuit
  use(needed || co_await ready());  // finds: gcc-short-circuit
  total += needed ? co_await load() : 0;  // finds: gcc-short-circuit
  text = needed ? std::to_string(co_await load()) : std::string();  // finds: gcc-short-circuit
  while (needed && co_await ready()) use();  // finds: gcc-short-circuit
  if (needed && co_await ready() && total > 0) use();  // finds: gcc-short-circuit
  if (co_await ready() || make_text().empty()) use();  // finds: gcc-short-circuit
  co_await weft::delay(service != nullptr && service->text.substr(1).empty() ? 1s : 2s);  // finds: gcc-short-circuit
  co_return needed ? co_await load() : 0;  // finds: gcc-short-circuit
}

Task<int> right(bool needed, int total) {
  const int value = needed ? co_await load() : 0;
  const bool both = needed && co_await ready();
  total = needed ? co_await load() : total > 0 ? 1 : co_await load();
  if (needed) total = both ? co_await load() : 0;
  if (needed && both && !co_await ready()) use();
  if (!(needed || co_await ready())) use();
  while (co_await ready() && needed) use();
  use(co_await ready() ? 1 : 2);
  use(needed ? 1 : 2, co_await load());
  use(needed && make_text().empty());
  co_await (needed ? load() : by_value("text"));
  co_await by_value(needed ? make_text() : std::string("text"));
  co_await weft::coroutine_scope([&] { return needed && make_text().empty(); });
  co_return value;
}

}  // namespace short_circuits
