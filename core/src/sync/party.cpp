#include <exception>
#include <utility>
#include <weft/sync/channel.hpp>
#include <weft/sync/channel_core.hpp>
#include <weft/sync/choice.hpp>

namespace weft::detail {

using Progress = ChannelCore::Progress;

void Party::throw_if_failed() const {
  if (stage_ == Stage::Refused && !sends_) throw ChannelClosed();
  if (stage_ == Stage::Failed && Result<>::from_exception(error_).is_cancelled()) throw AwaitedCancelled();
  if (stage_ == Stage::Failed) std::rethrow_exception(error_);
}

bool Party::start_contending(Wait& wait) noexcept {
  wait_ = &wait;
  keep_channel();
  return channel_->transfer(*this, true) != Progress::Settled && wait.suspend();
}

bool Party::enroll(Clause& clause) noexcept {
  wait_ = nullptr;
  contender_ = &clause;
  return channel_->transfer(*this, true) == Progress::Settled;
}

bool Party::withdraw() noexcept { return channel_->withdraw(*this); }

void Party::keep_current_exception() noexcept { error_ = std::current_exception(); }

Result<> Party::refusal(const Coroutine& waiter) const noexcept {
  if (stage_ == Stage::Failed) {
    const Result<> error = Result<>::from_exception(error_);
    return error.is_failure() ? error : Result<>::from_exception(awaited_cancellation(waiter));
  }
  if (stage_ == Stage::Pending || stage_ == Stage::Stopped || waiter.is_cancelled()) return Result<>::cancelled();
  if (stage_ == Stage::Ended) return Result<>::success();
  try {
    return Result<>::from_exception(std::make_exception_ptr(ChannelClosed(error_)));
  } catch (...) {
    return Result<>::from_exception(std::current_exception());
  }
}

// What the move throws is kept for the send to throw.
void Party::own_element(void* element) noexcept {
  element_is_lent_ = false;
  try {
    element_ = channel_->type().move_to_optional(optional_, element);
  } catch (...) {
    element_ = nullptr;
    keep_current_exception();
  }
}

void Party::take_element_from(Party& other) noexcept {
  if (other.loan_is_guarded_ || other.element_is_lent_) {
    const SpinGuard guard(channel_->lock());
    loan_ = std::exchange(other.loan_, nullptr);
    other.loan_is_guarded_ = false;
    if (loan_ != nullptr) {
      Ref<Shared>& guarded_by = static_cast<ElementLoan*>(loan_)->guarded_by_;
      if (!guarded_by) guarded_by = Ref<Shared>(channel_);
      loan_->borrower_ = this;
      element_ = other.element_;
      element_is_lent_ = loan_is_guarded_ = true;
      return;
    }
  }
  other.return_loan();
  other.loan_ = nullptr;
  error_ = other.error_;
  element_ = nullptr;
  if (other.element_ != nullptr) own_element(other.element_);
}

void Party::return_guarded_loan() noexcept {
  const SpinGuard guard(channel_->lock());
  if (loan_ != nullptr) loan_->borrower_ = nullptr;
}

// A party whose loan is guarded keeps the channel already, and may be handing that on in a move.
void Loan::end() noexcept {
  Party& party = *std::exchange(borrower_, nullptr);
  party.loan_ = nullptr;
  if (!party.is_prepared_ || !party.loan_is_guarded_) party.keep_channel();
  if (party.is_prepared_ && party.element_is_lent_ && party.stage_ == Party::Stage::Pending) {
    party.own_element(party.element_);
  }
}

void ElementLoan::end_guarded() noexcept {
  const SpinGuard guard(static_cast<ChannelCore&>(*guarded_by_).lock());
  if (borrower_ != nullptr) end();
}

}  // namespace weft::detail
