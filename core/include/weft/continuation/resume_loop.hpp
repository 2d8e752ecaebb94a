// How frames follow one another. An await calls the frame that it starts, as long as that keeps the stack within
// kMostStack bytes of its resume loop. Otherwise, and after any suspension, a frame says which is next and returns to
// the loop. So the stack is bounded in every build mode, whether or not the compiler makes tail calls.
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

class LocalWorker;

/// The whole of a Task's promise: the typed promises add no data. A frame frees itself as its body ends.
struct Frame {
  Frame() noexcept {}  // NOLINT(modernize-use-equals-default): Task::begin() fills it in.

  // Derived promises have this type's size and alignment, so its place in the frame is theirs.
  std::coroutine_handle<> handle() noexcept { return std::coroutine_handle<Frame>::from_promise(*this); }
  Coroutine& coroutine() const noexcept { return *owner; }
  /// Null in a coroutine's outermost frame.
  Frame* caller() const noexcept { return has(then, Next::Ends) ? nullptr : &target_of<Frame>(then); }

  Next then;  ///< After it has returned.
  Coroutine* owner;
  Outcome* result;  ///< A Result<T> that belongs to the caller.
  union {
    std::source_location await_site;  ///< Its latest co_await. Unset before the first.
  };
};

/// How many awaits that do not suspend a coroutine may make in one run. Programs that keep below it have Kotlin's
/// order.
inline constexpr std::int32_t kAwaitBudget = 2048;

/// A quarter of the smallest stack that a thread can have.
inline constexpr std::uintptr_t kMostStack = 4096;

/// A flag that is never raised.
extern const std::atomic_uint8_t kNoAttention;

struct LoopState {
  Next next = Next::Nothing;
  std::uintptr_t stack_limit = 0;  // Below it, awaits call no frame.
  Coroutine* running = nullptr;    // Whose block or frame the thread is in: the parent of what plain code forks.

  const void* context = nullptr;        // The Coroutine::thread_context() that the next two are of. Only compared.
  const Elements* installed = nullptr;  // The elements whose thread-locals are installed.
  const Shared* group = nullptr;        // Of the coroutine that is running. Only compared.

  /// For whoever changes one of those two by hand.
  void forget_context() noexcept { context = this; }

  // The worker that this loop returns to, if the coroutine is on its pool's CPU dispatcher; and its attention bits.
  LocalWorker* worker = nullptr;
  const std::atomic_uint8_t* attention = &kNoAttention;
  std::int32_t budget = kAwaitBudget;
  std::uint32_t thread = 0;  // The system's id.
  bool on_worker = false;    // It returns to a worker's loop, whatever the dispatcher.
  bool displaced = false;    // The thread may not be the dispatcher's.

  const LoopState* outer = nullptr;
};

WEFT_THREAD_LOCAL extern LoopState loop_state;

inline void continue_with(Frame& frame) noexcept { loop_state.next = next_of(frame); }
inline Next take_next() noexcept { return std::exchange(loop_state.next, Next::Nothing); }

/// From an await: starts a frame. True if it has returned. Otherwise the awaiting frame is suspended, and may already
/// be running elsewhere.
WEFT_ALWAYS_INLINE inline bool try_call(Frame& frame) noexcept {
  if (WEFT_STACK_ADDRESS() < loop_state.stack_limit) [[unlikely]] {
    return continue_with(frame), false;
  }
  frame.handle().resume();
  if (!has(loop_state.next, Next::Returned)) return false;
  return take_next(), true;
}

/// The same with what Coroutine::begin() gave. If true, the caller must end the block.
WEFT_ALWAYS_INLINE inline bool try_finish_block(Next begun) noexcept {
  return has(begun, Next::Ends) || try_call(target_of<Frame>(begun));
}

inline void end_block(Coroutine& job) noexcept {
  loop_state.running = nullptr;
  job.end();
}

/// From a frame: its owner.
WEFT_READS_THREAD_LOCAL inline Coroutine& running_coroutine() noexcept { return *loop_state.running; }

