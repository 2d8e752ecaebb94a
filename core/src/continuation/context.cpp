#include <algorithm>
#include <weft/continuation/context.hpp>

namespace weft {
namespace detail {

void Elements::add(Ref<const ElementBox> box) {
  has_thread_locals = has_thread_locals || box->installs_thread_local;
  boxes.push_back(std::move(box));
  if (name == nullptr && boxes.back()->key == typeid(Name)) name = boxes.back().get();
}

const ElementBox* Elements::find(const std::type_info& key) const noexcept {
  const auto box = std::ranges::find_if(boxes, [&](const auto& each) { return each->key == key; });
  return box != boxes.end() ? box->get() : nullptr;
}

Ref<const Elements> Elements::merge(const Elements* left, const Elements* right) {
  if (left == nullptr || left == right) return Ref(right);
  if (right == nullptr) return Ref(left);
  Ref<const Elements> merged = extend(*left, *right);
  merged->keep_borrowed();
  return merged;
}

Ref<const Elements> Elements::extend(const Elements& left, const Elements& right) {
  auto merged = make_ref<Elements>();
  merged->boxes.reserve(left.boxes.size() + right.boxes.size());
  for (const auto& box : left.boxes) {
    if (right.find(box->key) == nullptr) merged->add(Ref<const ElementBox>::adopt(box.get()));
  }
  merged->group.fill(left.group.get());
  merged->borrowed_ = merged->boxes.size();
  merged->borrows_group_ = true;
  for (const auto& box : right.boxes) merged->add(box);
  return merged;
}

void Elements::keep_borrowed() const noexcept {
  for (std::size_t i = 0; i != borrowed_; ++i) boxes[i]->retain();
  if (group) group->retain();
  borrowed_ = 0;
  borrows_group_ = false;
}

Elements::~Elements() {
  for (std::size_t i = 0; i != borrowed_; ++i) boxes[i].leak();
  if (borrows_group_) group.leak();
}

ContextParts parts_with(Ref<const ElementBox> box) {
  auto elements = make_ref<Elements>();
  elements->add(std::move(box));
  return {.dispatcher = {}, .elements = std::move(elements), .job = {}};
}

void remove_element(ContextParts& parts, const std::type_info& key) {
  if (!parts.elements || parts.elements->find(key) == nullptr) return;
  auto rest = make_ref<Elements>();
  for (const auto& box : parts.elements->boxes) {
    if (box->key != key) rest->add(box);
  }
  parts.elements = rest->boxes.empty() ? Ref<Elements>() : std::move(rest);
}

}  // namespace detail

std::vector<Context> Context::split() const {
  std::vector<Context> parts;
  if (parts_.elements) {
    for (const auto& box : parts_.elements->boxes) parts.push_back(Context(detail::parts_with(box)));
  }
  if (parts_.job) parts.push_back(Context(detail::ContextParts{.dispatcher = {}, .elements = {}, .job = parts_.job}));
  if (parts_.dispatcher) {
    parts.push_back(Context(detail::ContextParts{.dispatcher = parts_.dispatcher, .elements = {}, .job = {}}));
  }
  return parts;
}

Context operator+(const Context& left, const Context& right) {
  const detail::ContextParts& a = detail::parts_of(left);
  const detail::ContextParts& b = detail::parts_of(right);
  return detail::Access<Context>::make({.dispatcher = b.dispatcher ? b.dispatcher : a.dispatcher,
                                        .elements = detail::Elements::merge(a.elements.get(), b.elements.get()),
                                        .job = b.job ? b.job : a.job});
}

}  // namespace weft
