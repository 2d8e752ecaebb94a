// Elements, sinks and flows with their types erased. Flow<T> is a typed shell over these, and so are the operators that
// need buffers or several coroutines: one copy of their code serves every type.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>
#include <weft/continuation/ref.hpp>
#include <weft/flow/step.hpp>

namespace weft::flows::detail {

/// An element on its way through a call: its bytes if it fits in a register, else its address.
enum class Word : std::uintptr_t {};

template <class T>
inline constexpr bool kFitsWord = std::is_trivially_copyable_v<T> && sizeof(T) <= sizeof(Word);

template <class T>
Word to_word(T& value) noexcept {
  if constexpr (kFitsWord<T>) {
    Word word{};
    std::memcpy(&word, std::addressof(value), sizeof(T));
    return word;
  } else {
    return std::bit_cast<Word>(std::addressof(value));
  }
}

/// A T, or a T&& to the original.
template <class T>
decltype(auto) from_word(Word word) noexcept {
  if constexpr (kFitsWord<T>) {
    struct Bytes {
      unsigned char all[sizeof(T)];
    } bytes;
    std::memcpy(&bytes, &word, sizeof(T));
    return std::bit_cast<T>(bytes);
  } else {
    return std::move(*std::bit_cast<T*>(word));
  }
}

/// Holds an element that does not fit in a Word. It comes from the object pool.
class Box : public Shared {
 public:
  Box* next_dropped = nullptr;  ///< For the one buffer that holds it.
};

/// An element at rest. Buffers move these, so none of the element's own code runs under their locks.
struct Parcel {
  Word word{};
  Ref<Box> box;
};

template <class T>
Parcel pack(Word word) {
  if constexpr (kFitsWord<T>) {
    return {.word = word, .box = {}};
  } else {
    struct TypedBox final : Box {
      explicit TypedBox(T&& given) : element(std::move(given)) {}
      T element;
    };
    auto* const box = new TypedBox(from_word<T>(word));
    return {.word = to_word(box->element), .box = Ref<Box>::adopt(box)};
  }
}

/// pack<T>, which moves from the element. Null if the Word is all of it.
class Packer {
 public:
  template <class T>
  static constexpr Packer of() noexcept {
    return Packer(kFitsWord<T> ? nullptr : &pack<T>);
  }

  Parcel operator()(Word word) const {
    if (pack_ == nullptr) return {.word = word, .box = {}};
    Parcel boxed = pack_(word);  // Not made in the result, which can then stay in registers.
    return {.word = boxed.word, .box = std::move(boxed.box)};
  }

 private:
  constexpr explicit Packer(Parcel (*function)(Word)) noexcept : pack_(function) {}

  Parcel (*pack_)(Word);
};

/// Refers to a sink of any type.
struct RawSink {
  /// `sink` takes a T, or the Word itself.
  template <class T = Word, class Sink>
  static RawSink to(Sink& sink) noexcept {
    return {.object = &sink, .push = [](void* target, Word word) -> Step {
              if constexpr (std::is_same_v<T, Word>) {
                return (*static_cast<Sink*>(target))(word);
              } else {
                return (*static_cast<Sink*>(target))(from_word<T>(word));
              }
            }};
  }

  Step operator()(Word word) const { return push(object, word); }

  void* object;
  Step (*push)(void* object, Word word);
};

/// A RawSink as a sink of T.
template <class T>
struct TypedSink {
  Step operator()(T&& value) const { return raw(to_word(value)); }

  RawSink raw;
};

/// A flow of any type.
class Node : public Shared {
 public:
  /// One collection. The node and what `sink` refers to must outlive it.
  virtual Task<> run(RawSink sink) = 0;
};

using NodeRef = Ref<Node>;

/// A node that owns `body`, and runs as `body(sink)`.
template <class Body>
NodeRef make_node(Body body) {
  struct BodyNode final : Node {
    explicit BodyNode(Body&& given) : own(std::move(given)) {}
    Task<> run(RawSink sink) override { return own(sink); }
    const Body own;
  };
  return make_ref<BodyNode>(std::move(body));
}

/// A flow whose elements can be buffered.
struct Input {
  NodeRef node;
  Packer pack;
};

}  // namespace weft::flows::detail
