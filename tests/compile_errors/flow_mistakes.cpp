// As mistakes.cpp, for flows.
#include <memory>
#include <string>
#include <string_view>
#include <weft/flow.hpp>
#include <weft/sync.hpp>

namespace flows = weft::flows;

weft::Task<> use_flow(weft::Flow<int> numbers) {
#if defined(NO_PARENTHESES)
  co_await numbers | flows::count();
#elif defined(WRONG_MAP)
  co_await (numbers | flows::map([](const std::string& text) { return text; })).collect();
#elif defined(MUTABLE_FILTER)
  co_await (numbers | flows::filter([seen = 0](int) mutable { return ++seen > 1; })).collect();
#elif defined(WRONG_FOLD)
  static_cast<void>(co_await (numbers | flows::fold(0, [](int number) { return number; })));
#elif defined(TRUNCATING_FOLD)
  static_cast<void>(co_await (numbers | flows::fold(0, [](auto sum, int number) { return sum + (number / 2.0); })));
#elif defined(TRUNCATING_FLOW_OF)
  co_await weft::flow_of(1, 2.5).collect();
#elif defined(DANGLING_FLOW_OF)
  co_await weft::flow_of(std::string_view("a"), std::string("b")).collect();
#elif defined(DANGLING_SELECT)
  co_await weft::select(weft::on_timeout({}, [] { return std::string("a"); }),
                        weft::on_timeout({}, [] { return std::string_view("b"); }));
#elif defined(WRONG_COLLECT)
  co_await numbers.collect([] {});
#elif defined(WRONG_FLOW_BLOCK)
  co_await weft::flow<int>([]() -> weft::Task<> { co_return; }).collect();
#elif defined(MOVE_ONLY_STATE)
  const weft::MutableStateFlow<std::unique_ptr<int>> state{nullptr};
#else
  co_await (numbers | flows::count());
#endif
}
