#include <weft/flow/ends.hpp>
#include <weft/flow/merging.hpp>
#include <weft/flow/sharing.hpp>

#include "flow/piped.hpp"

namespace weft::flows::detail {
namespace {

enum class Command : std::uint8_t { Start, Stop, Reset };

/// What the sharing coroutine owns.
struct Share {
  NodeRef up;
  Ref<HotNode> hot;
  std::optional<Parcel> initial;  // Of a state.

  Task<> collect() const { return up->run(hot->sink()); }

  Task<> obey(Command command) const {
    if (command == Command::Start) co_await collect();
    if (command != Command::Reset) co_return;
    if (!initial) co_return hot->reset_replay_cache();
    Parcel again = *initial;
    hot->try_put(again);
  }
};

Task<> issue_commands(FlowCollector<Command>& out, int subscribers, Sharing sharing) {
  if (subscribers > 0) co_return co_await out.emit(Command::Start);
  co_await delay(sharing.stop_after);
  if (!sharing.expire_after.is_zero()) {
    co_await out.emit(Command::Stop);
    co_await delay(sharing.expire_after);
  }
  co_await out.emit(Command::Reset);
}

Task<> run_sharing(Share share, Sharing sharing) {
  if (sharing.mode == Sharing::Mode::Eagerly) co_return co_await share.collect();
  constexpr std::size_t kMostBehind = 1024;  // Subscribers can come and go more quickly than upstream starts and stops.
  const Flow<int> subscribers = typed<int>(share.hot->subscription_count(kMostBehind));
  if (sharing.mode == Sharing::Mode::Lazily) {
    co_await (subscribers | first([](int count) { return count > 0; }));
    co_return co_await share.collect();
  }
  const auto issue = [sharing](FlowCollector<Command>& out, int count) { return issue_commands(out, count, sharing); };
  const auto commands = subscribers | transform_latest<Command>(issue) |
                        drop_while([](Command command) { return command != Command::Start; }) |
                        distinct_until_changed();
  co_await (commands | collect_latest([&share](Command command) { return share.obey(command); }));
}

/// Unless it is eager, it begins here and now, so that it misses no subscriber.
Ref<HotNode> launch_sharing(const Sharer& sharer, const Context& context, const Share& share) {
  const Start start = sharer.sharing.mode == Sharing::Mode::Eagerly ? Start::Default : Start::Undispatched;
  sharer.scope.launch(context, start, run_sharing(share, sharer.sharing), sharer.site);
  return share.hot;
}

std::size_t extra_capacity(const Buffering& row, std::size_t replay) {
  if (row.size == Buffering::Size::Given && row.elements != 0) return row.elements;
  if (row.overflow != Overflow::Suspend) return replay == 0 ? 1 : 0;
  return row.size == Buffering::Size::Given ? 0 : std::max(kDefaultCapacity, replay) - replay;
}

}  // namespace

Ref<HotNode> start_shared(const Sharer& sharer, NodeRef up, const HotElement& element, std::size_t replay) {
  const Row row = split_row(std::move(up));
  const SharedFlowOptions options{
      .replay = replay, .extra_capacity = extra_capacity(row.buffering, replay), .overflow = row.buffering.overflow};
  return launch_sharing(sharer, row.buffering.context,
                        {.up = row.node, .hot = make_shared_node(element, options), .initial = std::nullopt});
}

Ref<HotNode> start_state(const Sharer& sharer, NodeRef up, const HotElement& element, Parcel initial) {
  const Row row = split_row(std::move(up));
  return launch_sharing(sharer, row.buffering.context,
                        {.up = row.node, .hot = make_state_node(element, initial), .initial = initial});
}

}  // namespace weft::flows::detail
