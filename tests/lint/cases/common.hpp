// What the cases share. They are parsed, never built. A line that weft-lint must report ends in `// finds: CHECK`.
#pragma once

#include <array>
#include <functional>
#include <latch>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include <weft/interop/future.hpp>
#include <weft/sync.hpp>
#include <weft/weft.hpp>

using namespace std::chrono_literals;
using weft::Scope, weft::Task;

template <class... Ts>
void use(const Ts&... values);
std::string make_text();
std::vector<int> make_numbers();

Task<int> by_value(std::string text);
Task<int> by_reference(const std::string& text);
Task<int> by_view(std::string_view text);
Task<int> by_views(std::vector<std::string_view> texts);
Task<int> by_span(std::span<const int> numbers);
Task<int> by_pointer(const int* number);
Task<> increment(int& number);

struct Service {
  Task<> run();
  static Task<> run_alone();
  const std::string& name() const { return text; }
  std::string text;
};
