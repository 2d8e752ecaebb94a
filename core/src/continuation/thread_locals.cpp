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
