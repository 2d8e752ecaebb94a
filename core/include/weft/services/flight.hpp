// One load that several callers wait for: the mechanism behind Once and SingleFlight.
#pragma once

#include <cstddef>
#include <cstdint>
#include <source_location>
#include <type_traits>
#include <utility>
#include <weft/builders/scope.hpp>
#include <weft/builders/waiting.hpp>

namespace weft::detail {

class FlightWait;

/// The load is a job with no parent, and stays inside the callers' time: the last of them to be cancelled cancels it,
/// and waits until it has ended. `lock_` guards the phase, the count and the queue.
///
///   flying ──the last caller is cancelled──▶ abandoned
///   either ──the job completes, or cannot be launched──▶ landed
///
/// Whoever comes to a flight that has been abandoned waits for it to land, and then looks for another, unless the
/// cancellation came too late to take its value away.
class Flight : public Shared, Hook {
 public:
  /// Only its maker, which counts as a caller from the start, and must then await a FlightWait.
  template <class B>
  void launch(const Context& context, B& block, std::source_location site) {
    try {
      start(
          *Access<Scope>::spawn_lazy(global_scope(), in_own_group(context), std::move(block), JobCore::kGrouped, site));
    } catch (...) {
      land(false);
      throw;
    }
  }

  /// Only once it has landed. Null if it could not be launched.
  JobCore* job() const noexcept { return job_.get(); }

 protected:
  Flight() = default;

  /// It is about to land: callers should not find it any more, unless they are to share its value for good.
  virtual void leave_table(bool has_value) noexcept = 0;

 private:
  friend class FlightWait;

  /// A thread that blocks for the last caller may hold a dispatcher that the load needs to end. See TaskGroup.
  Context in_own_group(const Context& context);
  void start(JobCore& job) noexcept;
  void job_ended(JobCore& job) noexcept final;
  void land(bool has_value) noexcept;

  SpinLock lock_;
  bool is_abandoned_ = false;
  bool has_landed_ = false;
  std::size_t callers_ = 1;
  Ring<FlightWait> waits_;
  Handle<> job_;
  Ref<Shared> group_;
};

/// Gives true if the flight's job has the caller's outcome, and false if the caller must look for another flight.
class WEFT_MUST_AWAIT FlightWait final : public Operation<bool>, NamedWait, public RingNode<FlightWait> {
 public:
  FlightWait(Flight& flight, bool is_maker) noexcept
      : NamedWait(WaitTarget::Kind::Load, &flight), flight_(flight), is_caller_(is_maker) {}

  /// Throws std::logic_error inside the flight's own load.
  bool start(Frame& caller);
  Result<bool> finish() const noexcept;

 private:
  friend class Flight;

  bool withdraw() noexcept override;

  Flight& flight_;
  bool is_caller_;
  bool is_withdrawn_ = false;
};

/// What a table gives a caller.
struct Boarding {
  Ref<Flight> flight;
  bool is_maker = false;
};

WEFT_BEGIN_COROUTINE_TEMPLATES

/// `board()` finds the flight or makes it, and keeps `context` alive. `read(result)` gives a caller its share.
template <class Value, class T, class Board, class Read, class B>
Relay<Value> share_load(const Context& context, Board board, Read read, B block, std::source_location site) {
  static_assert(std::is_same_v<BlockValue<B>, T>,
                "weft: the block of a Once<T> or a SingleFlight<K, T> must give exactly a T");
  for (;;) {
    const bool is_wanted = co_await is_active();
    if (!is_wanted) co_return Result<Value>::cancelled();
    const Boarding boarding = board();
    if (boarding.is_maker) boarding.flight->launch(context, block, site);
    const Result<bool> is_served = co_await attempt(FlightWait(*boarding.flight, boarding.is_maker));
    if (!is_served.ok()) co_return Result<Value>::from_error(is_served);
    if (!is_served.value()) continue;
    JobCore& job = *boarding.flight->job();
    if (!job.is_cancelled()) co_return read(static_cast<ResultJob<T>&>(job).result);
    co_return Result<Value>::from_error(co_await attempt(Await<void>(Handle<>(&job))));
  }
}

WEFT_END_COROUTINE_TEMPLATES

}  // namespace weft::detail
