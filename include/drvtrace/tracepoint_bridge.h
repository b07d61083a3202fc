/* Puts a context's tracepoints on the timeline, with no code for each tracepoint.
 *
 * A pair such as begin_draw and end_draw becomes a span called "draw", with the fields of both as
 * its arguments. A tracepoint that belongs to no pair becomes a span without duration.
 *
 * Every function accepts a NULL bridge or submit, which is what a driver has when tracing is off.
 */
#ifndef DRVTRACE_TRACEPOINT_BRIDGE_H
#define DRVTRACE_TRACEPOINT_BRIDGE_H

#include "drvtrace/gpu_clock.h"
#include "drvtrace/timeline.h"
#include "util/perf/u_trace.h"

#ifdef __cplusplus
extern "C" {
#endif

struct drvtrace_bridge;
struct drvtrace_bridge_submit;

struct drvtrace_bridge_params {
   struct u_trace_context *utctx;
   struct drvtrace_timeline *timeline;
   /* The GPU's counter. The context's read_timestamp returns its ticks times `period_ns`. */
   struct drvtrace_gpu_clock_params clock;
   /* Optional. Runs on the context's worker for each end of a span, and may change `info`; what it
    * points to must last until the next call. Returns the span's stack, which is otherwise 0. */
   uint32_t (*classify)(void *data, struct drvtrace_span_info *info);
   void *data;
};

/* Turns the context's Perfetto switch on, so that it records. Returns NULL without a timeline. */
DRVTRACE_API struct drvtrace_bridge *
drvtrace_bridge_create(const struct drvtrace_bridge_params *params);

/* Call after u_trace_context_fini, and before the session is destroyed. */
DRVTRACE_API void drvtrace_bridge_destroy(struct drvtrace_bridge *bridge);

/* Starts a submission, as drvtrace_queue_submit does and under its rules. `submit_ns` is a time
 * before the GPU got the work, or 0 for now. Returns NULL if nothing is listening. */
DRVTRACE_API struct drvtrace_bridge_submit *drvtrace_bridge_begin(struct drvtrace_bridge *bridge,
                                                                  struct drvtrace_queue *queue,
                                                                  uint64_t submit_ns);

/* In place of u_trace_flush, for each trace of the submission. Flushes even if `submit` is NULL. */
DRVTRACE_API void drvtrace_bridge_flush(struct drvtrace_bridge_submit *submit, struct u_trace *ut,
                                        void *flush_data, uint32_t frame_nr, bool free_data);

/* Optional: as drvtrace_submission_sent. */
DRVTRACE_API void drvtrace_bridge_sent(struct drvtrace_bridge_submit *submit, const char *name);

/* Hands `submit` to the worker, which frees it. Follow with u_trace_context_process. */
DRVTRACE_API void drvtrace_bridge_end(struct drvtrace_bridge_submit *submit);

#ifdef __cplusplus
}
#endif

#endif
