#include <memory>

#include "harness.hpp"

namespace weft {
namespace {

using namespace support;

struct RequestId : ContextElement {
  explicit RequestId(int number) : value(number) {}
  int value;
};

TEST(Context, TheRightSideWinsAndNeitherSideChanges) {
  const Context left = Name("left") + RequestId(1) + Dispatchers::IO;
  const Context both = left + (Dispatchers::Default + Name("right"));
  EXPECT_EQ(both.get<Name>()->value, "right");
  EXPECT_EQ(both.get<RequestId>()->value, 1);
  EXPECT_EQ(both.get<Dispatcher>(), Dispatchers::Default);
  EXPECT_EQ(left.get<Name>()->value, "left");
  EXPECT_EQ(left.get<Dispatcher>(), Dispatchers::IO);
}

template <int N>
struct Numbered : ContextElement {};

TEST(Context, HoldsManyElements) {
  const Context many = Numbered<1>() + Numbered<2>() + Name("old") + Numbered<3>() + Numbered<4>() + Name("new");
  EXPECT_EQ(many.fold(0, [](int count, const Context& /*part*/) { return count + 1; }), 5);
  EXPECT_EQ(many.minus<Numbered<2>>().get<Name>()->value, "new");
  EXPECT_NE(many.minus<Name>().get<Numbered<4>>(), nullptr);
}

TEST(Context, ACopySharesItsElements) {
  const Context original = Name("n") + RequestId(1);
  EXPECT_EQ((original + Dispatchers::IO).get<Name>(), original.get<Name>());
}

TEST(Context, MinusRemovesOnePart) {
  const Context all = Name("n") + RequestId(1) + Dispatchers::IO;
  EXPECT_EQ(all.minus<Name>().get<Name>(), nullptr);
  EXPECT_EQ(all.minus<Name>().minus<Name>().get<RequestId>()->value, 1);
  EXPECT_FALSE(all.minus<Dispatcher>().get<Dispatcher>());
  EXPECT_TRUE(all.minus<Name>().minus<RequestId>().minus<Dispatcher>().empty());
}

TEST(Context, FoldVisitsElementsInOrderAndTheDispatcherLast) {
  const Context context = Dispatchers::IO + Name("old") + RequestId(1) + Name("new");
  const auto describe = [](std::string text, const Context& part) {
    if (const Name* name = part.get<Name>()) return text += name->value + " ";
    return text += part.get<Dispatcher>() ? "dispatcher" : "id ";
  };
  EXPECT_EQ(context.fold(std::string(), describe), "id new dispatcher");
}

TEST(Context, IsInheritedAndOverriddenByChildren) {
  run(Name("parent") + RequestId(1), [](Scope& scope) -> Task<> {
    const Context own = co_await current_context();
    EXPECT_EQ(own.get<Job>(), scope.job());
    Context childs;
    const Job child = scope.launch(RequestId(2), Body([&](Scope&) -> Task<> { childs = co_await current_context(); }));
    co_await child.join();
    EXPECT_EQ(childs.get<Name>()->value, "parent");
    EXPECT_EQ(childs.get<RequestId>()->value, 2);
    EXPECT_EQ(childs.get<Dispatcher>(), own.get<Dispatcher>());
    EXPECT_EQ(childs.get<Job>(), child);
  });
}

struct Held : ContextElement {
  explicit Held(std::shared_ptr<int> given) : value(std::move(given)) {}
  std::shared_ptr<int> value;
};

TEST(Context, KeepsInheritedElementsForAsLongAsACopyOfItLives) {
  for (const bool copies : {false, true}) {
    auto value = std::make_shared<int>(7);
    const std::weak_ptr<int> watch = value;
    Context copy;
    run(Held(std::move(value)), [&](Scope& scope) -> Task<> {
      const Body inner = [&](Scope&) -> Task<> {
        if (copies) copy = co_await with_context(Name("inner"), current_context());
      };
      co_await scope.launch(RequestId(1), inner).join();
    });
    EXPECT_EQ(watch.expired(), !copies);
    if (copies) {
      EXPECT_EQ(*(copy + RequestId(2)).get<Held>()->value, 7);
    }
    copy = {};
    EXPECT_TRUE(watch.expired());
  }
}

TEST(Context, OfGlobalScopeIsDefaultAlone) {
  EXPECT_EQ(global_scope().context().get<Dispatcher>(), Dispatchers::Default);
  EXPECT_TRUE(global_scope().context().minus<Dispatcher>().empty());
}

}  // namespace
}  // namespace weft
