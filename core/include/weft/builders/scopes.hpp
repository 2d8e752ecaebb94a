// Each of these is awaited. It runs its block in a new scope, waits for the block and all the children that it
// launched, and then gives the block's value or throws the first failure. A cancellation discards a value that the
// block has returned only if it cut a child short.
#pragma once

#include <cstdint>
#include <utility>
#include <weft/builders/scope.hpp>

namespace weft {
namespace detail {

template <class B, KindBits Kind>
class WEFT_MUST_AWAIT EnterScope final : public ScopeOperation<BlockValue<B>>, BlockCall<B> {
 public:
  explicit EnterScope(B&& block) : BlockCall<B>(std::move(block)) {}

  bool start(Frame& caller) {
    ScopeJob& job = this->open(caller, Kind);
    return this->run_in_place(job, this->begin_block(job));
  }
  Result<BlockValue<B>>&& finish() noexcept { return this->conclude(this->result_); }
};

template <class B>
class WEFT_MUST_AWAIT WithContext final : public ScopeOperation<BlockValue<B>>, BlockCall<B> {
 public:
  WithContext(Context&& context, B&& block) : BlockCall<B>(std::move(block)), context_(std::move(context)) {}

  bool start(Frame& caller) {
    return caller.coroutine().is_cancelled() ? spend_budget(caller) : this->enter(caller, context_);
  }
  Result<BlockValue<B>>&& finish() noexcept { return this->conclude(this->result_); }

 private:
  Context context_;
};

}  // namespace detail

/// A child's failure cancels the block and the other children. The block runs in place, with no dispatch.
template <class B>
auto coroutine_scope(B block) {
  return detail::EnterScope<B, detail::KindBits{}>(std::move(block));
}

/// Children fail alone: a launched one's failure goes to its ExceptionHandler, and an async one's to its awaiter.
template <class B>
auto supervisor_scope(B block) {
  return detail::EnterScope<B, detail::JobCore::kSupervisor>(std::move(block));
}

/// The caller's cancellation does not reach the block, so it can suspend while cleaning up.
template <class B>
auto non_cancellable(B block) {
  return detail::EnterScope < B, detail::JobCore::kShielded | detail::JobCore::kUnderShield > (std::move(block));
}

/// Runs the block with `context` added: in place if the dispatcher stays the same, else dispatched, and the caller
/// goes on on its own dispatcher. Throws Cancelled at once if the caller is cancelled. If the dispatcher changes and
/// the caller is cancelled meanwhile, the block's value is destroyed.
template <class B>
auto with_context(Context context, B block) {
  return detail::WithContext<B>(std::move(context), std::move(block));
}

}  // namespace weft
