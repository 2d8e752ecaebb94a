#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <stdexcept>
#include <typeinfo>
#include <weft/asio/event_sharing.hpp>
#include <weft/asio/inline_completions.hpp>
#include <weft/asio/nested_run.hpp>
#include <weft/builders/pool.hpp>
#include <weft/scheduler/poller.hpp>

namespace weft {
namespace detail {

/// The scheduler behind Dispatchers::Default.
CoroutineScheduler& default_scheduler();

/// The pool's poller, which `make` is called for if there is none yet. Throws what Poller::attach_to() throws.
Poller& poller_of(CoroutineScheduler& pool, Poller* (*make)(CoroutineScheduler&));

inline namespace WEFT_ASIO_FLAVOUR {

/// An io_context as a pool's poller. The pool owns it.
class PoolContext final : public Poller {
 public:
  static PoolContext& of(CoroutineScheduler& pool) {
    poller_of(pool, [](CoroutineScheduler& owner) -> Poller* { return new PoolContext(owner); });
    if (PoolContext* context = find(&pool)) return *context;
    throw std::logic_error("weft: this pool has another poller already; it cannot drive both Asio and Boost.Asio");
  }

  /// Null if `pool` is null or has none.
  static PoolContext* find(const CoroutineScheduler* pool) noexcept {
    Poller* const poller = pool != nullptr ? Poller::of(*pool) : nullptr;
    return poller != nullptr && typeid(*poller) == typeid(PoolContext) ? static_cast<PoolContext*>(poller) : nullptr;
  }

  bool has_plain_executor(const net::any_io_executor& executor) const noexcept {
    using Plain = net::io_context::executor_type;
    return executor.target_type() == typeid(Plain) && &executor.target<Plain>()->context() == &io;
  }

  /// An event that is left in the context is there for any worker, and wakes none. A batch wakes one, so it is
  /// for when the last event kept its worker away, as those behind it may too.
  void poll(bool may_sleep) noexcept override {
    const bool takes_batch = !may_sleep || sharing_.is_on() || Clock::now() - left_at_ > kLongAbsence;
    try {
      if (!may_sleep) io.restart();
      if (may_sleep && io.run_one() == 0) return io.restart();
      std::uint64_t count = may_sleep ? 1 : 0;
      while (takes_batch && count < EventSharing::kFullRound && io.poll_one() != 0) ++count;
      events_ += count;
      sharing_.is_on() ? sharing_.review(mark()) : measure_rounds();
      left_at_ = Clock::now();
    } catch (...) {
      report_to_process(nullptr, std::current_exception());
    }
  }
  void wake() noexcept override { io.stop(); }
  void detached() noexcept override { delete this; }

  CoroutineScheduler& pool;
  net::io_context io{1};  // One thread polls at a time. The hint turns off no lock.
  InlineCompletions completions{io};

 private:
  /// Measuring a round costs a system call.
  static constexpr std::uint64_t kEventsBetweenRounds = 64;
  static constexpr std::chrono::microseconds kLongAbsence{250};

  explicit PoolContext(CoroutineScheduler& owner) : pool(owner) {
    net::use_service<NestedRun>(static_cast<net::execution_context&>(io)).mark_as_pools();
  }
  ~PoolContext() = default;

  EventSharing::Mark mark() const noexcept { return {.time = Clock::now(), .events = events_}; }

  /// Posts a handler now and then, and sees how long that waits behind the events.
  void measure_rounds() {
    if (is_in_round_) {
      if (!round_is_over_.load(std::memory_order_relaxed)) return;
      is_in_round_ = false;
      if (events_ != round_start_.events) --events_;  // That handler was no event.
      sharing_.note_round(round_start_, mark());
    }
    if (sharing_.is_on() || (!sharing_.is_behind() && events_ - round_start_.events < kEventsBetweenRounds)) return;
    round_start_ = mark();
    round_is_over_.store(false, std::memory_order_relaxed);
    net::post(io, [this] { round_is_over_.store(true, std::memory_order_relaxed); });
    is_in_round_ = true;
  }

  Instant left_at_;
  EventSharing sharing_;
  std::uint64_t events_ = 0;
  EventSharing::Mark round_start_;
  bool is_in_round_ = false;
  std::atomic<bool> round_is_over_{false};  // ~OwnedScope may run that handler too. It publishes nothing.
  net::executor_work_guard<net::io_context::executor_type> work_{io.get_executor()};
};

}  // namespace WEFT_ASIO_FLAVOUR
}  // namespace detail

inline namespace WEFT_ASIO_FLAVOUR {

/// An io_context that the workers of Dispatchers::Default drive. Do not run or stop it yourself. Its own handlers
/// must not block. Throws SchedulerStopped if it is first asked for after shutdown().
inline detail::net::io_context& asio_context() { return detail::PoolContext::of(detail::default_scheduler()).io; }

/// The same for a Pool, which must outlive the context's I/O objects.
inline detail::net::io_context& asio_context(const Pool& pool) { return detail::PoolContext::of(pool.scheduler()).io; }

}  // namespace WEFT_ASIO_FLAVOUR
}  // namespace weft
