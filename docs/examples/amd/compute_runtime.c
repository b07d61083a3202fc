/* A compute runtime that batches 2000 dispatches. To capture numbers 1000 to 1010:
 *
 *    DRVTRACE_CONFIG=dispatches.json ./compute_runtime
 */
#include "drvtrace/manager.h"
#include "drvtrace/sqtt_marker.h"
#include "gpu.h"

#include <elf.h>
#include <stdlib.h>

static struct drvtrace_sqtt_params params = {
   .client = DRVTRACE_SQTT_CLIENT_HIP,
   .mark_only_while_running = true,
};
static struct drvtrace_session *session;
static struct drvtrace_sqtt *sqtt;

struct queue {
   void *winsys_queue;
   struct drvtrace_sqtt_buffer commands;
   struct drvtrace_sqtt_markers markers;
   uint32_t *cs; /* NULL between batches */
   unsigned batched;
};

struct kernel {
   const char *name;
   uint64_t hash;
};

static void
flush(void *data)
{
   struct queue *queue = data;
   if (!queue->cs)
      return;
   uint32_t *end = drvtrace_sqtt_mark_end(&queue->markers, queue->cs);
   queue->cs = NULL;
   queue->batched = 0;

   const struct drvtrace_sqtt_queue_event event = {.cb_id = queue->markers.cb_id};
   struct drvtrace_sqtt_stream timestamps[2];
   const bool timed = drvtrace_sqtt_log_queue_event(sqtt, queue, &event, timestamps);
   if (!gpu_run(&params.winsys, queue->winsys_queue, gpu_finish_commands(&queue->commands, end),
                timed ? timestamps : NULL))
      abort();
}

static void
dispatch(struct queue *queue, const struct kernel *kernel, uint32_t x, uint32_t y, uint32_t z)
{
   /* This may begin a capture, and so flush. */
   drvtrace_session_render_op_begin(session, queue, DRVTRACE_RENDER_OP_DISPATCH);

   struct drvtrace_sqtt_markers *markers = &queue->markers;
   uint32_t *cs = queue->cs;
   if (!cs) {
      drvtrace_sqtt_markers_init(markers, sqtt, DRVTRACE_SQTT_QUEUE_COMPUTE);
      cs = drvtrace_sqtt_mark_begin(markers, queue->commands.map, 1, 6 /* compute, transfer */);
   }
   cs = drvtrace_sqtt_mark_kernel(markers, cs, DRVTRACE_SQTT_KERNEL_ND_RANGE, kernel->hash,
                                  kernel->name, x, y, z);
   /* The dispatch's own packets go here. */
   cs = drvtrace_sqtt_mark_event_end(markers, cs, false);

   cs = drvtrace_sqtt_mark_barrier_start(markers, cs, DRVTRACE_SQTT_BARRIER_INTERNAL);
   /* And here the wait that keeps kernels in order. */
   queue->cs = drvtrace_sqtt_mark_barrier_end(markers, cs, DRVTRACE_SQTT_FLUSH_CS_PARTIAL);

   if (++queue->batched == 64)
      flush(queue);
   drvtrace_session_render_op_end(session, queue, DRVTRACE_RENDER_OP_DISPATCH);
}

int
main(void)
{
   struct queue queue = {.commands.size = 64 << 10};
   queue.winsys_queue = gpu_open(&params, DRVTRACE_SQTT_QUEUE_COMPUTE);
   if (!queue.winsys_queue ||
       !params.winsys.allocate(params.winsys.data, DRVTRACE_SQTT_USAGE_COMMANDS, &queue.commands))
      return 1;

   session = drvtrace_session_create(NULL);
   sqtt = drvtrace_sqtt_create(session, &params);
   drvtrace_sqtt_add_queue(sqtt, &(struct drvtrace_sqtt_queue_params){
                                    .queue = &queue,
                                    .winsys_queue = queue.winsys_queue,
                                    .type = DRVTRACE_SQTT_QUEUE_COMPUTE,
                                    .id = 1,
                                    .flush = flush,
                                 });
   /* With DRVTRACE_WAIT set, this waits for `drvtrace capture`. */
   drvtrace_session_start(session);

   /* Stands for what the compiler made. */
   const Elf64_Ehdr binary = {
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_machine = EM_AMDGPU,
   };
   struct kernel kernel = {.name = "saxpy"};
   kernel.hash = drvtrace_sqtt_add_pipeline(sqtt, &(struct drvtrace_sqtt_pipeline){
                                                     .object = &kernel,
                                                     .name = kernel.name,
                                                     .elf = &binary,
                                                     .elf_size = sizeof(binary),
                                                     .elf_va = 0x800000001000,
                                                  });

   for (uint32_t i = 0; i < 2000; i++)
      dispatch(&queue, &kernel, i + 1, 1, 1);
   flush(&queue);

   /* Keeps a capture that wanted more dispatches than there were. */
   if (drvtrace_session_state(session) == DRVTRACE_STATE_RUNNING)
      drvtrace_session_finish(session, &queue);
   drvtrace_sqtt_remove_pipeline(sqtt, &kernel);
   drvtrace_session_destroy(session);
   params.winsys.release(params.winsys.data, &queue.commands);
   gpu_close();
   return 0;
}
