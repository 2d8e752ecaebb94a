#include "parallel/team.hpp"

#include <algorithm>
#include <memory>
#include <weft/continuation/failures.hpp>
#include <weft/dispatch/dispatched_continuation.hpp>
#include <weft/parallel/operation.hpp>
#include <weft/scheduler/local_worker.hpp>

#include "dispatch/process_dispatchers.hpp"
#include "dispatch/process_pool.hpp"

namespace weft::detail {
namespace {

WEFT_THREAD_LOCAL Team* kept_team = nullptr;
WEFT_THREAD_LOCAL bool may_keep_team = false;

/// Lets a thread keep a team until it ends.
struct Keeper {
  Keeper() noexcept { may_keep_team = true; }
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper() {
    may_keep_team = false;
    Ref<Team>::adopt(std::exchange(kept_team, nullptr));
  }
};

WEFT_ALWAYS_INLINE inline CoroutineScheduler* pool_for(Coroutine* job) {
  if (job != nullptr) {
    for (const DispatcherCore* each = &dispatched(*job).dispatcher(); each != nullptr; each = each->inner()) {
      if (CoroutineScheduler* pool = each->cpu_pool()) return pool;
      if (CoroutineScheduler* pool = each->pool()) return pool;
    }
  } else if (const LocalWorker* worker = LocalWorker::current()) {
    return worker->open_pool();
  }
  const DispatcherCore& fallback = base_of(Dispatchers::Default);
  if (CoroutineScheduler* pool = fallback.cpu_pool()) return pool;
  return are_process_dispatchers_replaced() ? nullptr : base_of(process_pool().cpu).cpu_pool();
}

}  // namespace

Team::Team(CoroutineScheduler* pool, std::size_t workers)
    : pool_(pool), workers_(workers), signals_(workers > 1 ? Lane::kWantsHelper : 0) {}

Team::~Team() {
  while (absent_ != nullptr) delete std::exchange(absent_, absent_->next_absent);
}

WEFT_ALWAYS_INLINE inline Team& Team::take(CoroutineScheduler* pool) {
  const std::size_t workers = pool != nullptr ? pool->options().core_threads : 1;
  Team* const kept = std::exchange(kept_team, nullptr);
  if (kept != nullptr && kept->pool_ == pool && kept->workers_ == workers && !kept->was_refused_.load()) return *kept;
  Ref<Team>::adopt(kept);
  return *make_ref<Team>(pool, workers).leak();
}

Team& Team::enter(Coroutine* job) {
  Team& team = take(pool_for(job));
  team.first_.job_ = job;
  team.outer_lane_ = std::exchange(Lane::this_thread_, &team.first_);
  return team;
}

void Team::step_out() noexcept {
  first_.innermost_ = nullptr;
  Lane::this_thread_ = outer_lane_;
}

void Team::retire() noexcept {
  suspended_.store(nullptr, std::memory_order_relaxed);  // Helpers that have no piece read it only to count places.
  if (!may_keep_team) [[unlikely]] {
    thread_local const Keeper keeper;
  }
  Ref<Team>::adopt(may_keep_team ? std::exchange(kept_team, this) : this);
}

WEFT_FLATTEN OutermostCall::OutermostCall() : lane_(Team::enter(loop_state.running).first_lane()) {}

WEFT_FLATTEN OutermostCall::~OutermostCall() {
  lane_.team().step_out();
  lane_.team().retire();
}

bool Team::is_kept_by_this_thread() const noexcept { return kept_team == this; }

bool Team::invite() noexcept {
  Helper* helper = nullptr;
  {
    const SpinGuard guard(lock_);
    if ((signals_.load() & Lane::kWantsHelper) != 0) signals_.fetch_and(~Lane::kWantsHelper);
    helper = try_admit();
    if (helper == nullptr) return present_ != 0;
  }
  Ref keep(this);
  try {
    pool_->dispatch(*helper, TaskKind::Cpu, Placement::Awaited);
    static_cast<void>(keep.leak());  // It is the helper's.
    return true;
  } catch (...) {
    was_refused_.store(true);
  }
  const SpinGuard guard(lock_);
  dismiss(*helper);
  return present_ != 0;
}

Team::Helper* Team::try_admit() noexcept {
  const std::size_t room = suspended_.load() != nullptr ? workers_ : workers_ - 1;
  if (looking_ != 0 || present_ >= room || was_refused_.load()) return nullptr;
  Helper* helper = absent_;
  if (helper != nullptr) {
    absent_ = helper->next_absent;
  } else {
    try {
      helper = new Helper(*this);
    } catch (const std::bad_alloc&) {
      was_refused_.store(true);
      return nullptr;
    }
    helper->next_lane_.store(first_.next_lane_.load());
    first_.next_lane_.store(helper);
  }
  ++present_;
  ++looking_;
  return helper;
}

void Team::dismiss(Helper& helper) noexcept {
  --present_;
  helper.next_absent = std::exchange(absent_, &helper);
  if (--looking_ == 0 && !was_refused_.load()) signals_.fetch_or(Lane::kWantsHelper);
}

bool Team::try_replace_caller(Wait& wait) noexcept {
  suspended_.store(&wait);
  return invite();
}

bool Team::try_make_room() noexcept {
  try {
    if (handed_over_.size() == handed_over_.capacity()) handed_over_.reserve(handed_over_.size() + workers_);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

void Team::add_handed_over(const Piece& piece) noexcept {
  handed_over_.push_back(piece);
  waiting_pieces_.store(static_cast<std::uint32_t>(handed_over_.size()), std::memory_order_relaxed);
}

bool Team::try_hand_over(Lane& lane, Span& span) noexcept {
  const SpinGuard guard(lock_);
  if (!try_make_room()) return false;
  lane.close(span);
  if (span.next == span.end) return true;
  span.loop->pieces.fetch_add(1);
  add_handed_over({.loop = span.loop, .begin = span.next, .end = span.end});
  return true;
}

bool Team::try_hand_over(const Piece& piece) noexcept {
  const SpinGuard guard(lock_);
  if (!try_make_room()) return false;
  piece.loop->pieces.fetch_add(1);
  add_handed_over(piece);
  return true;
}

void Team::feed(Lane& lane, Span& span, std::size_t worth, std::size_t most_kept) noexcept {
  const SpinGuard guard(lock_);
  while (is_hungry() && try_make_room()) {
    const Lane::OwnerLock lock(lane);
    if (span.end - span.next < worth || middle_of(span, most_kept) == span.end) return;
    add_handed_over(split(span, most_kept));
  }
}

Piece Team::take_handed_over(const Loop* within) noexcept {
  if (waiting_pieces_.load(std::memory_order_relaxed) == 0) return {};
  const SpinGuard guard(lock_);
  const auto found =
      std::ranges::find_if(handed_over_, [&](const Piece& each) { return is_within(each.loop, within); });
  if (found == handed_over_.end()) return {};
  const Piece piece = *found;
  handed_over_.erase(found);
  waiting_pieces_.store(static_cast<std::uint32_t>(handed_over_.size()), std::memory_order_relaxed);
  return piece;
}

void Team::stop(Loop& loop, const std::exception_ptr& failure) noexcept {
  bool is_suppressed = false;
  {
    const SpinGuard guard(lock_);
    if (loop.stopped.exchange(1) == 0) {
      std::construct_at(&loop.failure);
      signals_.fetch_add(Lane::kOneStopped);
    }
    is_suppressed = failure && loop.failure;
    if (!loop.failure) loop.failure = failure;
  }
  if (is_suppressed && first_.job_ != nullptr) report_suppressed(*first_.job_, failure);
}

// The loop may be gone once the piece is counted. Its caller's lane lasts as long as the team.
bool Team::run(Lane& lane, const Piece& piece, const std::atomic_uint8_t* attention) noexcept {
  const Loop* const outer = std::exchange(lane.innermost_, piece.loop);
  piece.loop->run(lane, piece.begin, piece.end, attention);
  lane.innermost_ = outer;
  Lane& home = *piece.loop->home;
  const std::uint32_t before = piece.loop->pieces.fetch_sub(1);
  if (before == 1 && &home != &lane) home.parker_.unpark();
  return before == Loop::kDetached + 1;
}

}  // namespace weft::detail
