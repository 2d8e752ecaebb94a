#pragma once

#include <mutex>
#include <weft/continuation/ring.hpp>
#include <weft/dispatch/dispatched_continuation.hpp>
#include <weft/scheduler/parker.hpp>

namespace weft::detail {

/// The queued resumptions of one OwnedScope's coroutines, which its destructor may take back.
///
/// What goes into a dispatcher's queue is a ticket, not the coroutine. Whoever unlinks the ticket from this list, the
/// dispatcher or the destructor, runs the coroutine. The dispatcher always frees the ticket, so a stale one does
/// nothing and refers to nothing but this object. A pool's CPU queue needs no tickets: a destructor on a worker gives
/// up its permit instead.
class Claims final : public Shared {
 public:
  /// Throws what the dispatcher throws. With no dispatcher, the ticket goes to this thread's InlineQueue.
  void dispatch(DispatchedContinuation& coroutine, DispatcherBase* dispatcher, Placement placement);

  /// Runs one resumption that is waiting for this thread. False if there is none.
  bool run_one() noexcept;

  /// Woken by each new ticket.
  Parker parker;

 private:
  class Ticket;

  DispatchedContinuation* claim(Ticket& ticket) noexcept;

  std::mutex mutex_;
  Ring<Ticket> tickets_;
};

}  // namespace weft::detail
