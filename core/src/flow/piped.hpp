// One collection with a producer in a child: what every operator in several coroutines is made of.
#pragma once

#include <weft/sync/semaphore.hpp>

#include "flow/pipe.hpp"

namespace weft::flows::detail {

inline constexpr std::size_t kDefaultCapacity = 64;
inline constexpr Capacity kConflated{1, Overflow::DropOldest};

/// Runs `producer` in a child with `context` added, and `receiver`, which reads `pipe`, beside it. When the receiver
/// ends the producer is cancelled, and the collection ends when both have.
Relay<void> run_piped(Ref<Pipe> pipe, Context context, const Producer& producer, Task<> receiver);

/// The usual receiver: gives `sink` each element, and ends as the producer did.
Relay<void> drain(Pipe& pipe, RawSink sink);

/// A producer that collects `up`.
Ref<const Producer> forwarding(NodeRef up);

/// A flow whose receiver is `receive(pipe, sink)`. A row after it makes a buffer of its own.
template <class Receive>
NodeRef piped(Ref<const Producer> producer, Capacity capacity, Packer packer, Receive receive) {
  return make_node([own = std::move(producer), capacity, packer, receiver = std::move(receive)](RawSink sink) {
    const auto pipe = make_ref<Pipe>(capacity, packer);
    return run_piped(pipe, {}, *own, receiver(*pipe, sink));
  });
}

/// From a child of `scope` that has collected a flow. If that ended as cancelled by itself, it cancels the scope: it
/// would end a collection with no buffer too.
inline void end_child(Scope& scope, const Outcome& ended) {
  if (ended.is_cancelled() && !running_coroutine().is_cancelled()) scope.cancel();
}

/// Such a child. It holds `permit`, which may be empty, until the flow is gone.
Relay<void> collect_as_child(Permit permit, Scope& scope, NodeRef flow, RawSink sink);

}  // namespace weft::flows::detail
