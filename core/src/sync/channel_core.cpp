#include <atomic>
#include <utility>
#include <weft/sync/channel_core.hpp>
#include <weft/sync/choice.hpp>

#include "dispatch/inline_queue.hpp"
#include "sync/claim.hpp"
#include "sync/passed_clauses.hpp"

namespace weft::detail {

// A receive that finds an element needs only the buffer's front. Any other transfer takes the lock and picks one step.
// Each step has a Section of its own, which lets the lock go, so that it pays only for what it may leave to be done.

inline void Party::wake() noexcept {
  wait_ != nullptr ? wait_->resume() : static_cast<Clause*>(contender_)->choice().conclude();
}

/// One hold of the lock, which has been taken, and what has to wait until it is over. Waking comes last, since a
/// coroutine that runs inline may destroy the channel.
class ChannelCore::Section {
 public:
  explicit Section(ChannelCore& channel) noexcept : channel_(channel) {}
  Section(const Section&) = delete;
  Section& operator=(const Section&) = delete;

  WEFT_ALWAYS_INLINE ~Section() {
    channel_.lock_.unlock();
    if (discarded_.segment != nullptr) channel_.buffer_.destroy(discarded_);
    if (!also_settled_.empty()) [[unlikely]] {
      wake_several(*settled_, also_settled_);
    } else if (settled_ != nullptr) {
      settled_->wake();
    }
  }

  /// The party has left its queue.
  void wake(Party& party) noexcept {
    if (settled_ != nullptr) return also_settled_.push_back(party);
    settled_ = &party;
  }

  /// What a move has left behind, or a whole element. At most once.
  void discard(ElementQueue::Cell cell) noexcept { discarded_ = cell; }

 private:
  // None runs inline before all are woken: it may cancel a later one, and wait for it.
  WEFT_NOINLINE static void wake_several(Party& first, Ring<Party> rest) noexcept {
    const InlineQueue woken;
    for (Party* party = &first; party != nullptr; party = rest.pop_front()) party->wake();
  }

