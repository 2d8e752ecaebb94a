#include <weft/continuation/coroutine.hpp>
#include <weft/continuation/wait.hpp>

#include "continuation/suspension.hpp"

namespace weft::detail {

void ContextParts::JobHolder::retain() const noexcept { static_cast<const Coroutine*>(this)->retain(); }

void ContextParts::JobHolder::release() const noexcept { static_cast<const Coroutine*>(this)->release(); }

State StateLock::lock_shared(const Coroutine& coroutine) noexcept {
  coroutine.share();
  State state;
  while (!try_set_bit(coroutine, state)) wait_for_holder(coroutine);
  return state;
}

void StateLock::unlock_unchanged(const Coroutine& coroutine) noexcept {
  State state = coroutine.state();
  state.clear(Coroutine::kLocked);
  coroutine.word_.store(state.word(), std::memory_order_release);
}

WEFT_NOINLINE std::uint64_t StateLock::wait_for_holder(const Coroutine& coroutine) noexcept {
  for (unsigned round = 0;;) {
    const State state = coroutine.state();
    if (!state.is(Coroutine::kLocked)) return state.word();
    spin_while(coroutine.word_, state.word(), round);
  }
}

WEFT_NOINLINE void Coroutine::end_bias() const noexcept {
  Bias* const bias = bias_.load(std::memory_order_acquire);
  if (bias == nullptr) return;
  const bool entered = bias == Bias::mine() && bias->try_enter();
  if (!entered) bias->lock();
  Access<Runnable>::unbias(const_cast<Coroutine&>(*this), *bias);
  entered ? bias->leave() : bias->unlock();
}

void Coroutine::retain() const noexcept {
  StateLock lock(*this);
  lock.state.set(kExposed);
  ++pins_;
}

void Coroutine::release() const noexcept {
  StateLock lock(*this);
  --pins_;
  const bool is_last = is_unreachable(lock.state);
  lock.unlock();
  if (is_last) delete this;
}

Context Coroutine::context() const {
  ContextParts parts{.dispatcher = {}, .elements = {}, .job = Ref<JobHolder>(const_cast<Coroutine*>(this))};
  if (const StateLock lock(*this); !lock.state.is(kCompleted)) {
    parts.dispatcher = Ref(dispatcher_);
    parts.elements = Ref(elements_);
  }
  return Access<Context>::make(std::move(parts));
}

std::string Coroutine::name() const {
  Ref<const ElementBox> box;
  if (const StateLock lock(*this); lock.state.is(kCompleted)) {
    box = Ref(name_);
  } else if (elements_ != nullptr) {
    box = Ref(elements_->name);
  }
  return box ? static_cast<const TypedElementBox<Name>&>(*box).element.value : std::string();
}

bool Coroutine::awaits_callback() const noexcept {
  return awaits_callback_.load(std::memory_order_relaxed) && is(Decision::kSuspended);
}

void Coroutine::end_pinned_wait(Placement placement) noexcept {
  const bool withdrawn = wait_->withdraw();
  if (StateLock::update(*this, [withdrawn](State& state) { return Decision::unpin(state, withdrawn); })) {
    schedule(placement);
  }
}

bool Wait::suspend() noexcept {
  coroutine_->share();
  return suspend_biased();
}

bool Wait::suspend_uncancellable() noexcept {
  coroutine_->share();
  return StateLock::update(*coroutine_, [](State& state) { return Decision::suspend(state, false); }) ==
         Decision::Verdict::Suspended;
}

bool Wait::listen() noexcept {
  coroutine_->wait_ = this;
  return StateLock::update(*coroutine_, [](State& state) {
    if (!state.is(Coroutine::kCancelling)) Decision::listen(state);
    return !state.is(Coroutine::kCancelling);
  });
}

bool Wait::suspend_after_listening(bool is_over) noexcept {
  if (!is_over) coroutine_->share();
  const Decision::Verdict verdict = StateLock::update(*coroutine_, [is_over](State& state) {
    if (Decision::stop_listening(state, is_over)) return Decision::Verdict::Suspended;
    return is_over ? Decision::Verdict::Resumed : Decision::suspend(state, true);
  });
  if (verdict != Decision::Verdict::Interrupted) return verdict == Decision::Verdict::Suspended;
  return !withdraw() && suspend_uncancellable();
}

void Wait::resume(Placement placement) noexcept {
  Coroutine& coroutine = *coroutine_;
  if (StateLock::update(coroutine, [](State& state) { return Decision::settle(state); })) coroutine.schedule(placement);
}

void Wait::resume_here(bool displaced) noexcept {
  Coroutine& coroutine = *coroutine_;
  if (!StateLock::update(coroutine, [](State& state) { return Decision::settle(state); })) return;
  if (is_probing()) observer().woken(coroutine);
  coroutine.run_here(displaced);
}

}  // namespace weft::detail
