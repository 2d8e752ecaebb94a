#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace weft::detail {

/// Whether destroying a T that has been moved from is sure to run no code of the user's, and so may be done under a
/// lock.
template <class T>
inline constexpr bool kLeavesNothing = std::is_trivially_destructible_v<T>;
template <class C>
inline constexpr bool kLeavesNothing<std::basic_string<C>> = true;
template <class T>
inline constexpr bool kLeavesNothing<std::vector<T>> = true;
template <class T>
inline constexpr bool kLeavesNothing<std::unique_ptr<T>> = true;
template <class T>
inline constexpr bool kLeavesNothing<std::shared_ptr<T>> = true;

/// All that a channel knows of its elements, so that one copy of its code serves every type.
struct ElementType {
  std::size_t size;
  std::size_t alignment;
  void (*move_to_storage)(void* storage, void* element);
  void* (*move_to_optional)(void* empty_optional, void* element);  ///< Returns the new element.
  void (*reset_optional)(void* optional) noexcept;
  void (*destroy)(void* element) noexcept;  ///< Null if there is nothing to do.
  bool leaves_nothing;
};

template <class T>
void destroy_element(void* element) noexcept {
  std::destroy_at(static_cast<T*>(element));
}

template <class T>
inline constexpr ElementType kElementType{
    .size = sizeof(T),  // NOLINT(bugprone-sizeof-expression): an element may be a pointer.
    .alignment = alignof(T),
    .move_to_storage = [](void* storage, void* element) { ::new (storage) T(std::move(*static_cast<T*>(element))); },
    .move_to_optional = [](void* optional, void* element) -> void* {
      T& made = static_cast<std::optional<T>*>(optional)->emplace(std::move(*static_cast<T*>(element)));
      return static_cast<void*>(std::addressof(made));
    },
    .reset_optional = [](void* optional) noexcept { static_cast<std::optional<T>*>(optional)->reset(); },
    .destroy = std::is_trivially_destructible_v<T> ? nullptr : &destroy_element<T>,
    .leaves_nothing = kLeavesNothing<T>,
};

}  // namespace weft::detail
