// The trampoline. A frame never resumes another: it says which is next and returns to the loop. So awaits and scopes
// keep the stack flat in every build mode, whether or not the compiler makes tail calls.
#pragma once

#include <atomic>
#include <coroutine>
#include <cstdint>
#include <source_location>
#include <utility>
#include <weft/continuation/coroutine.hpp>
#include <weft/continuation/observers.hpp>
#include <weft/continuation/result.hpp>

namespace weft::detail {

/// The whole of a Task's promise: the typed promises add no data. A frame frees itself as its body ends.
struct Frame {
  Frame() noexcept {}  // NOLINT(modernize-use-equals-default): Task::begin() fills it in.

  // Derived promises have this type's size and alignment, so its place in the frame is theirs.
  std::coroutine_handle<> handle() noexcept { return std::coroutine_handle<Frame>::from_promise(*this); }
  Coroutine& coroutine() const { return strand->coroutine(); }

  Frame* caller;  ///< Null at the root of a strand.
  Strand* strand;
  Outcome* result;  ///< A Result<T> that belongs to the caller.
  union {
    std::source_location await_site;  ///< Its latest co_await. Unset before the first.
  };
};

struct LoopState {
  std::uintptr_t next = 0;              // A Frame to resume; or, with the low bit set, a Strand that has ended.
  const Elements* installed = nullptr;  // The elements whose thread-locals are installed.
  Coroutine* lingering = nullptr;  // Siblings that have completed in the worker's loop, and not yet left their parent.
  bool on_worker = false;
};

WEFT_THREAD_LOCAL inline LoopState loop_state;

inline void continue_with(Frame& frame) noexcept { loop_state.next = reinterpret_cast<std::uintptr_t>(&frame); }
inline void continue_at_end(Strand& strand) noexcept {
  loop_state.next = reinterpret_cast<std::uintptr_t>(&strand) | 1;
}

/// Placement::Handoff or Placement::Yield if the thread returns to a worker's loop when the current frame suspends
/// with nothing to continue with. Otherwise it may go on with other work, and the task must be within others' reach.
inline Placement last_act(Placement placement) noexcept {
  if (loop_state.on_worker) return placement;
  return placement == Placement::Yield ? Placement::Shared : Placement::Woken;
}

/// Restores the installed thread-locals, then installs this coroutine's, if it is not null. With no memory for that,
/// the coroutine fails.
void install_thread_locals(Coroutine* coroutine) noexcept;

/// Whenever the loop goes on with another coroutine's frames.
inline void switch_to(Coroutine& coroutine) noexcept {
  if (coroutine.is(Coroutine::HasThreadLocals) || loop_state.installed != nullptr) [[unlikely]] {
    install_thread_locals(&coroutine);
  }
}

/// After Strand::enter(). Nothing continues with itself, so `next` left as it was means a suspension. That spares each
/// step a store, and stores are what bounds a fork-join tree.
inline void drive_resume_loop() noexcept {
  for (std::uintptr_t next = loop_state.next, last = 0; next != last; last = std::exchange(next, loop_state.next)) {
    if ((next & 1) == 0) [[likely]] {
      reinterpret_cast<Frame*>(next)->handle().resume();  // NOLINT(performance-no-int-to-ptr)
    } else {
      reinterpret_cast<Strand*>(next - 1)->end();  // NOLINT(performance-no-int-to-ptr)
    }
  }
}

/// Comes before a thread touches the frames of a strand that it was given to run. Returns the bits of Observer.
[[nodiscard]] inline std::uint32_t take_up(Strand& strand) noexcept {
  strand.set_queued(false);
  std::atomic_signal_fence(std::memory_order_seq_cst);  // Only for the compiler: see LoopPause.
  return current_observers();
}

/// Runs `strand`, in the context of `host`, and whatever it continues into. Re-entrant.
void run_resume_loop(Strand& strand, Coroutine& host) noexcept;

/// The same from Runnable::run_on_worker(), where there is no outer loop whose state must be kept.
void run_resume_loop_on_worker(Strand& strand, Coroutine& host) noexcept;

inline void leave_loop_on_worker() noexcept {
  if (loop_state.installed != nullptr) [[unlikely]] {
    install_thread_locals(nullptr);
  }
  loop_state.on_worker = false;
  if (loop_state.lingering != nullptr) [[unlikely]] {
    std::exchange(loop_state.lingering, nullptr)->stop_lingering();
  }
}

/// The usual case of that: take_up() has found no observer, and the host has no thread-locals.
template <class S>
[[gnu::always_inline]] inline void run_plain_loop_on_worker(S& strand) noexcept {
  loop_state.on_worker = true;
  strand.enter();
  drive_resume_loop();
  leave_loop_on_worker();
}

}  // namespace weft::detail
