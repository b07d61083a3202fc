/* The glue between Intel's tracepoints (intel_tracepoints.h) and the timeline, under the names of
 * Mesa's intel_driver_ds.h. The driver embeds the structures. Functions are thread-safe, apart from
 * those of one queue and the init and fini of a device.
 */
#ifndef DRVTRACE_INTEL_DS_H
#define DRVTRACE_INTEL_DS_H

#include "drvtrace/session.h"
#include "util/perf/u_trace.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What u_trace_record_ts receives as `flags`. With none, the timestamp is at the top of the pipe.
 */
enum intel_ds_tracepoint_flags {
   INTEL_DS_TRACEPOINT_FLAG_END_OF_PIPE = 1 << 0,
   INTEL_DS_TRACEPOINT_FLAG_END_CS = 1 << 1,      /* after the latest compute dispatch */
   INTEL_DS_TRACEPOINT_FLAG_REPEAT_LAST = 1 << 2, /* the previous timestamp will do */
   INTEL_DS_TRACEPOINT_FLAG_REPEAST_LAST = INTEL_DS_TRACEPOINT_FLAG_REPEAT_LAST, /* as in Mesa */
};

enum intel_ds_stall_flag {
   INTEL_DS_DEPTH_CACHE_FLUSH_BIT = 1 << 0,
   INTEL_DS_DATA_CACHE_FLUSH_BIT = 1 << 1,
   INTEL_DS_HDC_PIPELINE_FLUSH_BIT = 1 << 2,
   INTEL_DS_RENDER_TARGET_CACHE_FLUSH_BIT = 1 << 3,
   INTEL_DS_TILE_CACHE_FLUSH_BIT = 1 << 4,
   INTEL_DS_STATE_CACHE_INVALIDATE_BIT = 1 << 5,
   INTEL_DS_CONST_CACHE_INVALIDATE_BIT = 1 << 6,
   INTEL_DS_VF_CACHE_INVALIDATE_BIT = 1 << 7,
   INTEL_DS_TEXTURE_CACHE_INVALIDATE_BIT = 1 << 8,
   INTEL_DS_INST_CACHE_INVALIDATE_BIT = 1 << 9,
   INTEL_DS_STALL_AT_SCOREBOARD_BIT = 1 << 10,
   INTEL_DS_DEPTH_STALL_BIT = 1 << 11,
   INTEL_DS_CS_STALL_BIT = 1 << 12,
   INTEL_DS_UNTYPED_DATAPORT_CACHE_FLUSH_BIT = 1 << 13,
   INTEL_DS_PSS_STALL_SYNC_BIT = 1 << 14,
   INTEL_DS_END_OF_PIPE_BIT = 1 << 15,
   INTEL_DS_CCS_CACHE_FLUSH_BIT = 1 << 16,
};

/* Turns the driver's PIPE_CONTROL bits into intel_ds_stall_flag bits. Called while recording. */
typedef enum intel_ds_stall_flag (*intel_ds_stall_cb_t)(uint32_t flags);

/* The driver's enumerations that trace_intel_end_blorp takes. */
enum intel_ds_enum {
   INTEL_DS_ENUM_BLORP_OP,
   INTEL_DS_ENUM_BLORP_SHADER_PIPELINE,
   INTEL_DS_ENUM_ISL_FORMAT,
};

/* Returns a name that lasts, or NULL to have the number printed. Runs on a context's worker. */
typedef const char *(*intel_ds_name_cb_t)(enum intel_ds_enum kind, uint32_t value);

struct intel_ds_device {
   /* The driver initialises this, with its own callbacks, before intel_ds_device_init. */
   struct u_trace_context trace_context;
   uint64_t timestamp_frequency; /* in hertz, or 0 if unknown */
   struct intel_ds_state *state; /* private */
};

struct intel_ds_device_params {
   /* NULL leaves only the text output. Add the device before drvtrace_session_start. */
   struct drvtrace_session *session;
   int drm_fd; /* i915 or xe; must stay open until intel_ds_device_fini */
   const char *name;
   /* Used if the kernel does not give one. */
   uint64_t timestamp_frequency;
   /* Offers gpu.renderstages.intel to system-wide Perfetto at all times. The context then records
    * only while a trace is running, unless a variable asks for more. */
   bool system_perfetto;
};

struct intel_ds_queue {
   struct intel_ds_device *device;
   uint64_t submission_id; /* counts calls of intel_ds_end_submit */

   /* The rest is private. */
   struct intel_ds_queue *next;
   struct drvtrace_queue *track;
   struct drvtrace_bridge_submit *submit;
   uint64_t submit_id;
   uint64_t submit_ns;
   bool is_submitting;
};

/* The start of the driver's own flush data. */
struct intel_ds_flush_data {
   struct intel_ds_queue *queue;
   struct u_trace trace; /* for clones of reusable command buffers */
   uint64_t submission_id;
};

/* Applies INTEL_GPU_TRACEPOINT, and sets the process's source of names, which may be NULL. */
DRVTRACE_API void intel_driver_ds_init(intel_ds_name_cb_t name_cb);

DRVTRACE_API void intel_ds_device_init(struct intel_ds_device *device,
                                       const struct intel_ds_device_params *params);
/* Finishes `trace_context` too. Call it while the queues exist, before destroying the session. */
DRVTRACE_API void intel_ds_device_fini(struct intel_ds_device *device);

/* Adds a track. Returns `queue`. */
__attribute__((format(printf, 3, 4))) DRVTRACE_API struct intel_ds_queue *
intel_ds_device_init_queue(struct intel_ds_device *device, struct intel_ds_queue *queue,
                           const char *name_format, ...);

/* What the context's read_timestamp must return for a timestamp of `ticks`. */
DRVTRACE_API uint64_t intel_ds_ticks_to_ns(const struct intel_ds_device *device, uint64_t ticks);

/* Names a command_buffer_handle in the spans of later flushes. Pass NULL when it is destroyed. */
DRVTRACE_API void intel_ds_name_command_buffer(struct intel_ds_device *device, uint64_t handle,
                                               const char *name);

/* `submission_id` is the queue's, as it was before the submit that carries the trace. */
DRVTRACE_API void intel_ds_flush_data_init(struct intel_ds_flush_data *data,
                                           struct intel_ds_queue *queue, uint64_t submission_id);
DRVTRACE_API void intel_ds_flush_data_fini(struct intel_ds_flush_data *data);

/* In place of u_trace_flush. May come before, inside or after the submit's bracket. */
DRVTRACE_API void intel_ds_queue_flush_data(struct intel_ds_queue *queue, struct u_trace *ut,
                                            struct intel_ds_flush_data *data, uint32_t frame_nr,
                                            bool free_data);

/* Bracket the kernel's submit, inside drvtrace_session_submit_begin and _end. The first returns the
 * second's `start_ns`. */
DRVTRACE_API uint64_t intel_ds_begin_submit(struct intel_ds_queue *queue);
DRVTRACE_API void intel_ds_end_submit(struct intel_ds_queue *queue, uint64_t start_ns);

/* In place of u_trace_context_process. Call it after each submit and its flushes. */
DRVTRACE_API void intel_ds_device_process(struct intel_ds_device *device, bool eof);

#ifdef __cplusplus
}
#endif

#endif