  ChannelCore& channel_;
  ElementQueue::Cell discarded_;
  Party* settled_ = nullptr;
  Ring<Party> also_settled_;
};

inline ChannelCore::Progress ChannelCore::wait_in(Ring<Party>& parties, Party& party, bool may_wait) noexcept {
  const Section section(*this);
  if (!may_wait) return Progress::Nothing;
  party.keep_channel();
  buffer_.shut_back();
  party.queued_ = true;
  parties.push_back(party);
  return Progress::Queued;
}

inline void ChannelCore::dequeue(Ring<Party>& parties, Party& party) noexcept {
  party.queued_ = false;
  parties.remove(party);
}

// The first that is not of the party's own select, or null.
template <bool MaySelect>
inline Party* ChannelCore::first_partner(const Ring<Party>& parties, const Party& party) noexcept {
  Party* partner = parties.front();
  const Arbiter* own = Claim<MaySelect>::arbiter_of(party);
  while (own != nullptr && partner != nullptr && Claim<true>::arbiter_of(*partner) == own) {
    partner = parties.after(*partner);
  }
  return partner;
}

// Settles the sender. If the move throws, the send fails, and the sender has whatever that left it.
template <bool MaySelect, class Move>
WEFT_ALWAYS_INLINE inline bool ChannelCore::take_element(const Claim<MaySelect>& sender, Move move) noexcept {
  try {
    if (sender.party().element_ != nullptr) [[likely]] {
      move(sender.party().element_);
      sender.settle(Stage::Met);
      return true;
    }
  } catch (...) {
    sender.party().keep_current_exception();
  }
  sender.settle(Stage::Failed);
  return false;
}

// The party that has come meets one that was waiting. If the sender fails, the receiver is as it was.
template <bool Sends, bool MaySelect>
WEFT_ALWAYS_INLINE inline ChannelCore::Progress ChannelCore::meet(Party& party, Party& partner) noexcept {
  Section section(*this);
  return Claim<MaySelect>::both(party, partner, [&](const auto& own, const auto& other) WEFT_INLINE_LAMBDA {
    if (own.has_lost()) return Progress::Nothing;
    if (other.has_lost()) return dequeue(Sends ? receivers_ : senders_, partner), Progress::Again;
    const auto& receiver = Sends ? other : own;
    const auto move = [&](void* element) { type().move_to_optional(receiver.party().optional_, element); };
    const bool met = take_element(Sends ? own : other, move);
    if (met) receiver.settle(Stage::Met);
    if (Sends && !met) return Progress::Settled;
    dequeue(Sends ? receivers_ : senders_, partner);
    if (!met) return Progress::SenderFailed;
    section.wake(partner);
    return Progress::Settled;
  });
}

template <bool Sends>
WEFT_NOINLINE ChannelCore::Progress ChannelCore::meet_in_select(Party& party, Party& partner) noexcept {
  return meet<Sends, true>(party, partner);
}

// With no lock held. Those whom `wake` wakes do not run inline until the party has tried again.
template <class Wake>
WEFT_NOINLINE ChannelCore::Progress ChannelCore::retry_after(Wake wake, Party& party, bool may_wait) noexcept {
  const bool outermost = !InlineQueue::is_open();
  const InlineQueue woken;
  wake();
  return outermost ? transfer(party, may_wait) : Progress::Again;
}

template <bool MaySelect, class Move>
WEFT_ALWAYS_INLINE inline ChannelCore::Progress ChannelCore::settle_sender(Party& sender, Move move) noexcept {
  const Claim<MaySelect> claim(sender);
  if (claim.has_lost()) return Progress::Nothing;
  take_element(claim, move);
  return Progress::Settled;
}

template <bool MaySelect>
WEFT_ALWAYS_INLINE inline ChannelCore::Progress ChannelCore::send_to_buffer(Party& sender) noexcept {
  const Section section(*this);
  return settle_sender<MaySelect>(sender, [this](void* element) WEFT_INLINE_LAMBDA {
    buffer_.push(element);
    if (!MaySelect || receivers_.empty()) buffer_.open_back(capacity_.elements());
  });
}

// A receiver may have made room, which goes first to those who wait. If not, the next one to do so will see that the
// buffer is watched.
WEFT_NOINLINE ChannelCore::Progress ChannelCore::send_to_full_buffer(Party& sender, bool may_wait) noexcept {
  if (capacity_.overflow() == Overflow::DropOldest) return drop_oldest(sender);
  const bool drops = capacity_.overflow() == Overflow::DropLatest;
  if (buffer_.confirm_full(capacity_.elements(), may_wait && !drops)) {
    return drops ? drop_latest(sender) : wait_in(senders_, sender, may_wait);
  }
  if (senders_.empty()) return send_to_buffer<true>(sender);
  sender.keep_channel();
  lock_.unlock();
  return retry_after([this] { refill_buffer({}); }, sender, may_wait);
}

// A dropped element may hold the caller's handle.
inline ChannelCore::Progress ChannelCore::drop_latest(Party& sender) noexcept {
  const Progress progress = settle_sender<true>(sender, [&](void* element) {
    if (sender.element_is_lent_) type().move_to_optional(sender.optional_, element);
  });
  const auto reset = type().reset_optional;
  lock_.unlock();
  if (sender.has_met()) reset(sender.optional_);
  return progress;
}

inline ChannelCore::Progress ChannelCore::drop_oldest(Party& sender) noexcept {
  const Ref keep(type().destroy != nullptr ? this : nullptr);
  Section section(*this);
  const Progress progress = settle_sender<true>(sender, [this](void* element) { buffer_.push(element); });
  section.discard(buffer_.pop_beyond(capacity_.elements()));
  return progress;
}

// If the move throws, the receive fails and the element stays first.
template <bool MaySelect>
WEFT_ALWAYS_INLINE inline ChannelCore::Progress ChannelCore::receive_from_buffer(Party& receiver,
                                                                                 const PassedClauses* passed) noexcept {
  ElementQueue::Cell received;
  bool refills = false;
  {
    const SpinGuard guard(buffer_.front_lock());
    void* const element = buffer_.front();
    if (element == nullptr || (passed != nullptr && !passed->are_still_idle())) return Progress::Again;
    const Claim<MaySelect> claim(receiver);
    if (claim.has_lost()) return Progress::Nothing;
    try {
      type().move_to_optional(receiver.optional_, element);
    } catch (...) {
      receiver.keep_current_exception();
      return claim.settle(Stage::Failed), Progress::Settled;
    }
    claim.settle(Stage::Met);
    refills = buffer_.is_watched();
    // Whoever sees the room may destroy a handle that this has borrowed.
    if (refills || !type().leaves_nothing) retain();
    received = buffer_.pop(type().leaves_nothing);
  }
  if (refills) [[unlikely]] {
    refill_buffer(received);
    release();
  } else if (received.segment != nullptr) {
    buffer_.destroy(received);
    release();
  }
  return Progress::Settled;
}

// With no lock held. The room goes to the waiting senders.
WEFT_NOINLINE WEFT_FLATTEN void ChannelCore::refill_buffer(ElementQueue::Cell received) noexcept {
  lock_.lock();
  Section section(*this);
  section.discard(received);
  while (!senders_.empty() && !cut_short_ && has_room()) {
    Party& sender = *senders_.front();
    dequeue(senders_, sender);
    const auto push = [this](void* element) { buffer_.push(element); };
    if (settle_sender<true>(sender, push) == Progress::Settled) section.wake(sender);
  }
  if (senders_.empty()) buffer_.unwatch();
}

WEFT_NOINLINE ChannelCore::Progress ChannelCore::turn_away(Party& party) noexcept {
  const Section section(*this);
  return refuse(party);
}

// `MaySelect` is of the party. It spares one that is in no select the tests for that.
template <bool Sends, bool MaySelect>
WEFT_ALWAYS_INLINE inline ChannelCore::Progress ChannelCore::step(Party& party, bool may_wait) noexcept {
  if (!Sends && buffer_.seems_filled()) return receive_from_buffer<MaySelect>(party);
  if (!Sends) lock_.lock();
  if (Sends && !is_open()) [[unlikely]] {
    return turn_away(party);
  }
  if (!Sends && !buffer_.is_empty()) [[unlikely]] {
    return lock_.unlock(), Progress::Again;
  }
  Party* partner = first_partner<MaySelect>(Sends ? receivers_ : senders_, party);
  if (partner != nullptr && (Sends || !cut_short_)) {
    const bool selects = MaySelect || partner->contender_ != nullptr;
    const Progress progress = selects ? meet_in_select<Sends>(party, *partner) : meet<Sends, false>(party, *partner);
    if (Sends || progress != Progress::SenderFailed) return progress;
    party.keep_channel();
    return retry_after([partner] { partner->wake(); }, party, may_wait);
  }
  if (!Sends) return is_open() ? wait_in(receivers_, party, may_wait) : turn_away(party);
  if (senders_.empty() && has_room()) return send_to_buffer<MaySelect>(party);
  return capacity_.elements() == 0 ? wait_in(senders_, party, may_wait) : send_to_full_buffer(party, may_wait);
}

WEFT_NOINLINE ChannelCore::Progress ChannelCore::transfer(Party& party, bool may_wait) noexcept {
  for (;;) {
    if (party.sends_) lock_.lock();
    const Progress progress = party.sends_ ? step<true, true>(party, may_wait) : step<false, true>(party, may_wait);
    if (progress != Progress::Again) return progress;
  }
}

template <bool Sends>
WEFT_ALWAYS_INLINE inline ChannelCore::Progress ChannelCore::transfer_alone(Party& party, bool may_wait) noexcept {
  const Progress progress = step<Sends, false>(party, may_wait);
  if (progress == Progress::Again) [[unlikely]] {
    return transfer(party, may_wait);
  }
  return progress;
}

bool ChannelCore::receive_ahead_of(const PassedClauses* passed, Party& receiver) noexcept {
  return receive_from_buffer<false>(receiver, passed) == Progress::Settled;
}

template <bool Sends>
bool Party::start(Wait& wait) noexcept {
  wait_ = &wait;
  return channel_->transfer_alone<Sends>(*this, true) == ChannelCore::Progress::Queued && wait.suspend();
}

template <bool Sends>
bool Party::try_settle() noexcept {
  channel_->transfer_alone<Sends>(*this, false);
  return stage_ != Stage::Pending;
}

template bool Party::start<true>(Wait& wait) noexcept;
template bool Party::start<false>(Wait& wait) noexcept;
template bool Party::try_settle<true>() noexcept;
template bool Party::try_settle<false>() noexcept;

bool ChannelCore::withdraw(Party& party) noexcept {
  const SpinGuard guard(lock_);
  if (party.stage_ != Stage::Pending) return false;
  if (party.queued_) dequeue(party.sends_ ? senders_ : receivers_, party);
  return true;
}

// Tells a party that the channel is closed. To a producer, that its channel is cancelled means that it is too, even if
// the job has yet to hear of it.
WEFT_NOINLINE ChannelCore::Progress ChannelCore::refuse(Party& party) noexcept {
  const Claim<true> claim(party);
  if (claim.has_lost()) return Progress::Nothing;
  if (party.sends_ && party.element_ == nullptr) {
    claim.settle(Stage::Failed);
  } else if (party.sends_ && cut_short_ && producer_) {
    claim.settle(Stage::Stopped);
  } else if (party.sends_ || !error_) {
    party.error_ = error_;
    claim.settle(party.sends_ || cut_short_ ? Stage::Refused : Stage::Ended);
  } else {
    party.error_ = error_;
    if (unheard_ == error_ && !party.ignores_error_) unheard_ = nullptr;
    claim.settle(Stage::Failed);
  }
  return Progress::Settled;
}

// One at a time: a party that runs inline may cancel one further on, and wait for it. None joins a closed channel.
void ChannelCore::refuse_all(Ring<Party>& parties) noexcept {
  for (;;) {
    lock_.lock();
    Section section(*this);
    Party* party = parties.front();
    if (party == nullptr) return;
    dequeue(parties, *party);
    if (refuse(*party) == Progress::Settled) section.wake(*party);
  }
}

// Under the lock. False if it was closed already.
bool ChannelCore::mark_closed() noexcept {
  buffer_.shut_back();
  return !closed_.exchange(true, std::memory_order_relaxed);
}

bool ChannelCore::close(std::exception_ptr error) noexcept {
  const Ref keep(this);
  {
    const SpinGuard guard(lock_);
    if (!mark_closed()) return false;
    error_ = std::move(error);
  }
  refuse_all(receivers_);
  tell_of_close();
  return true;
}

void ChannelCore::cancel() noexcept {
  const Ref keep(this);
  lock_.lock();
  const ElementQueue::Remains remains = buffer_.pop_all();
  cut_short_ = cut_short_ || is_open() || remains.count != 0 || !senders_.empty();
  if (mark_closed()) closed_by_cancel_ = true;
  lock_.unlock();
  buffer_.destroy(remains);
  refuse_all(senders_);
  refuse_all(receivers_);
  if (producer_) producer_->cancel();
  tell_of_close();
}

bool ChannelCore::is_closed() const noexcept {
  const SpinGuard guard(lock_);
  return !is_open();
}

void ChannelCore::set_producer(JobCore& producer) {
  producer_ = Handle<>(&producer);
  producers_elements_ = detail::parts_of(producer.context()).elements;
}

void ChannelCore::close_as_producer_ended(const Outcome& outcome) noexcept {
  if (producer_->is(JobCore::kUnanswered) && !producer_->note(JobCore::kObserved).is(JobCore::kObserved)) {
    const SpinGuard guard(lock_);
    unheard_ = outcome.failure();
  }
  if (!close(outcome.is_cancelled() ? std::make_exception_ptr(Cancelled()) : outcome.failure())) report_unheard();
}

void ChannelCore::report_unheard() noexcept {
  lock_.lock();
  const std::exception_ptr failure = std::exchange(unheard_, nullptr);
  lock_.unlock();
  if (!failure) return;
  ContextParts parts = detail::parts_of(producer_->context());
  parts.elements = producers_elements_;
  report_failure(*producer_, Access<Context>::make(std::move(parts)), failure);
}

}  // namespace weft::detail
