// The part of attaching that every launch and scope pays for, for them to inline.
#pragma once

#include <weft/job/job_core.hpp>

namespace weft::detail {

// Under the parent's lock. `theirs` is its state.
[[gnu::always_inline]] inline void JobCore::link_to(JobCore& parent, std::uint32_t theirs) noexcept {
  set_state(state() | (theirs & Owned));
  parent_ = &parent;
  parent.children_.push_back(*this);
}

[[gnu::always_inline]] inline bool JobCore::try_attach_inline(JobCore& parent) noexcept {
  if (!parent.lock_.try_lock()) [[unlikely]] {
    return false;
  }
  const std::uint32_t theirs = parent.state();
  if ((theirs & (Sealed | Closed | Cancelling | HasThreadLocals)) != 0) [[unlikely]] {
    parent.lock_.unlock();
    return false;
  }
  dispatcher_ = parent.dispatcher_;
  elements_ = parent.elements_;
  link_to(parent, theirs);
  parent.lock_.unlock();
  return true;
}

}  // namespace weft::detail
