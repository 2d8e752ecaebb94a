// One side of a channel's transfer, as it lies in the frame of whoever sends or receives.
#pragma once

#include <concepts>
#include <cstdint>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>
#include <weft/continuation/arbiter.hpp>
#include <weft/continuation/operation.hpp>
#include <weft/continuation/ring.hpp>
#include <weft/continuation/wait.hpp>

namespace weft::detail {

class ChannelCore;
class Clause;
class Party;

/// What a channel's handles hold.
struct ChannelRef {
  Ref<Shared> owner;            ///< Keeps `core` alive. Null in an empty handle.
  ChannelCore* core = nullptr;  ///< Stale if `owner` is null.

  ChannelCore& checked() const {
    if (!owner) [[unlikely]] {
      throw_empty("Channel");
    }
    return *core;
  }
};

/// A temporary argument of send() or receive(), and so destroyed as the caller's statement ends, before the
/// statement's earlier temporaries. Until then the Party borrows the channel and the element, which costs no reference
/// count and leaves an unsent element with its owner. A Party that outlives its Loan is made to own both.
class Loan {
 public:
  Loan() = default;
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (borrower_ != nullptr) [[unlikely]] {
      end();
    }
  }

 private:
  friend class ElementLoan;
  friend class Party;

  void end() noexcept;

  Party* borrower_ = nullptr;
};

/// The Loan of an element, which stays with a Party that is moved. That may then run on another thread, so from then on
/// the channel's lock guards the link between the two, as it guards every move of the element.
class ElementLoan : public Loan {
 public:
  ~ElementLoan() {
    if (guarded_by_) [[unlikely]] {
      end_guarded();
    }
  }

 private:
  friend class Party;

  void end_guarded() noexcept;

  Ref<Shared> guarded_by_;  // The ChannelCore, once the borrower has moved.
};

/// Whether an argument of type `U&&` is lent to a channel of T, rather than copied or converted.
template <class U, class T>
concept Lendable =
    std::same_as<U, T> && !(std::is_trivially_copy_constructible_v<T> && std::is_trivially_copyable_v<T>);

template <class U, class T>
concept Convertible = std::convertible_to<U, T> && !Lendable<U, T>;

/// An rvalue argument with its Loan.
template <class T>
struct Lent : ElementLoan {
  template <Lendable<T> U>
  Lent(U&& argument) noexcept : element(argument) {}  // NOLINT(bugprone-forwarding-reference-overload): only a T.

  T& element;
};

/// A sender or a receiver. It is movable until started. While it is queued, the channel's lock guards all of it.
///
/// One that gets through the buffer's window needs little more than its channel, so the rest is unset until it is
/// prepared. That comes before any other step, and before it is moved or is lent an element.
class Party : public RingNode<Party> {
 public:
  enum class Stage : std::uint8_t {
    Pending,  ///< Nothing has happened, and a sender still has its element.
    Met,      ///< The element has moved.
    Ended,    ///< A receiver has come to the end of a closed channel.
    Refused,  ///< It gets ChannelClosed, whose cause is `error_`.
    Stopped,  ///< A producer's channel has been cancelled.
    Failed,   ///< With `error_`: what the channel was closed with, or what moving the element threw.
  };

  Party(const Party&) = delete;
  Party& operator=(const Party&) = delete;

  // These need it to be prepared. A sender comes to the first three with the channel's lock, from its use_window().

  /// Sends or receives if that needs no waiting. False if it is still pending.
  template <bool Sends>
  bool try_settle() noexcept;
  /// The same, but it throws if it fails, or is a receiver that is refused.
  template <bool Sends>
  Stage poll() {
    if (try_settle<Sends>() && stage_ != Stage::Met) throw_if_failed();
    return stage_;
  }
  /// As Operation::start(), for a `wait` that is bound. If it is queued, `wait` is resumed unless it is withdrawn.
  template <bool Sends>
  bool start(Wait& wait) noexcept;

  /// The same in a race. If it has lost, it waits to be withdrawn.
  bool start_contending(Wait& wait) noexcept;
  void contend_as(Contender& contender) noexcept { contender_ = &contender; }
  bool is_contending() const noexcept { return is_prepared_ && contender_ != nullptr; }
  /// The same for a clause of a select. True if it has won at once.
  bool enroll(Clause& clause) noexcept;
  bool withdraw() noexcept;

