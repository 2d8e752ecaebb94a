// Every hot flow. A state flow is a shared flow with a replay of one that drops its oldest, and compares.
#include <array>
#include <atomic>
#include <optional>
#include <stdexcept>
#include <weft/flow/hot.hpp>

#include "flow/fifo.hpp"
#include "flow/flow_wait.hpp"

namespace weft::flows::detail {
namespace {

/// Elements are numbered as they come, and `lock_` guards everything.
///
///     first_ ≤ slowest_, replay_from_ ≤ end()         `entries_` holds first_ to end(), and no more than it must
///
/// A subscriber's cursor is the next element that it will take. There is no list of subscribers: each entry counts the
/// cursors that are at it, so an emit or a take costs the same however many there are. Dropping the oldest moves that
/// count on, and a cursor behind `slowest_` means `slowest_`.
///
/// Emitters wait only while it is full, and subscribers only at end(). With no capacity, the element of the first
/// waiting emitter is *offered*: it is the one entry, and its emitter goes on when no cursor is left at it.
class HotCore final : public HotNode {
 public:
  HotCore(const HotElement& element, const SharedFlowOptions& options) noexcept
      : element_(element),
        replay_(options.replay),
        capacity_(options.replay + std::min(options.extra_capacity, SIZE_MAX - options.replay)),
        overflow_(options.overflow) {}

  /// A state.
  HotCore(const HotElement& element, Parcel initial)
      : HotCore(element, SharedFlowOptions{.replay = 1, .overflow = Overflow::DropOldest}) {
    Aftermath after;
    offer(initial, after);
  }

  // Whoever has read a value with no lock may drop the last handle while its emitter still holds that.
  ~HotCore() override { const SpinGuard guard(lock_); }

  Task<> run(RawSink sink) override { return subscribe(sink); }

  Step put(Parcel&& parcel) override {
    return try_put(parcel) == SendStatus::Sent ? Step::done() : put_waiting(std::move(parcel));
  }

  WEFT_FLATTEN SendStatus try_put(Parcel& parcel) override {
    if (is_state()) {
      while (!replace(latest(), parcel)) cpu_relax();
      return SendStatus::Sent;
    }
    Aftermath after;
    const SpinGuard guard(lock_);
    return offer(parcel, after) ? SendStatus::Sent : SendStatus::Full;
  }

  RawSink sink() noexcept override { return RawSink::to(*this); }
  Step operator()(Word word) { return put(element_.pack(word)); }

  // An element with no box needs no lock. If it is newer than the version, replace() finds that out of date.
  Latest latest() const override {
    if (element_.push_copy == nullptr) {
      const Index version = version_.load(std::memory_order_acquire);
      return {.parcel = {.word = newest_.load(std::memory_order_acquire), .box = {}}, .version = version};
    }
    const SpinGuard guard(lock_);
    return {.parcel = entry(end() - 1).parcel, .version = end()};
  }

  bool replace(const Latest& seen, Parcel& parcel) override {
    if (element_.equal(seen.parcel.word, parcel.word)) return true;
    Aftermath after;
    const SpinGuard guard(lock_);
    return end() == seen.version && offer(parcel, after);
  }

  std::vector<Parcel> replay_cache() const override {
    std::vector<Parcel> parcels;
    const SpinGuard guard(lock_);
    for (Index index = replay_from_; replay_ != 0 && index != end(); ++index) parcels.push_back(entry(index).parcel);
    return parcels;
  }

  void reset_replay_cache() override {
    Aftermath after;
    const SpinGuard guard(lock_);
    if (replay_ != 0) replay_from_ = end();
    settle(after);
  }

  Ref<HotNode> subscription_count(std::size_t most_behind) override {
    const SpinGuard guard(lock_);
    if (!counter_) {
      const SharedFlowOptions all{.replay = 1, .extra_capacity = most_behind, .overflow = Overflow::DropOldest};
      auto counter = make_ref<HotCore>(HotElement::shared<int>(), all);
      Parcel now = parcel_of(subscribers_);
      counter->try_put(now);
      counter_ = std::move(counter);
    }
    return counter_;
  }

  bool is_state() const noexcept override { return element_.equal != nullptr; }

 private:
  using Index = std::uint64_t;

  struct Entry {
    Entry(Parcel&& given, std::size_t count) noexcept : parcel(std::move(given)), cursors(count) {}

    Parcel parcel;
    std::size_t cursors;
  };

  class Publish final : public FlowWait {
   public:
    Publish(HotCore& core, Parcel& given) noexcept
        : FlowWait(core.lock_, core.emitters_, WaitTarget::Kind::Publish, &core), parcel(given), core_(core) {}

    Parcel& parcel;

    bool start(Frame& caller) {
      const auto try_now = [this](Aftermath& after) {
        if (core_.offer(parcel, after)) return true;
        core_.entries_.reserve(core_.capacity_ + 1);  // So that settle() cannot fail.
        return false;
      };
      return start_unless(caller, try_now, [this](Aftermath& after) { core_.settle(after); });
    }

