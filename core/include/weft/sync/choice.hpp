// The part of select() that does not depend on its clauses' types.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <utility>
#include <weft/builders/waiting.hpp>
#include <weft/continuation/arbiter.hpp>
#include <weft/sync/party.hpp>

namespace weft::detail {

class Choice;

/// One of the things that a select waits for. It is movable until enrolled.
class Clause : public Contender {
 public:
  Choice& choice() const noexcept;

  bool enabled = true;
  bool is_spent = false;  ///< It is in a range that a select has moved from.

 protected:
  enum class Sort : std::uint8_t {
    Other,
    Receiving,   ///< It is a ReceivingClause.
    LastResort,  ///< It comes after the others, also in a fair select.
  };

  explicit Clause(Sort sort = Sort::Other) noexcept : sort_(sort) {}
  // NOLINTNEXTLINE(bugprone-copy-constructor-init): its arbiter is unset.
  Clause(const Clause& unenrolled) noexcept : enabled(unenrolled.enabled), sort_(unenrolled.sort_) {}
  Clause& operator=(const Clause& unenrolled) noexcept {  // NOLINT(bugprone-unhandled-self-assignment)
    enabled = unenrolled.enabled;
    sort_ = unenrolled.sort_;
    return *this;
  }
  ~Clause() = default;

 private:
  friend class Choice;
  friend class PassedClauses;

  /// Wins now if it can, or else registers with its source. True if it has won, and nobody will call conclude().
  virtual bool enroll() noexcept = 0;
  /// It has lost, and leaves its source. True if that calls off a call that the choice was expecting.
  virtual bool retire() noexcept = 0;

  Sort sort_;
};

/// A clause that receives from a channel. It makes its Party only if the select comes to it.
class ReceivingClause : public Clause {
 public:
  ChannelCore& channel() const noexcept { return *channel_; }
  /// The first call makes it.
  virtual Party& receiver() noexcept = 0;

 protected:
  explicit ReceivingClause(ChannelCore& channel) noexcept : Clause(Sort::Receiving), channel_(&channel) {}
  ReceivingClause(const ReceivingClause&) = default;
  ~ReceivingClause() = default;

 private:
  ChannelCore* channel_;
};

/// The one Wait of a select, and the source that arbitrates for it.
///
///   open ──a clause, the timer or cancellation──▶ decided ──losers retired, calls returned──▶ resumed
///
/// It first looks for an element in a buffer, which it can take with no clause enrolled: see PassedClauses.
///
/// Enrolling and deciding can end in either order, and whichever is second retires the losers. A channel lets go of a
/// loser at once. A job or a timer may already be about to call, so those calls are counted, and the frame stays until
/// the last has come. Both counters are acq_rel, each pairing with itself.
class Choice : public Wait, public Arbiter, WaitTimer {
 public:
  /// From a clause that has won under a Claim, with no lock held. The choice may be gone when it returns.
  void conclude() noexcept;

  /// From Clause::enroll(): promises one call(), unless Clause::retire() returns true.
  void expect_call() noexcept { calls_.fetch_add(1, std::memory_order_acq_rel); }
  /// The clause is ready, and wins unless another has. The choice may be gone when it returns.
  void call(Clause& clause) noexcept;

  /// From Clause::enroll(), whose result it gives: the clause is ready after this long.
  bool call_after(Duration delay, Clause& clause) noexcept;

 protected:
  Choice() = default;
  Choice(Choice&& /*unstarted*/) noexcept : Choice() {}
  ~Choice() = default;

  /// The result is that of Operation::start(). Throws std::logic_error if no clause is enabled.
  /// If it `is_fair`, it puts the clauses in a random order. In a test, that is the same on every run.
  bool choose(Frame& caller, std::span<Clause*> clauses, bool is_fair);

  /// With no winner, it was cancelled or could not set its timer. Null for a cancellation.
  std::exception_ptr failure() const noexcept { return failure_; }

 private:
  class Shuffle;

  bool take_buffered(std::span<Clause*> clauses, Shuffle* shuffle) noexcept;
  bool enroll_all(std::span<Clause* const> clauses) noexcept;
  void set_timer() noexcept;
  bool is_second() noexcept { return half_done_.exchange(true, std::memory_order_acq_rel); }
  bool retire_losers() noexcept;

  bool withdraw() noexcept final { return try_decide(nullptr) && retire_losers(); }
  WaitTarget target() const noexcept final { return {.kind = WaitTarget::Kind::Select}; }
  void on_fire(bool /*in_place*/) noexcept final { call(*timeout_); }
  Coroutine& coroutine() noexcept final { return waiter(); }

  std::atomic<bool> half_done_{false};
  bool armed_ = false;
  std::atomic<std::uint32_t> calls_{1};  // One is retire_losers()'s own.
  std::span<Clause* const> enrolled_;
  Clause* timeout_ = nullptr;  // The soonest.
  Duration delay_ = Duration::infinite();
  std::exception_ptr failure_;
};

inline Choice& Clause::choice() const noexcept { return static_cast<Choice&>(*arbiter); }

/// A clause that is ready once a job has completed.
class JobClause : public Clause, Hook {
 protected:
  explicit JobClause(const Job& job) : job_(&core_of(job)) {}
  JobClause(JobClause&&) noexcept = default;
  ~JobClause() = default;

  Handle<> job_;

 private:
  bool enroll() noexcept final;
  bool retire() noexcept final { return job_->remove_hook(*this); }
  void job_ended(JobCore& /*job*/) noexcept final { choice().call(*this); }
};

}  // namespace weft::detail
