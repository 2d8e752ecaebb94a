#pragma once

#include <concepts>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>
#include <weft/continuation/count.hpp>
#include <weft/job/job.hpp>
#include <weft/sync/batch.hpp>
#include <weft/sync/capacity.hpp>
#include <weft/sync/element_type.hpp>
#include <weft/sync/party.hpp>
#include <weft/sync/transfer.hpp>

namespace weft {

/// A send to a channel that has been closed or cancelled, or a receive from one that has been cancelled.
class ChannelClosed : public std::runtime_error {
 public:
  explicit ChannelClosed(std::exception_ptr cause = nullptr)
      : std::runtime_error("weft: the channel is closed"), cause_(std::move(cause)) {}

  /// The error that the channel was closed with, or null.
  const std::exception_ptr& cause() const noexcept { return cause_; }

 private:
  std::exception_ptr cause_;
};

/// What try_send() did. An element that the overflow policy drops counts as sent.
enum class SendStatus : std::uint8_t { Sent, Full, Closed };

/// What try_receive() found: an element, nothing yet, or the end of a closed channel.
template <class T>
struct TryReceived {
  std::optional<T> value;
  bool closed = false;
};

namespace detail {

ChannelRef make_channel(const ElementType& type, Capacity capacity);
bool close_channel(ChannelCore& channel, std::exception_ptr error) noexcept;
void cancel_channel(ChannelCore& channel) noexcept;
bool is_channel_closed(const ChannelCore& channel) noexcept;
Job closing_of(ChannelCore& channel);

}  // namespace detail

/// The sending half of a Channel, which converts to it. A shared handle, safe to use from any thread.
template <class T>
class SendChannel {
 public:
  /// An empty handle. Using one throws std::logic_error.
  SendChannel() = default;

  /// Awaited: waits for room or for a receiver, and only then moves from the rvalue. Throws Cancelled or ChannelClosed
  /// if, and only if, it was not sent. If what this returns outlives the statement, it takes the element with it.
  auto send(detail::Lent<T>&& element) const { return detail::Transfer<detail::Sender<T>>(channel_, element); }

  /// The same for a copy, or for what converts to an element: that is converted, and so moved from, at once.
  template <detail::Convertible<T> U = T &&>
  auto send(U&& element, detail::Loan&& loan = {}) const {
    return detail::Transfer<detail::Sender<T>>(channel_, std::forward<U>(element), loan);
  }

  /// Sends if that needs no waiting, from any thread. It moves from `element` only if it returns Sent.
  SendStatus try_send(T&& element) const {
    using enum detail::Party::Stage;
    const auto stage = detail::Sender<T>(channel_, element).poll();
    if (stage == Pending) return SendStatus::Full;
    return stage == Met ? SendStatus::Sent : SendStatus::Closed;
  }
  SendStatus try_send(const T& element) const { return try_send(T(element)); }

  /// Refuses further sends. Receivers get all that was sent, also by senders that are waiting, and then the end; or
  /// `error`, if there is one. False if it was closed already.
  bool close(std::exception_ptr error = nullptr) const {
    return detail::close_channel(channel_.checked(), std::move(error));
  }
  template <std::derived_from<std::exception> E>
  bool close(E error) const {
    return close(detail::to_failure(error));
  }

  /// Whether it has been closed or cancelled. Elements may be left to receive.
  bool is_closed() const { return detail::is_channel_closed(channel_.checked()); }

  /// Calls `handler` once: on the thread that closes the channel, or now if it is closed. The outcome is ok for
  /// close(), a failure for close(error), and cancelled for cancel() or if the channel is destroyed while open.
  CompletionHandle on_close(std::function<void(const Outcome&)> handler) const {
    if (!handler) detail::throw_bad_argument("on_close", "a function that is not empty");
    return detail::closing_of(channel_.checked()).on_completion(std::move(handler));
  }

 protected:
  explicit SendChannel(detail::ChannelRef channel) noexcept : channel_(std::move(channel)) {}

 private:
  friend struct detail::Access<detail::ChannelRef>;

  detail::ChannelRef channel_;
};

/// The receiving half of a Channel, which converts to it. A shared handle, safe to use from any thread.
template <class T>
class ReceiveChannel {
 public:
  /// An empty handle. Using one throws std::logic_error.
  ReceiveChannel() = default;

  /// Awaited: gives the next element, or an empty optional once the channel is closed and drained. Throws the error
  /// that it was closed with, ChannelClosed after cancel(), or Cancelled; but one that was given an element returns it.
  auto receive(detail::Loan&& loan = {}) const { return detail::Transfer<detail::Receiver<T>>(channel_, loan); }

  /// Waits for one element, and then up to `time` for more, and gives at most `count`: none only at the channel's end.
  /// It throws as receive() does, but one that has any element returns what it has.
  Task<std::vector<T>> receive_many(detail::Count count, Duration time = {}) const {
    channel_.checked();
    return detail::receive_batch<T>(channel_, count.positive("receive_many"), time);
  }

  /// Receives if that needs no waiting, from any thread. It throws as receive() does, but never Cancelled.
  [[nodiscard]] TryReceived<T> try_receive() const {
    TryReceived<T> received;
    received.closed = detail::Receiver<T>(channel_).poll(received.value) == detail::Party::Stage::Ended;
    return received;
  }

  /// Closes the channel and destroys what is buffered. Waiting senders keep their elements. They and all receivers get
  /// ChannelClosed, unless the channel was closed and drained already.
  void cancel() const { detail::cancel_channel(channel_.checked()); }

 protected:
  explicit ReceiveChannel(detail::ChannelRef channel) noexcept : channel_(std::move(channel)) {}

 private:
  friend struct detail::Access<detail::ChannelRef>;

  detail::ChannelRef channel_;
};

namespace detail {

template <>
struct Access<ChannelRef> {
  template <class End>
  static End make(ChannelRef channel) noexcept {
    return End(std::move(channel));
  }
  static const ChannelRef& of(const auto& end) noexcept { return end.channel_; }
};

/// Of a SendChannel or a ReceiveChannel.
const ChannelRef& end_of(const auto& end) noexcept { return Access<ChannelRef>::of(end); }

}  // namespace detail

/// A queue between coroutines, for any number of senders and receivers, which are served in the order they came.
/// A shared handle: copies are the same channel. Elements are moved under its lock, so their move constructor must not
/// use it; they are copied and destroyed outside.
template <class T>
class Channel : public SendChannel<T>, public ReceiveChannel<T> {
 public:
  /// A rendezvous: each send waits for a receive.
  Channel() : Channel(Capacity()) {}
  /// A bounded channel allocates its buffer here.
  explicit Channel(Capacity capacity) : Channel(make(capacity)) {}
  Channel(Capacity capacity, Overflow overflow) : Channel(Capacity(capacity, overflow)) {}

 private:
  explicit Channel(const detail::ChannelRef& channel) : SendChannel<T>(channel), ReceiveChannel<T>(channel) {}

  static detail::ChannelRef make(Capacity capacity) {
    static_assert(std::is_object_v<T> && !std::is_const_v<T> && std::is_move_constructible_v<T>,
                  "weft: a channel's element is a movable value, not const or a reference. For a bare signal, use "
                  "std::monostate.");
    return detail::make_channel(detail::kElementType<T>, capacity);
  }
};

}  // namespace weft
