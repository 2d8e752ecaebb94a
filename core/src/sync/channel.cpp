// What the typed handles call.
#include <weft/sync/channel_core.hpp>
#include <weft/sync/produce.hpp>

namespace weft::detail {
namespace {

/// What the receivers of produce() own, in place of the channel.
class Subscription final : public Shared {
 public:
  explicit Subscription(ChannelCore& channel) noexcept : channel_(&channel) {}
  ~Subscription() override {
    channel_->cancel();
    channel_->report_unheard();
  }

 private:
  Ref<ChannelCore> channel_;
};

}  // namespace

ChannelRef make_channel(const ElementType& type, Capacity capacity) {
  Ref<ChannelCore> channel = make_ref<ChannelCore>(type, capacity);
  ChannelCore* core = channel.get();
  return {.owner = std::move(channel), .core = core};
}

bool close_channel(ChannelCore& channel, std::exception_ptr error) noexcept { return channel.close(std::move(error)); }

void cancel_channel(ChannelCore& channel) noexcept { channel.cancel(); }

bool is_channel_closed(const ChannelCore& channel) noexcept { return channel.is_closed(); }

Job closing_of(ChannelCore& channel) { return channel.closing(); }

ChannelRef tie_to_producer(const ChannelRef& channel, const Job& producer) {
  channel.core->set_producer(core_of(producer));
  try {
    ChannelRef receiving{.owner = make_ref<Subscription>(*channel.core), .core = channel.core};
    producer.on_completion(
        [core = Ref(channel.core)](const Outcome& outcome) { core->close_as_producer_ended(outcome); });
    producer.start();
    return receiving;
  } catch (...) {
    producer.cancel();  // Its scope would wait for ever for a job that nobody starts.
    throw;
  }
}

}  // namespace weft::detail
