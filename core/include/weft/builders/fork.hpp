// The mechanism behind await_all() and race(): a ScopeCall with several blocks, its branches.
//
// On a pool, the first branch starts at once, and the others wait as one entry on the worker's line. When a branch ends
// and nobody has taken that entry, the same job goes on with the next branch, unless something has come to know of the
// job. So a fork that nobody helps with is one job, however wide it is. Whoever does take the entry makes a job for the
// first half of it, and queues the second.
//
// A job that has run a whole fork for another such job then stays linked, cached by that one, and runs its next fork
// too. So a worker's recursion reuses one job for each level, and a fork in it takes no job's lock.
#pragma once

#include <atomic>
#include <cstddef>
#include <weft/builders/scope.hpp>

namespace weft::detail {

class Fork : public ScopeCall {
 public:
  /// Stops the other branches too.
  void child_stopped(const std::exception_ptr& failure) noexcept override;

 protected:
  /// A job that runs one branch after another.
  class BranchJob final : public ScopeJob {
   public:
    BranchJob(Fork& fork, std::size_t first, StateBits state, std::source_location site) noexcept
        : ScopeJob(fork, kConcurrent, state, site), index(first) {}

    /// Once its block has ended. If false, the caller must call leave().
    bool try_take_next_branch(const LoopState& loop) noexcept { return rest_ != nullptr && try_take_from_rest(loop); }
    void leave(LoopState& loop) noexcept;

    std::size_t index;

   private:
    friend class Fork;

    static BranchJob* of(JobCore& job) noexcept;

    void end() noexcept override;
    bool may_go_on(const LoopState& loop) const noexcept;
    bool try_take_from_rest(const LoopState& loop) noexcept;
    bool try_stay_cached() noexcept;
    void end_for_good() noexcept;
    void end_cached_jobs() noexcept;

    Runnable* rest_ = nullptr;     // The Rest that it has queued, which another thread may have taken.
    BranchJob* cached_ = nullptr;  // The child that starts its forks. It may be at work on one.
    BranchJob* next_to_cancel_;
    std::size_t fork_width_ = 0;
    std::uint8_t cache_depth_ = 0;  // Zero unless it is its parent's `cached_`. It wraps, so that no chain is long.
  };

  /// Room for the entry of the branches that have not started.
  struct RestSlot {
    RestSlot() noexcept {}  // NOLINT(modernize-use-equals-default): that would have it zeroed.
    RestSlot(const RestSlot& /*unused*/) noexcept {}
    alignas(void*) std::byte bytes[5 * sizeof(void*)];
  };

  Fork() noexcept {}  // NOLINT(modernize-use-equals-default): that would have it zeroed.
  Fork(Fork&& /*other*/) noexcept : Fork() {}
  ~Fork() = default;

  /// Runs `count` branches, at least one. `begin(job)` is begin_block(). The result is that of Operation::start(). May
  /// throw.
  template <class Begin>
  WEFT_ALWAYS_INLINE bool run_branches(Frame& caller, std::size_t count, Begin begin) {
    BranchJob* const job = start_branches(caller, count, loop_state);
    if (job == nullptr) return true;
    do {
      if (!try_finish_block(begin(*job))) return true;
    } while (job->try_take_next_branch(loop_state));
    job->leave(loop_state);
    return take_next() == Next::Nothing;
  }

  /// Dispatches each branch as a job of its own, and child_returned() hears of it. The caller must then suspend.
  void start_each(Frame& caller, std::size_t count) noexcept;

  /// Cancels the branches that have begun, and keeps the others from beginning.
  void stop_branches() noexcept;

  /// Whether the branches' values do not count, and the caller gets `failure_`, or Cancelled if that is null.
  bool was_stopped() const noexcept { return ended(JobCore::kCancelling) || waiter().is_cancelled(); }

  /// For a job that starts with this branch, which is neither the first nor the last.
  virtual RestSlot& slot_for(std::size_t index) noexcept = 0;

 private:
  class Rest;

  // These return the job that is to run branch zero, or null if they have dispatched it.
  BranchJob* start_branches(Frame& caller, std::size_t count, const LoopState& loop);
  BranchJob* start_with_new_job(Frame& caller, std::size_t count);
  BranchJob* start_with(BranchJob& job, std::size_t count, LocalWorker& worker) noexcept;

  BranchJob* try_add_branch(std::size_t index, StateBits state) noexcept;
  void queue_rest(BranchJob& job, RestSlot& slot, std::size_t end, LocalWorker& worker) noexcept;
  void run_rest(Rest& rest) noexcept;

  std::atomic<bool> is_stopped_{false};
  RestSlot first_slot_;
};

/// A block of a Fork, and its result.
template <class B>
struct Branch {
  explicit Branch(B&& given) : block(std::move(given)) {}

  Next run_in(ScopeJob& job) noexcept { return job.run(block, result); }

  Block<B> block;
  Result<BlockValue<B>> result;
};

}  // namespace weft::detail
