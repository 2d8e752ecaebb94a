// How a Context stores its elements.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <weft/continuation/ref.hpp>

namespace weft {
struct Name;
}

namespace weft::detail {

template <class E>
concept InstallsThreadLocal = requires(const E& element) { element.restore(element.install()); };

/// What an element saved when it installed its thread-local. Deleting it restores that.
struct Installation : Pooled {
  Installation() = default;
  Installation(const Installation&) = delete;
  Installation& operator=(const Installation&) = delete;
  virtual ~Installation() = default;

  Installation* outer = nullptr;
};

/// One element, of any type.
class ElementBox : public Shared {
 public:
  const std::type_info& key;
  const bool installs_thread_local;
  const bool is_name;

  /// Null if the element has no thread-local.
  virtual Installation* install() const = 0;

 protected:
  ElementBox(const std::type_info& type, bool installs, bool names)
      : key(type), installs_thread_local(installs), is_name(names) {}
};

template <class E>
class TypedElementBox final : public ElementBox {
 public:
  explicit TypedElementBox(E value)
      : ElementBox(typeid(E), InstallsThreadLocal<E>, std::is_same_v<E, Name>), element(std::move(value)) {}

  Installation* install() const override {
    if constexpr (InstallsThreadLocal<E>) {
      struct Installed final : Installation {
        explicit Installed(const E& installed) : source(installed), saved(installed.install()) {}
        ~Installed() override { source.restore(std::move(saved)); }

        const E& source;
        decltype(std::declval<const E&>().install()) saved;
      };
      return new Installed(element);
    } else {
      return nullptr;
    }
  }

  const E element;
};

/// A set of elements, one of each type. Immutable once shared.
class Elements final : public Shared {
 public:
  explicit Elements(std::size_t room);
  ~Elements() override;

  /// It has room, and no element of that type yet.
  void add(Ref<const ElementBox> box) noexcept;
  std::span<const ElementBox* const> boxes() const noexcept { return {boxes_, size_}; }
  const ElementBox* find(const std::type_info& key) const noexcept;

  template <class E>
  const E* find() const noexcept {
    const ElementBox* box = find(typeid(E));
    return box != nullptr ? &static_cast<const TypedElementBox<E>*>(box)->element : nullptr;
  }

  /// `right` wins. Either may be null, and so may the result.
  static Ref<const Elements> merge(const Elements* left, const Elements* right);
  /// The same as a new set, which borrows from `left` and so writes to nothing of it. Before `left` goes, the caller
  /// must destroy the set or call keep_borrowed().
  static Ref<const Elements> extend(const Elements& left, const Elements& right);
  void keep_borrowed() const noexcept;

  bool has_thread_locals = false;
  const ElementBox* name = nullptr;  ///< The box of its Name.
  /// What the tree that these belong to is known by. Not an element: a merge keeps the left side's.
  Ref<Shared> group;

 private:
  static constexpr std::size_t kFew = 4;

  const ElementBox* few_[kFew];
  const ElementBox** const boxes_;  // `few_`, or an array of its own.
  const std::size_t room_;
  std::size_t size_ = 0;
  // What it holds no reference to. Only keep_borrowed() and the destructor use them.
  mutable std::size_t borrowed_ = 0;  // Its first boxes.
  mutable bool borrows_group_ = false;
};

}  // namespace weft::detail
