#include <cstddef>
#include <stdexcept>
#include <string>
#include <weft/sync/semaphore.hpp>

namespace weft {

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
