// An interceptor that logs each resumption on its way to the real dispatcher.
#include <iostream>
#include <string>
#include <weft/weft.hpp>

namespace {

using weft::Dispatchers, weft::Name, weft::Scope, weft::Task;

class Logging final : public weft::Interceptor {
 public:
  using Interceptor::Interceptor;

  void dispatch(weft::DispatchedTask& task) override {
    const weft::Context context = task.context();
    const Name* name = context.get<Name>();
    std::cout << "  [dispatch " << (name != nullptr ? name->value : "unnamed") << "]\n";
    Interceptor::dispatch(task);  // Last: the task may have run, and be gone, when this returns.
  }
};

Task<> child() {
  std::cout << "child starts\n";
  co_await weft::yield();
  std::cout << "child is back from yield\n";
  // Resumed before it has suspended, so there is nothing to intercept.
  const int value = co_await weft::suspend_coroutine<int>([](weft::Continuation<int> next) { next.resume(42); });
  std::cout << "child got " << value << " with no dispatch\n";
}

}  // namespace

int main() {
  weft::MainLoop loop;
  const weft::Dispatcher logged = weft::make_dispatcher<Logging>(Dispatchers::Main);
  loop.run(weft::with_context(logged + Name{"parent"}, [](Scope& scope) -> Task<> {
    std::cout << "parent starts\n";
    co_await scope.launch(Name{"child"}, child()).join();
    std::cout << "parent has joined the child\n";
  }));
}

// Output:
//   [dispatch parent]
// parent starts
//   [dispatch child]
// child starts
//   [dispatch child]
// child is back from yield
// child got 42 with no dispatch
//   [dispatch parent]
// parent has joined the child
