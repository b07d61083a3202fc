/* GPU tracepoints, with the C API of Mesa's u_trace.
 *
 * A driver records generated trace_*() calls into a u_trace, one for each command stream. At submit
 * it flushes the u_trace to its u_trace_context. The context's worker thread then reads the
 * timestamps, prints the events and hands them to Perfetto.
 *
 * Both structures are embedded by value, and callbacks receive the driver's own pointers, so that
 * container_of works. One thread at a time may change a u_trace; any number may clone from one that
 * nobody changes. The functions of a context are thread-safe, apart from init and fini.
 */
#ifndef DRVTRACE_U_TRACE_H
#define DRVTRACE_U_TRACE_H

#include "drvtrace/base.h"

/* Inside Mesa, drivers rely on what its own header includes. */
#if __has_include("util/u_queue.h")
#include "util/hash_table.h"
#include "util/u_dynarray.h"
#include "util/u_queue.h"
#endif

#ifdef __cplusplus
extern "C" {
#endif

struct u_trace;
struct u_trace_context;
struct u_tracepoint;

/* From u_trace_read_ts: the event has the time of the one before it. */
#define U_TRACE_NO_TIMESTAMP ((uint64_t)0)
/* For u_trace_flush: the context counts frames itself. */
#define U_TRACE_FRAME_UNKNOWN (-1)

struct u_trace_address {
   void *bo;
   uint64_t offset; /* in `bo`, or a GPU address if that is NULL */
};

/* Makes a buffer for timestamps or indirect data. Sizes vary. No byte of a buffer is used twice, so
 * a driver may rely on having zeroed it. NULL drops the event that needed it. */
typedef void *(*u_trace_create_buffer)(struct u_trace_context *utctx, uint64_t size_B);

/* Called from u_trace_fini or, for a flushed trace, on the worker after the last read. */
typedef void (*u_trace_delete_buffer)(struct u_trace_context *utctx, void *buffer);

/* Emits a command that writes a timestamp. `flags` are the tracepoint's tp_flags. Returns false if
 * it emitted nothing, and the event then shares the timestamp of the one before it. Neither this
 * nor u_trace_capture_data may record into `ut`. */
typedef bool (*u_trace_record_ts)(struct u_trace *ut, void *cs, void *timestamps, uint64_t offset_B,
                                  uint32_t flags);

/* Returns a timestamp in nanoseconds. Runs on the worker, in the order of recording. The first read
 * of each flush has offset 0, even if that event is disabled: wait for the GPU there. */
typedef uint64_t (*u_trace_read_ts)(struct u_trace_context *utctx, void *timestamps,
                                    uint64_t offset_B, uint32_t flags, void *flush_data);

/* Emits a command that copies an indirect argument. */
typedef void (*u_trace_capture_data)(struct u_trace *ut, void *cs, void *dst_buffer,
                                     uint64_t dst_offset_B, void *src_buffer, uint64_t src_offset_B,
                                     uint32_t size_B);

/* Returns what was captured, valid until the next callback. Runs on the worker. */
typedef const void *(*u_trace_get_data)(struct u_trace_context *utctx, void *buffer,
                                        uint64_t offset_B, uint32_t size_B);

/* Runs on the worker, once for each flush with `free_data`, in order, after the flush's events. */
typedef void (*u_trace_delete_flush_data)(struct u_trace_context *utctx, void *flush_data);

/* Emits a command that copies between two buffers from u_trace_create_buffer. */
typedef void (*u_trace_copy_buffer)(struct u_trace_context *utctx, void *cmdstream, void *from,
                                    uint64_t from_offset_B, void *to, uint64_t to_offset_B,
                                    uint64_t size_B);

/* For drivers that name it. No function takes one. */
typedef void *(*u_trace_copy_data)(struct u_trace *ut, void *cs, void *dst, uint64_t dst_offset_B,
                                   void *src, uint64_t src_offset_B, uint64_t size_B);

enum u_trace_type {
   U_TRACE_TYPE_PRINT = 1 << 0,
   U_TRACE_TYPE_JSON = 1 << 1,
   U_TRACE_TYPE_PERFETTO_ACTIVE = 1 << 2, /* something listens now */
   U_TRACE_TYPE_PERFETTO_ENV = 1 << 3,    /* record, since something may listen later */
   U_TRACE_TYPE_MARKERS = 1 << 4,
   U_TRACE_TYPE_INDIRECTS = 1 << 5,
   U_TRACE_TYPE_CSV = 1 << 6,
   U_TRACE_TYPE_RANGES = 1 << 7,
   U_TRACE_TYPE_CSV_COLUMNS = 1 << 8,

   U_TRACE_TYPE_PRINT_JSON = U_TRACE_TYPE_PRINT | U_TRACE_TYPE_JSON,
   U_TRACE_TYPE_PRINT_CSV = U_TRACE_TYPE_PRINT | U_TRACE_TYPE_CSV,
   U_TRACE_TYPE_PERFETTO = U_TRACE_TYPE_PERFETTO_ACTIVE | U_TRACE_TYPE_PERFETTO_ENV,
   U_TRACE_TYPE_REQUIRE_QUEUING = U_TRACE_TYPE_PRINT | U_TRACE_TYPE_PERFETTO | U_TRACE_TYPE_RANGES,
   U_TRACE_TYPE_REQUIRE_PROCESSING =
      U_TRACE_TYPE_PRINT | U_TRACE_TYPE_PERFETTO_ACTIVE | U_TRACE_TYPE_RANGES,
};

/* What {backend} stands for in a to_prim_type. */
enum u_trace_backend_type {
   U_TRACE_BACKEND_PRINT,
   U_TRACE_BACKEND_JSON,
   U_TRACE_BACKEND_PERFETTO,
};

struct u_trace_context {
   /* u_trace_type bits. Right after init, a driver may clear some, or set RANGES. */
   uint32_t enabled_traces;
   void *pctx;

   u_trace_create_buffer create_buffer;
   u_trace_delete_buffer delete_buffer;
   u_trace_record_ts record_timestamp;
   u_trace_read_ts read_timestamp;
   u_trace_capture_data capture_data;
   u_trace_get_data get_data;
   u_trace_delete_flush_data delete_flush_data;
   uint32_t timestamp_size_bytes;
   uint32_t max_indirect_size_bytes;

   struct u_trace_state *state; /* private */
};

/* Private: events that follow each other both in one block of host memory and in one buffer. */
struct u_trace_run {
   const struct u_tracepoint *const *table; /* the tracepoints of one definition file */
   struct u_trace_block *block;
   void *timestamps;
   void *indirect; /* what was captured for the first event, or NULL */
   uint32_t first_event;
   uint32_t count;
   uint32_t timestamp_offset;
   uint32_t indirect_offset;
   uint16_t indirect_size;
   uint16_t start; /* a record's offset in the block */
   uint16_t skip;  /* records from that one to the first event */
   uint8_t kind;
};

struct u_trace {
   struct u_trace_context *utctx;

   /* The rest is private. */
   char *cursor;
   char *limit;
   uint32_t timestamp_offset;
   uint32_t timestamp_limit;
   struct u_trace_run open;
   struct u_trace_history *history;
   bool shares_timestamps;
};

/* A place between two events. Valid until the trace is flushed or finished. */
struct u_trace_iterator {
   struct u_trace *ut;
   uint32_t event_idx;
};

/* Reads MESA_GPU_TRACES, unless that is done. Contexts call this themselves. Thread-safe. */
DRVTRACE_API void u_trace_state_init(void);
/* Completes the output, and lets the variables be read again. No context may exist. */
DRVTRACE_API void u_trace_state_reset(void);
/* Whether MESA_GPU_TRACES asks for every bit of `type`, PERFETTO_ACTIVE aside. */
DRVTRACE_API bool u_trace_is_enabled(enum u_trace_type type);

/* `pctx` goes to the tp_perfetto callbacks. The last three callbacks may be NULL, and so may all if
 * the driver keeps only MARKERS in `enabled_traces`. No thread starts until a flush is processed.
 */
DRVTRACE_API void
u_trace_context_init(struct u_trace_context *utctx, void *pctx, uint32_t timestamp_size_bytes,
                     uint32_t max_indirect_size_bytes, u_trace_create_buffer create_buffer,
                     u_trace_delete_buffer delete_buffer, u_trace_record_ts record_timestamp,
                     u_trace_read_ts read_timestamp, u_trace_capture_data capture_data,
                     u_trace_get_data get_data, u_trace_delete_flush_data delete_flush_data);

/* Processes every flush that is left, and waits for the worker. */
DRVTRACE_API void u_trace_context_fini(struct u_trace_context *utctx);

/* Hands the flushes so far to the worker, and never waits. `eof` ends the frame after them. */
DRVTRACE_API void u_trace_context_process(struct u_trace_context *utctx, bool eof);

/* PERFETTO_ACTIVE is set while a context's own switch is on, or starts outnumber stops. A flush
 * reaches the tp_perfetto callbacks, whole, if it is set at the time of u_trace_flush. */
DRVTRACE_API void u_trace_context_set_perfetto(struct u_trace_context *utctx, bool active);
DRVTRACE_API void u_trace_perfetto_start(void);
DRVTRACE_API void u_trace_perfetto_stop(void);

DRVTRACE_API void u_trace_init(struct u_trace *ut, struct u_trace_context *utctx);
/* Leaves `ut` empty, and fit for use. */
DRVTRACE_API void u_trace_fini(struct u_trace *ut);
/* Finishes `dst`, gives it the events of `src`, and leaves `src` empty. */
DRVTRACE_API void u_trace_move(struct u_trace *dst, struct u_trace *src);

/* Counts disabled events too. */
DRVTRACE_API uint32_t u_trace_num_events(const struct u_trace *ut);

/* Appends a range to `into`, for a command buffer that is submitted again or for a tile. Payloads
 * are shared, and outlive the source trace. `copy_buffer` copies the timestamps and indirect data.
 * `into` may belong to another context with the same callbacks and sizes. */
DRVTRACE_API void u_trace_clone_append(struct u_trace_iterator begin_it,
                                       struct u_trace_iterator end_it, struct u_trace *into,
                                       void *cmdstream, u_trace_copy_buffer copy_buffer);
/* How often u_trace_clone_append calls `copy_buffer` for this range. */
DRVTRACE_API uint32_t u_trace_clone_append_copy_count(struct u_trace_iterator begin_it,
                                                      struct u_trace_iterator end_it);

/* Leaves a range out of the output, and out of clones made later. */
DRVTRACE_API void u_trace_disable_event_range(struct u_trace_iterator begin_it,
                                              struct u_trace_iterator end_it);

/* Moves the events to the context as one batch, and leaves `ut` empty. The GPU must run batches in
 * the order of their flushes. `flush_data` goes to read_timestamp and the tp_perfetto callbacks. */
DRVTRACE_API void u_trace_flush(struct u_trace *ut, void *flush_data, uint32_t frame_nr,
                                bool free_data);

static inline bool
u_trace_has_points(const struct u_trace *ut)
{
   return ut->open.first_event || ut->timestamp_offset;
}

static inline struct u_trace_iterator
u_trace_begin_iterator(struct u_trace *ut)
{
   const struct u_trace_iterator iterator = {ut, 0};
   return iterator;
}

static inline struct u_trace_iterator
u_trace_end_iterator(struct u_trace *ut)
{
   const struct u_trace_iterator iterator = {ut, u_trace_num_events(ut)};
   return iterator;
}

static inline bool
u_trace_iterator_equal(struct u_trace_iterator a, struct u_trace_iterator b)
{
   return a.ut == b.ut && a.event_idx == b.event_idx;
}

static inline enum u_trace_type
u_trace_enabled_traces(const struct u_trace_context *utctx)
{
   return (enum u_trace_type)__atomic_load_n(&utctx->enabled_traces, __ATOMIC_RELAXED);
}

static inline bool
u_trace_enabled(const struct u_trace_context *utctx)
{
   return u_trace_enabled_traces(utctx) != 0;
}

static inline bool
u_trace_should_process(const struct u_trace_context *utctx)
{
   return u_trace_enabled_traces(utctx) & U_TRACE_TYPE_REQUIRE_PROCESSING;
}

static inline bool
u_trace_markers_enabled(const struct u_trace_context *utctx)
{
   return u_trace_enabled_traces(utctx) & U_TRACE_TYPE_MARKERS;
}

static inline bool
u_trace_perfetto_active(const struct u_trace_context *utctx)
{
   return u_trace_enabled_traces(utctx) & U_TRACE_TYPE_PERFETTO_ACTIVE;
}

#ifdef __cplusplus
}
#endif

#endif
