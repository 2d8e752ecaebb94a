#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <weft/job/job_core.hpp>
#include <weft/sync/party.hpp>

#include "sync/element_queue.hpp"

namespace weft::detail {

/// What a channel's handles share, all under `lock_`.
///
///   open ──close──▶ closed       no new sends; the buffer and the waiting senders can still be received
///   either ──cancel──▶ cancelled   closed, with nothing buffered and nothing more to receive
///
/// Receivers wait only while the buffer is empty, and senders only while it is full. Both wait at once only as clauses
/// of one select, or of selects that have been decided and are about to leave.
///
/// An element moves, and both its parties are settled, in one hold of the lock. So it is always in one place, and a
/// party that cancellation can still withdraw has neither given nor got one. Under the lock runs no user code but
/// that move: elements are destroyed, and parties woken, afterwards.
class ChannelCore final : public Shared {
 public:
  enum class Progress : std::uint8_t {
    Settled,  ///< The party's status says how.
    Queued,   ///< It will be woken, unless it is withdrawn.
    Nothing,  ///< It would have had to wait, or its select has been decided.
  };

  ChannelCore(const ElementType& type, Capacity capacity) : buffer_(type, capacity), type_(type), capacity_(capacity) {}

  Progress send(Party& sender, bool may_wait) noexcept;
  Progress receive(Party& receiver, bool may_wait) noexcept;
  /// Party::start(), for a party that is in no select.
  template <bool Sends>
  bool start(Party& party) noexcept;
  /// False if the party is not queued, or no longer.
  bool withdraw(Party& party) noexcept;

  bool close(std::exception_ptr error) noexcept;
  void cancel() noexcept;
  bool is_closed() const noexcept;

  /// Before the channel is shared: the job that cancel() cancels.
  void set_producer(JobCore& producer) noexcept { producer_ = Ref(&producer); }

  SpinLock& lock() const noexcept { return lock_; }
  const ElementType& type() const noexcept { return type_; }

 private:
  class Section;
  using Status = Party::Status;

  void enter() noexcept;
  void lock_contended() noexcept;
  template <bool Sends>
  bool start_locked(Party& party) noexcept;
  Progress send_locked(Party& sender, bool may_wait) noexcept;
  Progress receive_locked(Party& receiver, bool may_wait) noexcept;
  Progress send_to_buffer(Party& sender, Section& section) noexcept;
  Progress receive_from_buffer(Party& receiver, Section& section) noexcept;
  Progress refuse(Party& party) noexcept;
  void refuse_all(Ring<Party>& parties) noexcept;
  void note_seen() const noexcept;
  bool hand_over(Party& sender, Party& receiver) const noexcept;
  template <class Move>
  static bool take_element(Party& sender, Move move) noexcept;

  static Progress enqueue(Ring<Party>& parties, Party& party) noexcept;
  static void dequeue(Ring<Party>& parties, Party& party) noexcept;

  mutable SpinLock lock_;
  bool closed_ = false;
  bool cancelled_ = false;
  std::atomic<std::uint32_t> turns_{0};  // Counts sections. Relaxed: it is read without the lock only as a hint.
  Ring<Party> senders_;
  Ring<Party> receivers_;
  ElementQueue buffer_;
  const ElementType& type_;
  const Capacity capacity_;
  std::exception_ptr error_;
  Ref<JobCore> producer_;
};

}  // namespace weft::detail
