#include <weft/continuation/resume_loop.hpp>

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
  for (const auto& box : elements->boxes) {
    if (Installation* installation = box->install()) installation->outer = std::exchange(installations, installation);
  }
}

/// How many threads a pause has stopped that have yet to take up their strands again.
constinit std::atomic_uint32_t paused_threads{0};

// Returns what take_up() does afterwards.
std::uint32_t sit_out_pause(Strand& strand) noexcept {
  paused_threads.fetch_add(1);
  strand.set_queued(true);
  for (std::uint32_t bits = current_observers(); (bits & Pausing) != 0; bits = current_observers()) {
    observers.wait(bits);
  }
  const std::uint32_t bits = take_up(strand);
  if (paused_threads.fetch_sub(1) == 1) paused_threads.notify_all();
  return bits;
}

inline void enter_and_drive(Strand& strand, Coroutine& host) noexcept {
  switch_to(host);
  strand.enter();
  drive_resume_loop();
}

// The one slow path of all observers. While a bit is set, every run of a strand begins and ends in here.
[[gnu::noinline]] void run_observed(Strand& strand, Coroutine& host, std::uint32_t bits) noexcept {
  while ((bits & Pausing) != 0) bits = sit_out_pause(strand);
  observe_run(strand, host, bits, enter_and_drive);
}

inline void run_strand(Strand& strand, Coroutine& host) noexcept {
  if (const std::uint32_t bits = take_up(strand); bits != 0) [[unlikely]] {
    return run_observed(strand, host, bits);
  }
  enter_and_drive(strand, host);
}

}  // namespace

LoopPause::LoopPause() noexcept {
  while (const std::uint32_t threads = paused_threads.load()) paused_threads.wait(threads);
  observers.fetch_or(Pausing);
}

LoopPause::~LoopPause() {
  observers.fetch_and(~Pausing);
  observers.notify_all();
}

void install_thread_locals(Coroutine* coroutine) noexcept {
  std::exception_ptr failure;
  try {
    return install(coroutine != nullptr && coroutine->is(Coroutine::HasThreadLocals) ? coroutine->elements() : nullptr);
  } catch (...) {
    failure = std::current_exception();
  }
  install(nullptr);
  coroutine->abort(failure);
}

void run_resume_loop(Strand& strand, Coroutine& host) noexcept {
  const std::uintptr_t outer_next = loop_state.next;
  const bool outer_on_worker = std::exchange(loop_state.on_worker, false);
  const Ref outer_installed(loop_state.installed);

  run_strand(strand, host);

  try {
    if (loop_state.installed != outer_installed.get()) install(outer_installed.get());
  } catch (...) {
    fatal("the thread-locals of a running coroutine could not be installed again after it had resumed another");
  }
  loop_state.next = outer_next;
  loop_state.on_worker = outer_on_worker;
}

void run_resume_loop_on_worker(Strand& strand, Coroutine& host) noexcept {
  loop_state.on_worker = true;
  run_strand(strand, host);
  leave_loop_on_worker();
}

}  // namespace weft::detail
