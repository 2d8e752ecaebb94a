#include <stdexcept>
#include <weft/flow/hot.hpp>

#include "flow/piped.hpp"

namespace weft::flows::detail {
namespace {

using Size = Buffering::Size;

/// What a row asks for once `later` has been added to it.
Buffering fused(const Buffering& earlier, const Buffering& later) {
  Buffering row = earlier;
  row.context = later.context + earlier.context;
  if (later.overflow != Overflow::Suspend) row.overflow = later.overflow;
  if (later.overflow != Overflow::Suspend || later.size > earlier.size) {
    row.size = later.size;
    row.elements = later.elements;
  } else if (later.size == Size::Given) {
    row.elements += std::min(later.elements, SIZE_MAX - row.elements);
  }
  return row;
}

/// A hot flow has no dispatcher, each subscriber is already apart from its emitters, and a state is already conflated.
bool does_nothing_after(const HotNode& hot, const Buffering& buffering) {
  if (buffering.overflow == Overflow::Suspend) return buffering.size != Size::Default && buffering.elements == 0;
  return hot.is_state() && buffering.overflow == Overflow::DropOldest && buffering.elements <= 1;
}

/// A flow whose buffer a row can configure.
class BufferedNode final : public Node {
 public:
  /// `plain` is the flow that `producer` only forwards, or null.
  BufferedNode(Ref<const Producer> producer, NodeRef plain, Packer packer, Buffering buffering)
      : producer_(std::move(producer)), plain_(std::move(plain)), packer_(packer), buffering_(std::move(buffering)) {}

  Task<> run(RawSink sink) override { return collect(sink); }

  NodeRef with(const Buffering& later) const {
    return make_ref<BufferedNode>(producer_, plain_, packer_, fused(buffering_, later));
  }

  std::optional<Row> row() const {
    if (!plain_) return std::nullopt;
    return Row{.node = plain_, .buffering = buffering_};
  }

 private:
  Relay<void> collect(RawSink sink) const {
    const std::optional<Dispatcher> asked = buffering_.context.get<Dispatcher>();
    const Context own = co_await current_context();
    const bool is_elsewhere = asked && asked != own.get<Dispatcher>();
    if (buffering_.size == Size::Unasked && !is_elsewhere && buffering_.context.minus<Dispatcher>().empty()) {
      co_return co_await attempt(plain_->run(sink));
    }
    const auto pipe = make_ref<Pipe>(buffering_.capacity(), packer_);
    if (is_elsewhere) pipe->expect_senders_elsewhere();
    co_return co_await attempt(run_piped(pipe, buffering_.context, *producer_, drain(*pipe, sink)));
  }

  const Ref<const Producer> producer_;
  const NodeRef plain_;
  const Packer packer_;
  const Buffering buffering_;
};

/// A failure waits in the pipe behind the elements. But once the receiver may never read it, it fails the collection.
Relay<void> feed(Pipe& pipe, const Producer& producer) {
  Coroutine* const here = &running_coroutine();
  Result<> ended = co_await attempt(coroutine_scope([&](Scope& scope) { return producer.produce(scope, pipe); }));
  const bool is_late = here->is_cancelled();
  if (pipe.close(is_late ? Result<>::cancelled() : ended) && !is_late) ended.emplace();
  co_return std::move(ended);
}

Relay<void> fail_with(Result<> failure) { co_return std::move(failure); }

Relay<void> receive_beside(Scope& scope, Pipe& pipe, const Context& context, const Producer& producer,
                           Task<> receiver) {
  const Job child = scope.launch(context, Start::Atomic, Task<>(feed(pipe, producer)));
  Result<> ended = co_await attempt(std::move(receiver));
  // The scope learns of a failure before the producer is stopped, so that one of its cleanup cannot come first.
  if (ended.is_failure()) scope.launch(Start::Undispatched, Task<>(fail_with(ended)));
  if (!child.is_completed()) child.cancel();
  if (const std::exception_ptr unread = pipe.abandon()) {
    Coroutine* const here = &running_coroutine();
    report_suppressed(*here, unread);
  }
  co_return std::move(ended);
}

}  // namespace

Capacity Buffering::capacity() const {
  const std::size_t asked = size == Size::Given ? elements : 0;
  if (asked == SIZE_MAX) return unlimited;
  if (overflow != Overflow::Suspend) return {std::max<std::size_t>(asked, 1), overflow};
  return size == Size::Given ? asked : kDefaultCapacity;
}

WEFT_BEGIN_COROUTINE_TEMPLATES

Relay<void> run_piped(Ref<Pipe> pipe, Context context, const Producer& producer, Task<> receiver) {
  co_return co_await attempt(coroutine_scope(
      [&](Scope& scope) { return receive_beside(scope, *pipe, context, producer, std::move(receiver)); }));
}

WEFT_END_COROUTINE_TEMPLATES

Relay<void> drain(Pipe& pipe, RawSink sink) {
  Coroutine* const here = &running_coroutine();
  for (;;) {
    if (!pipe.has_element() && !pipe.poll_patiently()) {
      Result<> received = co_await attempt(pipe.receive());
      if (!received.ok()) co_return std::move(received);
    }
    if (!pipe.has_element()) co_return pipe.take_outcome();
    const Step step = emit_batch(*here, sink, pipe);
    if (step.is_done()) continue;
    Result<> emitted = co_await step;
    if (!emitted.ok()) co_return std::move(emitted);
  }
}

Ref<const Producer> forwarding(NodeRef up) {
  return make_producer([own = std::move(up)](Scope& /*scope*/, Port& port) { return own->run(port.sink()); });
}

Relay<void> collect_as_child(Permit permit, Scope& scope, NodeRef flow, RawSink sink) {
  const Permit held = std::move(permit);  // Compilers destroy parameters in different orders.
  const NodeRef own = std::move(flow);
  Result<> ended = co_await attempt(own->run(sink));
  end_child(scope, ended);
  co_return std::move(ended);
}

NodeRef produced(Ref<const Producer> producer, Packer packer) {
  return make_ref<BufferedNode>(std::move(producer), NodeRef(), packer, Buffering{.size = Size::Default});
}

NodeRef buffered(Input up, const Buffering& buffering) {
  if (const auto* earlier = dynamic_cast<const BufferedNode*>(up.node.get())) return earlier->with(buffering);
  const auto* hot = dynamic_cast<const HotNode*>(up.node.get());
  if (hot != nullptr && does_nothing_after(*hot, buffering)) return std::move(up.node);
  return make_ref<BufferedNode>(forwarding(up.node), up.node, up.pack, buffering);
}

Row split_row(NodeRef node) {
  const auto* last = dynamic_cast<const BufferedNode*>(node.get());
  const std::optional<Row> row = last != nullptr ? last->row() : std::nullopt;
  return row ? *row : Row{.node = std::move(node), .buffering = {}};
}

void throw_no_await_close() {
  throw std::logic_error(
      "weft: the block of a callback_flow returned while the flow was open, so its callback is still registered. End "
      "the block with co_await out.await_close([&] { /* unregister */ }).");
}

}  // namespace weft::flows::detail
