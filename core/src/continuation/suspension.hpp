#pragma once

#include <weft/continuation/wait.hpp>

#include "continuation/decision.hpp"
#include "continuation/state_lock.hpp"

namespace weft::detail {

WEFT_ALWAYS_INLINE inline bool Wait::suspend_biased() noexcept {
  Coroutine& coroutine = *coroutine_;
  coroutine.wait_ = this;
  const Decision::Verdict verdict =
      StateLock::update(coroutine, [](State& state) { return Decision::suspend(state, true); });
  if (verdict != Decision::Verdict::Interrupted) [[likely]] {
    return verdict == Decision::Verdict::Suspended;
  }
  return !withdraw() && suspend_uncancellable();
}

}  // namespace weft::detail
