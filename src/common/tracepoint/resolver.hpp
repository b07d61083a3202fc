#pragma once

#include "common/tracepoint/ranges.hpp"

namespace drvtrace::tracepoint {

// Takes the events of one flush, beside the tp_perfetto callbacks. Called on the worker.
class listener {
public:
   virtual void on_event(const event &event) = 0;
   // The last call, even if there were no events.
   virtual void on_end() noexcept = 0;

protected:
   ~listener() = default;
};

struct batch {
   u_trace events = {};
   void *flush_data = nullptr;
   listener *observer = nullptr;
   uint64_t dropped = 0; // by the context, since the batch before
   uint32_t frame = U_TRACE_FRAME_UNKNOWN;
   uint32_t enabled_traces = 0; // at the flush
   bool free_data = false;
   bool ends_frame = false;
};

// The worker's side of a context: joins events with their timestamps, and hands them on.
class resolver {
public:
   resolver(u_trace_context &utctx, text_output *output, uint32_t context_id);

   // Waits for the GPU, and frees what the batch holds.
   void resolve(batch &batch) noexcept;
   void end_frame() noexcept;
   // Writes the text of the batches so far. Thread-safe.
   void write_out() noexcept;

private:
   void enter_frame(uint32_t number);
   void deliver_events(const batch &batch);
   const void *indirect_data(const u_trace_run *run, const u_tracepoint &tp);

   u_trace_context &utctx;
   std::optional<printer> text;
   std::optional<range_stats> ranges;
   std::vector<uint64_t> zeros;
   uint32_t frame = 0;
   bool in_frame = false;
};

} // namespace drvtrace::tracepoint
