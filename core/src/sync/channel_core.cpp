#include "sync/channel_core.hpp"

#include <utility>

#include "dispatch/inline_queue.hpp"
#include "sync/claim.hpp"

namespace weft::detail {

/// One hold of the lock, which enter() has taken, and what has to wait until it is over. Waking comes last, since a
/// coroutine that runs inline may destroy the channel.
class ChannelCore::Section {
 public:
  explicit Section(ChannelCore& channel) noexcept : channel_(channel) {}
  Section(const Section&) = delete;
  Section& operator=(const Section&) = delete;

  ~Section() {
    channel_.lock_.unlock();
    if (discarded_ != nullptr) destroy_discarded();
    if (Party* first = settled_.pop_front()) settled_.empty() ? first->wake() : wake_several(*first);
  }

  /// The party has left its queue.
  void wake(Party& party) noexcept { settled_.push_back(party); }

  /// What a move has left behind. A section discards or drops at most once.
  void discard(ElementQueue::Cell& cell) noexcept {
    if (channel_.type_.destroy == nullptr) return channel_.buffer_.recycle(cell);
    discarded_ = &cell;
  }
  /// A whole element, whose destructor may destroy the caller's handle.
  void drop(ElementQueue::Cell& cell) noexcept {
    if (channel_.type_.destroy != nullptr) kept_ = Ref(&channel_);
    discard(cell);
  }
  void drop_all() noexcept { discarded_ = channel_.buffer_.pop_all(); }

 private:
  [[gnu::noinline]] void destroy_discarded() noexcept {
    ElementQueue::Cell* cell = channel_.buffer_.destroy(discarded_);
    if (cell == nullptr) return;
    const SpinGuard guard(channel_.lock_);
    while (cell != nullptr) channel_.buffer_.recycle(*std::exchange(cell, cell->next));
  }

  // Only if a sender's move threw. None runs inline before all are woken: it may cancel a later one, and wait for it.
  [[gnu::noinline]] void wake_several(Party& first) noexcept {
    const InlineQueue woken;
    for (Party* party = &first; party != nullptr; party = settled_.pop_front()) party->wake();
  }

