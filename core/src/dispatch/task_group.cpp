#include "dispatch/task_group.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <weft/continuation/ring.hpp>
#include <weft/scheduler/sanitizers.hpp>
#include <weft/scheduler/thread_number.hpp>

#include "dispatch/inline_queue.hpp"
#include "dispatch/process_dispatchers.hpp"
#include "dispatch/ticket.hpp"

namespace weft::detail {

namespace {

constexpr std::chrono::milliseconds kBetweenLooks(50);
constexpr std::chrono::milliseconds kBetweenLooksForASeat(1);
constexpr std::chrono::seconds kUntilStuck(1);

DispatcherCore& bottom_of(const DispatcherCore& top) noexcept {
  const DispatcherCore* dispatcher = &top;
  while (dispatcher->inner() != nullptr) dispatcher = dispatcher->inner();
  return const_cast<DispatcherCore&>(*dispatcher);
}

}  // namespace

TaskGroup::~TaskGroup() {
  if (const auto around = Ref<TaskGroup>::adopt(parent())) {
    const std::lock_guard lock(around->nesting_mutex_);
    around->nested_.remove(*this);
  }
  for (Ticket* ticket : referred_) {
    std::unique_lock lock(ticket->shard->lock);
    ticket->let_go(lock);
  }
  for (const std::atomic<Shard*>& shard : shards_) Ref<Shard>::adopt(shard.load());
  note_end_of_mutex(&referred_mutex_);
  note_end_of_mutex(&nesting_mutex_);
}

void TaskGroup::nest_in(TaskGroup& parent) noexcept {
  parent_.store(Ref(&parent).leak());
  const std::lock_guard lock(parent.nesting_mutex_);
  parent.nested_.push_back(*this);
}

// A ticket that is listed meanwhile is either seen here, or sees the parent. Nobody waits for a load's own group, so a
// chain of loads is kept flat.
void TaskGroup::nest_late_in(TaskGroup& caller) noexcept {
  static Undying<std::mutex> against_cycles;
  {
    const std::lock_guard lock(against_cycles.value);
    TaskGroup* around = &caller;
    while (around->is_nested_load_) around = around->parent();
    if (parent() != nullptr || is_within(around, this)) return;
    is_nested_load_ = !is_awaited();
    nest_in(*around);
  }
  for (TaskGroup* around = parent(); around != nullptr; around = around->parent()) {
    if (!around->is_awaited()) continue;
    around->refer_all(*this);
    around->wake();
  }
}

bool TaskGroup::is_within(const Shared* group, const Shared* outer) noexcept {
  while (group != nullptr && group != outer) group = static_cast<const TaskGroup*>(group)->parent();
  return group != nullptr;
}

bool TaskGroup::is_running_on_this_thread() noexcept {
  const std::lock_guard lock(nesting_mutex_);
  for (TaskGroup* inner = nested_.front(); inner != nullptr; inner = nested_.after(*inner)) {
    if (inner->is_running_on_this_thread()) return true;
  }
  return RunMarker::is_running_member_of(*this);
}

void TaskGroup::set_awaited() noexcept {
  awaiter_.store(this_thread_number());
  refer_all_nested(*this);
}

bool TaskGroup::is_awaited_here(const DispatchedTask& task) noexcept {
  const auto* const ticket = dynamic_cast<const Ticket*>(&task);
  if (ticket == nullptr) return false;
  const std::lock_guard lock(ticket->shard->lock);
  if (ticket->turned_for_by == this_thread_number()) return true;
  const void* const own = ticket->is_redeemed ? nullptr : Access<Runnable>::group(ticket->coroutine);
  const auto* group = static_cast<const TaskGroup*>(static_cast<const Shared*>(own));
  while (group != nullptr && group->awaiter_.load() != this_thread_number()) group = group->parent();
  return group != nullptr;
}

Context TaskGroup::root_context(const Context& context) {
  auto elements = make_ref<Elements>(0U);
  elements->group = Ref<Shared>(this);
  return Access<Context>::make({.dispatcher = {}, .elements = std::move(elements), .job = {}}) + context;
}

bool TaskGroup::may_hold_up(const DispatcherCore& dispatcher) const noexcept {
  return is_owned_scopes() || !leads_to(&dispatcher, *loop_);
}

TaskGroup::Shard& TaskGroup::own_shard() {
  std::atomic<Shard*>& place = shards_[this_thread_number() % shards_.size()];
  Shard* shard = place.load();
  if (shard != nullptr) return *shard;
  Ref<Shard> made = make_ref<Shard>();
  return place.compare_exchange_strong(shard, made.get()) ? *made.leak() : *shard;
}

// Once the ticket is redeemed, the coroutine may end, and this group with it.
void TaskGroup::dispatch(DispatchedContinuation& coroutine, DispatcherCore* dispatcher, Placement placement) {
  auto made = std::make_unique<Ticket>(own_shard(), coroutine, dispatcher);
  if (dispatcher != nullptr) {
    dispatcher->dispatch_as(*made, placement);
  } else {
    InlineQueue::run(*made);
  }
  Ticket& ticket = *made.release();
  std::unique_lock lock(ticket.shard->lock);
  if (ticket.is_redeemed) return ticket.let_go(lock);
  ticket.shard->tickets.push_back(ticket);
  for (TaskGroup* around = parent(); around != nullptr; around = around->parent()) {
    if (around->is_awaited()) around->refer_nested(ticket);
  }
  const Ref awaited(is_awaited() ? this : nullptr);
  ticket.let_go(lock);
  if (awaited) awaited->wake();
}

// These two are called with the ticket locked.
void TaskGroup::refer(Ticket& ticket) noexcept {
  try {
    const std::lock_guard lock(referred_mutex_);
    referred_.push_back(&ticket);
    ++ticket.holders;
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it is still in its dispatcher's queue.
  }
}

// One that is in the blocked thread's own loop keeps its turn there.
void TaskGroup::refer_nested(Ticket& ticket) noexcept {
  if (ticket.is_redeemed || (ticket.dispatcher != nullptr && !may_hold_up(*ticket.dispatcher))) return;
  refer(ticket);
  wake();
}

void TaskGroup::refer_all(TaskGroup& inner) noexcept {
  for (const std::atomic<Shard*>& place : inner.shards_) {
    Shard* const shard = place.load();
    if (shard == nullptr) continue;
    const std::lock_guard lock(shard->lock);
    for (const Ring<Ticket>* list : {&shard->passed_over, &shard->tickets}) {
      for (Ticket* ticket = list->front(); ticket != nullptr; ticket = list->after(*ticket)) refer_nested(*ticket);
    }
  }
  refer_all_nested(inner);
}

void TaskGroup::refer_all_nested(TaskGroup& group) noexcept {
  const std::lock_guard nesting(group.nesting_mutex_);
  for (TaskGroup* inner = group.nested_.front(); inner != nullptr; inner = group.nested_.after(*inner)) {
    refer_all(*inner);
  }
}

// A view in between has strangers' tasks too, which must not run here. So the ticket is also queued below it.
void TaskGroup::turn_loop_for(Ticket& ticket, std::unique_lock<SpinLock>& lock) noexcept {
  const Ref bottom(&bottom_of(*ticket.dispatcher));
  ticket.turned_for_by = this_thread_number();
  refer(ticket);
  if (bottom.get() == ticket.dispatcher || std::exchange(ticket.is_past_views, true)) {
    ticket.let_go(lock);
    return bottom->turn_its_loop();
  }
  lock.unlock();
  try {
    bottom->dispatch(ticket);
  } catch (...) {
    lock.lock();
    ticket.let_go(lock);
  }
}

// The caller is a holder of the ticket, and has locked it. This gives up both.
bool TaskGroup::run_or_refer(Ticket& ticket, std::unique_lock<SpinLock>& lock, bool eager, TaskGroup* outer) noexcept {
  if (ticket.is_redeemed) return ticket.let_go(lock), false;
  const bool needs_this_thread = ticket.needs_this_thread(eager);
  if (needs_this_thread) {
    if (ticket.try_run(ticket.dispatcher, lock)) return true;
    lock.lock();
    if (ticket.is_redeemed) return ticket.let_go(lock), false;
  }
  const Instant now = Clock::now();
  ticket.first_passed_over = std::min(ticket.first_passed_over, now);
  if (!needs_this_thread && is_owned_scopes() && ticket.dispatcher != nullptr &&
      bottom_of(*ticket.dispatcher).holds_up_its_loop(now - ticket.first_passed_over >= kUntilStuck)) {
    turn_loop_for(ticket, lock);
    return true;
  }
  next_look_ = std::min(next_look_, now + (needs_this_thread ? kBetweenLooksForASeat : kBetweenLooks));
  for (TaskGroup* around = outer; around != nullptr; around = around->parent()) {
    if (around->is_awaited() && around->awaiter_.load() != this_thread_number()) around->refer_nested(ticket);
  }
  return ticket.let_go(lock), false;
}

TaskGroup::Ticket* TaskGroup::pop_referred() noexcept {
  const std::lock_guard lock(referred_mutex_);
  if (referred_.empty()) return nullptr;
  Ticket* const ticket = referred_.front();
  referred_.pop_front();
  return ticket;
}

void TaskGroup::look_again() noexcept {
  next_look_ = Instant::max();
  for (const std::atomic<Shard*>& place : shards_) {
    Shard* const shard = place.load();
    if (shard == nullptr) continue;
    const std::lock_guard lock(shard->lock);
    while (Ticket* ticket = shard->passed_over.pop_front()) {
      ticket->is_passed_over = false;
      shard->tickets.push_back(*ticket);
    }
  }
  refer_all_nested(*this);
}

// It looks at each ticket once, and then only now and then: what this thread holds seldom changes while it is blocked.
bool TaskGroup::run_one(bool eager, TaskGroup* outer) noexcept {
  if (run_unseen(eager, outer)) return true;
  if (next_look_ == Instant::max() || Clock::now() < next_look_) return false;
  const Instant start = Clock::now();
  look_again();
  if (run_unseen(eager, outer)) return true;
  // Long looks, one after another, would keep the shards' locks from those who could redeem the tickets.
  const Instant end = Clock::now();
  next_look_ = std::max(next_look_, end + (10 * (end - start)));
  return false;
}

bool TaskGroup::run_unseen(bool eager, TaskGroup* outer) noexcept {
  for (const std::atomic<Shard*>& place : shards_) {
    for (Shard* const shard = place.load(); shard != nullptr;) {
      std::unique_lock lock(shard->lock);
      Ticket* const ticket = shard->tickets.pop_front();
      if (ticket == nullptr) break;
      shard->passed_over.push_back(*ticket);
      ticket->is_passed_over = true;
      ++ticket->holders;
      if (run_or_refer(*ticket, lock, eager, outer)) return true;
    }
  }
  while (Ticket* ticket = pop_referred()) {
    std::unique_lock lock(ticket->shard->lock);
    if (run_or_refer(*ticket, lock, eager, outer)) return true;
  }
  return false;
}

}  // namespace weft::detail
