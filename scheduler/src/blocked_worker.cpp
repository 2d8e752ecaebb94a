#include <utility>
#include <weft/scheduler/blocked_worker.hpp>

#include "worker.hpp"

namespace weft::detail {

BlockedWorker::BlockedWorker(const void* group) noexcept : worker_(Worker::current()), group_(group) {
  if (worker_ == nullptr) return;
  worker_->stop_idling_in_poller();
  if (!worker_->has_permit()) worker_->release_permit();  // One that it has left unused.
  had_offered_ = worker_->end_offer();
  had_permit_ = worker_->has_permit();
  if (worker_->handoff_.task != nullptr) worker_->queue_handoff();
  const bool moves_slot = worker_->queue_.has_slot_task();
  mark_ = worker_->queue_.mark();
  if (moves_slot) worker_->signal_spare_tasks();
}

void BlockedWorker::leave() noexcept {
  if (worker_ == nullptr) return;
  if (is_listed_) {
    TaskQueue<Runnable> left = worker_->pool().blocked_workers.remove(*this);
    while (Runnable* task = left.pop()) worker_->pool().share(*task, TaskKind::Cpu);
  }
  had_permit_ ? static_cast<void>(worker_->try_acquire_permit()) : static_cast<void>(worker_->release_permit());
  if (had_offered_) worker_->offer_permit();
  if (attention_ != 0) worker_->raise(attention_);
}

bool BlockedWorker::run_one(bool eager) noexcept {
  if (worker_ == nullptr) return false;
  worker_->end_offer();
  Runnable* task = is_listed_ ? worker_->pool().blocked_workers.take_given(*this) : nullptr;
  if (task == nullptr && eager && !should_make_way()) task = take_from_line();
  if (task == nullptr) return false;
  worker_->try_acquire_permit();
  if (worker_->needs_attention()) {
    const std::uint8_t attention = worker_->attention_.exchange(0);
    attention_ |= attention;
    if ((attention & Worker::SliceOver) != 0) ++slices_;
  }
  worker_->begin_task();
  task->run_on_worker();
  if (worker_->handoff_.task != nullptr) place_handoff();
  return true;
}

// It cannot share its time with strangers, so it leaves a long job to a thread that can. That costs a thread, so the
// more workers sleep already, the longer it goes on.
bool BlockedWorker::should_make_way() const noexcept {
  constexpr std::size_t kSlicesKept = 8;
  const SchedulerState& pool = worker_->pool();
  return slices_ >= kSlicesKept && slices_ >= kSlicesKept * (pool.blocked_workers.size() + 1) &&
         !pool.cpu_queue.empty() && !pool.workers.is_short_of_threads();
}

// What the group's tasks have woken outside it waits among the turns, for a thief or the monitor.
Runnable* BlockedWorker::take_from_line() noexcept {
  while (Runnable* task = worker_->has_permit() ? worker_->queue_.pop_since(mark_) : nullptr) {
    if (Access<Runnable>::group(*task) == group_) return task;
    worker_->queue_.push_turn(*task);
    worker_->signal_spare_tasks();
  }
  return nullptr;
}

// This thread may not run what a yielder waits for, so one that keeps yielding while others are queued goes to the
// pool.
void BlockedWorker::place_handoff() noexcept {
  constexpr std::uint8_t kYieldsKept = 8;
  Worker& worker = *worker_;
  if (worker.handoff_.yielding && worker.handoff_.kind == TaskKind::Cpu) {
    const bool others_wait = !worker.pool().cpu_queue.empty() || !worker.queue_.empty();
    worker.handoff_.yielding = others_wait && ++yields_ % kYieldsKept == 0;
  }
  worker.queue_handoff();
}

void BlockedWorker::offer_permit() noexcept {
  if (worker_ != nullptr) worker_->offer_permit();
}

bool BlockedWorker::has_permit() const noexcept { return worker_ != nullptr && worker_->has_permit(); }

void BlockedWorker::prepare_to_sleep() noexcept {
  if (worker_ == nullptr) return;
  worker_->release_permit();
  if (!std::exchange(is_listed_, true)) worker_->pool().blocked_workers.add(*this);
}

BlockedWorker*& BlockedWorkers::bucket(const void* group) noexcept {
  return buckets_[reinterpret_cast<std::uintptr_t>(group) % buckets_.size()];
}

void BlockedWorkers::add(BlockedWorker& worker) noexcept {
  const SpinGuard guard(lock_);
  worker.next_ = std::exchange(bucket(worker.group_), &worker);
  count_.fetch_add(1);
  has_news_.store(true);
}

TaskQueue<Runnable> BlockedWorkers::remove(BlockedWorker& worker) noexcept {
  const SpinGuard guard(lock_);
  BlockedWorker** link = &bucket(worker.group_);
  while (*link != &worker) link = &(*link)->next_;
  *link = worker.next_;
  count_.fetch_sub(1);
  return worker.given_;
}

// The newest first, so that a tree unfolds depth first here too.
bool BlockedWorkers::try_give(Runnable& task) noexcept {
  const void* const group = empty() ? nullptr : Access<Runnable>::group(task);
  if (group == nullptr) return false;
  const SpinGuard guard(lock_);
  BlockedWorker* worker = bucket(group);
  while (worker != nullptr && worker->group_ != group) worker = worker->next_;
  if (worker == nullptr) return false;
  worker->given_.push_front(task);
  worker->wake();
  return true;
}

Runnable* BlockedWorkers::take_given(BlockedWorker& worker) noexcept {
  const SpinGuard guard(lock_);
  return worker.given_.pop();
}

}  // namespace weft::detail
