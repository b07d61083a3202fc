/* A driver's timeline. Run it with MESA_VK_TRACE=perfetto, or with MESA_GPU_TRACES=print. */
// clang-format off
#include "my_tracepoints.h"
#include <drvtrace/tracepoint_bridge.h>
#include <stdlib.h>

static void *create(struct u_trace_context *utctx, uint64_t size) { return calloc(1, size); }
static void destroy(struct u_trace_context *utctx, void *buffer) { free(buffer); }

/* A real driver emits a command into `cs` that makes the GPU write this. */
static bool record(struct u_trace *ut, void *cs, void *buffer, uint64_t offset, uint32_t flags) {
   ((uint64_t *)buffer)[offset / 8] = drvtrace_now_ns();
   return true;
}

/* A real driver first waits for `fence`, if `offset` is 0. */
static uint64_t fetch(struct u_trace_context *utctx, void *buffer, uint64_t offset, uint32_t flags,
                      void *fence) { return ((uint64_t *)buffer)[offset / 8]; }

int main(void) {
   struct drvtrace_session *session = drvtrace_session_create(NULL);
   struct drvtrace_timeline *timeline = drvtrace_timeline_create(session, NULL);
   struct drvtrace_queue *queue = drvtrace_timeline_add_queue(timeline, "Graphics");
   struct u_trace_context utctx;
   u_trace_context_init(&utctx, NULL, 8, 0, create, destroy, record, fetch, NULL, NULL, NULL);
   struct drvtrace_bridge *bridge =
      drvtrace_bridge_create(&(struct drvtrace_bridge_params){&utctx, timeline});
   drvtrace_session_start(session);

   for (uint32_t frame = 0; frame < 3; frame++) {
      struct u_trace commands;
      u_trace_init(&commands, &utctx);
      trace_begin_draw(&commands, NULL);
      trace_end_draw(&commands, NULL, 36);

      drvtrace_session_submit_begin(session, NULL);
      struct drvtrace_bridge_submit *submit = drvtrace_bridge_begin(bridge, queue, 0);
      drvtrace_bridge_flush(submit, &commands, NULL, frame, false);
      drvtrace_bridge_end(submit);
      u_trace_context_process(&utctx, true);
      drvtrace_session_submit_end(session, NULL);
   }

   u_trace_context_fini(&utctx);
   drvtrace_bridge_destroy(bridge);
   drvtrace_session_destroy(session);
}
