// How on_close() hears of a channel's end: through a job with no block, as a CompletableDeferred is.
#include <weft/job/deferred.hpp>
#include <weft/sync/channel_core.hpp>

namespace weft::detail {

// A sender or a receiver may have borrowed the last handle. The other end of the buffer sees what it has done before it
// has let go of its lock.
ChannelCore::~ChannelCore() {
  for (SpinLock* held : {&lock_, &buffer_.front_lock()}) {
    const SpinGuard guard(*held);
  }
  if (closing_) closing_->cancel();
}

Job ChannelCore::closing() {
  {
    const SpinGuard guard(lock_);
    if (!closing_) closing_ = Handle<>::adopt(new CompletableJob<void>(std::source_location::current()));
  }
  Job job = Access<Job>::make(closing_);
  tell_of_close();
  return job;
}

// Once it is closed, how it was closed is constant. So is `closing_`, once it is set.
void ChannelCore::tell_of_close() noexcept {
  if (const SpinGuard guard(lock_); is_open() || !closing_) return;
  if (!closing_->try_seal_open()) return;
  closing_->note(JobCore::kObserved);  // The error is the receivers' to get.
  closing_->complete_with(error_ || closed_by_cancel_ ? Result<>::from_exception(error_) : Result<>::success());
}

}  // namespace weft::detail
