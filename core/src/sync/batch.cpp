#include <algorithm>
#include <weft/builders/timeout.hpp>
#include <weft/sync/batch.hpp>
#include <weft/sync/transfer.hpp>

namespace weft::detail {

/// A Receiver into the batch's slot. It gives false at the channel's end.
class Batch::Receive final : public Party {
 public:
  using Value = bool;
  static constexpr bool kSends = false;

  Receive(const ChannelRef& channel, void* slot, bool is_first) : Party(channel), slot_(slot), is_first_(is_first) {
    prepare_as(kSends, slot);
    if (!is_first) ignore_error();
  }
  Receive(Receive&& other) noexcept : Party(other, other.slot_), slot_(other.slot_), is_first_(other.is_first_) {
    if (!is_first_) ignore_error();
  }
  ~Receive() = default;

  Party& prepared() noexcept { return *this; }
  static bool use_window(ChannelCore& /*core*/) noexcept { return false; }

  WaitTarget target() const noexcept { return {.kind = WaitTarget::Kind::Batch, .object = Party::target().object}; }

  bool has_value() const noexcept { return has_met(); }
  static bool take_value() noexcept { return true; }
  Result<bool> take(const Wait& wait) const noexcept {
    const Result<> outcome = has_met() ? Result<>::success() : refusal(wait.waiter());
    return outcome.ok() ? Result<bool>::success(has_met()) : Result<bool>::from_error(outcome);
  }

 private:
  void* slot_;
  bool is_first_;
};

std::size_t Batch::more_room() const noexcept {
  constexpr std::size_t kFirstRoom = 16;
  return std::min(most_, std::max(kFirstRoom, 4 * size_));
}

void Batch::keep() {
  is_keeping_ = true;
  keep_slot();
  is_keeping_ = false;
  ++size_;
}

// True if it is worth waiting for more.
bool Batch::take_ready() {
  try {
    for (; size_ != most_; keep()) {
      const Party::Stage stage = Receive(channel_, next_slot(), false).poll<false>();
      if (stage != Party::Stage::Met) return stage == Party::Stage::Pending;
    }
  } catch (...) {
    if (is_keeping_) throw;
  }
  return false;
}

Relay<void> Batch::receive_up_to(std::size_t count) {
  while (size_ != count) {
    const Result<bool> received = co_await attempt(Transfer<Receive>(channel_, next_slot(), size_ == 0));
    if (!received.ok()) co_return Result<>::from_error(received);
    if (!received.value()) break;
    keep();
  }
  co_return Result<>::success();
}

Relay<void> Batch::fill(Duration time) {
  Result<> first = co_await attempt(receive_up_to(1));
  if (size_ == 0 || !take_ready() || time.is_zero()) co_return std::move(first);
  const Result<bool> rest = co_await attempt(with_timeout_or_null(time, Task<>(receive_up_to(most_))));
  co_return is_keeping_ ? Result<>::from_error(rest) : Result<>::success();
}

}  // namespace weft::detail
