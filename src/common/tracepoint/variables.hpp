#pragma once

#include <cstdint>
#include <string>

namespace drvtrace::tracepoint {

// MESA_GPU_TRACES, as u_trace_type bits.
uint32_t read_enabled_traces();

// MESA_GPU_TRACEFILE with %p and %i filled in, or empty.
std::string read_trace_path(uint32_t context_id);

} // namespace drvtrace::tracepoint
