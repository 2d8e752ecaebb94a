#include <algorithm>
#include <weft/continuation/resume_loop.hpp>
#include <weft/scheduler/local_worker.hpp>
#include <weft/scheduler/os.hpp>

#include "continuation/exception_state.hpp"

namespace weft::detail {
namespace {

/// The innermost of the thread-locals that are installed.
constinit thread_local Installation* installations = nullptr;

// The thread holds a reference to what it installed: by the time it restores, the coroutine may have ended elsewhere.
void install(const Elements* elements) {
  if (elements == loop_state.installed) return;
  while (installations != nullptr) delete std::exchange(installations, installations->outer);
  const auto before = Ref<const Elements>::adopt(std::exchange(loop_state.installed, Ref(elements).leak()));
  if (elements == nullptr) return;
  for (const ElementBox* box : elements->boxes()) {
    if (Installation* installation = box->install()) installation->outer = std::exchange(installations, installation);
  }
}

WEFT_NOINLINE void install_or_abort(Coroutine* coroutine) noexcept {
  std::exception_ptr failure;
  try {
    return install(coroutine != nullptr ? coroutine->elements() : nullptr);
  } catch (...) {
    failure = std::current_exception();
  }
  install(nullptr);
  coroutine->abort(failure);
}

/// How many threads a pause has stopped that have yet to take up their coroutines again.
constinit std::atomic_uint32_t paused_threads{0};

// Returns what take_up() does afterwards.
std::uint32_t sit_out_pause(Coroutine& coroutine) noexcept {
  paused_threads.fetch_add(1);
  coroutine.set_queued(Coroutine::Queued::OnPool);
  for (std::uint32_t bits = current_observers(); (bits & Pausing) != 0; bits = current_observers()) {
    observers.wait(bits);
  }
  const std::uint32_t bits = take_up(coroutine);
  if (paused_threads.fetch_sub(1) == 1) paused_threads.notify_all();
  return bits;
}

LoopState& with_thread(LoopState& loop) noexcept {
  if (loop.thread == 0) [[unlikely]] {
    loop.thread = os::id_of_this_thread();
  }
  return loop;
}

WEFT_ALWAYS_INLINE inline std::uintptr_t nearer_limit(std::uintptr_t limit) noexcept {
  return std::max(limit, WEFT_STACK_ADDRESS() - kMostStack);
}

// The observer's callbacks that follow are no part of the coroutine, which may have ended.
void drive(Coroutine& coroutine) noexcept {
  drive_resume_loop(coroutine);
  loop_state.running = nullptr;
}

}  // namespace

constinit std::atomic_uint32_t observers{0};
constinit Observer* registered_observer = nullptr;
constinit Gate* exit_gate = nullptr;
constinit const std::atomic_uint8_t kNoAttention{0};
WEFT_THREAD_LOCAL LoopState loop_state;

// The one slow path of all observers. While a bit is set, every run of a coroutine begins and ends in here.
void drive_observed(Coroutine& coroutine, std::uint32_t bits) noexcept {
  while ((bits & Pausing) != 0) bits = sit_out_pause(coroutine);
  if ((bits & Exiting) != 0 && exit_gate->hold(coroutine, nullptr)) return;
  if ((bits & AnySpreading) != 0 && loop_state.worker != nullptr) coroutine.let_cancellation_catch_up();
  registered_observer != nullptr ? observer().run(coroutine, bits, drive) : drive(coroutine);
}

LoopPause::LoopPause() noexcept {
  while (const std::uint32_t threads = paused_threads.load()) paused_threads.wait(threads);
  observers.fetch_or(Pausing);
}

LoopPause::~LoopPause() {
  observers.fetch_and(~Pausing);
  observers.notify_all();
}

void renew_budget() noexcept {
  const std::int32_t spent = kAwaitBudget - std::exchange(loop_state.budget, kAwaitBudget);
  if (loop_state.worker != nullptr) loop_state.worker->count_ready_awaits(static_cast<std::uint64_t>(spent));
}

void prepare_loop() noexcept { with_thread(loop_state).stack_limit = nearer_limit(loop_state.stack_limit); }

void change_context(Coroutine* coroutine, LoopState& loop) noexcept {
  loop.context = coroutine != nullptr ? coroutine->thread_context() : nullptr;
  loop.group = coroutine != nullptr ? coroutine->group_of_tree() : nullptr;
  const bool has_own = coroutine != nullptr && coroutine->is(Coroutine::kHasThreadLocals);
  if (has_own || loop.installed != nullptr) install_or_abort(has_own ? coroutine : nullptr);
}

NestedLoop::NestedLoop() noexcept : outer_(with_thread(loop_state)), installed_(outer_.installed) {
  loop_state = {.stack_limit = nearer_limit(outer_.stack_limit),
                .installed = outer_.installed,
                .thread = outer_.thread,
                .outer = &outer_};
  if (outer_.installed != nullptr) loop_state.forget_context();
  ExceptionState& exceptions = ExceptionState::of_this_thread();
  caught_ = std::exchange(exceptions.caught, nullptr);
  uncaught_ = std::exchange(exceptions.uncaught, 0);
}

void NestedLoop::install_thread_locals_of(const Coroutine& coroutine) noexcept {
  loop_state.forget_context();
  try {
    install(coroutine.is(Coroutine::kHasThreadLocals) ? detail::parts_of(coroutine.context()).elements.get() : nullptr);
  } catch (...) {
    install(nullptr);  // Running without them is better than not running.
  }
}

NestedLoop::~NestedLoop() {
  try {
    if (loop_state.installed != outer_.installed) install(outer_.installed);
  } catch (...) {
    fatal("the thread-locals of a running coroutine could not be installed again after it had resumed another");
  }
  loop_state = outer_;
  ExceptionState& exceptions = ExceptionState::of_this_thread();
  exceptions.caught = caught_;
  exceptions.uncaught = uncaught_;
}

}  // namespace weft::detail
