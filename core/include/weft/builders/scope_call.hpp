// The one mechanism behind every scope: a caller waits for a Scoped job, and gets its outcome.
#pragma once

#include <cstdint>
#include <utility>
#include <weft/builders/scope.hpp>
#include <weft/continuation/wait.hpp>

namespace weft::detail {

class ScopeCall;

/// The caller's ScopeCall holds the reference that keeps this alive, and the block and its result.
class ScopeJob : public JobCore {
 public:
  ScopeJob(ScopeCall& call, std::uint32_t kind, std::source_location site) noexcept
      : JobCore(kind | Scoped, false, site), call_(call) {}

 private:
  void begin() noexcept final;
  void end() noexcept final;
  void resume_caller(bool in_loop) noexcept final;

  ScopeCall& call_;
};

/// The caller's side, in its frame. It does not hear of cancellation: that reaches the job, which is its child.
class ScopeCall : public Wait {
 protected:
  ScopeCall() noexcept {}  // NOLINT(modernize-use-equals-default): starting it fills in the rest.
  ScopeCall(ScopeCall&& /*other*/) noexcept : ScopeCall() {}
  ~ScopeCall() = default;

  /// Makes a scope of this kind with the caller's context. The caller must then begin the block, and suspend.
  void open(Frame& caller, std::uint32_t kind);
  /// Starts a scope with `extra` added to the caller's context. The result is that of Operation::start().
  bool enter(Frame& caller, const Context& extra);
  /// The two halves of that, for a job of a derived type that is already in `job_`.
  void attach(Coroutine& parent, Frame& caller, const Context* extra);
  void run_in_place() noexcept;

  /// A caller that had to be dispatched looks at its own cancellation, as after any wait.
  bool caller_cancelled() const noexcept { return dispatched_ && waiter().is_cancelled(); }

  /// Replaces the block's value if the scope did not end well.
  template <class T>
  Result<T>&& conclude(Result<T>& result) noexcept {
    if (job_ && (job_->is_cancelled() || caller_cancelled())) [[unlikely]] {
      result.set_error(job_->outcome());
    }
    return std::move(result);
  }

  virtual void begin_block() noexcept {}
  virtual void end_block() noexcept {}

  Ref<ScopeJob> job_;
  Frame* caller_;

 private:
  friend class ScopeJob;

  bool withdraw() noexcept final { return false; }

  bool in_place_ = true;
  bool dispatched_ = false;
};

/// A ScopeCall with its block.
template <class B, class Base = ScopeCall>
class BlockCall : public Base {
 protected:
  explicit BlockCall(B&& block) : block_(std::move(block)) {}
  BlockCall(BlockCall&&) = default;  // NOLINT(performance-noexcept-move-constructor): as the block's.
  ~BlockCall() = default;

  void begin_block() noexcept final { block_.begin(*this->job_, result_); }

  Result<BlockValue<B>> result_;

 private:
  void end_block() noexcept final { this->job_->end_in_loop(result_); }

  Block<B> block_;
};

}  // namespace weft::detail
