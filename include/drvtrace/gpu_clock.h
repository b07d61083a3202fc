/* Converts a GPU's timestamps to the clock of drvtrace_now_ns, through drift and wraps. */
#ifndef DRVTRACE_GPU_CLOCK_H
#define DRVTRACE_GPU_CLOCK_H

#include "drvtrace/base.h"

#ifdef __cplusplus
extern "C" {
#endif

struct drvtrace_gpu_clock;

/* The two clocks at one moment. */
struct drvtrace_clock_sample {
   uint64_t cpu_ns; /* on the clock of drvtrace_now_ns */
   uint64_t gpu_ticks;
   uint64_t deviation_ns; /* how far apart the two readings may be */
};

struct drvtrace_gpu_clock_params {
   double period_ns;    /* of one tick; 0 means 1 */
   uint32_t valid_bits; /* 32 to 64; 0 means 64 */
   /* Reads both clocks, or returns false. Called from create and convert, a bounded number of
    * times. Without it the offset is estimated from when work was submitted and seen to finish. */
   bool (*sample)(void *data, struct drvtrace_clock_sample *sample);
   void *data;
};

/* Returns NULL when out of memory. One thread at a time may use a clock. */
DRVTRACE_API struct drvtrace_gpu_clock *
drvtrace_gpu_clock_create(const struct drvtrace_gpu_clock_params *params);
DRVTRACE_API void drvtrace_gpu_clock_destroy(struct drvtrace_gpu_clock *clock);

/* Whether the latest attempt to sample worked. If not, say so with drvtrace_timeline_note. */
DRVTRACE_API bool drvtrace_gpu_clock_calibrated(const struct drvtrace_gpu_clock *clock);

/* Converts in place the `count` timestamps of one submission, which was handed to the GPU at
 * `submit_ns` and known to be finished at `finished_ns`. No result precedes `submit_ns`. */
DRVTRACE_API void drvtrace_gpu_clock_convert(struct drvtrace_gpu_clock *clock, uint64_t *timestamps,
                                             size_t count, uint64_t submit_ns,
                                             uint64_t finished_ns);

#ifdef __cplusplus
}
#endif

#endif
