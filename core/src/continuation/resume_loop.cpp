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

}  // namespace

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
  const std::uintptr_t outer_next = std::exchange(loop_state.next, 0);
  const bool outer_on_worker = std::exchange(loop_state.on_worker, false);
  const Ref outer_installed(loop_state.installed);

  switch_to(host);
  strand.enter();
  drive_resume_loop();

  try {
    if (loop_state.installed != outer_installed.get()) install(outer_installed.get());
  } catch (...) {
    fatal("the thread-locals of a running coroutine could not be installed again after it had resumed another");
  }
  loop_state.next = outer_next;
  loop_state.on_worker = outer_on_worker;
}

}  // namespace weft::detail
