#include <algorithm>
#include <weft/services/rate_limiter.hpp>

#include "services/pacer.hpp"

namespace weft {
namespace {

/// It was full at `origin_`, and has never been since. Times are worked out from there, so rounding does not add up.
class Bucket final : public detail::Pacer {
 public:
  Bucket(std::size_t count, Duration period, std::size_t burst)
      : Pacer(detail::WaitTarget::Kind::RateLimiter),
        count_(static_cast<double>(count)),
        period_(static_cast<double>(period.nanoseconds().count())),
        burst_(burst) {}

  std::size_t checked(detail::Count tokens) const { return tokens.up_to(burst_, "RateLimiter::acquire", "its burst"); }

 private:
  // A timer is always a little late. If that counted, a small bucket would overflow meanwhile, and lose its rate.
  static constexpr std::chrono::milliseconds kLatenessForgiven{2};

  Instant time_to_gain(double tokens) const noexcept {
    return Duration(std::chrono::duration<double, std::nano>(tokens * period_ / count_)).after(origin_);
  }

  /// Tokens that are there are due whatever the time: a caller may have read its clock before another moved `origin_`.
  Instant due(std::size_t weight) const noexcept override {
    const double lacking = taken_ + static_cast<double>(weight) - static_cast<double>(burst_);
    return lacking > 0 ? time_to_gain(lacking) : Instant::min();
  }

  // A caller that comes straight back is still as late as its last wait made it.
  Instant pass(std::size_t weight, Instant since, Instant present) noexcept override {
    const Instant time = std::max(since, present - kLatenessForgiven);
    const Instant full = time_to_gain(taken_);
    if (full < std::max(since - lateness_, present - kLatenessForgiven)) {
      origin_ = time;
      taken_ = 0;
      lateness_ = {};
    }
    lateness_ = std::max(present - time, std::min(lateness_, present - full));
    taken_ += static_cast<double>(weight);
    return time;
  }

  const double count_;
  const double period_;
  const std::size_t burst_;
  Instant origin_;
  double taken_ = 0;
  Clock::duration lateness_{};  // That it has forgiven, and its callers have yet to make up.
};

}  // namespace

RateLimiter::RateLimiter(detail::Count count, Duration period, detail::Count burst)
    : bucket_(detail::make_ref<Bucket>(count.positive("RateLimiter"), detail::positive(period, "RateLimiter"),
                                       burst.positive("RateLimiter"))) {}

bool detail::TakeTokens::start(Frame& caller) {
  if (!caller.coroutine().is_cancelled() && static_cast<Bucket&>(*bucket_).try_pass(tokens_)) return false;
  wait_ = Call<void>(Bucket::wait<void>(Ref<Pacer>::adopt(static_cast<Pacer*>(bucket_.leak())), tokens_));
  return wait_.start(caller);
}

detail::TakeTokens RateLimiter::acquire(detail::Count tokens) {
  return {bucket_, static_cast<Bucket&>(*bucket_).checked(tokens)};
}

bool RateLimiter::try_acquire(detail::Count tokens) {
  auto& bucket = static_cast<Bucket&>(*bucket_);
  return bucket.try_pass(bucket.checked(tokens)).has_value();
}

}  // namespace weft
