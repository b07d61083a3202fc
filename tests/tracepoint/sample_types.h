/* What a driver's own headers would give its tracepoints. */
#ifndef SAMPLE_TYPES_H
#define SAMPLE_TYPES_H

#include "util/perf/u_trace.h"

#ifdef __cplusplus
extern "C" {
#endif

enum sample_flag {
   SAMPLE_FLAG_TOP = 1 << 0,
   SAMPLE_FLAG_END = 1 << 15,
};

struct sample_size {
   uint32_t x, y;
};

/* `count` more numbers follow it. */
struct sample_list {
   uint32_t count;
};

/* The caller frees the result. */
char *sample_list_text(enum u_trace_backend_type backend, const struct sample_list *list);

void sample_mark(struct u_trace_context *utctx, void *cs, const char *format, ...);

#ifdef __cplusplus
}
#endif

#endif
