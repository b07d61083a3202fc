// The timer's events live in a u_trace. Its "timestamp buffers" are host memory that holds stamps:
// indices into the results of a recording or a submission. Cloning one into another only adds a
// base, so it needs no GPU command, and works inside a render pass.
#pragma once

#include "drvtrace/vulkan_timer.h"
#include "util/perf/u_trace.h"

struct drvtrace_vk_args {
   const drvtrace_vk_command *command;
   int64_t values[DRVTRACE_VK_COMMAND_ARGS];
};

struct drvtrace_vk_callstack {
   uint32_t depth;
   void *callers[DRVTRACE_ZONE_MAX_CALLSTACK];
};

// For the generated printers. The text lasts until this thread's next call.
const char *drvtrace_vk_format_args(const drvtrace_vk_args *args);
const char *drvtrace_vk_format_callstack(const drvtrace_vk_callstack *callstack);

namespace drvtrace::vulkan {

using stamp = uint32_t;

// Nothing has run since the event before.
constexpr stamp previous_stamp = UINT32_MAX;

constexpr stamp
rebase(stamp index, uint32_t base)
{
   return index == previous_stamp ? index : index + base;
}

// The `cs` argument of our tracepoints.
inline void *
at(stamp index)
{
   return reinterpret_cast<void *>(uintptr_t(index));
}

stamp stamp_in(const void *buffer, uint64_t offset);

class event_context {
public:
   // Only a context that is flushed needs the callbacks.
   explicit event_context(void *owner = nullptr, u_trace_read_ts read = nullptr,
                          u_trace_delete_flush_data finished = nullptr);
   ~event_context() { u_trace_context_fini(&utctx); }
   event_context(const event_context &) = delete;

   u_trace_context utctx;
};

class event_list {
public:
   explicit event_list(event_context &context) { u_trace_init(&ut, &context.utctx); }
   ~event_list() { u_trace_fini(&ut); }
   event_list(const event_list &) = delete;

   void clear();
   void append(event_list &other, uint32_t base);

   u_trace ut;
};

} // namespace drvtrace::vulkan
