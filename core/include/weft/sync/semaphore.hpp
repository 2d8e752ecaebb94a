#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <weft/continuation/count.hpp>
#include <weft/continuation/operation.hpp>
#include <weft/continuation/wait.hpp>
#include <weft/sync/permit_source.hpp>

namespace weft {

class Permit;

namespace detail {

template <class Guard>
std::optional<Guard> try_take(PermitSource& permits, std::size_t count) noexcept {
  if (!permits.try_take(count)) return std::nullopt;
  return Access<Guard>::make(permits, count);
}

/// What acquire() and lock() have in common. It makes a PermitWait only if it cannot take the permits at once.
class PermitRequest {
 protected:
  explicit PermitRequest(PermitSource& permits) noexcept : permits_(&permits) {}
  PermitRequest(PermitRequest&& unstarted) noexcept : permits_(unstarted.permits_) {}
  ~PermitRequest() = default;

  /// As Operation::try_now().
  WEFT_ALWAYS_INLINE bool try_take(Frame& caller, std::size_t count, WaitTarget::Kind kind) noexcept {
    taker_ = &caller;
    return permits_->take_if_open(count, /*is_all=*/kind == WaitTarget::Kind::Mutex);
  }

  /// As Operation::start(). It spends the budget, before it takes anything.
  WEFT_ALWAYS_INLINE bool request(Frame& caller, std::size_t count, WaitTarget::Kind kind) {
    const bool must_give_way = Coroutine::must_give_way();
    if (!must_give_way && !caller.coroutine().is_cancelled() && try_take(caller, count, kind)) [[likely]] {
      return false;
    }
    taker_ = nullptr;
    return std::construct_at(&wait_, *permits_, count, kind)->start(caller, must_give_way);
  }

  /// The caller's frame if it has the permits, or else null. If it has been cancelled since, they are passed on.
  WEFT_ALWAYS_INLINE const Frame* keep_permits(std::size_t count) noexcept {
    const Frame* frame = taker_;
    if (frame == nullptr) [[unlikely]] {
      if (!wait_.finish()) return nullptr;
      frame = &wait_.waiter().top();
    }
    if (!frame->coroutine().is_cancelled()) [[likely]] {
      return frame;
    }
    pass_on(count);
    return nullptr;
  }

  PermitSource* permits_;

 private:
  WEFT_NOINLINE void pass_on(std::size_t count) noexcept { permits_->release(count); }

  const Frame* taker_;  // Unset until it starts. Null if it did not take them at once, and `wait_` exists.
  union {
    PermitWait wait_;
  };
};

template <class Guard>
class WEFT_MUST_AWAIT Acquire final : public Operation<Guard>, PermitRequest {
 public:
  static constexpr bool kSpendsBudget = false;

  Acquire(PermitSource& permits, std::size_t count, WaitTarget::Kind kind) noexcept
      : PermitRequest(permits), count_(count), kind_(kind) {}

  WEFT_ALWAYS_INLINE bool start(Frame& caller) { return request(caller, count_, kind_); }
  bool try_now(Frame& caller) noexcept { return try_take(caller, count_, kind_); }

  Result<Guard> finish() noexcept {
    if (keep_permits(count_) == nullptr) return Result<Guard>::cancelled();
    return Result<Guard>::success(Access<Guard>::make(*permits_, count_));
  }

 private:
  std::size_t count_;
  WaitTarget::Kind kind_;
};

}  // namespace detail

/// One or more of a Semaphore's permits, which go back when this is destroyed: on any thread, even after the semaphore.
class [[nodiscard("the permit goes back as soon as this is destroyed")]] Permit {
 public:
  /// Holds none.
  Permit() = default;
  Permit(Permit&& other) noexcept : permits_(std::exchange(other.permits_, nullptr)), count_(other.count_) {}
  Permit& operator=(Permit other) noexcept {
    std::swap(permits_, other.permits_);
    std::swap(count_, other.count_);
    return *this;
  }
  ~Permit() {
    if (permits_ != nullptr) permits_->release(count_);
  }

  /// Gives it back now, if it is still held.
  void release() noexcept {
    if (permits_ != nullptr) std::exchange(permits_, nullptr)->release(count_);
  }

  explicit operator bool() const noexcept { return permits_ != nullptr; }

 private:
  friend class MutexGuard;
  friend struct detail::Access<Permit>;

  Permit(detail::PermitSource& permits, std::size_t count) noexcept : permits_(&permits), count_(count) {}

  detail::PermitSource* permits_ = nullptr;
  std::size_t count_ = 0;
};

template <>
struct detail::Access<Permit> {
  static Permit make(PermitSource& permits, std::size_t count) noexcept { return {permits, count}; }
};

/// Lets a limited number of coroutines in at once, in the order they came. Any thread may use it.
class Semaphore {
 public:
  /// Throws std::invalid_argument unless `permits` is at least 1.
  explicit Semaphore(std::ptrdiff_t permits);
  template <std::unsigned_integral N>
  explicit Semaphore(N permits) : Semaphore(static_cast<std::ptrdiff_t>(permits)) {}
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;
  /// Permits that are out, and coroutines that are already waiting, go on as before.
  ~Semaphore();

  /// Awaited: gives a Permit, waiting for one if it must. Throws Cancelled.
  detail::Acquire<Permit> acquire() noexcept { return {*permits_, 1, detail::WaitTarget::Kind::Semaphore}; }
  /// The same for several at once. Those behind it wait too, so it cannot starve. Throws std::invalid_argument for
  /// fewer than 1, or more than the semaphore has in all.
  detail::Acquire<Permit> acquire(detail::Count count) {
    return {*permits_, checked(count), detail::WaitTarget::Kind::Semaphore};
  }

  /// A Permit if one is free. It never overtakes a waiter.
  [[nodiscard]] std::optional<Permit> try_acquire() noexcept { return detail::try_take<Permit>(*permits_, 1); }
  [[nodiscard]] std::optional<Permit> try_acquire(detail::Count count) {
    return detail::try_take<Permit>(*permits_, checked(count));
  }

  /// How many permits are free just now.
  std::size_t available() const noexcept;

 private:
  friend struct detail::Access<Semaphore>;

  std::size_t checked(detail::Count count) const;

  detail::PermitSource* permits_;
};

template <>
struct detail::Access<Semaphore> {
  static PermitSource& source(Semaphore& semaphore) noexcept { return *semaphore.permits_; }
};

}  // namespace weft
