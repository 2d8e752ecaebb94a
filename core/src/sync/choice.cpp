#include <algorithm>
#include <stdexcept>
#include <weft/sync/choice.hpp>

#include "dispatch/virtual_clock.hpp"
#include "job/exit.hpp"
#include "sync/passed_clauses.hpp"

namespace weft::detail {
namespace {

constinit thread_local std::uint64_t draws_of_this_thread = 0;

// The high half of a linear congruential generator with Knuth's MMIX constants, scaled to `limit`.
std::size_t draw_below(std::uint64_t& state, std::size_t limit) noexcept {
  state = (state * 6364136223846793005U) + 1442695040888963407U;
  return static_cast<std::size_t>(((state >> 32) * limit) >> 32);
}

}  // namespace

/// Draws the order of a fair select, only as far as that is needed. Its last resorts stay last, in their order.
class Choice::Shuffle {
 public:
  explicit Shuffle(std::span<Clause*> clauses) noexcept {
    std::size_t end = clauses.size();
    for (std::size_t i = end; i-- != 0;) {
      if (clauses[i]->sort_ == Clause::Sort::LastResort) std::swap(clauses[i], clauses[--end]);
    }
    clauses_ = clauses.first(end);
  }

  void draw_next() noexcept {
    if (clauses_.empty()) return;
    std::swap(clauses_.front(), clauses_[draw_below(state_, clauses_.size())]);
    clauses_ = clauses_.subspan(1);
  }

  void draw_rest() noexcept {
    while (clauses_.size() > 1) draw_next();
  }

 private:
  std::span<Clause*> clauses_;  // Those whose places are yet to be drawn.
  std::uint64_t& state_ =
      VirtualClock::of_this_thread != nullptr ? VirtualClock::of_this_thread->draws : draws_of_this_thread;
};

// True if the first clause that may be ready has won, with an element from its buffer. In a fair select it does not
// matter whether one that was passed has become ready since.
WEFT_ALWAYS_INLINE inline bool Choice::take_buffered(std::span<Clause*> clauses, Shuffle* shuffle) noexcept {
  PassedClauses passed;
  for (std::size_t i = 0; i < clauses.size(); ++i) {
    if (shuffle != nullptr) shuffle->draw_next();
    if (passed.pass(clauses.first(i + 1))) continue;
    ReceivingClause* const clause = PassedClauses::as_receiving(*clauses[i]);
    if (clause == nullptr || !clause->channel().buffer().seems_filled()) return false;
    if (!clause->channel().receive_ahead_of(shuffle != nullptr ? nullptr : &passed, clause->receiver())) return false;
    decide(clause);
    return true;
  }
  return false;
}

bool Choice::choose(Frame& caller, std::span<Clause*> clauses, bool is_fair) {
  if (clauses.empty()) throw std::logic_error("weft: this select was given an empty range, so it could never end");
  if (std::ranges::none_of(clauses, &Clause::enabled)) {
    throw std::logic_error("weft: when() has left out every clause of this select, so it could never end");
  }
  bind(caller);
  if (waiter().is_cancelled()) return false;
  if (!is_fair) return !take_buffered(clauses, nullptr) && enroll_all(clauses);
  Shuffle shuffle(clauses);
  if (take_buffered(clauses, &shuffle)) return false;
  shuffle.draw_rest();
  return enroll_all(clauses);
}

bool Choice::enroll_all(std::span<Clause* const> clauses) noexcept {
  std::size_t count = 0;
  bool has_won = false;
  for (; count < clauses.size() && !is_decided(); ++count) {
    clauses[count]->arbiter = this;
    has_won = clauses[count]->enabled && clauses[count]->enroll();
  }
  enrolled_ = clauses.first(count);
  if (timeout_ != nullptr && !is_decided()) set_timer();
  return !((has_won || is_second()) && retire_losers()) && suspend();
}

bool Choice::call_after(Duration delay, Clause& clause) noexcept {
  if (delay.is_zero()) return try_decide(&clause);
  if (delay.nanoseconds() < delay_.nanoseconds()) {
    delay_ = delay;
    timeout_ = &clause;
  }
  return false;
}

void Choice::set_timer() noexcept {
  expect_call();
  try {
    arm(waiter(), delay_);
    armed_ = true;
  } catch (...) {
    calls_.fetch_sub(1, std::memory_order_acq_rel);
    failure_ = std::current_exception();
    if (try_decide(nullptr)) conclude();
  }
}

void Choice::conclude() noexcept {
  if (is_second() && retire_losers()) resume();
}

void Choice::call(Clause& clause) noexcept {
  if (try_decide(&clause)) conclude();
  if (calls_.fetch_sub(1, std::memory_order_acq_rel) == 1) resume();
}

// True if no call is still to come. Otherwise the last one resumes the coroutine.
bool Choice::retire_losers() noexcept {
  std::uint32_t settled = 1;
  for (Clause* clause : enrolled_) {
    if (clause != winner() && clause->enabled && clause->retire()) ++settled;
  }
  if (armed_ && winner() != timeout_ && disarm(waiter())) ++settled;
  return calls_.load(std::memory_order_acquire) == settled ||
         calls_.fetch_sub(settled, std::memory_order_acq_rel) == settled;
}

bool JobClause::enroll() noexcept {
  job_->start();
  if (is_process_exiting()) call_back(*job_, &job_of(choice().waiter()));
  choice().expect_call();
  if (!job_->add_hook(*this)) choice().call(*this);
  return false;
}

}  // namespace weft::detail