  /// From now on it does not depend on the handle that it was made from.
  void keep_channel() noexcept {
    if (keeps_channel_) return;
    owner_->retain();
    keeps_channel_ = true;
  }
  /// As it starts. Unless its element is lent, it has no more use for its Loan: if it waits, it keeps the channel.
  void return_spare_loan() noexcept {
    if (!is_prepared_ && loan_ != nullptr) std::exchange(loan_, nullptr)->borrower_ = nullptr;
  }

  ChannelCore& channel() const noexcept { return *channel_; }
  WaitTarget target() const noexcept {
    return {.kind = sends_ ? WaitTarget::Kind::Send : WaitTarget::Kind::Receive, .object = channel_};
  }

  bool has_met() const noexcept { return stage_ == Stage::Met; }
  /// What a party that has not met gets. Success is a receiver's end of the channel.
  Result<> refusal(const Coroutine& waiter) const noexcept;

 protected:
  explicit Party(const ChannelRef& channel) : channel_(&channel.checked()), owner_(channel.owner.get()) {}
  Party(ChannelCore& channel, Ref<Shared> owner) noexcept
      : channel_(&channel), owner_(owner.leak()), keeps_channel_(true) {}
  /// The first half of a move, from one that is prepared. The second is take_over(), once `optional` has been
  /// constructed.
  Party(const Party& other, void* optional) noexcept : channel_(other.channel_), owner_(other.owner_) {
    prepare_as(other.sends_, optional);
    contender_ = other.contender_;
  }
  ~Party() {
    if (!keeps_channel_ && !is_prepared_) [[likely]] {
      return;
    }
    if (keeps_channel_) owner_->release();
    if (is_prepared_) std::destroy_at(&error_);
  }

  /// False if it was prepared already.
  bool prepare_as(bool sends, void* optional) noexcept {
    if (is_prepared_) return false;
    is_prepared_ = true;
    stage_ = Stage::Pending;
    contender_ = nullptr;
    std::construct_at(&error_);
    optional_ = optional;
    sends_ = sends;
    queued_ = element_is_lent_ = loan_is_guarded_ = ignores_error_ = false;
    return true;
  }
  bool is_prepared() const noexcept { return is_prepared_; }

  void take_over(Party& other) noexcept {
    keeps_channel_ = std::exchange(other.keeps_channel_, false);
    keep_channel();
    if (other.sends_) return take_element_from(other);
    other.return_loan();
    other.loan_ = nullptr;
  }

  void borrow(Loan& loan) noexcept {
    loan_ = &loan;
    loan.borrower_ = this;
  }
  /// Before `optional_` is destroyed.
  template <bool MayBeGuarded = false>
  void return_loan() noexcept {
    if (MayBeGuarded && is_prepared_ && loan_is_guarded_) [[unlikely]] {
      return return_guarded_loan();
    }
    if (loan_ != nullptr) [[unlikely]] {
      loan_->borrower_ = nullptr;
    }
  }

  /// For a receiver that will not throw what the channel was closed with, which then has yet to be heard.
  void ignore_error() noexcept { ignores_error_ = true; }

  /// A sender's element: the caller's, or the one in `optional_`.
  template <class T>
  void offer(T& element, bool is_lent) noexcept {
    element_ = static_cast<void*>(std::addressof(element));
    element_is_lent_ = is_lent;
  }

  /// Under the channel's lock.
  void* offered() const noexcept { return element_; }
  void mark_met() noexcept { stage_ = Stage::Met; }

 private:
  friend class ChannelCore;
  template <bool>
  friend class Claim;
  friend class Loan;

  void take_element_from(Party& other) noexcept;
  void own_element(void* element) noexcept;
  void return_guarded_loan() noexcept;
  WEFT_NOINLINE void keep_current_exception() noexcept;
  void throw_if_failed() const;
  void wake() noexcept;

  Loan* loan_ = nullptr;
  ChannelCore* channel_;
  Shared* owner_;
  bool keeps_channel_ = false;  // In a clause, or once it has been moved, been queued or outlived its loan.
  bool is_prepared_ = false;

  // Once it is prepared:
  Stage stage_;
  bool sends_;
  bool queued_;
  bool element_is_lent_;
  bool loan_is_guarded_;
  bool ignores_error_;
  Contender* contender_;  // In a select or a race.
  union {
    std::exception_ptr error_;
  };
  void* optional_;  // A std::optional of the element's type.
  void* element_;   // A sender's. Null if moving it into `optional_` threw.
  Wait* wait_;      // Once it has started. Null in a clause.
};

}  // namespace weft::detail
