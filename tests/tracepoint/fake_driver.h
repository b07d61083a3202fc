/* A driver whose GPU runs each command at once. It aborts if the runtime breaks a guarantee. */
#ifndef FAKE_DRIVER_H
#define FAKE_DRIVER_H

#include "sample_tracepoints.h"

#include <pthread.h>

#ifdef __cplusplus
extern "C" {
#endif

struct fake_driver {
   struct u_trace_context utctx;

   /* The GPU's clock, which each timestamp moves on by `step_ns` after reading it. */
   uint64_t now_ns;
   int64_t step_ns;
   bool shares_next; /* the next timestamp is not emitted */
   bool refuses_buffers;
   int is_hung; /* atomic: waits for the GPU do not return */

   int live_buffers; /* atomic */
   unsigned copies;
   void *last_cs;
   uint32_t last_flags;
   char markers[256];

   /* Written on the worker. */
   const void *waited_for;
   unsigned reads;
   unsigned number_count;
   uint32_t last_number;
   uint64_t last_number_ns;
   const void *last_flush_data;
   pthread_t worker;
   uintptr_t deleted[8];
   int deleted_count; /* atomic */
};

/* Sets MESA_GPU_TRACES to `traces`, with the output in the file `path`, or unsets either. */
void fake_configure(const char *traces, const char *path);

/* The clock starts at 1000, in steps of 10. */
void fake_init(struct fake_driver *driver, uint32_t timestamp_size);

/* Clones the events from `begin` up to `end`. */
void fake_clone(struct u_trace *from, uint32_t begin, uint32_t end, struct u_trace *into);

/* Flushes and processes, with flush data of its own. */
void fake_submit(struct u_trace *ut, uint32_t frame, bool ends_frame);

#ifdef __cplusplus
}
#endif

#endif
