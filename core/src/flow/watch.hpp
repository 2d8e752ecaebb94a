#pragma once

#include <weft/flow/erasure.hpp>

namespace weft::flows::detail {

/// A sink that passes elements on, and remembers whether downstream has stopped or failed.
class Watch {
 public:
  explicit Watch(RawSink next) noexcept : next_(next) {}

  Step operator()(Word word) {
    try {
      const Step step = next_(word);
      if (step.is_pending()) return note_pending(step.task());
      if (!step.is_done()) downstream_.set_cancelled();
      return step;
    } catch (...) {
      downstream_.set_exception(std::current_exception());
      throw;
    }
  }

  RawSink sink() noexcept { return RawSink::to(*this); }

  /// For a new one: the next sink, if that is a Watch whose downstream is ok; or else this one. Sharing one spares an
  /// element a call for each level of a recursive flow.
  Watch& or_next() noexcept {
    if (next_.push != sink().push) return *this;
    Watch& next = *static_cast<Watch*>(next_.object);
    return next.downstream_.ok() ? next : *this;
  }

  /// Ok while downstream takes elements.
  const Result<>& downstream() const noexcept { return downstream_; }

 private:
  Step note_pending(Task<> pending) {
    downstream_ = co_await attempt(std::move(pending));
    co_return Result<>(downstream_);
  }

  RawSink next_;
  Result<> downstream_ = Result<>::success();
};

}  // namespace weft::flows::detail
