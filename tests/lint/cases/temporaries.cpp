#include "common.hpp"
#include "library.hpp"

namespace temporaries {

Task<> with_default(const std::string& text = "default");
Task<> by_rvalue(std::string&& text);
Task<> by_list(std::initializer_list<int> numbers);
Task<> by_number(const long& number);
Task<> by_callback(const std::function<void()>& callback);
Task<> owns_default(std::string text = "default");

template <class T>
Task<> generic(const T& value) {
  co_return use(value);
}

void launches_it(Scope& scope, const std::string& text) { scope.launch(by_reference(text)); }

void wrong_when_launched(Scope& scope, int& number, Task<> (*pointer)(const std::string&),
                         const std::function<Task<>(const std::string&)>& handler) {
  scope.launch(by_reference("converted"));  // finds: dangling-argument
  scope.async(by_reference(make_text()));  // finds: dangling-argument
  scope.launch(by_reference(make_text() + "!"));  // finds: dangling-argument
  scope.launch(with_default());  // finds: dangling-argument
  scope.launch(by_rvalue(make_text()));  // finds: dangling-argument
  scope.launch(by_view(make_text()));  // finds: dangling-argument
  scope.launch(by_view(make_text().c_str()));  // finds: dangling-argument
  scope.launch(by_span(make_numbers()));  // finds: dangling-argument
  scope.launch(by_list({1, 2}));  // finds: dangling-argument
  scope.launch(by_number(number));  // finds: dangling-argument
  scope.launch(by_callback([] {}));  // finds: dangling-argument
  scope.launch(generic(42));  // finds: dangling-argument
  scope.launch(Service().run());  // finds: dangling-argument
  scope.launch(pointer("converted"));  // finds: dangling-argument
  scope.launch(handler("converted"));  // finds: dangling-argument
  scope.launch(weft::with_timeout(1s, by_reference("converted")));  // finds: dangling-argument
  scope.launch([] { return by_reference("converted"); });  // finds: dangling-argument returned
  scope.launch(library::keeps("converted"));  // finds: dangling-argument
  launches_it(scope, "converted");  // finds: dangling-argument
}

struct Keeper {
  Keeper() : task(by_reference("converted")) {}  // finds: dangling-argument
  Task<int> task;
};

Task<> wrong_when_stored(Scope& scope, Keeper& keeper, const std::vector<std::string>& names) {
  auto task = by_reference("converted");  // finds: dangling-argument stored
  scope.launch(std::move(task));
  task = by_reference("converted");  // finds: dangling-argument
  keeper.task = by_view(make_text());  // finds: dangling-argument
  auto both = weft::await_all(by_value("kept"), by_reference("converted"));  // finds: dangling-argument
  std::optional<Task<int>> maybe = by_reference("converted");  // finds: dangling-argument
  std::vector<Task<int>> tasks;
  tasks.push_back(by_reference("converted"));  // finds: dangling-argument
  tasks.emplace_back(by_reference(make_text()));  // finds: dangling-argument
  for (const std::string& name : names) {
    const std::string path = "/" + name;
    tasks.push_back(by_reference(path));  // finds: dangling-argument 'path'
    tasks.push_back(by_reference(name));
    tasks.push_back(by_value(path));
  }
  co_await weft::await_all(std::move(tasks));
}

Task<int> wrong_when_returned(std::string text) {
  return by_reference(text);  // finds: dangling-argument 'text'
}

Task<int> copies_first(const std::string& text) { return by_value(text); }
Task<int> forwards(const std::string& text) { return by_reference(text); }

Task<> right(Scope& scope) {
  co_await by_reference("converted");
  const int size = co_await by_view(make_text());
  auto [first, second] = co_await weft::await_all(by_reference("a"), by_reference(make_text()));
  auto result = co_await weft::attempt(weft::with_timeout(1s, with_default()));
  const int blocked = weft::run_blocking(by_reference("converted"));
  scope.launch(by_value("converted"));
  scope.launch(owns_default());
  scope.launch(library::copies_first("converted"));
  scope.launch(copies_first("converted"));
  scope.launch([text = make_text()] { return by_reference(text); });
  scope.launch([]() -> Task<int> { co_return co_await by_reference("converted"); });
  const std::string& extended = make_text();
  auto task = forwards(extended);
  {
    const std::string inner = make_text();
    task = by_reference(inner);
    co_await std::move(task);
  }
  co_return use(size, first, second, result, blocked);
}

void wrong_through_a_plain_function(Scope& scope) {
  scope.launch(forwards("converted"));  // finds: dangling-argument
}

Task<> called_lambdas(Scope& scope, int& count, std::string name) {
  scope.launch([name]() -> Task<> { co_return use(name); }());  // finds: temporary-closure
  scope.launch([&]() -> Task<> { co_return use(count); }());  // finds: temporary-closure
  auto task = [name]() -> Task<> { co_return use(name); }();  // finds: temporary-closure
  auto invoked = std::invoke([name]() -> Task<> { co_return use(name); });  // finds: temporary-closure
  auto plain = [name] { return by_reference(name); }();  // finds: temporary-closure

  scope.launch([name]() -> Task<> { co_return use(name); });
  scope.launch([](std::string own) -> Task<> { co_return use(own); }(name));
  scope.launch([name] { return by_value(name); }());
  co_await [name]() -> Task<> { co_return use(name); }();
  co_await weft::await_all([&]() -> Task<> { co_return use(name); }(), increment(count));
  auto named = [name]() -> Task<> { co_return use(name); };
  auto later = named();
  co_await std::move(later);
}

struct Widget {
  Task<> refresh() {
    return [this]() -> Task<> { co_return use(count); }();  // finds: temporary-closure
  }
  int count = 0;
};

}  // namespace temporaries
