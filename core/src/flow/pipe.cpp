#include "flow/pipe.hpp"

#include <algorithm>

namespace weft::flows::detail {

class Pipe::Send final : public FlowWait {
 public:
  Send(Pipe& pipe, Parcel& parcel, SendStatus& status) noexcept
      : FlowWait(pipe.lock_, pipe.senders_, WaitTarget::Kind::Emit, &pipe),
        pipe_(pipe),
        parcel_(parcel),
        status_(status) {}

  Parcel& parcel() const noexcept { return parcel_; }

  bool start(Frame& caller) {
    return start_unless(caller, [this](Aftermath& after) {
      status_ = pipe_.offer(parcel_, after);
      if (status_ != SendStatus::Full) return true;
      pipe_.turns_.set_has_batch(true);
      pipe_.queue_.reserve(pipe_.capacity_.elements());  // So that admit_senders() cannot fail.
      return false;
    });
  }

 private:
  Pipe& pipe_;
  Parcel& parcel_;
  SendStatus& status_;
};

class Pipe::AwaitClose final : public FlowWait {
 public:
  explicit AwaitClose(Pipe& pipe) noexcept
      : FlowWait(pipe.lock_, pipe.awaiting_close_, WaitTarget::Kind::Close, &pipe), pipe_(pipe) {}

  bool start(Frame& caller) {
    return start_unless(caller, [this](Aftermath& /*after*/) { return pipe_.state_ != Pipe::State::Open; });
  }

