/* What a thread trace needs from a driver. amdgpu.h has a ready one for libdrm_amdgpu. */
#ifndef DRVTRACE_SQTT_WINSYS_H
#define DRVTRACE_SQTT_WINSYS_H

#include "drvtrace/base.h"

enum drvtrace_sqtt_queue_type {
   DRVTRACE_SQTT_QUEUE_GRAPHICS,
   DRVTRACE_SQTT_QUEUE_COMPUTE,
};

enum drvtrace_sqtt_usage {
   DRVTRACE_SQTT_USAGE_TRACE,    /* large, written by the GPU at speed: best in VRAM */
   DRVTRACE_SQTT_USAGE_COMMANDS, /* small, written by the CPU: best in system memory */
};

struct drvtrace_sqtt_buffer {
   void *handle; /* the winsys's own */
   uint64_t va;  /* a multiple of 4096 */
   void *map;
   uint64_t size;
};

/* PM4 packets, padded and aligned as an indirect buffer. Either point the GPU at `va`, or copy. */
struct drvtrace_sqtt_stream {
   const uint32_t *dwords;
   uint32_t count;
   uint64_t va;
};

enum drvtrace_sqtt_fence_status {
   DRVTRACE_SQTT_FENCE_DONE,
   DRVTRACE_SQTT_FENCE_BUSY,
   DRVTRACE_SQTT_FENCE_LOST,
};

/* The kernel's AMDGPU_CTX_STABLE_PSTATE_ values. */
enum drvtrace_sqtt_pstate {
   DRVTRACE_SQTT_PSTATE_NONE,
   DRVTRACE_SQTT_PSTATE_STANDARD,
   DRVTRACE_SQTT_PSTATE_MIN_SCLK,
   DRVTRACE_SQTT_PSTATE_MIN_MCLK,
   DRVTRACE_SQTT_PSTATE_PEAK,
};

struct drvtrace_sqtt_clocks {
   uint64_t gpu_ticks;
   uint32_t shader_mhz; /* these two may stay 0 */
   uint32_t memory_mhz;
};

/* Any thread may call these, several at once: a capture that times out is stopped from the
 * session's thread. So they must not take a lock that the driver holds around a session hook. */
struct drvtrace_sqtt_winsys {
   void *data;

   /* Allocates `buffer->size` bytes, and fills in the rest. The memory stays mapped, coherent, and
    * resident for every submit to every queue, the application's included. */
   bool (*allocate)(void *data, enum drvtrace_sqtt_usage usage,
                    struct drvtrace_sqtt_buffer *buffer);
   void (*release)(void *data, const struct drvtrace_sqtt_buffer *buffer);

   /* Runs the streams after all that `queue` has been given, without waiting, and names that moment
    * in `fence`. The streams idle the queue and flush its caches where they need to. */
   bool (*submit)(void *data, void *queue, const struct drvtrace_sqtt_stream *streams, size_t count,
                  uint64_t *fence);
   enum drvtrace_sqtt_fence_status (*wait)(void *data, void *queue, uint64_t fence,
                                           uint64_t timeout_ns);

   /* The rest are optional. */
   bool (*read_clocks)(void *data, struct drvtrace_sqtt_clocks *clocks);

   /* Holds the GPU at a stable power state, and reserves a VMID, for as long as captures are under
    * way. end_profiling always follows, with what begin_profiling returned. */
   void *(*begin_profiling)(void *data, enum drvtrace_sqtt_pstate pstate);
   void (*end_profiling)(void *data, void *state);
};

#endif
