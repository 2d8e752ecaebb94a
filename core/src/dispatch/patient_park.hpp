#pragma once

#include <weft/scheduler/parker.hpp>

namespace weft::detail {

/// Parker::park() for a user's thread that waits for coroutines. A small call to a pool is over much sooner than a
/// thread can sleep and be woken, so it spins first, while that pays. A worker never spins here: it has given up its
/// permit.
bool park_patiently(Parker& parker, Instant deadline) noexcept;

}  // namespace weft::detail