 private:
  Pipe& pipe_;
};

Pipe::Pipe(Capacity capacity, Packer packer) noexcept
    : capacity_(capacity), pack_(packer), largest_batch_(largest_batch(capacity.elements(), capacity.overflow())) {}

WEFT_ALWAYS_INLINE inline SendStatus Pipe::offer(Parcel& parcel, Aftermath& after) {
  if (state_ != State::Open) return SendStatus::Closed;
  if (!receiver_.empty()) {
    batch_.push(std::move(parcel));
    if (batch_.size() >= wanted_) after.wake_first(receiver_);
  } else if (has_room()) {
    queue_.push(std::move(parcel));
    if (queue_.size() == largest_batch_) turns_.set_has_batch(true);
  } else if (capacity_.overflow() == Overflow::Suspend) {
    return SendStatus::Full;
  } else if (capacity_.overflow() == Overflow::DropOldest) {
    std::exchange(keeps_first_, false) ? batch_.take_from(queue_, 1) : after.drop(queue_.pop());
    queue_.push(std::move(parcel));
  }
  return SendStatus::Sent;
}

WEFT_ALWAYS_INLINE inline SendStatus Pipe::try_send(Parcel& parcel) {
  Aftermath after;
  const SpinGuard guard(lock_);
  return offer(parcel, after);
}

SendStatus Pipe::try_put(Parcel& parcel) { return try_send(parcel); }

Step Pipe::put(Parcel&& parcel) {
  if (try_send(parcel) == SendStatus::Sent) return Step::done();
  return turns_.is_receiver_quick() ? put_patiently(std::move(parcel)) : put_waiting(std::move(parcel));
}

// A receiver that keeps up makes room sooner than this coroutine could be suspended and dispatched.
WEFT_NOINLINE Step Pipe::put_patiently(Parcel parcel) {
  turns_.await_room();
  {
    Aftermath after;
    const SpinGuard guard(lock_);
    if (offer(parcel, after) == SendStatus::Sent) return queue_.prefetch_back(largest_batch_), Step::done();
  }
  turns_.set_receiver_quick(false);
  return put_waiting(std::move(parcel));
}

RawSink Pipe::sink() noexcept { return RawSink::to(*this); }

WEFT_FLATTEN Step Pipe::operator()(Word word) { return put(pack_(word)); }

WEFT_NOINLINE Step Pipe::put_waiting(Parcel parcel) {
  SendStatus status = SendStatus::Full;
  const bool is_sent = co_await Served(Send(*this, parcel, status));
  if (status != SendStatus::Closed) co_return is_sent ? Result<>::success() : Result<>::cancelled();
  bool is_abandoned = false;
  {
    const SpinGuard guard(lock_);
    is_abandoned = state_ == State::Abandoned;
  }
  co_return is_abandoned ? Result<>::cancelled() : Result<>::from_exception(make_failure<ChannelClosed>());
}

bool Pipe::close(const Result<>& outcome) noexcept {
  Job cancelled;
  Aftermath after;
  {
    const SpinGuard guard(lock_);
    if (state_ != State::Open) return false;
    state_ = State::Closed;
    outcome_ = outcome;
    turns_.set_has_batch(true);
    after.wake_all(awaiting_close_);
    after.wake_all(receiver_);
    cancelled = std::move(cancelled_by_close_);
  }
  if (cancelled) cancelled.cancel();
  return true;
}

bool Pipe::is_closed() const noexcept {
  const SpinGuard guard(lock_);
  return state_ != State::Open;
}

Task<> Pipe::closing() { return wait_for_close(Ref(this)); }

Relay<void> Pipe::wait_for_close(Ref<Pipe> self) { co_return co_await attempt(AwaitClose(*self)); }

WEFT_ALWAYS_INLINE inline void Pipe::serve_sender(Fifo<Parcel>& target, Aftermath& after) {
  target.push(std::move(static_cast<Send*>(senders_.front())->parcel()));
  after.wake_first(senders_);
  if (patience_) patience_->note_woken_sender();
}

WEFT_NOINLINE void Pipe::take_queued(std::size_t wanted) {
  const std::size_t most = std::max(wanted, largest_batch_);
  if (batch_.size() < most) batch_.take_from(queue_, std::min(queue_.size(), most - batch_.size()));
  if (senders_.empty()) queue_.shrink();
}

WEFT_ALWAYS_INLINE inline bool Pipe::fill(std::size_t wanted, Aftermath& after) {
  if (!queue_.empty()) take_queued(wanted);
  while (batch_.size() < wanted && !senders_.empty()) serve_sender(batch_, after);
  read_ahead_ = batch_.size() - std::min(batch_.size(), wanted);
  if (!senders_.empty()) admit_senders(after);
  wanted_ = wanted;
  keeps_first_ = false;
  turns_.set_has_batch(queue_.size() >= largest_batch_ || !senders_.empty() || state_ != State::Open);
  return batch_.size() >= wanted || state_ != State::Open;
}

WEFT_NOINLINE void Pipe::admit_senders(Aftermath& after) noexcept {
  while (!senders_.empty() && has_room()) serve_sender(queue_, after);
}

bool Pipe::Receive::start(Frame& caller) {
  return start_unless(caller, [this](Aftermath& after) { return pipe_.fill(wanted_, after); });
}

bool Pipe::poll(std::size_t wanted) {
  Aftermath after;
  const SpinGuard guard(lock_);
  return fill(wanted, after);
}

// While elements come in batches, it waits for one even before its first look, which would hold the sender up.
bool Pipe::spin_for_elements() {
  const auto look = [this] {
    const bool has_caught_up = !turns_.has_batch();
    turns_.await_batch(expects_batch_);
    if (!poll()) return false;
    if (has_caught_up && capacity_.elements() != 0) turns_.set_receiver_quick(true);
    return true;
  };
  const bool has_found = (expects_batch_ && patience_->is_streaming() ? look() : poll()) || patience_->spin_until(look);
  expects_batch_ = batch_.size() > 1;
  return has_found;
}

void Pipe::release_taken() noexcept {
  if (read_ahead_ <= batch_.size()) return;  // Only the receiver writes it.
  Aftermath after;
  const SpinGuard guard(lock_);
  read_ahead_ = batch_.size();
  admit_senders(after);
}

void Pipe::cancel_on_close(Job job) {
  {
    const SpinGuard guard(lock_);
    if (state_ == State::Open) return std::swap(cancelled_by_close_, job);
  }
  job.cancel();
}

std::exception_ptr Pipe::abandon() noexcept {
  Job forgotten;
  {
    Aftermath after;
    const SpinGuard guard(lock_);
    state_ = State::Abandoned;
    after.wake_all(senders_, false);
    after.wake_all(awaiting_close_, false);
    forgotten = std::move(cancelled_by_close_);
  }
  queue_.clear();  // From now on no sender touches it.
  batch_.clear();
  return take_outcome().failure();
}

}  // namespace weft::flows::detail
