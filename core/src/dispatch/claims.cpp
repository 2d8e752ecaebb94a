#include "dispatch/claims.hpp"

#include <memory>
#include <thread>

#include "dispatch/inline_queue.hpp"

namespace weft::detail {

class Claims::Ticket final : public DispatchedTask, public RingNode<Ticket>, public Pooled {
 public:
  Ticket(Claims& list, DispatchedContinuation& resumed, DispatcherBase* target)
      : claims(&list), coroutine(resumed), dispatcher(target) {}

  void run() noexcept override {
    if (DispatchedContinuation* claimed = redeem()) claimed->run();
  }

  void run_on_worker() noexcept override {
    if (DispatchedContinuation* claimed = redeem()) claimed->run_on_worker();
  }

  Context context() const override {
    const std::lock_guard lock(claims->mutex_);
    return is_linked() ? coroutine.context() : Context();
  }

  /// Only while linked.
  bool waits_for_this_thread() const noexcept {
    if (on_its_way != nullptr) return false;
    return dispatcher != nullptr ? dispatcher->is_held_by_this_thread() : thread == std::this_thread::get_id();
  }

  const Ref<Claims> claims;
  DispatchedContinuation& coroutine;
  const DispatcherBase* const dispatcher;
  const std::thread::id thread = std::this_thread::get_id();
  /// Until the dispatcher has accepted it: a flag of the sender's, set if it is redeemed. The destructor must not claim
  /// it yet, or the owner, which may hold the dispatcher's queue, could be gone before it arrives.
  bool* on_its_way = nullptr;

 private:
  DispatchedContinuation* redeem() noexcept {
    const std::unique_ptr<Ticket> self(this);
    return claims->claim(*this);
  }
};

void Claims::dispatch(DispatchedContinuation& coroutine, DispatcherBase* dispatcher, Placement placement) {
  const Ref keep(this);  // Once queued, the coroutine may end, and its scope with it.
  auto* const ticket = new Ticket(*this, coroutine, dispatcher);
  bool redeemed = false;
  if (dispatcher != nullptr) ticket->on_its_way = &redeemed;
  {
    const std::lock_guard lock(mutex_);
    tickets_.push_back(*ticket);
  }
  if (dispatcher == nullptr) return InlineQueue::run(*ticket);
  try {
    dispatcher->dispatch_as(*ticket, placement);
  } catch (...) {
    const std::unique_ptr<Ticket> refused(ticket);
    claim(*ticket);
    throw;
  }
  {
    const std::lock_guard lock(mutex_);
    if (redeemed) return;
    ticket->on_its_way = nullptr;
  }
  parker.unpark();
}

DispatchedContinuation* Claims::claim(Ticket& ticket) noexcept {
  const std::lock_guard lock(mutex_);
  if (!ticket.is_linked()) return nullptr;
  tickets_.remove(ticket);
  if (ticket.on_its_way != nullptr) *ticket.on_its_way = true;
  return &ticket.coroutine;
}

bool Claims::run_one() noexcept {
  std::unique_lock lock(mutex_);
  Ticket* ticket = tickets_.front();
  while (ticket != nullptr && !ticket->waits_for_this_thread()) ticket = tickets_.after(*ticket);
  if (ticket == nullptr) return false;
  tickets_.remove(*ticket);
  DispatchedContinuation& coroutine = ticket->coroutine;
  lock.unlock();
  coroutine.run();
  return true;
}

}  // namespace weft::detail
