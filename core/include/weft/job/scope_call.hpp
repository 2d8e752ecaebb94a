// The one mechanism behind every scope and fork: a caller waits for its Scoped children, and gets their outcome.
#pragma once

#include <cstddef>
#include <exception>
#include <weft/continuation/operation.hpp>
#include <weft/continuation/wait.hpp>
#include <weft/job/job_core.hpp>

namespace weft::detail {

class ScopeJob;

/// The Operation of a ScopeCall, which spends the budget itself as it resumes its caller.
template <class T>
struct ScopeOperation : Operation<T> {
  static constexpr bool kSpendsBudget = false;
};

/// The caller's side, in its frame, with the blocks and their results. It does not hear of cancellation: that reaches
/// the jobs, which are the caller's children. The caller's lock guards what they write here.
class ScopeCall : public Wait {
 public:
  /// A job has been cancelled, or has failed with `failure`. The first failure is kept, and later ones are suppressed.
  virtual void child_stopped(const std::exception_ptr& failure) noexcept;

 protected:
  /// How the caller goes on.
  enum class Path : std::uint8_t {
    InPlace,     ///< As from a call, if the last job ends on the caller's own thread.
    Dispatched,  ///< Through its dispatcher.
    Hop,         ///< The same, but the job is on another dispatcher, and may end before the caller has suspended.
  };

  ScopeCall() noexcept {}  // NOLINT(modernize-use-equals-default): starting it fills in the rest.
  ScopeCall(ScopeCall&& /*other*/) noexcept : ScopeCall() {}
  ~ScopeCall() = default;

  /// Makes a scope of this kind with the caller's context. The caller must then begin the block, and run_in_place().
  ScopeJob& open(Frame& caller, KindBits kind);
  /// The same with a job of a derived type.
  void open(Frame& caller, ScopeJob& job) noexcept;

  /// Starts a scope with `extra` added to the caller's context. The result is that of Operation::start().
  bool enter(Frame& caller, const Context& extra);

  /// Runs the job's block, which has just `begun`, as far as it goes. The result is that of Operation::start().
  WEFT_ALWAYS_INLINE static bool run_in_place(Coroutine& job, Next begun) noexcept {
    return !try_finish_block(begun) || (end_block(job), take_next() == Next::Nothing);
  }

  /// Counts blocks that no job will count, and resumes the caller if they are the last.
  void arrive(std::size_t count) noexcept;

  /// Its last block has ended. `in_loop` says that the caller is that job's own end(). It is in resume_caller.hpp.
  void resume_caller(bool in_loop, LoopState& loop = loop_state) noexcept;

  /// A caller that had to be dispatched looks at its own cancellation, as after any wait.
  bool caller_cancelled() const noexcept { return path_ != Path::InPlace && waiter().is_cancelled(); }
  /// Whether a job ended with any of these bits, which it records only if it is cancelled.
  bool ended(StateBits bits) const noexcept { return (ending_ & bits) != StateBits{}; }

  /// Replaces the block's value if the scope failed, a child was cut short, or it is prompt and was cancelled.
  template <class T>
  Result<T>&& conclude(Result<T>& result) noexcept {
    const bool loses_value = ended(JobCore::kCancelling) && (failure_ || ended(JobCore::kLostChild) || is_prompt_);
    if (loses_value || (is_prompt_ && caller_cancelled())) [[unlikely]] {
      result.set_exception(std::move(failure_));
    }
    return std::move(result);
  }

  /// Calls ScopeJob::run() with the block whose turn it is.
  virtual Next begin_block(ScopeJob& job) noexcept = 0;
  /// The job has been sealed, and is neither cancelled nor failed. Only if it needs cleanup.
  virtual void child_returned(ScopeJob& /*job*/) noexcept {}

  std::size_t pending_ = 1;  // The blocks that have not ended.
  StateBits ending_{};
  Path path_ = Path::InPlace;
  bool is_prompt_ = false;  // It changes the dispatcher.
  std::exception_ptr failure_;

 private:
  friend class JobCore;
  friend class ScopeJob;

  bool withdraw() noexcept final { return false; }
};

/// A child that runs blocks of its parent's ScopeCall. Nothing but the tree keeps it alive.
class ScopeJob : public JobCore {
 public:
  ScopeJob(ScopeCall& call, KindBits kind, StateBits state, std::source_location site) noexcept
      : JobCore(kind | kScoped, State(state, 0), site), call_(&call) {}

  ScopeCall& call() const noexcept { return *call_; }

  /// As begin().
  template <class B, class R>
  Next run(B& block, R& result) noexcept {
    outcome_ = &result;
    return block.begin(*this, result);
  }
  /// Only once it has run a block.
  Outcome& block_outcome() const noexcept { return *outcome_; }

  /// Under the parent's lock, as it leaves. Returns the call if its caller is to go on.
  ScopeCall* arrive(State& parents_state) noexcept;

 protected:
  Next begin() noexcept final { return call_->begin_block(*this); }
  void end() noexcept override;
  void clean_up() noexcept override;

  ScopeCall* call_;  // Null if it ends while it is cached.
  Outcome* outcome_ = nullptr;
  std::size_t blocks_ = 1;  // That it has run, or stands for.
};

}  // namespace weft::detail