  ChannelCore& channel_;
  ElementQueue::Cell* discarded_ = nullptr;
  Ring<Party> settled_;
  Ref<ChannelCore> kept_;
};

[[gnu::always_inline]] inline void ChannelCore::enter() noexcept {
  if (!lock_.try_lock()) [[unlikely]] {
    lock_contended();
  }
  turns_.store(turns_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

// Each change of hands moves the lock, the cells and the waiters to another core, which costs more than several
// operations. So if the channel is in constant use, stand aside for some microseconds and let that run go on.
[[gnu::noinline]] void ChannelCore::lock_contended() noexcept {
  constexpr int kPausesToWatch = 32;
  constexpr std::uint32_t kConstantUse = 4;
  constexpr int kPausesAside = 256;
  const std::uint32_t before = turns_.load(std::memory_order_relaxed);
  for (int i = 0; i < kPausesToWatch; ++i) cpu_relax();
  if (turns_.load(std::memory_order_relaxed) - before >= kConstantUse) {
    for (int i = 0; i < kPausesAside; ++i) cpu_relax();
  }
  lock_.lock();
}

inline ChannelCore::Progress ChannelCore::enqueue(Ring<Party>& parties, Party& party) noexcept {
  party.keep_channel();
  party.queued_ = true;
  parties.push_back(party);
  return Progress::Queued;
}

inline void ChannelCore::dequeue(Ring<Party>& parties, Party& party) noexcept {
  party.queued_ = false;
  parties.remove(party);
}

// Settles a claimed sender. If the move throws, the send fails, and the sender has whatever that left it.
template <class Move>
[[gnu::always_inline]] inline bool ChannelCore::take_element(Party& sender, Move move) noexcept {
  try {
    if (sender.element_ != nullptr) [[likely]] {
      move(sender.element_);
      Claim::settle(sender, Status::Met);
      return true;
    }
  } catch (...) {
    sender.error_ = std::current_exception();
  }
  Claim::settle(sender, Status::Failed);
  return false;
}

// Both are claimed. False if the sender has failed, and the receiver is as it was.
inline bool ChannelCore::hand_over(Party& sender, Party& receiver) const noexcept {
  if (!take_element(sender, [&](void* element) { type_.move_to_optional(receiver.optional_, element); })) return false;
  Claim::settle(receiver, Status::Met);
  return true;
}

// There is room, or a policy that makes some.
inline ChannelCore::Progress ChannelCore::send_to_buffer(Party& sender, Section& section) noexcept {
  const Claim claim(sender);
  if (Claim::has_lost(sender)) return Progress::Nothing;
  ElementQueue::Cell* cell = nullptr;
  if (!take_element(sender, [&](void* element) { cell = &buffer_.fill(element); })) return Progress::Settled;
  if (buffer_.size() < capacity_.elements()) [[likely]] {
    buffer_.push(*cell);
  } else if (capacity_.overflow() == Overflow::DropLatest) {
    section.drop(*cell);
  } else {
    buffer_.push(*cell);
    section.drop(buffer_.pop());
  }
  return Progress::Settled;
}

[[gnu::flatten]] ChannelCore::Progress ChannelCore::send_locked(Party& sender, bool may_wait) noexcept {
  Section section(*this);
  if (closed_) return refuse(sender);
  for (Party* next = receivers_.front(); next != nullptr;) {
    Party& receiver = *std::exchange(next, receivers_.after(*next));
    if (Claim::of_same_select(sender, receiver)) continue;
    const Claim claim(sender, receiver);
    if (Claim::has_lost(sender)) return Progress::Nothing;
    if (Claim::has_lost(receiver)) {
      dequeue(receivers_, receiver);
      continue;
    }
    if (hand_over(sender, receiver)) {
      dequeue(receivers_, receiver);
      section.wake(receiver);
    }
    return Progress::Settled;
  }
  if (buffer_.size() < capacity_.elements() || capacity_.overflow() != Overflow::Suspend) {
    return send_to_buffer(sender, section);
  }
  return may_wait ? enqueue(senders_, sender) : Progress::Nothing;
}

// If the move throws, the receive fails and the element stays first.
inline ChannelCore::Progress ChannelCore::receive_from_buffer(Party& receiver, Section& section) noexcept {
  {
    const Claim claim(receiver);
    if (Claim::has_lost(receiver)) return Progress::Nothing;
    try {
      type_.move_to_optional(receiver.optional_, buffer_.front());
    } catch (...) {
      receiver.error_ = std::current_exception();
      Claim::settle(receiver, Status::Failed);
      return Progress::Settled;
    }
    Claim::settle(receiver, Status::Met);
  }
  section.discard(buffer_.pop());
  while (!senders_.empty() && buffer_.size() < capacity_.elements()) {
    Party& sender = *senders_.front();
    dequeue(senders_, sender);
    if (send_to_buffer(sender, section) == Progress::Settled) section.wake(sender);
  }
  return Progress::Settled;
}

[[gnu::flatten]] ChannelCore::Progress ChannelCore::receive_locked(Party& receiver, bool may_wait) noexcept {
  Section section(*this);
  if (buffer_.size() != 0) return receive_from_buffer(receiver, section);
  if (cancelled_) return refuse(receiver);
  for (Party* next = senders_.front(); next != nullptr;) {
    Party& sender = *std::exchange(next, senders_.after(*next));
    if (Claim::of_same_select(receiver, sender)) continue;
    const Claim claim(sender, receiver);
    if (Claim::has_lost(receiver)) return Progress::Nothing;
    dequeue(senders_, sender);
    if (Claim::has_lost(sender)) continue;
    section.wake(sender);
    if (hand_over(sender, receiver)) return Progress::Settled;
  }
  if (closed_) return refuse(receiver);
  return may_wait ? enqueue(receivers_, receiver) : Progress::Nothing;
}

ChannelCore::Progress ChannelCore::send(Party& sender, bool may_wait) noexcept {
  enter();
  return send_locked(sender, may_wait);
}

ChannelCore::Progress ChannelCore::receive(Party& receiver, bool may_wait) noexcept {
  enter();
  return receive_locked(receiver, may_wait);
}

template <bool Sends>
[[gnu::noinline]] bool ChannelCore::start_locked(Party& party) noexcept {
  Wait& wait = *party.wait_;
  return (Sends ? send_locked(party, true) : receive_locked(party, true)) == Progress::Queued && wait.suspend();
}

// With no select and a move that cannot throw, the usual cases need no Claim and no Section: a party uses the buffer
// with nobody to wake, or waits, or meets the first of the other side.
template <bool Sends>
[[gnu::always_inline]] inline bool ChannelCore::start(Party& party) noexcept {
  enter();
  if (closed_ || !type_.moves_without_throwing) [[unlikely]] {
    return start_locked<Sends>(party);
  }
  Ring<Party>& others = Sends ? receivers_ : senders_;
  if (!others.empty()) {
    Party& other = *others.front();
    if (other.clause_ != nullptr || buffer_.size() != 0) return start_locked<Sends>(party);
    type_.move_to_optional((Sends ? other : party).optional_, (Sends ? party : other).element_);
    party.status_ = other.status_ = Status::Met;
    dequeue(others, other);
    lock_.unlock();
    other.wait_->resume();
    return false;
  }
  if (Sends ? buffer_.size() < capacity_.elements() : buffer_.size() != 0) {
    if (Sends ? !buffer_.has_spare() : type_.destroy != nullptr) return start_locked<Sends>(party);
    if constexpr (Sends) {
      buffer_.push(buffer_.fill(party.element_));
    } else {
      type_.move_to_optional(party.optional_, buffer_.front());
      buffer_.recycle(buffer_.pop());
    }
    party.status_ = Status::Met;
    lock_.unlock();
    return false;
  }
  if (Sends && capacity_.overflow() != Overflow::Suspend) return start_locked<Sends>(party);
  Wait& wait = *party.wait_;
  enqueue(Sends ? senders_ : receivers_, party);
  lock_.unlock();
  return wait.suspend();
}

template <bool Sends>
bool Party::start(Wait& wait) noexcept {
  wait_ = &wait;
  return channel_->start<Sends>(*this);
}

template bool Party::start<true>(Wait& wait) noexcept;
template bool Party::start<false>(Wait& wait) noexcept;

bool ChannelCore::withdraw(Party& party) noexcept {
  const SpinGuard guard(lock_);
  if (!party.queued_) return false;
  dequeue(party.sends_ ? senders_ : receivers_, party);
  return true;
}

// Tells a party that the channel is closed. To a producer, that its channel is cancelled means that it is too, even if
// the job has yet to hear of it.
[[gnu::noinline]] ChannelCore::Progress ChannelCore::refuse(Party& party) noexcept {
  const Claim claim(party);
  if (Claim::has_lost(party)) return Progress::Nothing;
  if (party.sends_ && party.element_ == nullptr) {
    Claim::settle(party, Status::Failed);
  } else if (party.sends_ && cancelled_ && producer_) {
    Claim::settle(party, Status::Stopped);
  } else {
    party.error_ = error_;
    if (error_ && !party.sends_) note_seen();
    Claim::settle(party, party.sends_ || !error_ ? Status::Closed : Status::Failed);
  }
  return Progress::Settled;
}

// One at a time: a party that runs inline may cancel one further on, and wait for it. None joins a closed channel.
void ChannelCore::refuse_all(Ring<Party>& parties) noexcept {
  for (;;) {
    enter();
    Section section(*this);
    Party* party = parties.front();
    if (party == nullptr) return;
    dequeue(parties, *party);
    if (refuse(*party) == Progress::Settled) section.wake(*party);
  }
}

bool ChannelCore::close(std::exception_ptr error) noexcept {
  const Ref keep(this);
  {
    const SpinGuard guard(lock_);
    if (std::exchange(closed_, true)) return false;
    error_ = std::move(error);
  }
  refuse_all(receivers_);
  return true;
}

void ChannelCore::cancel() noexcept {
  const Ref keep(this);
  {
    enter();
    Section section(*this);
    closed_ = cancelled_ = true;
    section.drop_all();
  }
  refuse_all(senders_);
  refuse_all(receivers_);
  if (producer_) producer_->cancel();
}

bool ChannelCore::is_closed() const noexcept {
  const SpinGuard guard(lock_);
  return closed_;
}

// A receiver is about to be thrown `error_`. If that is the producer's failure, it needs no other report.
void ChannelCore::note_seen() const noexcept {
  if (producer_ && producer_->settled_failure() == error_) producer_->update(JobCore::Observed);
}

}  // namespace weft::detail
