#pragma once

#include <cstdio>
#include <weft/debug/trace.hpp>

#include "debug/trace_buffer.hpp"

namespace weft::detail {

/// Writes the events of a trace that ran from `start` to `end`. The caller checks the stream for errors.
TraceSummary write_trace_json(std::FILE* out, const TraceBuffer& buffer, Instant start, Instant end);

}  // namespace weft::detail
