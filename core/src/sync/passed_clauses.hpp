#pragma once

#include <cstddef>
#include <span>
#include <weft/sync/channel_core.hpp>
#include <weft/sync/choice.hpp>

namespace weft::detail {

/// The first clauses of a select, which it has found not to be ready without a lock and without enrolling them.
///
/// The next clause may take an element if they are still idle, with the same stamps, once it has locked the front of
/// its buffer and found that element. None of them was then ready at that moment. Whoever would see the element still
/// there, as a receiver or as a sender that finds the buffer full, waits for the lock. So the select takes effect at
/// that moment.
class PassedClauses {
 public:
  /// Null for any other sort.
  static ReceivingClause* as_receiving(Clause& clause) noexcept {
    return clause.sort_ == Clause::Sort::Receiving ? static_cast<ReceivingClause*>(&clause) : nullptr;
  }

  /// True if the last of `clauses` is idle too, and is now one of them.
  bool pass(std::span<Clause* const> clauses) noexcept {
    std::size_t stamp = stamp_;
    if (!is_idle(*clauses.back(), stamp)) return false;
    stamp_ = stamp;
    clauses_ = clauses;
    return true;
  }

  bool are_still_idle() const noexcept {
    std::size_t stamp = 0;
    for (Clause* clause : clauses_) {
      if (!is_idle(*clause, stamp)) return false;
    }
    return stamp == stamp_;
  }

 private:
  static bool is_idle(Clause& clause, std::size_t& stamp) noexcept {
    const ReceivingClause* const receiving = as_receiving(clause);
    return !clause.enabled || (receiving != nullptr && receiving->channel().is_idle(stamp));
  }

  std::span<Clause* const> clauses_;
  std::size_t stamp_ = 0;  // The sum of theirs, which only grow.
};

}  // namespace weft::detail
