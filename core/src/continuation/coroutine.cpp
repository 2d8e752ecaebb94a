#include <weft/continuation/coroutine.hpp>
#include <weft/continuation/wait.hpp>

namespace weft::detail {

void ContextParts::JobHolder::retain() const noexcept { static_cast<const Coroutine*>(this)->retain(); }
void ContextParts::JobHolder::release() const noexcept { static_cast<const Coroutine*>(this)->release(); }

Coroutine& Strand::branch_coroutine() { return static_cast<Coroutine&>(*this); }

Context Coroutine::context() const {
  ContextParts parts{.dispatcher = {}, .elements = {}, .job = Ref<JobHolder>(const_cast<Coroutine*>(this))};
  const SpinGuard guard(lock_);
  if (!is(Completed)) {
    parts.dispatcher = Ref(dispatcher_);
    parts.elements = Ref(elements_);
  }
  return Context(std::move(parts));
}

std::string Coroutine::name() const {
  Ref<const ElementBox> box;
  {
    const SpinGuard guard(lock_);
    if (is(Completed)) {
      box = Ref(name_);
    } else if (elements_ != nullptr) {
      box = Ref(elements_->find(typeid(Name)));
    }
  }
  return box ? static_cast<const TypedElementBox<Name>&>(*box).element.value : std::string();
}

void Coroutine::end_pinned_wait(Placement placement) noexcept {
  if (decision_.unpin(wait_->withdraw())) schedule(placement);
}

bool Wait::suspend() noexcept {
  Coroutine& coroutine = *coroutine_;
  // A job is marked before its children are cancelled and interrupted only after them, so look at the mark too.
  if (!coroutine.is_cancelled()) [[likely]] {
    coroutine.wait_ = this;
    const auto verdict = coroutine.decision_.suspend(true);
    if (verdict != Decision<>::Verdict::Interrupted) return verdict == Decision<>::Verdict::Suspended;
  }
  return !withdraw() && suspend_uncancellable();
}

}  // namespace weft::detail
