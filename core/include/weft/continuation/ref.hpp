#pragma once

#include <atomic>
#include <cstddef>
#include <utility>
#include <weft/scheduler/object_pool.hpp>

namespace weft::detail {

/// An object with an intrusive reference count, which starts at one.
class Shared : public Pooled {
 public:
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;

  void retain(std::size_t count = 1) const noexcept {
    if (!immortal_) count_.fetch_add(count, std::memory_order_relaxed);  // The caller's own reference keeps it alive.
  }

  void release(std::size_t count = 1) const noexcept {
    if (!immortal_ && count_.fetch_sub(count, std::memory_order_acq_rel) == count) delete this;  // Pairs with itself.
  }

  /// Whether the caller's reference is the only one. Acquire, pairing with release().
  bool is_unique() const noexcept { return count_.load(std::memory_order_acquire) == 1; }

  /// Before it is shared: it will live as long as the process, and threads that share it never write to it.
  void make_immortal() noexcept { immortal_ = true; }
  bool is_immortal() const noexcept { return immortal_; }

 protected:
  /// For an object that lives as long as the process: threads that share it never write to it.
  struct Immortal {};

  Shared() = default;
  constexpr explicit Shared(Immortal /*tag*/) : immortal_(true) {}
  virtual ~Shared() = default;

 private:
  mutable std::atomic<std::size_t> count_{1};
  bool immortal_ = false;
};

/// How a Ref usually counts.
struct Retained {
  static void take(auto& object) noexcept { object.retain(); }
  static void drop(auto& object) noexcept { object.release(); }
};

/// Owns one reference to an object.
template <class T, class Count = Retained>
class Ref {
 public:
  constexpr Ref() noexcept = default;
  explicit Ref(T* object) noexcept : object_(object) {
    if (object_ != nullptr) Count::take(*object_);
  }
  Ref(const Ref& other) noexcept : Ref(other.object_) {}
  constexpr Ref(Ref&& other) noexcept : object_(other.leak()) {}
  template <class U>
  Ref(Ref<U, Count> other) noexcept : object_(other.leak()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  constexpr ~Ref() {
    if (object_ != nullptr) Count::drop(*object_);
  }

  /// Takes over a reference that the caller holds.
  static constexpr Ref adopt(T* object) noexcept {
    Ref ref;
    ref.object_ = object;
    return ref;
  }
  /// The same, into a Ref that is empty.
  void fill(T* object) noexcept { object_ = object; }
  /// Hands the reference to the caller.
  constexpr T* leak() noexcept { return std::exchange(object_, nullptr); }

  T* get() const noexcept { return object_; }
  T* operator->() const noexcept { return object_; }
  T& operator*() const noexcept { return *object_; }
  explicit operator bool() const noexcept { return object_ != nullptr; }
  friend bool operator==(const Ref&, const Ref&) = default;

 private:
  T* object_ = nullptr;
};

template <class T, class... Args>
Ref<T> make_ref(Args&&... args) {
  return Ref<T>::adopt(new T(std::forward<Args>(args)...));
}

/// Holds a global that is never destroyed, since other threads may use it while the process exits.
template <class T>
union Undying {
  template <class... Args>
  constexpr explicit Undying(Args&&... args) : value(std::forward<Args>(args)...) {}
  Undying(const Undying&) = delete;
  Undying& operator=(const Undying&) = delete;
  ~Undying() {}  // NOLINT(modernize-use-equals-default): that would destroy the value.

  T value;
};

}  // namespace weft::detail
