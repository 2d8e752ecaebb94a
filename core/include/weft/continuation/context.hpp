#pragma once

#include <concepts>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>
#include <weft/continuation/elements.hpp>
#include <weft/scheduler/access.hpp>

namespace weft {

class Context;

/// Derive from this to make a context element; its type is its key. One that also has `Saved install() const` and
/// `void restore(Saved) const` is installed on whichever thread runs its coroutine, for as long as it runs there.
/// If install() throws, the coroutine fails; restore() must not throw.
struct ContextElement {};

/// A coroutine's name, for reports and logs. Its children inherit it.
struct Name : ContextElement {
  explicit Name(std::string text) : value(std::move(text)) {}

  std::string value;
};

namespace detail {

class Coroutine;

/// What a Context holds. The two parts that every dispatch needs have places of their own.
struct ContextParts {
  /// Coroutine is incomplete here.
  struct JobHolder {
    void retain() const noexcept;
    void release() const noexcept;
  };

  Ref<Shared> dispatcher;
  Ref<const Elements> elements;
  Ref<JobHolder> job;
};

/// How an E goes into a context, and comes out. Dispatcher and Job specialise it.
template <class E>
struct ContextSlot;

ContextParts parts_with(Ref<const ElementBox> box);
void remove_element(ContextParts& parts, const std::type_info& key);

template <std::derived_from<ContextElement> E>
struct ContextSlot<E> {
  static ContextParts make(E element) { return parts_with(make_ref<TypedElementBox<E>>(std::move(element))); }
  static const E* get(const ContextParts& parts) { return parts.elements ? parts.elements->find<E>() : nullptr; }
  static void remove(ContextParts& parts) { remove_element(parts, typeid(E)); }
};

template <class E>
concept ContextPart = requires { sizeof(ContextSlot<E>); };

}  // namespace detail

/// An immutable set of elements, at most one of each type: cheap to copy and safe to share between threads.
class Context {
 public:
  Context() = default;

  /// From a Dispatcher or an element.
  template <class E>
    requires(!std::same_as<E, Context> && detail::ContextPart<E>)
  Context(E part) : parts_(detail::ContextSlot<E>::make(std::move(part))) {}

  /// A pointer to the element of type E, valid while this context lives, or null.
  /// For Dispatcher and Job it is a std::optional, found in constant time.
  template <detail::ContextPart E>
  auto get() const {
    return detail::ContextSlot<E>::get(parts_);
  }

  /// This context without its E.
  template <detail::ContextPart E>
  [[nodiscard]] Context minus() const {
    Context rest = *this;
    detail::ContextSlot<E>::remove(rest.parts_);
    return rest;
  }

  /// Calls `step(accumulated, part)` for each part, given as a context that holds only that part: the elements in
  /// the order they were added, then the job, then the dispatcher.
  template <class T, class F>
  T fold(T initial, F step) const {
    for (const Context& part : split()) initial = step(std::move(initial), part);
    return initial;
  }

  bool empty() const noexcept { return !parts_.dispatcher && !parts_.elements && !parts_.job; }

 private:
  friend struct detail::Access<Context>;

  explicit Context(detail::ContextParts parts) noexcept : parts_(std::move(parts)) {}

  std::vector<Context> split() const;

  detail::ContextParts parts_;
};

namespace detail {

template <>
struct Access<Context> {
  static Context make(ContextParts parts) noexcept { return Context(std::move(parts)); }
  static ContextParts& parts(Context& context) noexcept { return context.parts_; }
  static const ContextParts& parts(const Context& context) noexcept { return context.parts_; }
};

inline const ContextParts& parts_of(const Context& context) noexcept { return Access<Context>::parts(context); }

}  // namespace detail

/// The parts of both. Where both have one of a type, the right side wins.
[[nodiscard]] Context operator+(const Context& left, const Context& right);

}  // namespace weft
