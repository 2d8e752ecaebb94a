#pragma once

#include <atomic>
#include <cstdint>
#include <utility>
#include <weft/scheduler/object_pool.hpp>

namespace weft::detail {

/// An object with an intrusive reference count, which starts at one.
class Shared : public Pooled {
 public:
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;

  void retain() const noexcept {
    if (!immortal_) count_.fetch_add(1, std::memory_order_relaxed);  // The caller's own reference keeps it alive.
  }

  void release() const noexcept {
    if (!immortal_ && count_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;  // Pairs with itself.
  }

 protected:
  /// For an object that lives as long as the process: threads that share it never write to it.
  struct Immortal {};

  Shared() = default;
  constexpr explicit Shared(Immortal /*tag*/) : immortal_(true) {}
  virtual ~Shared() = default;

 private:
  mutable std::atomic<std::uint32_t> count_{1};
  const bool immortal_ = false;
};

/// Owns one reference to an object that has retain() and release().
template <class T>
class Ref {
 public:
  constexpr Ref() noexcept = default;
  explicit Ref(T* object) noexcept : object_(object) {
    if (object_ != nullptr) object_->retain();
  }
  Ref(const Ref& other) noexcept : Ref(other.object_) {}
  constexpr Ref(Ref&& other) noexcept : object_(other.leak()) {}
  template <class U>
  Ref(Ref<U> other) noexcept : object_(other.leak()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  constexpr ~Ref() {
    if (object_ != nullptr) object_->release();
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