/// Has the worker count the awaits that were ready, if the loop is a worker's.
void renew_budget() noexcept;

inline bool Coroutine::must_give_way() noexcept {
  if (--loop_state.budget != 0 && loop_state.attention->load(std::memory_order_relaxed) == 0) [[likely]] {
    return false;
  }
  renew_budget();
  return true;
}

/// Placement::Handoff or Placement::Yield if the thread returns to a worker's loop when the current frame suspends
/// with nothing to continue with. Otherwise it may go on with other work, and the task must be within others' reach.
inline Placement last_act(Placement placement) noexcept {
  if (loop_state.on_worker) return placement;
  return placement == Placement::Yield ? Placement::Shared : Placement::Woken;
}

/// Restores the installed thread-locals, then takes the group and the thread-locals of this coroutine, if it is not
/// null. With no memory for that, the coroutine fails.
void change_context(Coroutine* coroutine, LoopState& loop = loop_state) noexcept;

/// For a thread that works on behalf of a coroutine, which may be running elsewhere too.
inline void take_context_of(Coroutine& coroutine, LoopState& loop = loop_state) noexcept {
  loop.running = &coroutine;
  if (loop.context != coroutine.thread_context()) [[unlikely]] {
    change_context(&coroutine, loop);
  }
}

/// Whenever the loop goes on with the frames of a coroutine that may have other elements.
inline void switch_to(Coroutine& coroutine, LoopState& loop = loop_state) noexcept {
  coroutine.set_thread(loop.thread);
  take_context_of(coroutine, loop);
}

/// Before a worker's first run: sets the loop's thread, and its stack limit unless that is nearer.
void prepare_loop() noexcept;

/// Comes before a thread touches the frames of a coroutine that it was given to run. Returns the bits of Observed.
[[nodiscard]] inline std::uint32_t take_up(Coroutine& coroutine) noexcept {
  coroutine.set_queued(Coroutine::Queued::No);
  std::atomic_signal_fence(std::memory_order_seq_cst);  // Only for the compiler: see LoopPause.
  return current_observers();
}

/// Runs `coroutine`, which has been taken up, and whatever it continues into.
WEFT_ALWAYS_INLINE inline void drive_resume_loop(Coroutine& coroutine) noexcept {
  switch_to(coroutine);
  for (Next next = coroutine.enter();;) {
    has(next, Next::Ends) ? end_block(target_of<Coroutine>(next)) : target_of<Frame>(next).handle().resume();
    if (loop_state.next == Next::Nothing) return;
    next = take_next();
  }
}

/// The same while some bit of Observed is set.
void drive_observed(Coroutine& coroutine, std::uint32_t bits) noexcept;

/// Takes `coroutine` up, and runs the loop. Its state is that of a worker's, or of a NestedLoop.
WEFT_ALWAYS_INLINE inline void run_resume_loop(Coroutine& coroutine) noexcept {
  loop_state.budget = kAwaitBudget;
  if (const std::uint32_t bits = take_up(coroutine); bits != 0) [[unlikely]] {
    drive_observed(coroutine, bits);
  } else {
    drive_resume_loop(coroutine);
  }
  loop_state.running = nullptr;
  if (loop_state.context != nullptr) [[unlikely]] {
    change_context(nullptr);
  }
}

/// While it exists, the thread may run coroutines although it may be in the middle of one, or of a throw or a
/// handler. They see none of that.
class [[nodiscard]] NestedLoop {
 public:
  NestedLoop() noexcept;
  NestedLoop(const NestedLoop&) = delete;
  NestedLoop& operator=(const NestedLoop&) = delete;
  ~NestedLoop();

  /// For code that runs on the coroutine's behalf, on any thread at any time.
  static void install_thread_locals_of(const Coroutine& coroutine) noexcept;

 private:
  const LoopState outer_;
  const Ref<const Elements> installed_;
  void* caught_;
  unsigned uncaught_;
};

}  // namespace weft::detail
