#pragma once

#include <optional>
#include <utility>
#include <weft/sync/semaphore.hpp>

namespace weft {

namespace detail {
class Lock;
}

/// Holds a Mutex or a SharedMutex, and unlocks it when destroyed: on any thread, even after the mutex.
class [[nodiscard("the mutex is unlocked as soon as this is destroyed")]] MutexGuard {
 public:
  /// Holds none.
  MutexGuard() = default;
  MutexGuard(MutexGuard&& other) noexcept : permit_(std::move(other.permit_)) {
    if (permit_) permit_.permits_->set_holder(nullptr, this);
  }
  MutexGuard& operator=(MutexGuard other) noexcept {
    permit_ = std::move(other.permit_);
    return *this;
  }
  ~MutexGuard() = default;

  /// Unlocks now, if it is still held.
  void unlock() noexcept { permit_.release(); }

  explicit operator bool() const noexcept { return static_cast<bool>(permit_); }

 private:
  friend struct detail::Access<MutexGuard>;
  friend class detail::Lock;

  explicit MutexGuard(Permit permit) noexcept : permit_(std::move(permit)) {}
  MutexGuard(detail::PermitSource& permits, const detail::Frame* frame) noexcept : permit_(permits, 1) {
    permits.set_holder(frame, this);
  }

  Permit permit_;
};

template <>
struct detail::Access<MutexGuard> {
  static MutexGuard make(PermitSource& permits, std::size_t count) noexcept {
    return MutexGuard(Access<Permit>::make(permits, count));
  }
};

namespace detail {

class WEFT_MUST_AWAIT Lock final : public Operation<MutexGuard>, PermitRequest {
 public:
  /// Stands for a Result, and makes the guard in the caller's own variable, with no move.
  struct [[nodiscard]] Grant {
    WEFT_ALWAYS_INLINE MutexGuard value() const {
      if (frame == nullptr) Result<>::cancelled().rethrow();
      return {*permits, frame};
    }
    operator Result<MutexGuard>() const noexcept {
      return frame != nullptr ? Result<MutexGuard>::success(MutexGuard(*permits, nullptr)) : Result<MutexGuard>();
    }

    PermitSource* permits;
    const Frame* frame;  ///< Null if it was cancelled.
  };

  static constexpr bool kSpendsBudget = false;

  explicit Lock(PermitSource& permits) noexcept : PermitRequest(permits) {}

  WEFT_ALWAYS_INLINE bool start(Frame& caller) { return request(caller, 1, WaitTarget::Kind::Mutex); }
  bool try_now(Frame& caller) noexcept { return try_take(caller, 1, WaitTarget::Kind::Mutex); }
  Grant finish() noexcept { return {.permits = permits_, .frame = keep_permits(1)}; }
};

}  // namespace detail

/// A lock that may be held across suspensions. Waiters hold no thread, and get it in the order they came.
class Mutex {
 public:
  /// Awaited: gives a MutexGuard. Throws Cancelled. It is not re-entrant: it throws std::logic_error if this coroutine
  /// holds it, in the variable that `co_await lock()` initialised.
  detail::Lock lock() noexcept { return detail::Lock(source()); }

  /// A MutexGuard if the mutex is free, from any thread.
  [[nodiscard]] std::optional<MutexGuard> try_lock() noexcept { return detail::try_take<MutexGuard>(source(), 1); }

  bool is_locked() const noexcept { return semaphore_.available() == 0; }

 private:
  detail::PermitSource& source() noexcept { return detail::Access<Semaphore>::source(semaphore_); }

  Semaphore semaphore_{1};
};

}  // namespace weft
