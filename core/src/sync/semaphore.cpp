#include <atomic>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <weft/job/job_core.hpp>
#include <weft/sync/semaphore.hpp>

#include "sync/permit_source.hpp"

namespace weft {
namespace detail {

bool try_take_permits(PermitSource& permits, std::size_t count) noexcept { return permits.acquire(count, nullptr); }

void release_permits(PermitSource& permits, std::size_t count) noexcept { permits.release(count); }

// Anything else that an await can initialise is the user's own allocation, and does not lie so close behind a frame.
void set_holder(PermitSource& permits, const Frame* frame, const void* guard) noexcept {
  const auto distance = reinterpret_cast<std::uintptr_t>(guard) - reinterpret_cast<std::uintptr_t>(frame);
  permits.holder.store(distance < pool_block_size(kPoolBins - 1) ? frame : nullptr, std::memory_order_relaxed);
  if (frame != nullptr) permits.holding_coroutine.store(frame->owner, std::memory_order_relaxed);
}

const Coroutine* holder_of(const PermitSource& permits) noexcept {
  return permits.holder.load() != nullptr ? permits.holding_coroutine.load() : nullptr;
}

namespace {

bool is_waiting_for(const Frame* outer, const Frame& innermost) noexcept {
  const JobCore* job = &job_of(innermost.coroutine());
  for (const Frame* frame = &innermost; frame != outer;) {
    frame = frame->caller();
    if (frame != nullptr) continue;
    if (!job->is(JobCore::kScoped)) return false;
    job = job->parent();
    frame = &job->top();
  }
  return true;
}

}  // namespace

bool PermitWait::start(Frame& caller) {
  bind(caller);
  if (waiter().is_cancelled()) return false;
  if (const Frame* holder = permits_->holder.load(std::memory_order_relaxed);
      holder != nullptr && is_waiting_for(holder, caller)) {
    throw std::logic_error("weft: this coroutine locked a Mutex that it holds already; a Mutex is not re-entrant");
  }
  if (!permits_->acquire(count_, this)) return suspend();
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

std::size_t Semaphore::checked(detail::Count count) const {
  return count.up_to(permits_->count(), "Semaphore::acquire", "its number of permits");
}

std::size_t Semaphore::available() const noexcept { return permits_->available(); }

}  // namespace weft
