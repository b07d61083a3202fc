#include "drvtrace/tracepoint_bridge.h"

#include "common/tracepoint/context.hpp"
#include "util/clock.hpp"
#include "util/log.hpp"
#include "util/perf/u_trace_event.h"

#include <algorithm>

using namespace drvtrace;
using namespace drvtrace::tracepoint;

// Only the context's worker changes it.
struct drvtrace_bridge {
   explicit drvtrace_bridge(const drvtrace_bridge_params &params)
      : params(params), clock(drvtrace_gpu_clock_create(&params.clock), drvtrace_gpu_clock_destroy)
   {
      if (!clock)
         throw std::bad_alloc();
   }

   // The clock converts a batch at once, so events wait here until their batch ends.
   void hold(const event &event);
   void report_batch(drvtrace_submission *submission, uint64_t submit_ns);
   void forget_batch();

   const drvtrace_bridge_params params;

private:
   struct held_event {
      const u_tracepoint *tp;
      const void *payload;
      size_t indirect_offset;
   };

   bool convert_times(uint64_t submit_ns);
   void report(drvtrace_submission *submission, const held_event &event,
               std::optional<uint64_t> time_ns) const;

   const std::unique_ptr<drvtrace_gpu_clock, void (*)(drvtrace_gpu_clock *)> clock;
   std::vector<held_event> events;
   std::vector<uint64_t> times;
   std::string indirect_bytes;
   bool noted_estimate = false;
};

struct drvtrace_bridge_submit final : listener {
   drvtrace_bridge_submit(drvtrace_bridge &bridge, uint64_t submit_ns)
      : bridge(bridge), submit_ns(submit_ns)
   {
   }

   void on_event(const event &event) override { bridge.hold(event); }
   void on_end() noexcept override
   {
      guarded([&] { bridge.report_batch(submission, submit_ns); });
      bridge.forget_batch();
   }

   drvtrace_bridge &bridge;
   const uint64_t submit_ns;
   drvtrace_submission *submission = nullptr;
};

void
drvtrace_bridge::hold(const event &event)
{
   const size_t offset = indirect_bytes.size();
   if (event.indirect)
      indirect_bytes.append(static_cast<const char *>(event.indirect), event.tp.indirect_size);
   times.push_back(event.time_ns);
   events.push_back({&event.tp, event.payload, offset});
}

void
drvtrace_bridge::forget_batch()
{
   events.clear();
   times.clear();
   indirect_bytes.clear();
}

// Returns false if the batch has no timestamp at all.
bool
drvtrace_bridge::convert_times(uint64_t submit_ns)
{
   const auto first = std::ranges::find_if(times, [](uint64_t time) { return time != 0; });
   if (first == times.end())
      return false;
   std::fill(times.begin(), first, *first);

   if (const long double period = params.clock.period_ns; period > 0 && period != 1) {
      for (uint64_t &time : times)
         time = static_cast<uint64_t>(std::min(time / period + 0.5L, 0x1p64L - 2048));
   }
   drvtrace_gpu_clock_convert(clock.get(), times.data(), times.size(), submit_ns, now_ns());
   if (!drvtrace_gpu_clock_calibrated(clock.get()) && !std::exchange(noted_estimate, true)) {
      drvtrace_timeline_note(params.timeline, "The GPU's clock could not be read, so its offset "
                                              "from the CPU's is estimated");
   }
   return true;
}

void
drvtrace_bridge::report(drvtrace_submission *submission, const held_event &event,
                        std::optional<uint64_t> time_ns) const
{
   const u_tracepoint &tp = *event.tp;
   const void *indirect = indirect_bytes.data() + event.indirect_offset;
   u_trace_span_event span(tp.span_name);
   span.add_fields(tp, event.payload, indirect);
   if (tp.unstructured) {
      const auto add_text = [&](field_list fields, const u_trace_value *values) {
         text_buffer text;
         append_value(text, fields[0], values, escaping::none);
         span.add("text", text.view());
      };
      with_fields(tp.print, event.payload, indirect, U_TRACE_BACKEND_PERFETTO, add_text);
   }
   const uint32_t stack = params.classify ? params.classify(params.data, &span.info) : 0;

   const bool begins = tp.edge != u_tracepoint_type_end_range;
   if (begins)
      drvtrace_span_begin(submission, stack, time_ns ? *time_ns : now_ns(), &span.info);
   else if (span.info.name == tp.span_name)
      span.info.name = nullptr; // so that a name given at the begin stays
   if (tp.edge == u_tracepoint_type_begin_range)
      return;
   if (time_ns)
      drvtrace_span_end(submission, stack, *time_ns, begins ? nullptr : &span.info);
   else
      drvtrace_span_untimed(submission, stack, "the GPU wrote no timestamp");
}

void
drvtrace_bridge::report_batch(drvtrace_submission *submission, uint64_t submit_ns)
{
   const bool timed = convert_times(submit_ns);
   for (size_t i = 0; i < events.size(); i++)
      report(submission, events[i], timed ? std::optional(times[i]) : std::nullopt);
}

drvtrace_bridge *
drvtrace_bridge_create(const drvtrace_bridge_params *params)
{
   return guarded([&]() -> drvtrace_bridge * {
      if (!params || !params->timeline || !params->utctx->state)
         return nullptr;
      auto *bridge = new drvtrace_bridge(*params);
      u_trace_context_set_perfetto(params->utctx, true);
      return bridge;
   });
}

void
drvtrace_bridge_destroy(drvtrace_bridge *bridge)
{
   // In the child of a fork the context stays, and the worker may have been half-way through this.
   if (bridge && !bridge->params.utctx->state)
      delete bridge;
}

drvtrace_bridge_submit *
drvtrace_bridge_begin(drvtrace_bridge *bridge, drvtrace_queue *queue, uint64_t submit_ns)
{
   if (!bridge || !drvtrace_timeline_active(bridge->params.timeline))
      return nullptr;
   return guarded([&] {
      auto submit =
         std::make_unique<drvtrace_bridge_submit>(*bridge, submit_ns ? submit_ns : now_ns());
      submit->submission = drvtrace_queue_submit(queue);
      return submit->submission ? submit.release() : nullptr;
   });
}

void
drvtrace_bridge_flush(drvtrace_bridge_submit *submit, u_trace *ut, void *flush_data,
                      uint32_t frame_nr, bool free_data)
{
   const uint64_t dropped = flush(*ut, flush_data, frame_nr, free_data, submit);
   if (dropped && submit)
      drvtrace_timeline_dropped(submit->bridge.params.timeline, "tracepoints had no room", dropped);
}

void
drvtrace_bridge_sent(drvtrace_bridge_submit *submit, const char *name)
{
   if (submit)
      drvtrace_submission_sent(submit->submission, name);
}

void
drvtrace_bridge_end(drvtrace_bridge_submit *submit)
{
   if (!submit)
      return;
   after_flushes(*submit->bridge.params.utctx, [submit] {
      drvtrace_submission_retire(submit->submission, true);
      delete submit;
   });
}
