#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <source_location>
#include <type_traits>
#include <utility>
#include <weft/services/flight.hpp>
#include <weft/sync/finished.hpp>

namespace weft {
namespace detail {

/// A table with room for one flight, which stays if it has a value. `lock_` guards it until then.
class OnceTable final : public Shared {
 public:
  explicit OnceTable(Context given) noexcept : context(std::move(given)) {}

  Boarding board();
  /// The job that has the value, or null.
  JobCore* loaded() const noexcept { return loaded_.load(std::memory_order_acquire); }  // Pairs with leave_table().

  const Context context;

 private:
  class OnlyFlight;

  SpinLock lock_;
  Ref<Flight> flight_;
  std::atomic<JobCore*> loaded_{nullptr};
};

template <class T>
using OnceValue = std::conditional_t<std::is_void_v<T>, void, std::add_lvalue_reference_t<const T>>;

template <class T>
Result<OnceValue<T>> refer_to([[maybe_unused]] const Result<T>& result) noexcept {
  if constexpr (std::is_void_v<T>) {
    return Result<>::success();
  } else {
    return Result<const T&>::success(result.value());
  }
}

/// Once::get(), which needs no frame if the value is there.
template <class T>
class WEFT_MUST_AWAIT GetOnce final : public Operation<OnceValue<T>> {
 public:
  explicit GetOnce(const Result<T>& value) noexcept : state_(State::Loaded), value_(&value) {}
  explicit GetOnce(Task<OnceValue<T>> load) noexcept : state_(State::Loading), load_(std::move(load)) {}
  GetOnce(GetOnce&& unstarted) noexcept : state_(unstarted.state_) {
    if (state_ == State::Loading) {
      std::construct_at(&load_, std::move(unstarted.load_));
    } else {
      value_ = unstarted.value_;
    }
  }
  ~GetOnce() {
    if (state_ == State::Loading) [[unlikely]] {
      std::destroy_at(&load_);
    }
  }

  bool start(Frame& caller) {
    if (state_ == State::Loading) [[unlikely]] {
      return load_.start(caller);
    }
    if (caller.coroutine().is_cancelled()) [[unlikely]] {
      state_ = State::Cancelled;
    }
    return false;
  }

  Finished<OnceValue<T>, GetOnce> finish() noexcept { return {*this}; }

 private:
  friend Finished<OnceValue<T>, GetOnce>;

  enum class State : std::uint8_t { Loaded, Loading, Cancelled };

  bool has_value() const noexcept { return state_ == State::Loaded; }
  OnceValue<T> take_value() const {
    WEFT_ASSUME(value_->ok());
    return value_->value();
  }
  Result<OnceValue<T>> result() noexcept {
    if (state_ == State::Loading) return load_.finish();
    return state_ == State::Loaded ? refer_to(*value_) : Result<OnceValue<T>>::cancelled();
  }

  State state_;
  union {
    const Result<T>* value_;
    Call<OnceValue<T>> load_;  // While it is Loading.
  };
};

}  // namespace detail

/// A value that is loaded when it is first needed, and then kept. Any thread may use it.
template <class T = void>
class Once {
 public:
  Once() : Once(Context()) {}
  /// The load runs with this context, not with a caller's: on Dispatchers::Default, unless it names another.
  explicit Once(Context context) : table_(detail::make_ref<detail::OnceTable>(std::move(context))) {}
  Once(const Once&) = delete;
  Once& operator=(const Once&) = delete;
  ~Once() = default;

  /// Awaited: gives a reference to the value, which lives as long as this. Until there is one, callers share a load as
  /// those of SingleFlight::get() do. After one that failed or was cancelled, the next caller runs its own block.
  template <class B>
  WEFT_ALWAYS_INLINE detail::GetOnce<T> get(B block, std::source_location site = std::source_location::current()) {
    if (const detail::JobCore* job = table_->loaded()) [[likely]] {
      return detail::GetOnce<T>(static_cast<const detail::ResultJob<T>*>(job)->result);
    }
    return detail::GetOnce<T>(load(block, site));
  }

  /// Whether a load has succeeded.
  bool has_value() const noexcept { return table_->loaded() != nullptr; }

 private:
  template <class B>
  WEFT_NOINLINE Task<detail::OnceValue<T>> load(B& block, std::source_location site) {
    return detail::share_load<detail::OnceValue<T>, T>(
        table_->context, [table = table_] { return table->board(); }, detail::refer_to<T>, std::move(block), site);
  }

  detail::Ref<detail::OnceTable> table_;
};

}  // namespace weft
