/* A driver that calls each of Intel's tracepoints once, on a GPU that takes 10 us for each.
 * Usage: intel_driver KERNEL_DRIVER before|after FALLBACK_HERTZ
 * The second word says when it flushes: before the submit as anv does, or after it as iris does.
 * Prints the time at which the GPU started, or exits with 77 if it cannot fake that kernel driver.
 */
#include "drvtrace/intel_tracepoints.h"
#include "fake_kernel.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STEP_NS 10000

static struct intel_ds_device device;
static struct drvtrace_session *session;
static bool flushes_before;

/* The one batch that is being built. */
static uint64_t *timestamp_writes[256];
static unsigned write_count;

static void *
create_buffer(struct u_trace_context *utctx, uint64_t size)
{
   (void)utctx;
   return calloc(1, size);
}

static void
delete_buffer(struct u_trace_context *utctx, void *buffer)
{
   (void)utctx;
   free(buffer);
}

static bool
record_timestamp(struct u_trace *ut, void *cs, void *buffer, uint64_t offset, uint32_t flags)
{
   (void)ut, (void)cs;
   if (flags & INTEL_DS_TRACEPOINT_FLAG_REPEAT_LAST)
      return false;
   timestamp_writes[write_count++] = (uint64_t *)buffer + offset / 8;
   return true;
}

static uint64_t
read_timestamp(struct u_trace_context *utctx, void *buffer, uint64_t offset, uint32_t flags,
               void *flush_data)
{
   (void)utctx, (void)flags, (void)flush_data;
   return intel_ds_ticks_to_ns(&device, ((uint64_t *)buffer)[offset / 8]);
}

static void
capture_data(struct u_trace *ut, void *cs, void *to, uint64_t to_offset, void *from,
             uint64_t from_offset, uint32_t size)
{
   (void)ut, (void)cs;
   memcpy((char *)to + to_offset, (char *)from + from_offset, size);
}

static const void *
get_data(struct u_trace_context *utctx, void *buffer, uint64_t offset, uint32_t size)
{
   (void)utctx, (void)size;
   return (char *)buffer + offset;
}

static void
delete_flush_data(struct u_trace_context *utctx, void *data)
{
   (void)utctx;
   intel_ds_flush_data_fini(data);
   free(data);
}

static const char *
name_of(enum intel_ds_enum kind, uint32_t value)
{
   if (kind == INTEL_DS_ENUM_ISL_FORMAT)
      return value ? NULL : "R8_UNORM";
   return kind == INTEL_DS_ENUM_BLORP_OP ? "HIZ_CLEAR" : "render";
}

static enum intel_ds_stall_flag
decode_stall(uint32_t flags)
{
   return flags >> 1;
}

static uint64_t
submit(struct intel_ds_queue *queue, struct u_trace *ut)
{
   struct intel_ds_flush_data *data = malloc(sizeof(*data));
   intel_ds_flush_data_init(data, queue, queue->submission_id);
   drvtrace_session_submit_begin(session, queue);
   if (flushes_before)
      intel_ds_queue_flush_data(queue, ut, data, 0, true);

   const uint64_t start_ns = intel_ds_begin_submit(queue);
   const uint64_t gpu_start_ns = drvtrace_now_ns() + 50 * STEP_NS;
   for (unsigned i = 0; i < write_count; i++)
      *timestamp_writes[i] = fake_kernel_ticks(gpu_start_ns + i * STEP_NS);
   intel_ds_end_submit(queue, start_ns);
   while (drvtrace_now_ns() < gpu_start_ns + write_count * STEP_NS)
      continue;
   write_count = 0;

   if (!flushes_before)
      intel_ds_queue_flush_data(queue, ut, data, 0, true);
   intel_ds_device_process(&device, false);
   drvtrace_session_submit_end(session, queue);
   return gpu_start_ns;
}

#define SPAN(name, ...) (trace_intel_begin_##name(ut), trace_intel_end_##name(ut, ##__VA_ARGS__))

