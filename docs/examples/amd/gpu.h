/* The least of a driver that the two AMD examples need. gpu_amdgpu.c provides it on libdrm_amdgpu,
 * and the tests provide it again on a fake GPU.
 */
#ifndef EXAMPLE_GPU_H
#define EXAMPLE_GPU_H

#include "drvtrace/sqtt.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Fills in the chip and the winsys. Returns a winsys queue of that type, or NULL. */
void *gpu_open(struct drvtrace_sqtt_params *params, enum drvtrace_sqtt_queue_type type);
void gpu_close(void);

/* Pads the packets from the start of `buffer` to `end`, as an indirect buffer must be. */
static inline struct drvtrace_sqtt_stream
gpu_finish_commands(const struct drvtrace_sqtt_buffer *buffer, uint32_t *end)
{
   const uint32_t *start = (const uint32_t *)buffer->map;
   while (end == start || (end - start) % 8)
      *end++ = 0xffff1000;
   const struct drvtrace_sqtt_stream stream = {start, (uint32_t)(end - start), buffer->va};
   return stream;
}

/* Runs a command buffer, between two timestamps while a capture wants them, and waits for it. */
static inline bool
gpu_run(const struct drvtrace_sqtt_winsys *winsys, void *winsys_queue,
        struct drvtrace_sqtt_stream commands, const struct drvtrace_sqtt_stream *timestamps)
{
   struct drvtrace_sqtt_stream streams[3] = {commands};
   if (timestamps) {
      streams[0] = timestamps[0];
      streams[1] = commands;
      streams[2] = timestamps[1];
   }
   uint64_t fence;
   return winsys->submit(winsys->data, winsys_queue, streams, timestamps ? 3 : 1, &fence) &&
          winsys->wait(winsys->data, winsys_queue, fence, 1000000000) == DRVTRACE_SQTT_FENCE_DONE;
}

#ifdef __cplusplus
}
#endif

#endif
