// send() and receive(): the parties that know their element's type, and the operation around them.
#pragma once

#include <memory>
#include <new>
#include <optional>
#include <type_traits>
#include <utility>
#include <weft/continuation/operation.hpp>
#include <weft/continuation/wait.hpp>
#include <weft/sync/channel_core.hpp>
#include <weft/sync/finished.hpp>
#include <weft/sync/party.hpp>

namespace weft::detail {

template <class T>
class Sender : public Party {
 public:
  using Value = void;
  static constexpr bool kSends = true;

  /// For poll().
  Sender(const ChannelRef& channel, T& element) : Party(channel) {
    prepare_as(kSends, &own_);
    offer(element, true);
  }
  Sender(const ChannelRef& channel, Lent<T>& lent) : Sender(channel, lent.element) { borrow(lent); }
  template <class U>
  Sender(const ChannelRef& channel, std::in_place_t /*tag*/, U&& value)
      : Party(channel), own_(std::in_place, std::forward<U>(value)) {}
  template <class U>
  Sender(const ChannelRef& channel, U&& value, Loan& loan) : Sender(channel, std::in_place, std::forward<U>(value)) {
    borrow(loan);
  }
  Sender(Sender&& other) noexcept : Party(other.prepared(), &own_) { take_over(other); }
  ~Sender() { return_loan<Lendable<T, T>>(); }

  Party& prepared() noexcept {
    if (prepare_as(kSends, &own_)) offer(*own_, false);
    return *this;
  }

  /// The first step outside a select: takes the channel's lock, and keeps it unless the element has gone through the
  /// buffer's window.
  WEFT_ALWAYS_INLINE bool use_window(ChannelCore& core) noexcept {
    core.lock().lock();
    if constexpr (std::is_nothrow_move_constructible_v<T>) {
      if (ElementQueue& buffer = core.buffer(); buffer.is_back_open()) [[likely]] {
        ::new (buffer.back_place()) T(std::move(is_prepared() ? *static_cast<T*>(offered()) : *own_));
        if (is_prepared()) mark_met();
        buffer.advance_back(kElementType<T>.size);
        core.lock().unlock();
        return true;
      }
    }
    return false;
  }
  Stage poll() { return use_window(channel()) ? Stage::Met : Party::poll<kSends>(); }

  /// Once it has started. Only the window leaves it unprepared.
  bool has_value() const noexcept { return !is_prepared() || has_met(); }
  static void take_value() noexcept {}
  Result<> take(const Wait& wait) const noexcept { return has_value() ? Result<>::success() : refusal(wait.waiter()); }

 private:
  std::optional<T> own_;
};

template <class T>
class Receiver : public Party {
 public:
  using Value = std::optional<T>;
  static constexpr bool kSends = false;

  /// For poll().
  explicit Receiver(const ChannelRef& channel) : Party(channel) {}
  Receiver(const ChannelRef& channel, Loan& loan) : Party(channel) { borrow(loan); }
  Receiver(ChannelCore& channel, Ref<Shared> owner) noexcept : Party(channel, std::move(owner)) {}
  Receiver(Receiver&& other) noexcept : Party(other.prepared(), &received_) { take_over(other); }
  ~Receiver() { return_loan(); }

  Party& prepared() noexcept { return prepare_as(kSends, &received_), *this; }

  /// The first step outside a select. It leaves the stage as it is.
  WEFT_ALWAYS_INLINE bool use_window(ChannelCore& core) noexcept { return use_window(core.buffer(), received_); }
  Stage poll(std::optional<T>& destination) {
    if (use_window(channel().buffer(), destination)) return Stage::Met;
    prepare_as(kSends, &destination);
    return Party::poll<kSends>();
  }

  bool has_value() const noexcept { return received_.has_value(); }
  // Neither moves the optional as a whole: one wide load of two fresh narrow stores stalls.
  Value take_value() { return Value(std::in_place, std::move(*received_)); }
  Result<Value> take(const Wait& wait) {
    return has_value() ? Result<Value>::success(std::in_place, std::move(*received_)) : end_or_error(wait.waiter());
  }

 private:
  WEFT_ALWAYS_INLINE static bool use_window([[maybe_unused]] ElementQueue& buffer,
                                            [[maybe_unused]] std::optional<T>& destination) noexcept {
    if constexpr (std::is_nothrow_move_constructible_v<T> && kLeavesNothing<T>) {
      if (buffer.is_front_open()) [[likely]] {
        const SpinGuard guard(buffer.front_lock());
        if (buffer.is_front_open()) [[likely]] {
          T* const element = static_cast<T*>(buffer.front_place());
          destination.emplace(std::move(*element));
          std::destroy_at(element);
          buffer.advance_front(kElementType<T>.size);
          return true;
        }
      }
    }
    return false;
  }

  Result<Value> end_or_error(const Coroutine& waiter) const noexcept {
    const Result<> refused = refusal(waiter);
    return refused.ok() ? Result<Value>::success() : Result<Value>::from_error(refused);
  }

  std::optional<T> received_;
};

/// A Transfer that has not got through the buffer's window.
template <class Side>
class TransferWait final : public Wait {
 public:
  TransferWait(Side& side, Frame& caller) noexcept : side_(side) { bind(caller); }

 private:
  bool withdraw() noexcept override { return side_.withdraw(); }
  WaitTarget target() const noexcept override { return side_.target(); }

  Side& side_;
};

/// send() or receive().
template <class Side>
class WEFT_MUST_AWAIT Transfer final : public Operation<typename Side::Value> {
 public:
  using Value = typename Side::Value;

  template <class... Args>
  explicit Transfer(const ChannelRef& channel, Args&&... args) : side_(channel, std::forward<Args>(args)...) {}
  Transfer(Transfer&& unstarted) noexcept : side_(std::move(unstarted.side_)) {}
  ~Transfer() = default;

  // What comes before the first atomic, the compiler merges with the constructor.
  WEFT_ALWAYS_INLINE bool start(Frame& caller) {
    ChannelCore& channel = side_.channel();
    side_.return_spare_loan();
    if (side_.is_contending() || caller.coroutine().is_cancelled()) [[unlikely]] {
      side_.prepared();
      return !make_wait(caller).waiter().is_cancelled() && side_.start_contending(wait_);
    }
    if (side_.use_window(channel)) [[likely]] {
      return false;
    }
    return side_.prepared().template start<Side::kSends>(make_wait(caller));
  }

  bool try_now(Frame& caller) noexcept {
    if (side_.use_window(side_.channel())) return true;
    make_wait(caller);
    return side_.prepared().template try_settle<Side::kSends>();
  }

  void contend_as(Contender& contender) noexcept { side_.prepared().contend_as(contender); }

  Finished<Value, Transfer> finish() noexcept { return {*this}; }

 private:
  friend Finished<Value, Transfer>;

  Wait& make_wait(Frame& caller) noexcept { return *std::construct_at(&wait_, side_, caller); }

  bool has_value() const noexcept { return side_.has_value(); }
  Value take_value() { return side_.take_value(); }
  Result<Value> result() { return side_.take(wait_); }

  Side side_;
  union {
    TransferWait<Side> wait_;  // Made only if the side has no value at once, so take() looks for a value first.
  };
};

}  // namespace weft::detail
