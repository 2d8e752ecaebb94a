#pragma once

#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>
#include <weft/builders/scope.hpp>
#include <weft/dispatch/now.hpp>

namespace weft {
namespace detail {

/// A TimeoutError for the coroutine, which is running. `site` may be of line zero.
std::exception_ptr make_timeout_error(Coroutine& coroutine, Duration limit, const std::source_location& site) noexcept;
std::exception_ptr make_timeout_error(Coroutine& coroutine, Instant deadline,
                                      const std::source_location& site) noexcept;

class TimedCall : public ScopeCall {
 protected:
  TimedCall() = default;
  TimedCall(TimedCall&&) noexcept = default;
  ~TimedCall() = default;

  static bool has_passed(Duration limit) noexcept { return limit.is_zero(); }
  static bool has_passed(Instant deadline) noexcept { return deadline <= now(); }

  bool enter_timed(Frame& caller, Duration limit);
  bool enter_timed(Frame& caller, Instant deadline);

  /// True if time ran out. Otherwise `result` is what the caller gets.
  template <class T>
  bool conclude_timed(Result<T>& result) noexcept {
    if (!ended(JobCore::kTimedOut) || failure_) {
      static_cast<void>(conclude(result));
      return false;
    }
    return !result.ok() || ended(JobCore::kLostChild);
  }

 private:
  bool enter_timed(Frame& caller, Duration limit, const Instant* deadline);
};

template <class T>
using OrNull = std::conditional_t<std::is_void_v<T>, bool, std::optional<Storable<T>>>;

template <class B, bool Throws, class Limit = Duration>
class WEFT_MUST_AWAIT WithTimeout final
    : public ScopeOperation<std::conditional_t<Throws, BlockValue<B>, OrNull<BlockValue<B>>>>,
      BlockCall<B, TimedCall> {
  using T = BlockValue<B>;

 public:
  WithTimeout(Limit limit, B&& block, std::source_location site = {})
      : BlockCall<B, TimedCall>(std::move(block)), limit_(limit), site_(site) {}

  // An operation that need not wait needs no timer, and so no scope.
  bool start(Frame& caller) {
    if constexpr (TriesNow<B>) {
      if (!this->has_passed(limit_) && !caller.coroutine().is_cancelled() && this->block().try_now(caller)) {
        this->result_ = this->block().finish();
        return spend_budget(caller);
      }
    }
    return this->enter_timed(caller, limit_);
  }

  Result<T>&& finish() noexcept
    requires Throws
  {
    if (this->conclude_timed(this->result_)) {
      this->result_.set_exception(make_timeout_error(this->waiter(), limit_, site_));
    }
    return std::move(this->result_);
  }

  Result<OrNull<T>> finish()
    requires(!Throws)
  {
    using Maybe = Result<OrNull<T>>;
    if (this->conclude_timed(this->result_)) return Maybe::success();
    if (!this->result_.ok()) return Maybe::from_error(this->result_);
    if constexpr (std::is_void_v<T>) {
      return Maybe::success(true);
    } else {
      return Maybe::success(std::in_place, std::forward<T>(this->result_.value()));
    }
  }

 private:
  Limit limit_;
  std::source_location site_;
};

}  // namespace detail

/// Awaited: as coroutine_scope(), but cancels the block after `limit`, waits for it to end, and throws TimeoutError.
/// A block that still returns a value keeps it, unless the timer cancelled one of its children. With a limit of zero
/// the block does not run.
template <class B>
auto with_timeout(Duration limit, B block, std::source_location site = std::source_location::current()) {
  return detail::WithTimeout<B, true>(limit, std::move(block), site);
}

/// The same, but gives an empty std::optional instead of throwing; for a void block, false.
template <class B>
auto with_timeout_or_null(Duration limit, B block) {
  return detail::WithTimeout<B, false>(limit, std::move(block));
}

}  // namespace weft
