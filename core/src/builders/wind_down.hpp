#pragma once

#include <weft/dispatch/dispatcher.hpp>

namespace weft::detail {

/// Cancels the coroutines whose tasks go to `dispatcher`, apart from those inside non_cancellable(). True if some of
/// them will still make progress through it, so that it should keep running and call this again.
///
/// One that waits for an uncancellable callback, or for a child on another dispatcher, does not count: the caller may
/// be the very thread that those need.
bool cancel_coroutines_on(const DispatcherBase& dispatcher);

}  // namespace weft::detail