   private:
    void leave(Aftermath& after) noexcept override { core_.withdraw(*this, after); }

    HotCore& core_;
  };

  /// One collection. As with a Pipe, what it has read ahead takes up room until it next takes the lock.
  class Subscriber {
   public:
    explicit Subscriber(HotCore& core) : core_(core) {
      Aftermath after;
      const SpinGuard guard(core_.lock_);
      cursor_ = core_.replay_from_;
      ++core_.cursors_at(cursor_);
      core_.slowest_ = std::min(core_.slowest_, cursor_);
      core_.count_subscribers(1, after);
    }
    Subscriber(const Subscriber&) = delete;
    Subscriber& operator=(const Subscriber&) = delete;
    ~Subscriber() {
      Aftermath after;
      const SpinGuard guard(core_.lock_);
      --core_.cursors_at(position());
      core_.count_subscribers(-1, after);
      core_.settle(after);
    }

    class Fetch final : public FlowWait {
     public:
      explicit Fetch(Subscriber& subscriber) noexcept
          : FlowWait(subscriber.core_.lock_, subscriber.core_.idle_, WaitTarget::Kind::Subscribe, &subscriber.core_),
            subscriber_(subscriber) {}

      bool start(Frame& caller) {
        return start_unless(caller, [this](Aftermath& after) { return subscriber_.fill(after); });
      }

     private:
      Subscriber& subscriber_;
    };

    bool has_element() const noexcept { return taken_ != fetched_; }
    /// Valid until the next call of a member.
    Word take() noexcept { return batch_[taken_++]; }
    /// Keeps the first of the batch alive. The cursor does that for the others.
    Parcel& first() noexcept { return first_; }

    /// Before it suspends for its collector: gives emitters the room of what it has taken.
    void release_taken() noexcept {
      if (passed_ == taken_) return;
      Aftermath after;
      const SpinGuard guard(core_.lock_);
      pass(taken_, after);
    }

   private:
    Index position() const noexcept { return std::max(cursor_, core_.slowest_); }

    /// Moves the cursor past this many of the batch.
    void pass(std::size_t count, Aftermath& after) noexcept {
      const Index from = position();
      cursor_ = from + (count - std::exchange(passed_, count));
      const bool was_last_there = --core_.cursors_at(from) == 0;
      ++core_.cursors_at(cursor_);
      if (was_last_there && from == core_.slowest_) core_.settle(after);
    }

    bool fill(Aftermath& after) noexcept {
      if (passed_ != taken_) pass(taken_, after);
      const Index from = position();
      const auto count = static_cast<std::size_t>(
          std::min<Index>(core_.end() - from, largest_batch(core_.capacity_, core_.overflow_)));
      if (count == 0) return false;
      first_ = core_.entry(from).parcel;
      for (std::size_t i = 0; i < count; ++i) batch_[i] = core_.entry(from + i).parcel.word;
      fetched_ = count;
      taken_ = passed_ = 0;
      pass(1, after);
      return true;
    }

    HotCore& core_;
    Index cursor_;
    Parcel first_;
    // Of `batch_`: how many it holds, how many the collector has had, and how many the cursor is past.
    std::size_t fetched_ = 0;
    std::size_t taken_ = 0;
    std::size_t passed_ = 0;
    std::array<Word, kLargestBatch> batch_;
  };

  Relay<void> subscribe(RawSink sink) {
    Coroutine* const here = &running_coroutine();
    Subscriber subscriber(*this);
    std::optional<Parcel> last;  // Of a state.
    auto copying = [&](Word word) { return element_.push_copy(sink, word); };
    const RawSink target = element_.push_copy != nullptr ? RawSink::to(copying) : sink;
    for (;; subscriber.first() = {}) {
      const bool is_served = co_await Served(Subscriber::Fetch(subscriber));
      if (!is_served) co_return Result<>::cancelled();
      if (is_state() && subscriber.has_element()) {
        if (last && element_.equal(last->word, subscriber.first().word)) subscriber.take();
        last = subscriber.first();
      }
      while (subscriber.has_element()) {
        const Step step = emit_batch(*here, target, subscriber);
        if (step.is_done()) break;
        Result<> emitted = co_await step;
        if (!emitted.ok()) co_return std::move(emitted);
      }
    }
  }

  Step put_waiting(Parcel parcel) { co_return co_await attempt(Publish(*this, parcel)); }

  // The rest is under the lock.

  Index end() const noexcept { return first_ + entries_.size(); }
  Entry& entry(Index index) const noexcept { return entries_[static_cast<std::size_t>(index - first_)]; }
  std::size_t& cursors_at(Index index) noexcept { return index == end() ? cursors_at_end_ : entry(index).cursors; }
  bool is_full() const noexcept { return subscribers_ != 0 && end() - slowest_ >= capacity_; }

