#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <weft/flow/buffers.hpp>

#include "flow/fifo.hpp"
#include "flow/flow_wait.hpp"
#include "flow/patience.hpp"
#include "flow/turns.hpp"

namespace weft::flows::detail {

/// The buffer of one collection: any number of senders, and one receiver. Unlike a Channel's, that receiver can take
/// many elements in one hold of the lock.
///
///   open ──close──▶ closed         no new sends; what is buffered, and what waiting senders hold, is still received
///   either ──abandon──▶ abandoned  the receiver has gone, and senders are stopped
///
/// Elements go from a waiting sender, through `queue_`, to `batch_`. The lock guards everything but the hints and
/// `batch_`, which is the receiver's own except while it waits: then `queue_` is empty, and senders add to the batch
/// directly.
///
/// What the receiver has read ahead still takes up room, as `read_ahead_`, until it next takes the lock. It does so
/// before it suspends, so the capacity is exact whenever time can pass.
class Pipe final : public Port {
 public:
  Pipe(Capacity capacity, Packer packer) noexcept;

  Step put(Parcel&& parcel) override;
  SendStatus try_put(Parcel& parcel) override;
  RawSink sink() noexcept override;
  Step operator()(Word word);
  bool close(const Result<>& outcome) noexcept override;
  bool is_closed() const noexcept override;
  Task<> closing() override;

  // The rest is for the receiver.

  class Receive final : public FlowWait {
   public:
    Receive(Pipe& pipe, std::size_t wanted) noexcept
        : FlowWait(pipe.lock_, pipe.receiver_, WaitTarget::Kind::Collect, &pipe), pipe_(pipe), wanted_(wanted) {}

    bool start(Frame& caller);

   private:
    Pipe& pipe_;
    std::size_t wanted_;
  };

  /// Awaited: until the batch has `wanted` elements, or all that will ever come. Cancelling it loses none.
  Receive receive(std::size_t wanted = 1) noexcept { return {*this, wanted}; }
  /// The same with no waiting. False if it would have had to.
  bool poll(std::size_t wanted = 1);
  /// A hint, which takes no lock: whether poll() would bring a whole batch, or all that there can be for now.
  bool is_worth_polling() const noexcept { return turns_.has_batch(); }

  /// Before any sender can come: DropOldest is to spare the first element, as if the receiver were waiting already.
  void keep_first() noexcept { keeps_first_ = true; }

  /// From now on poll_patiently() may spin: the senders run on another dispatcher.
  void expect_senders_elsewhere() noexcept { patience_.emplace(); }
  /// Unless it has been told so, false at once.
  bool poll_patiently() { return patience_ && spin_for_elements(); }

  bool has_element() const noexcept { return !batch_.empty(); }
  Parcel take() noexcept { return batch_.pop(); }
  /// Before the receiver suspends for anything else: gives senders the room of what it has taken.
  void release_taken() noexcept;

  /// Once is_closed(), or a receive has brought nothing: how the producer ended.
  Result<> take_outcome() noexcept { return std::exchange(outcome_, Result<>::success()); }
  /// Has close() cancel `job`; or does so now.
  void cancel_on_close(Job job);
  /// Destroys what is buffered. Returns a failure that was not taken, or null.
  std::exception_ptr abandon() noexcept;

 private:
  class Send;
  class AwaitClose;
  enum class State : std::uint8_t { Open, Closed, Abandoned };

  SendStatus try_send(Parcel& parcel);
  bool spin_for_elements();
  Step put_patiently(Parcel parcel);
  Step put_waiting(Parcel parcel);
  Relay<void> wait_for_close(Ref<Pipe> self);

  // Under the lock.
  SendStatus offer(Parcel& parcel, Aftermath& after);
  bool fill(std::size_t wanted, Aftermath& after);
  void take_queued(std::size_t wanted);
  void serve_sender(Fifo<Parcel>& target, Aftermath& after);
  void admit_senders(Aftermath& after) noexcept;
  bool has_room() const noexcept { return queue_.size() + read_ahead_ < capacity_.elements(); }

  mutable SpinLock lock_;
  State state_ = State::Open;
  Fifo<Parcel> queue_;
  std::size_t read_ahead_ = 0;
  Ring<FlowWait> receiver_;  // At most one.
  const Capacity capacity_;
  const Packer pack_;
  Ring<FlowWait> senders_;
  std::size_t wanted_ = 1;  // By the waiting receiver.
  bool keeps_first_ = false;
  const std::size_t largest_batch_;

  Ring<FlowWait> awaiting_close_;
  Result<> outcome_ = Result<>::success();
  Job cancelled_by_close_;

  Turns turns_;  // It also keeps what follows off the senders' cache lines.

  Fifo<Parcel> batch_;
  std::optional<Patience> patience_;  // The receiver's own, as is the next.
  bool expects_batch_ = false;
};

}  // namespace weft::flows::detail
