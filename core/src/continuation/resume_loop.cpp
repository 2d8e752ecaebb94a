#include <weft/continuation/resume_loop.hpp>

namespace weft::detail {
namespace {

/// What one element saved. They form a stack, so they are restored in reverse.
struct Saved final : Pooled {
  Saved* below;
  Ref<Shared> restorer;
};

constinit thread_local Saved* saved = nullptr;

}  // namespace

void run_resume_loop(Strand& strand, const Coroutine& host) noexcept {
  const std::uintptr_t outer_next = std::exchange(loop_state.next, 0);
  const bool outer_on_worker = std::exchange(loop_state.on_worker, false);
  const Ref outer_installed(loop_state.installed);

  switch_to(host);
  strand.enter();
  drive_resume_loop();

  if (loop_state.installed != outer_installed.get()) install_thread_locals(outer_installed.get());
  loop_state.next = outer_next;
  loop_state.on_worker = outer_on_worker;
}

// The thread holds a reference to what it installed: by the time it restores, the coroutine may have ended elsewhere.
void install_thread_locals(const Elements* elements) noexcept {
  if (elements == loop_state.installed) return;
  while (saved != nullptr) delete std::exchange(saved, saved->below);
  const auto before = Ref<const Elements>::adopt(std::exchange(loop_state.installed, elements));
  if (elements == nullptr) return;
  elements->retain();
  for (const auto& box : elements->boxes) {
    if (box->installs_thread_local) saved = new Saved{{}, saved, box->install()};
  }
}

}  // namespace weft::detail
