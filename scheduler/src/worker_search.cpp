// How a worker finds tasks that are not its own.
#include <algorithm>
#include <array>
#include <utility>

#include "worker.hpp"

namespace weft::detail {
namespace {

// A patient search lasts about as long as a sleep and a wake-up would. The pause between its rounds lets a producer
// keep its cache lines, and lets a batch build up.
constexpr int kPatientRounds = 24;
constexpr int kPausesPerRound = 48;
// A worker's only task is likely to be its next, so a searcher goes for those only now and then.
constexpr int kRoundsPerCloseLook = 4;
constexpr int kRoundsPerYield = 4;

// A visit to another thread's queue costs that thread several cache misses, so tasks that end sooner than this were
// not worth one.
constexpr std::chrono::nanoseconds kWorthAVisit{1500};
// Tasks that come in one round's pause, if they come as a stream.
constexpr std::int64_t kStream = 3;

constexpr std::uint16_t kMigrantsPerReview = 16;
// With more, the thief's tasks have little to do with other workers'.
constexpr std::uint64_t kMostTasksPerMigrant = 16;

void pause_for_a_round() noexcept {
  for (int i = 0; i < kPausesPerRound; ++i) cpu_relax();
}

}  // namespace

// Returns null with the worker still counted as searching: it stops as it goes idle.
Runnable* Worker::search(bool woken) noexcept {
  has_permit_ = searching_ = true;
  if (std::exchange(helped_, nullptr) != nullptr && !woken) {
    restraint_.run_out(steps_.value(), Clock::now());
  } else {
    restraint_.forget();
  }
  if (!woken) {
    let_batch_build_up();
    if (Runnable* task = take_global()) {
      searching_ = false;
      return task;
    }
    permit_changes_.add();
    if (!pool_.permits.start_search()) return nullptr;
    // The poller is likelier to have a task, and the last look before it finds those of other workers.
    if (pool_.is_poller_lively() && pool_.has_unattended_poller()) return nullptr;
  }
  Runnable* task = nullptr;
  bool blocking = false;
  bool is_patient = search_patiently_;
  for (int round = 0;; ++round) {
    if (restraint_.spared() != nullptr && pool_.has_unattended_poller()) restraint_.forget();
    // With no searcher left, the worker that it spares would wake another.
    const bool stays = restraint_.spared() != nullptr && pool_.permits.census().searchers == 1;
    const bool last = !stays && (!is_patient || round >= kPatientRounds);
    task = take_global();
    const bool closely = last || has_slot_credit() || (round % kRoundsPerCloseLook == 0 && (woken || round != 0));
    if (task == nullptr) task = try_steal(closely);
    if (task == nullptr) {
      task = blocking_queue_.pop();
      blocking = task != nullptr;
    }
    if (task != nullptr) break;
    is_patient |= slot_victim_ != nullptr;
    if (last && (!is_patient || round >= kPatientRounds)) return nullptr;
    if (round % kRoundsPerYield != kRoundsPerYield / 2 || !courtesy_.try_yield()) pause_for_a_round();
    if (restraint_.count_round()) {
      restraint_.look(Clock::now());
      round = 0;  // One that it spares no longer gets a whole search, since its slot takes two close looks.
    }
  }
  searching_ = false;
  permit_changes_.add();
  attention_.store(0, std::memory_order_relaxed);  // What was asked of it before is done. Only a hint.
  race_point();
  if (pool_.permits.end_search()) {
    pool_.recheck_cpu();
  } else if (!pool_.permits.is_watched()) {
    pool_.set_busy_worker(*this);
    if (!pool_.cpu_queue.empty()) pool_.monitor.watch();
  }
  if (blocking) release_permit();
  pool_.recheck_blocking();
  return task;
}

// A worker that keeps pace with a stream of tiny tasks takes them one by one, and slows their producer several times
// over. So if the few that it took last are already done, it stands aside for as long as that queue grows quickly.
void Worker::let_batch_build_up() noexcept {
  const SmallSteal last = std::exchange(last_small_steal_, {});
  if (last.time == Instant() || Clock::now() - last.time >= kWorthAVisit) return restraint_.rob_with_gain();
  if (last.was_awaited && last.victim->queue_.line_size() <= 1) return restraint_.rob_in_vain(last.victim->steps_);
  const auto queued = [&] {
    return last.victim != nullptr ? static_cast<std::int64_t>(last.victim->queue_.line_size()) : pool_.cpu_queue.size();
  };
  for (std::int64_t seen = queued(); seen < static_cast<std::int64_t>(8 * kBatch);) {
    pause_for_a_round();
    const std::int64_t before = std::exchange(seen, queued());
    if (seen - before < kStream) return;
  }
}

void Worker::await_review() noexcept {
  tasks_at_review_ = cpu_tasks_.value();
  migrants_to_review_ = kMigrantsPerReview;
}

// Tasks that keep waking one another across two workers may never let either run out. So the thief gives its own back,
// to see whether its victim does better alone.
void Worker::review_help() noexcept {
  if (helped_ == nullptr) return;
  const bool are_many = cpu_tasks_.value() - tasks_at_review_ <= kMostTasksPerMigrant * kMigrantsPerReview;
  await_review();
  if (!are_many || !restraint_.would_spare(steps_.value(), Clock::now())) return;
  if (helped_->queue_.empty() || pool_.has_unattended_poller()) return;
  TaskQueue<Runnable> tasks;
  queue_.set_aside(/*first=*/false);
  queue_.take(LocalQueue::Share::All, tasks);
  helped_->queue_.join(tasks);
  while (Runnable* task = tasks.pop()) queue_.push_turn(*task);
  if (!permits_.is_watched()) pool_.monitor.watch();
}

Runnable* Worker::take_global() noexcept {
  const std::int64_t queued = pool_.cpu_queue.size();
  if (queued <= 0) return nullptr;
  std::size_t share = (static_cast<std::size_t>(queued) / pool_.options.core_threads) + 1;
  if (const std::uint8_t left = single_takes_.load(std::memory_order_relaxed); left != 0) {
    single_takes_.store(static_cast<std::uint8_t>(left - 1), std::memory_order_relaxed);
    share = 1;
  }
  std::array<Runnable*, kBatch> tasks;  // NOLINT(cppcoreguidelines-pro-type-member-init): pop() fills it.
  const std::size_t count = cpu_queue_.pop({tasks.data(), std::min(share, kBatch)});
  if (count == 0) return nullptr;
  line_is_new_ = true;
  if (count == 1) return tasks[0];  // It may be a request, whose sender waits for the answer.
  if (count < kBatch) last_small_steal_ = {.time = Clock::now(), .victim = nullptr};
  for (std::size_t i = count; --i != 0;) queue_.push(Entry(*tasks[i], true));
  signal_spare_tasks();
  return tasks[0];
}

// A slot's task is taken only from a worker that has begun no task since this one's last close look.
Runnable* Worker::try_steal(bool closely) noexcept {
  const auto workers = pool_.workers.all();
  std::size_t next = random_below(workers.size());
  const Worker* const suspect = closely ? std::exchange(slot_victim_, nullptr) : nullptr;
  const std::uint64_t suspects_tasks = slot_victim_tasks_;
  for (std::size_t tried = 0; tried < workers.size(); ++tried) {
    Worker& victim = *workers[next];
    if (++next == workers.size()) next = 0;
    if (&victim == this || &victim.steps_ == restraint_.spared()) continue;
    const LocalQueue& queue = victim.queue_;
    bool slot_too = false;
    if (closely && queue.has_slot_task()) {
      slot_victim_ = &victim;
      slot_victim_tasks_ = victim.cpu_tasks_.value();
      slot_too = suspect == &victim && suspects_tasks == slot_victim_tasks_;
    }
    if (!slot_too && queue.turn_count() == 0 && queue.line_size() <= (closely ? 0 : 1)) continue;
    Runnable* const task = steal_from(victim, slot_too);
    if (task == nullptr) continue;
    if (slot_too) {
      victim.give_slot_credit();
      give_slot_credit();
    }
    return task;
  }
  if (workers.size() > 1) failed_steals_.add();
  return nullptr;
}

// The oldest runs now, and the rest in their order. After a full batch it wakes a second searcher, so that a burst
// brings the workers in as a tree and not as a chain.
Runnable* Worker::steal_from(Worker& victim, bool slot_too) noexcept {
  LocalQueue::Loot loot;
  victim.queue_.steal(loot, slot_too);
  if (loot.count == 0) {
    if (restraint_.spared() == nullptr) restraint_.rob_in_vain(victim.steps_);
    return nullptr;
  }
  steals_.add(loot.count);
  line_is_new_ = false;
  const Instant now = Clock::now();
  if (loot.entries[0].is_independent()) {
    helped_ = &victim;
    restraint_.help(victim.steps_, steps_.value(), now);
    await_review();
  }
  if (loot.count == 1) {
    last_small_steal_ = {.time = now, .victim = &victim, .was_awaited = !loot.entries[0].is_independent()};
    return loot.entries[0].task();
  }
  for (std::size_t i = 1; i != loot.count; ++i) {
    loot.are_turns ? queue_.push_turn(*loot.entries[i].task()) : queue_.push(loot.entries[loot.count - i]);
  }
  if (loot.count >= kBatch) pool_.signal_cpu_work(3);
  signal_spare_tasks();
  return loot.entries[0].task();
}

}  // namespace weft::detail
