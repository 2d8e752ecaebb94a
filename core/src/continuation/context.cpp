#include <weft/continuation/context.hpp>
#include <weft/scheduler/pool_allocator.hpp>

namespace weft {
namespace detail {

using BoxAllocator = PoolAllocator<const ElementBox*>;

Elements::Elements(std::size_t room) : boxes_(room <= kFew ? few_ : BoxAllocator().allocate(room)), room_(room) {}

Elements::~Elements() {
  for (const ElementBox* box : boxes().subspan(borrowed_)) box->release();
  if (borrows_group_) group.leak();
  if (boxes_ != few_) BoxAllocator().deallocate(boxes_, room_);
}

void Elements::add(Ref<const ElementBox> box) noexcept {
  has_thread_locals = has_thread_locals || box->installs_thread_local;
  if (box->is_name) name = box.get();
  boxes_[size_++] = box.leak();
}

const ElementBox* Elements::find(const std::type_info& key) const noexcept {
  for (const ElementBox* box : boxes()) {
    if (box->key == key) return box;
  }
  return nullptr;
}

Ref<const Elements> Elements::merge(const Elements* left, const Elements* right) {
  if (left == nullptr || left == right) return Ref(right);
  if (right == nullptr) return Ref(left);
  Ref<const Elements> merged = extend(*left, *right);
  merged->keep_borrowed();
  return merged;
}

Ref<const Elements> Elements::extend(const Elements& left, const Elements& right) {
  auto merged = make_ref<Elements>(left.size_ + right.size_);
  for (const ElementBox* box : left.boxes()) {
    const bool is_replaced = box->is_name ? right.name != nullptr : right.find(box->key) != nullptr;
    if (!is_replaced) merged->add(Ref<const ElementBox>::adopt(box));
  }
  merged->group.fill(left.group.get());
  merged->borrowed_ = merged->size_;
  merged->borrows_group_ = true;
  for (const ElementBox* box : right.boxes()) merged->add(Ref(box));
  return merged;
}

void Elements::keep_borrowed() const noexcept {
  for (const ElementBox* box : boxes().first(borrowed_)) box->retain();
  if (group) group->retain();
  borrowed_ = 0;
  borrows_group_ = false;
}

ContextParts parts_with(Ref<const ElementBox> box) {
  auto elements = make_ref<Elements>(1U);
  elements->add(std::move(box));
  return {.dispatcher = {}, .elements = std::move(elements), .job = {}};
}

void remove_element(ContextParts& parts, const std::type_info& key) {
  if (!parts.elements || parts.elements->find(key) == nullptr) return;
  auto rest = make_ref<Elements>(parts.elements->boxes().size());
  for (const ElementBox* box : parts.elements->boxes()) {
    if (box->key != key) rest->add(Ref(box));
  }
  parts.elements = rest->boxes().empty() ? Ref<Elements>() : std::move(rest);
}

}  // namespace detail

std::vector<Context> Context::split() const {
  std::vector<Context> parts;
  if (parts_.elements) {
    for (const auto* box : parts_.elements->boxes()) parts.push_back(Context(detail::parts_with(detail::Ref(box))));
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
  Context sum;  // Filled in place: moving parts that have just been stored would stall.
  detail::ContextParts& parts = detail::Access<Context>::parts(sum);
  parts.dispatcher = b.dispatcher ? b.dispatcher : a.dispatcher;
  parts.elements = detail::Elements::merge(a.elements.get(), b.elements.get());
  parts.job = b.job ? b.job : a.job;
  return sum;
}

}  // namespace weft
