// How a worker finds tasks that are not its own.
#include <algorithm>
#include <array>
#include <utility>

#include "prefetch.hpp"
#include "worker.hpp"

namespace weft::detail {
namespace {

// A patient search lasts about as long as a sleep and a wake-up would. The pause between its rounds lets a producer
// keep its cache lines, and lets a batch build up.
constexpr int kPatientRounds = 24;
constexpr int kPausesPerRound = 48;

// A visit to another thread's queue costs that thread several cache misses, so tasks that end sooner than this were
// not worth one.
constexpr std::chrono::nanoseconds kWorthAVisit{1500};
// Tasks that come in one round's pause, if they come as a stream.
constexpr std::int64_t kStream = 3;

// A job with a small block.
constexpr std::size_t kUsualTaskBytes = 3 * kCacheLine;

}  // namespace

// Returns null with the worker still counted as searching: it stops as it goes idle.
Runnable* Worker::search() noexcept {
  const bool summoned = std::exchange(searching_, true);
  if (!summoned) let_batch_build_up();
  Runnable* task = summoned ? nullptr : take_global();
  if (task != nullptr) {
    searching_ = false;
    return task;
  }
  if (!summoned) {
    permit_changes_.add();
    pool_.permits.start_search();
  }

  bool blocking = false;
  for (int round = 0; task == nullptr; ++round) {
    const bool last = !search_patiently_ || round == kPatientRounds;
    task = take_global();
    // Slots only now and then: looking at one slows its owner, who is likely to run the task in a moment.
    if (task == nullptr) task = steal(/*slots_too=*/round % 8 == 0 && (summoned || round != 0));
    if (task == nullptr) {
      task = blocking_queue_.pop();
      blocking = task != nullptr;
    }
    if (task != nullptr) break;
    if (last) return nullptr;
    for (int i = 0; i < kPausesPerRound; ++i) cpu_relax();
  }

  searching_ = false;
  permit_changes_.add();
  race_point();
  if (pool_.permits.end_search()) pool_.recheck_cpu();
  if (blocking) release_permit();
  return task;
}

// A worker that keeps pace with a stream of tiny tasks takes them one by one, and slows their producer several times
// over. So if its last small helping is already done, it stands aside for as long as that queue grows quickly.
void Worker::let_batch_build_up() noexcept {
  const Helping last = std::exchange(last_small_helping_, {});
  if (last.time == Instant() || Clock::now() - last.time >= kWorthAVisit) return;
  const auto queued = [&] { return last.victim != nullptr ? last.victim->deque_.size() : pool_.cpu_queue.size(); };
  for (std::int64_t seen = queued(); seen < static_cast<std::int64_t>(4 * kBatch);) {
    for (int i = 0; i < kPausesPerRound; ++i) cpu_relax();
    const std::int64_t before = std::exchange(seen, queued());
    if (seen - before < kStream) return;
  }
}

Runnable* Worker::take_global() noexcept {
  const std::int64_t queued = pool_.cpu_queue.size();
  if (queued <= 0) {
    taking_turns_ = false;
    return nullptr;
  }
  const std::size_t share = (static_cast<std::size_t>(queued) / pool_.options.core_threads) + 1;
  std::array<Runnable*, kBatch> tasks;  // NOLINT(cppcoreguidelines-pro-type-member-init): pop() fills it.
  const std::size_t count = cpu_queue_.pop({tasks.data(), taking_turns_ ? 1 : std::min(share, kBatch)});
  if (count == 0) return nullptr;
  // Not for a single task, which may be a request whose sender waits for the answer.
  if (count > 1 && count < kBatch) last_small_helping_ = {.time = Clock::now(), .victim = nullptr};
  keep_for_later({tasks.data() + 1, count - 1});
  return tasks[0];
}

Runnable* Worker::steal(bool slots_too) noexcept {
  const auto workers = pool_.crew.workers();
  for (std::size_t tried = 0; tried < workers.size(); ++tried) {
    if (++next_victim_ >= workers.size()) next_victim_ = 0;
    Worker& victim = *workers[next_victim_];
    Runnable* task = steal_batch(victim);
    if (task == nullptr && slots_too && victim.has_slot_task() && victim.is_stuck()) task = victim.slot_.take();
    if (task != nullptr) return count_steal(task);
  }
  if (workers.size() > 1) failed_steals_.add();
  return nullptr;
}

// A short deque is a path through a fork-join tree, and its oldest task is a large subtree. A long one is a loop of
// launches, where one steal for each task would cost more than the tasks.
Runnable* Worker::steal_batch(Worker& victim) noexcept {
  Runnable* first = victim.deque_.steal();
  if (first == nullptr) return nullptr;
  const std::int64_t left = victim.deque_.size();
  if (left < static_cast<std::int64_t>(2 * kBatch)) {
    last_small_helping_ = {.time = Clock::now(), .victim = &victim};
    return first;
  }
  // All the steals first, while this core has the victim's lines; then the tasks' own lines, all at once.
  std::array<Runnable*, 4 * kBatch> tasks;  // NOLINT(cppcoreguidelines-pro-type-member-init): the loop fills it.
  const std::size_t most = std::min(static_cast<std::size_t>(left) / 2, tasks.size());
  std::size_t count = 0;
  for (; count < most; ++count) {
    tasks[count] = count_steal(victim.deque_.steal());
    if (tasks[count] == nullptr) break;
  }
  for (std::size_t i = 0; i < count; ++i) prefetch_to_write(tasks[i], kUsualTaskBytes);
  keep_for_later({tasks.data(), count});
  return first;
}

// They are popped in this order.
void Worker::keep_for_later(std::span<Runnable* const> tasks) noexcept {
  if (tasks.empty() || try_accept_children(tasks.size(), [next = tasks.begin()]() mutable { return *next++; })) return;
  for (std::size_t i = tasks.size(); i != 0;) push(*tasks[--i]);
}

Runnable* Worker::count_steal(Runnable* task) noexcept {
  if (task != nullptr) steals_.add();
  return task;
}

// What a busy worker does for the tasks that no searcher will come for. The tasks that it finds beside the one that
// it returns go where the next polls reach them.
Runnable* Worker::rescue() noexcept {
  for (Worker* victim : pool_.crew.workers()) {
    if (victim == this || !(victim->has_slot_task() || victim->has_deque_tasks()) || !victim->is_stuck()) continue;
    if (Runnable* task = count_steal(victim->slot_.take())) pool_.share(*task, TaskKind::Cpu);
    if (Runnable* task = count_steal(victim->deque_.steal())) pool_.share(*task, TaskKind::Cpu);
  }
  // Blocking tasks have threads of their own unless none can be started.
  if (!pool_.blocking_queue.empty() && pool_.crew.is_short_of_threads()) {
    if (Runnable* task = blocking_queue_.pop()) {
      if (Runnable* oldest = deque_.steal()) pool_.share(*oldest, TaskKind::Cpu);
      release_permit();
      return task;
    }
  }
  return deque_.steal();
}

// Whether this worker has begun no CPU task since someone last asked.
bool Worker::is_stuck() noexcept {
  const std::uint64_t ticks = ticks_.load(std::memory_order_relaxed);
  return ticks_last_seen_.exchange(ticks, std::memory_order_relaxed) == ticks;
}

}  // namespace weft::detail
