#pragma once

#include <functional>
#include <utility>
#include <weft/sync/choice.hpp>
#include <weft/sync/party.hpp>

namespace weft::detail {

/// While it lives, nothing else can decide the selects that one or two parties belong to. Made under their channel's
/// lock, which is all that a party outside a select needs.
class [[nodiscard]] Claim {
 public:
  explicit Claim(const Party& party) noexcept : second_(choice_of(party)) { lock(); }
  /// They are not of the same select.
  Claim(const Party& one, const Party& other) noexcept : first_(choice_of(one)), second_(choice_of(other)) {
    if (std::less<>()(second_, first_)) std::swap(first_, second_);
    lock();
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() {
    if (second_ != nullptr) second_->lock_.unlock();
    if (first_ != nullptr) first_->lock_.unlock();
  }

  static bool of_same_select(const Party& one, const Party& other) noexcept {
    return one.clause_ != nullptr && choice_of(one) == choice_of(other);
  }

  // Only for a party that is claimed.

  static bool has_lost(const Party& party) noexcept {
    const Choice* choice = choice_of(party);
    return choice != nullptr && choice->is_decided();
  }

  static void settle(Party& party, Party::Status status) noexcept {
    party.status_ = status;
    if (Choice* choice = choice_of(party)) choice->decide(party.clause_);
  }

 private:
  static Choice* choice_of(const Party& party) noexcept {
    return party.clause_ != nullptr ? &party.clause_->choice() : nullptr;
  }

  void lock() noexcept {
    if (first_ != nullptr) first_->lock_.lock();
    if (second_ != nullptr) second_->lock_.lock();
  }

  Choice* first_ = nullptr;
  Choice* second_;
};

}  // namespace weft::detail
