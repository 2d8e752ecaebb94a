#include <utility>
#include <weft/scheduler/held_place.hpp>

namespace weft::detail {

WEFT_THREAD_LOCAL HeldPlace* HeldPlace::of_this_thread_ = nullptr;

HeldPlace::Left::Left() noexcept : place_(std::exchange(of_this_thread_, nullptr)) {
  if (place_ != nullptr) place_->leave();
}

HeldPlace::Left::~Left() {
  if (place_ == nullptr) return;
  place_->retake();
  of_this_thread_ = place_;
}

}  // namespace weft::detail
