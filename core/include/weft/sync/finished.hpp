#pragma once

#include <weft/continuation/result.hpp>
#include <weft/scheduler/compiler.hpp>

namespace weft::detail {

/// What an operation's finish() gives in place of a Result, which would be built in the caller's frame. `source` has
/// has_value() and take_value() for the usual case, and result() for any.
template <class T, class Source>
struct [[nodiscard]] Finished {
  WEFT_ALWAYS_INLINE T value() const {
    if (source.has_value()) [[likely]] {
      return source.take_value();
    }
    return source.result().value();
  }
  operator Result<T>() const { return source.result(); }

  Source& source;
};

}  // namespace weft::detail
