#pragma once

#include <atomic>
#include <utility>
#include <weft/job/job_core.hpp>

namespace weft::detail {

/// For a thread that blocks until a job has completed: sets `done`, then calls `wake`. That thread may be gone as soon
/// as it sees `done`, so `wake` must own what it touches.
template <class Wake>
class CompletionFlag final : Hook {
 public:
  CompletionFlag(JobCore& job, Wake wake) noexcept : wake_(std::move(wake)) {
    if (!job.add_hook(*this)) done.store(true);
  }

  /// For a thread that gives up. False if `done` is about to be set.
  bool try_remove(JobCore& job) noexcept { return job.remove_hook(*this); }

  std::atomic<bool> done{false};

 private:
  void job_ended(JobCore& /*job*/) noexcept override {
    const Wake wake = std::move(wake_);
    done.store(true);
    wake();
  }

  Wake wake_;
};

}  // namespace weft::detail