  /// False if the emitter has to wait.
  WEFT_ALWAYS_INLINE bool offer(Parcel& parcel, Aftermath& after) {
    const bool was_full = is_full();
    if (was_full && overflow_ != Overflow::DropOldest) return overflow_ == Overflow::DropLatest;
    if (capacity_ == 0) return true;  // There is nobody to take it.
    if (was_full) drop_oldest(after);
    append(parcel, after);
    if (!was_full) trim(after);
    return true;
  }

  WEFT_ALWAYS_INLINE void append(Parcel& parcel, Aftermath& after) {
    const Word word = parcel.word;
    entries_.push(std::move(parcel), cursors_at_end_);
    newest_.store(word, std::memory_order_release);  // Both pair with latest().
    version_.store(end(), std::memory_order_release);
    cursors_at_end_ = 0;
    if (capacity_ != 0 && end() - replay_from_ > replay_) ++replay_from_;
    after.wake_all(idle_);
  }

  /// Only while the slowest cursor is at it, as when it is full.
  WEFT_ALWAYS_INLINE void drop_oldest(Aftermath& after) noexcept {
    Entry oldest = entries_.pop();
    slowest_ = ++first_;
    (entries_.empty() ? cursors_at_end_ : entries_[0].cursors) += oldest.cursors;
    after.drop(std::move(oldest.parcel));
  }

  /// Finds the slowest cursor, and drops what nobody needs.
  WEFT_ALWAYS_INLINE void trim(Aftermath& after) noexcept {
    Index slowest = slowest_;
    while (slowest != end() && entry(slowest).cursors == 0) ++slowest;
    slowest_ = slowest;
    for (const Index needed = std::min(slowest, replay_from_); first_ != needed; ++first_) {
      after.drop(entries_.pop().parcel);
    }
  }

  /// After a change that may have made room: the same, and lets in the emitters that have some.
  void settle(Aftermath& after) noexcept {
    do {
      trim(after);
    } while (!emitters_.empty() && admit_emitter(after));
    if (emitters_.empty()) entries_.shrink();
  }

  /// False if the first emitter has to go on waiting.
  bool admit_emitter(Aftermath& after) noexcept {
    if (capacity_ == 0 ? slowest_ != end() : is_full()) return false;
    if (is_offered()) {
      replay_from_ = end();
    } else {
      append(static_cast<Publish*>(emitters_.front())->parcel, after);
      if (is_offered()) return true;
    }
    after.wake_first(emitters_);
    return true;
  }

  /// A subscriber that comes meanwhile starts at `replay_from_`, and so takes it too.
  bool is_offered() const noexcept { return capacity_ == 0 && replay_from_ != end(); }

  void withdraw(Publish& emitter, Aftermath& after) noexcept {
    if (is_offered() && emitters_.front() == &emitter) {
      drop_oldest(after);
      replay_from_ = end();
    }
    emitters_.remove(emitter);
    settle(after);
  }

  // The counter's lock is taken inside this one, so that it gets the changes in order.
  void count_subscribers(int change, Aftermath& after) noexcept {
    subscribers_ += change;
    if (!counter_) return;
    Parcel now = parcel_of(subscribers_);
    const SpinGuard guard(counter_->lock_);
    try {
      counter_->offer(now, after);
    } catch (const std::bad_alloc&) {
      counter_->entry(counter_->end() - 1).parcel = now;  // A watcher is behind, and there is no room for more.
      counter_->newest_.store(now.word, std::memory_order_release);
    }
  }

  const HotElement element_;
  const std::size_t replay_;
  const std::size_t capacity_;
  const Overflow overflow_;

  mutable SpinLock lock_;
  int subscribers_ = 0;
  std::atomic<Word> newest_{};  // Copies of the last entry's word and of end(), to read with no lock.
  std::atomic<Index> version_{0};
  Fifo<Entry> entries_;
  Index first_ = 0;
  Index slowest_ = 0;  // end() if there is no subscriber.
  Index replay_from_ = 0;
  std::size_t cursors_at_end_ = 0;
  Ring<FlowWait> idle_;
  Ring<FlowWait> emitters_;
  Ref<HotCore> counter_;  // Made when it is first asked for.
};

}  // namespace

Ref<HotNode> make_shared_node(const HotElement& element, const SharedFlowOptions& options) {
  if (options.overflow != Overflow::Suspend && options.replay == 0 && options.extra_capacity == 0) {
    throw std::invalid_argument("weft: a shared flow with a drop policy needs some replay or extra_capacity");
  }
  return make_ref<HotCore>(element, options);
}

Ref<HotNode> make_state_node(const HotElement& element, Parcel initial) {
  return make_ref<HotCore>(element, std::move(initial));
}

}  // namespace weft::flows::detail
