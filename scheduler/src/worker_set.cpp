#include "worker_set.hpp"

#include <algorithm>
#include <utility>
#include <weft/scheduler/timer_queue.hpp>

#include "scheduler_state.hpp"
#include "worker.hpp"

namespace weft::detail {
namespace {

constexpr Clock::duration kShortestRetryPause = std::chrono::milliseconds(1);
constexpr Clock::duration kLongestRetryPause = std::chrono::milliseconds(256);

}  // namespace

WorkerSet::WorkerSet(SchedulerState& pool) : pool_(pool), roster_(new Worker*[pool.options.max_threads]) {}

WorkerSet::~WorkerSet() = default;

// The worker that sleeps in the poller is woken last.
void WorkerSet::wake_one(WakeReason reason) noexcept {
  std::unique_lock lock(mutex_);
  wake_sleeper();
  Worker* worker = nullptr;
  if (!idle_.empty()) {
    if (idle_.size() > 1 && idle_.back()->is_polling()) std::swap(idle_.back(), idle_.front());
    worker = idle_.back();
    idle_.pop_back();
  } else if (worker = try_create_worker(lock); worker == nullptr) {
    short_of_threads_.store(true, std::memory_order_relaxed);
    pool_.withdraw(reason);
  }
  lock.unlock();
  race_point();
  worker != nullptr ? worker->wake(reason) : pool_.monitor.watch();
}

void WorkerSet::wake_sleeper() noexcept {
  if (sleeper_ != nullptr) std::exchange(sleeper_, nullptr)->unpark();
}

void WorkerSet::start_first() {
  const std::lock_guard lock(mutex_);
  if (threads_started_ != 0) return;
  Worker& worker = reserve_worker();
  try {
    add_thread(worker, make_thread(worker));
  } catch (...) {
    release_worker(worker);
    throw;
  }
  idle_.push_back(&worker);
}

// With no thread to be had, the work goes on with those there are.
Worker* WorkerSet::try_create_worker(std::unique_lock<std::mutex>& lock) noexcept {
  if (joining_ || thread_count() >= pool_.options.max_threads) return nullptr;
  if (retry_pause_.count() != 0 && Clock::now() < retry_at_) return nullptr;
  Worker* worker = nullptr;
  try {
    worker = &reserve_worker();
    lock.unlock();
    os::Thread thread = make_thread(*worker);
    lock.lock();
    add_thread(*worker, std::move(thread));
    return worker;
  } catch (const std::exception&) {
    if (!lock.owns_lock()) lock.lock();
  }
  if (worker != nullptr) release_worker(*worker);
  retry_pause_ = std::clamp(2 * retry_pause_, kShortestRetryPause, kLongestRetryPause);
  retry_at_ = Clock::now() + retry_pause_;
  all_idle_.notify_all();
  return nullptr;
}

Worker& WorkerSet::reserve_worker() {
  auto member = std::ranges::find(members_, false, &Member::has_thread);
  const auto index = static_cast<std::size_t>(member - members_.begin());
  if (member == members_.end()) {
    if (idle_.capacity() <= index) idle_.reserve((2 * index) + 1);
    member = members_.insert(member, {.worker = std::make_unique<Worker>(pool_, index), .thread = {}});
    roster_[index] = member->worker.get();
  }
  member->has_thread = true;
  if (index >= all().size()) roster_size_.store(index + 1);
  threads_.fetch_add(1, std::memory_order_relaxed);
  return *member->worker;
}

// The new thread waits to be woken.
os::Thread WorkerSet::make_thread(Worker& worker) const {
  return {{.stack_size = pool_.options.stack_size, .takes_signals = true}, [&worker] { worker.run(); }};
}

void WorkerSet::add_thread(Worker& worker, os::Thread thread) noexcept {
  members_[worker.index()].thread = std::move(thread);
  ++threads_started_;
  live_threads_.fetch_add(1, std::memory_order_relaxed);
  retry_pause_ = {};
  has_started_.store(true, std::memory_order_relaxed);
  short_of_threads_.store(false, std::memory_order_relaxed);
}

void WorkerSet::release_worker(Worker& worker) noexcept {
  members_[worker.index()].has_thread = false;
  threads_.fetch_sub(1, std::memory_order_relaxed);
  std::size_t size = all().size();
  while (size != 0 && !members_[size - 1].has_thread) --size;
  roster_size_.store(size);
}

void WorkerSet::add_idle(Worker& worker, bool searching) noexcept {
  const std::lock_guard lock(mutex_);
  idle_.push_back(&worker);
  if (is_short_of_threads()) short_of_threads_.store(false, std::memory_order_relaxed);
  if (searching) pool_.permits.abandon_search();
  if (idle_.size() == thread_count()) all_idle_.notify_all();
}

bool WorkerSet::try_resume(Worker& worker) noexcept {
  const std::lock_guard lock(mutex_);
  const auto place = std::ranges::find(idle_, &worker);
  if (place == idle_.end() || !pool_.permits.try_acquire()) return false;
  idle_.erase(place);
  wake_sleeper();
  return true;
}

bool WorkerSet::try_remove_idle(Worker& worker) noexcept {
  const std::lock_guard lock(mutex_);
  wake_sleeper();
  return std::erase(idle_, &worker) != 0;
}

bool WorkerSet::try_retire(Worker& worker) noexcept {
  std::unique_lock lock(mutex_);
  const auto place = std::ranges::find(idle_, &worker);
  if (place == idle_.end() || thread_count() <= pool_.options.core_threads) return false;
  idle_.erase(place);
  os::Thread previous = std::exchange(last_retired_, std::move(members_[worker.index()].thread));
  if (is_spare_pool_thread()) last_retired_.detach();  // That pool is never joined.
  release_worker(worker);
  live_threads_.fetch_sub(1, std::memory_order_relaxed);
  lock.unlock();
  if (previous.joinable()) previous.join();
  return true;
}

void WorkerSet::close_all() noexcept {
  const std::lock_guard lock(mutex_);
  for (const Member& member : members_) member.worker->close();
}

std::vector<std::string> WorkerSet::busy_workers() {
  std::vector<std::string> busy;
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; !joining_ && i < members_.size(); ++i) {
    const bool idle = std::ranges::find(idle_, members_[i].worker.get()) != idle_.end();
    if (members_[i].has_thread && !idle) busy.push_back(members_[i].worker->name());
  }
  return busy;
}