static void
record_commands(struct u_trace *ut)
{
   static uint32_t gpu_memory[] = {4, 5, 6};
   const struct u_trace_address indirect = {gpu_memory, 0};

   trace_intel_begin_cmd_buffer(ut);
   trace_intel_begin_cmd_buffer_annotation(ut);
   trace_intel_begin_render_pass(ut);
   SPAN(draw, 3, 0xabc, 0);
   /* A label need not nest with a render pass. */
   trace_intel_end_cmd_buffer_annotation(ut, 0xc0, 9, "\"shadows\" and more");
   SPAN(draw_multi, 1, 2, 3);
   SPAN(draw_indexed, 1, 2, 3);
   SPAN(draw_indexed_multi, 1, 2, 3);
   SPAN(draw_indirect_byte_count, 1, 2, 3);
   SPAN(draw_indirect, 1, 2, 3);
   SPAN(draw_indexed_indirect, 1, 2, 3);
   SPAN(draw_indirect_count, indirect, 2, 3);
   SPAN(draw_indexed_indirect_count, indirect, 2, 3);
   SPAN(draw_mesh, 1, 2, 3);
   SPAN(draw_mesh_indirect, 1);
   SPAN(draw_mesh_indirect_count, indirect);
   SPAN(xfb);
   trace_intel_end_render_pass(ut, 0xc0, 640, 480, 2, 4);

   SPAN(blorp, 7, 64, 32, 1, 0, 0, 199, 1);
   SPAN(write_buffer_marker);
   SPAN(generate_draws);
   SPAN(generate_commands);
   SPAN(query_clear_blorp, 1);
   SPAN(query_clear_cs, 1);
   SPAN(query_copy_cs, 1);
   SPAN(query_copy_shader, 1);
   SPAN(compute, 1, 2, 3, 4);
   SPAN(compute_indirect, indirect, 4);
   SPAN(trace_copy, 1);
   trace_intel_begin_trace_copy_cb(ut, NULL);
   trace_intel_end_trace_copy_cb(ut, NULL, 1);

   trace_intel_begin_as_build(ut);
   SPAN(as_build_leaves);
   SPAN(as_morton_generate);
   SPAN(as_morton_sort);
   SPAN(as_lbvh_build_internal);
   SPAN(as_ploc_build_internal);
   SPAN(as_encode, 1, 2);
   trace_intel_end_as_build(ut, 1, 2);
   SPAN(as_copy);
   SPAN(rays, 1, 2, 3);

   const uint32_t flush = INTEL_DS_RENDER_TARGET_CACHE_FLUSH_BIT | INTEL_DS_CS_STALL_BIT;
   SPAN(stall, flush << 1, decode_stall, "a", NULL, "b", NULL);
   SPAN(stall, 0x1ffff << 1, decode_stall, NULL, NULL, NULL, NULL);
   trace_intel_end_cmd_buffer(ut, 0xc0, 0);
}

int
main(int argc, char **argv)
{
   /* The counter wraps near the first submit. */
   if (argc != 4 || !fake_kernel_init(argv[1], drvtrace_now_ns() + 150 * STEP_NS))
      return 77;
   flushes_before = !strcmp(argv[2], "before");

   session = drvtrace_session_create(NULL);
   intel_driver_ds_init(name_of);
   u_trace_context_init(&device.trace_context, &device, 8, 12, create_buffer, delete_buffer,
                        record_timestamp, read_timestamp, capture_data, get_data,
                        delete_flush_data);
   intel_ds_device_init(
      &device, &(struct intel_ds_device_params){.session = session,
                                                .drm_fd = FAKE_DRM_FD,
                                                .name = "Fake Arc",
                                                .timestamp_frequency = strtoul(argv[3], NULL, 10)});
   struct intel_ds_queue render, compute;
   intel_ds_device_init_queue(&device, &render, "%s%d", "render", 0);
   intel_ds_device_init_queue(&device, &compute, "compute0");
   drvtrace_session_start(session);

   struct u_trace trace, *ut = &trace;
   u_trace_init(ut, &device.trace_context);
   intel_ds_name_command_buffer(&device, 0xc0, "main pass");
   trace_intel_begin_frame(ut, NULL);
   trace_intel_begin_queue_annotation(ut, NULL);
   record_commands(ut);
   fprintf(stderr, "%" PRIu64 "\n", submit(&render, ut));
   intel_ds_name_command_buffer(&device, 0xc0, NULL);

   trace_intel_begin_batch(ut);
   SPAN(cmd_buffer, 0xc0, 1);
   trace_intel_end_batch(ut, 2);
   submit(&compute, ut);

   trace_intel_end_queue_annotation(ut, NULL, 5, "level");
   trace_intel_end_frame(ut, NULL, 9);
   submit(&render, ut);

   u_trace_fini(ut);
   intel_ds_device_fini(&device);
   drvtrace_session_destroy(session);
   return 0;
}
