#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <weft/job/job.hpp>
#include <weft/sync/element_queue.hpp>
#include <weft/sync/party.hpp>

namespace weft::detail {

template <bool MaySelect>
class Claim;
class PassedClauses;

/// What a channel's handles share. All is under `lock_` but the front of the buffer, for which see ElementQueue, and
/// what is_idle() reads.
///
///   open ──close──▶ closed       no new sends; the buffer and the waiting senders can still be received
///   either ──cancel──▶ cut short   closed, with nothing buffered and nothing more to receive; but one that was
///                                  closed and drained stays as it is
///
/// Receivers wait only while the buffer is empty. Senders wait only while it is full, or while a receiver that has made
/// room is on its way to refill it. Both wait at once only as clauses of one select, or of selects that have been
/// decided and are about to leave.
///
/// An element moves, and its parties are settled, in one hold of a lock. So it is always in one place, and a party that
/// cancellation can still withdraw has neither given nor got one. Under a lock runs no user code but that move:
/// elements are destroyed, and parties woken, afterwards.
class ChannelCore final : public Shared {
 public:
  enum class Progress : std::uint8_t {
    Settled,  ///< The party's stage says how.
    Queued,   ///< It will be woken, unless it is withdrawn.
    Nothing,  ///< It would have had to wait, or its select has been decided.
    // Only between steps:
    Again,         ///< Its partner's select had been decided, or the buffer has changed.
    SenderFailed,  ///< Its partner has left the queue, and is yet to be woken.
  };

  ChannelCore(const ElementType& type, Capacity capacity) : capacity_(capacity), buffer_(type, capacity) {}
  ~ChannelCore() override;

  /// Sends or receives, for a party that may be a clause of a select.
  Progress transfer(Party& party, bool may_wait) noexcept;
  /// For a clause that has not enrolled: receives from the buffer, if any that were `passed` are still idle then.
  bool receive_ahead_of(const PassedClauses* passed, Party& receiver) noexcept;
  /// With no lock. Adds a count to `stamp`. If it is true twice with the same count, a receive would have had to wait
  /// at any time between the calls.
  bool is_idle(std::size_t& stamp) const noexcept {
    // Relaxed: a caller that is ordered after the close sees it.
    return buffer_.is_idle(stamp) && capacity_.elements() != 0 && !closed_.load(std::memory_order_relaxed);
  }
  /// False if the party has been settled.
  bool withdraw(Party& party) noexcept;

  bool close(std::exception_ptr error) noexcept;
  void cancel() noexcept;
  bool is_closed() const noexcept;
  /// A job that completes as the channel closes. It is made when first asked for.
  Job closing();

  /// Before the channel is shared: the job that cancel() cancels.
  void set_producer(JobCore& producer);
  /// From the producer's completion.
  void close_as_producer_ended(const Outcome& outcome) noexcept;
  /// No receiver will hear of the producer's failure any more. Reports it, unless one has, or a parent has taken it.
  void report_unheard() noexcept;

  SpinLock& lock() const noexcept { return lock_; }
  /// For its windows, which a Sender and a Receiver use without a call.
  ElementQueue& buffer() noexcept { return buffer_; }
  const ElementType& type() const noexcept { return buffer_.type(); }

 private:
  friend class Party;
  class Section;
  using Stage = Party::Stage;

  // A sender has taken the lock.
  template <bool Sends>
  Progress transfer_alone(Party& party, bool may_wait) noexcept;
  template <bool Sends, bool MaySelect>
  Progress step(Party& party, bool may_wait) noexcept;

  template <bool MaySelect>
  Progress receive_from_buffer(Party& receiver, const PassedClauses* passed = nullptr) noexcept;
  void refill_buffer(ElementQueue::Cell received) noexcept;

  // The other steps. Each is called with the lock, and lets it go.
  template <bool Sends, bool MaySelect>
  Progress meet(Party& party, Party& partner) noexcept;
  template <bool Sends>
  Progress meet_in_select(Party& party, Party& partner) noexcept;
  template <bool MaySelect>
  Progress send_to_buffer(Party& sender) noexcept;
  Progress send_to_full_buffer(Party& sender, bool may_wait) noexcept;
  Progress drop_oldest(Party& sender) noexcept;
  Progress drop_latest(Party& sender) noexcept;
  Progress wait_in(Ring<Party>& parties, Party& party, bool may_wait) noexcept;
  Progress turn_away(Party& party) noexcept;

  template <bool MaySelect, class Move>
  static Progress settle_sender(Party& sender, Move move) noexcept;
  template <class Wake>
  Progress retry_after(Wake wake, Party& party, bool may_wait) noexcept;
  bool is_open() const noexcept { return !closed_.load(std::memory_order_relaxed); }
  bool mark_closed() noexcept;
  bool has_room() noexcept { return buffer_.has_fewer_than(capacity_.elements()); }
  Progress refuse(Party& party) noexcept;
  void refuse_all(Ring<Party>& parties) noexcept;
  void tell_of_close() noexcept;
  template <bool MaySelect, class Move>
  static bool take_element(const Claim<MaySelect>& sender, Move move) noexcept;

  template <bool MaySelect>
  static Party* first_partner(const Ring<Party>& parties, const Party& party) noexcept;
  static void dequeue(Ring<Party>& parties, Party& party) noexcept;

  std::exception_ptr error_;
  Handle<> producer_;
  Ref<const Elements> producers_elements_;  // Its ExceptionHandler may be needed after it has completed.
  std::exception_ptr unheard_;

  alignas(kCacheLine) mutable SpinLock lock_;
  std::atomic<bool> closed_{false};
  bool cut_short_ = false;
  bool closed_by_cancel_ = false;
  Ring<Party> senders_;
  Ring<Party> receivers_;
  const Capacity capacity_;
  Handle<> closing_;
  ElementQueue buffer_;
};

}  // namespace weft::detail
