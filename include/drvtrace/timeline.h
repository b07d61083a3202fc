/* The GPU timeline: spans of GPU work on queues, with the CPU calls that caused them. It feeds the
 * .pftrace file, system-wide Perfetto, Tracy and the flight recorder.
 *
 * Times are nanoseconds on the clock of drvtrace_now_ns; gpu_clock.h converts a GPU's. Strings are
 * copied. Every function accepts a NULL timeline, queue or submission, and does nothing with it.
 */
#ifndef DRVTRACE_TIMELINE_H
#define DRVTRACE_TIMELINE_H

#include "drvtrace/session.h"

#ifdef __cplusplus
extern "C" {
#endif

struct drvtrace_timeline;
struct drvtrace_queue;
struct drvtrace_submission;

struct drvtrace_timeline_params {
   const char *device_name;
   /* System-wide Perfetto knows the timeline as gpu.renderstages.<driver_name>. */
   const char *driver_name;
   /* Offers it to system-wide Perfetto even without MESA_GPU_TRACES=perfetto. */
   bool system_perfetto;
};

/* Adds the timeline to a session, which owns it. Returns NULL if nothing asks for one. */
DRVTRACE_API struct drvtrace_timeline *
drvtrace_timeline_create(struct drvtrace_session *session,
                         const struct drvtrace_timeline_params *params);

/* Whether anything is listening now. Thread-safe. */
DRVTRACE_API bool drvtrace_timeline_active(const struct drvtrace_timeline *timeline);

/* Adds a track, which the timeline owns. Thread-safe. */
DRVTRACE_API struct drvtrace_queue *drvtrace_timeline_add_queue(struct drvtrace_timeline *timeline,
                                                                const char *name);

/* Call just before handing work to the GPU, inside drvtrace_session_submit_begin and _end. Returns
 * NULL if nothing is listening. Otherwise the caller must retire the result, before the session is
 * destroyed. One thread at a time for each queue. */
DRVTRACE_API struct drvtrace_submission *drvtrace_queue_submit(struct drvtrace_queue *queue);

/* The submit call has returned, on the same thread: records it as a CPU slice called `name`, with a
 * flow to its GPU work. Optional, but must come before the submission is retired. */
DRVTRACE_API void drvtrace_submission_sent(struct drvtrace_submission *submission,
                                           const char *name);

struct drvtrace_arg {
   const char *name;
   const char *value;
};

struct drvtrace_span_info {
   const char *name;
   uint64_t command_buffer; /* Vulkan handles, or 0 */
   uint64_t render_pass;
   const struct drvtrace_arg *args;
   uint32_t arg_count;
   /* Where a zone stands in the source, and its colour as 0xRRGGBB, or zeros. */
   const char *file;
   const char *function;
   uint32_t line;
   uint32_t color;
};

#define DRVTRACE_SPAN_STACKS 16

/* The functions from here to drvtrace_submission_retire run once the GPU has finished, on one
 * thread at a time for each queue, and in the order of submission.
 *
 * Each queue has DRVTRACE_SPAN_STACKS stacks, for kinds of span that need not nest with each other,
 * such as command buffers and labels. A span may end in a later submission. Either end may carry
 * `info`: arguments add up, and the later name wins. An end with no begin is ignored. */
DRVTRACE_API void drvtrace_span_begin(struct drvtrace_submission *submission, uint32_t stack,
                                      uint64_t time_ns, const struct drvtrace_span_info *info);
DRVTRACE_API void drvtrace_span_end(struct drvtrace_submission *submission, uint32_t stack,
                                    uint64_t time_ns, const struct drvtrace_span_info *info);

/* Closes the innermost span of `stack` without timing it. The trace counts it, and shows `reason`.
 */
DRVTRACE_API void drvtrace_span_untimed(struct drvtrace_submission *submission, uint32_t stack,
                                        const char *reason);

/* Frees the submission. `finished` is false if the GPU never completed it. */
DRVTRACE_API void drvtrace_submission_retire(struct drvtrace_submission *submission, bool finished);

/* The rest are thread-safe, and only append a record. */

/* A call on this thread that began at `begin_ns` and has just returned, such as a wait. `name` must
 * outlive the session. */
DRVTRACE_API void drvtrace_timeline_cpu_slice(struct drvtrace_timeline *timeline, const char *name,
                                              uint64_t begin_ns);

/* Sets a counter, in bytes. Kept while nothing listens, so that a capture starts with its value. */
DRVTRACE_API void drvtrace_timeline_counter(struct drvtrace_timeline *timeline, const char *name,
                                            uint64_t time_ns, uint64_t bytes);

/* Counts work that left no span, because a limit was reached or a resource was refused. */
DRVTRACE_API void drvtrace_timeline_dropped(struct drvtrace_timeline *timeline, const char *reason,
                                            uint64_t count);

/* States a fact in every capture, such as that the GPU's clock is not calibrated. */
DRVTRACE_API void drvtrace_timeline_note(struct drvtrace_timeline *timeline, const char *text);

#ifdef __cplusplus
}
#endif

#endif