bool WorkerSet::wake_when_busy(Parker& sleeper) noexcept {
  const std::lock_guard lock(mutex_);
  sleeper_ = idle_.size() == thread_count() ? &sleeper : nullptr;
  return sleeper_ != nullptr;
}

// With every worker idle and a task queued, one of them is about to wake itself.
bool WorkerSet::is_drained_locked() const noexcept {
  return !joining_ && idle_.size() == thread_count() && !pool_.is_poller_taken() && !pool_.has_queued_tasks();
}

bool WorkerSet::is_drained() noexcept {
  const std::lock_guard lock(mutex_);
  return is_drained_locked();
}

bool WorkerSet::wait_until_drained(Instant deadline) {
  std::unique_lock lock(mutex_);
  const auto drained = [this] { return is_drained_locked(); };
  if (deadline != Instant::max()) return all_idle_.wait_until(lock, deadline, drained);
  all_idle_.wait(lock, drained);
  return true;
}

void WorkerSet::notify_if_idle() noexcept {
  const std::lock_guard lock(mutex_);
  if (idle_.size() == thread_count()) all_idle_.notify_all();
}

void WorkerSet::join_all() {
  std::unique_lock lock(mutex_);
  all_idle_.wait(lock, [this] { return is_drained_locked(); });
  joining_ = true;
  for (Worker* worker : idle_) worker->wake(WakeReason::Exit);
  idle_.clear();
  lock.unlock();
  for (Member& member : members_) {
    if (member.thread.joinable()) member.thread.join();
  }
  if (last_retired_.joinable()) last_retired_.join();
  lock.lock();
  for (Member& member : members_) member.has_thread = false;
  threads_.store(0, std::memory_order_relaxed);
  live_threads_.store(0, std::memory_order_relaxed);
  joining_ = false;
  all_idle_.notify_all();
}

}  // namespace weft::detail
