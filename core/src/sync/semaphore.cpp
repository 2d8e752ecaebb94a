#include <stdexcept>
#include <string>
#include <weft/sync/semaphore.hpp>

namespace weft {
namespace detail {

/// The state of a Semaphore, all under `lock_`. A permit that comes back goes straight to the first waiter, so there
/// are waiters only while none is free, and nobody overtakes them.
///
/// It lives until its Semaphore is gone and every permit is back. A waiter needs no claim of its own on it: until the
/// waiter is withdrawn, either others hold all the permits or it has been granted one.
class PermitSource : public Pooled {
 public:
  explicit PermitSource(std::size_t count) noexcept : count_(count), free_(count) {}

  /// False if none is free. `waiter`, if there is one, has then been queued.
  bool acquire(PermitWait* waiter) noexcept {
    const SpinGuard guard(lock_);
    if (free_ == 0) {
      if (waiter != nullptr) waiters_.push_back(*waiter);
      return false;
    }
    --free_;
    return true;
  }

  bool withdraw(PermitWait& waiter) noexcept {
    const SpinGuard guard(lock_);
    if (waiter.granted_) return false;
    waiters_.remove(waiter);
    return true;
  }

  void release() noexcept {
    lock_.lock();
    if (PermitWait* next = waiters_.pop_front()) {
      next->granted_ = true;
      lock_.unlock();
      return next->resume();
    }
    ++free_;
    unlock_or_delete();
  }

  void disown() noexcept {
    lock_.lock();
    owned_ = false;
    unlock_or_delete();
  }

  std::size_t available() const noexcept {
    const SpinGuard guard(lock_);
    return free_;
  }

 private:
  void unlock_or_delete() noexcept {
    if (owned_ || free_ != count_) return lock_.unlock();
    delete this;
  }

  mutable SpinLock lock_;
  bool owned_ = true;
  const std::size_t count_;
  std::size_t free_;
  Ring<PermitWait> waiters_;
};

void release_permit(PermitSource& permits) noexcept { permits.release(); }

bool PermitWait::start(Frame& caller) {
  bind(caller);
  if (waiter().is_cancelled()) return false;
  if (!permits_->acquire(this)) return suspend();
  granted_ = true;
  return false;
}

bool PermitWait::withdraw() noexcept { return permits_->withdraw(*this); }

}  // namespace detail

Semaphore::Semaphore(std::ptrdiff_t permits) {
  if (permits < 1) {
    throw std::invalid_argument("weft: a Semaphore needs at least 1 permit, not " + std::to_string(permits));
  }
  permits_ = new detail::PermitSource(static_cast<std::size_t>(permits));
}

Semaphore::~Semaphore() { permits_->disown(); }

std::optional<Permit> Semaphore::try_acquire() noexcept {
  if (!permits_->acquire(nullptr)) return std::nullopt;
  return Permit(*permits_);
}

std::size_t Semaphore::available() const noexcept { return permits_->available(); }

}  // namespace weft
