/* A graphics driver that draws three frames. To capture the third:
 *
 *    MESA_VK_TRACE=rgp MESA_VK_TRACE_FRAME=2 ./thread_trace
 */
#include "drvtrace/sqtt_marker.h"
#include "gpu.h"

static uint32_t *
record_frame(struct drvtrace_sqtt_markers *markers, uint32_t *cs, uint64_t pipeline_hash)
{
   cs = drvtrace_sqtt_mark_begin(markers, cs, 0, 7 /* graphics, compute and transfer */);
   cs = drvtrace_sqtt_mark_label(markers, cs, DRVTRACE_SQTT_LABEL_PUSH, "shadows");
   cs = drvtrace_sqtt_mark_bind(markers, cs, DRVTRACE_SQTT_BIND_GRAPHICS, pipeline_hash);

   cs = drvtrace_sqtt_mark_api_begin(markers, cs, DRVTRACE_SQTT_API_DRAW);
   cs = drvtrace_sqtt_mark_event(markers, cs, DRVTRACE_SQTT_EVENT_DRAW);
   /* The draw's own packets go here. */
   cs = drvtrace_sqtt_mark_event_end(markers, cs, false);
   cs = drvtrace_sqtt_mark_api_end(markers, cs, DRVTRACE_SQTT_API_DRAW);

   cs = drvtrace_sqtt_mark_label(markers, cs, DRVTRACE_SQTT_LABEL_POP, NULL);
   return drvtrace_sqtt_mark_end(markers, cs);
}

int
main(void)
{
   struct drvtrace_sqtt_params params = {0};
   void *queue = gpu_open(&params, DRVTRACE_SQTT_QUEUE_GRAPHICS);
   const struct drvtrace_sqtt_winsys *winsys = &params.winsys;
   struct drvtrace_sqtt_buffer commands = {.size = 64 << 10};
   if (!queue || !winsys->allocate(winsys->data, DRVTRACE_SQTT_USAGE_COMMANDS, &commands))
      return 1;

   struct drvtrace_session *session = drvtrace_session_create(NULL);
   struct drvtrace_sqtt *sqtt = drvtrace_sqtt_create(session, &params);
   drvtrace_sqtt_add_queue(sqtt, &(struct drvtrace_sqtt_queue_params){.queue = queue});
   drvtrace_session_expect_frames(session);
   drvtrace_session_start(session);

   static const uint32_t code[] = {0xbf810000}; /* s_endpgm, until GFX11 */
   const struct drvtrace_sqtt_shader shader = {
      .api_stage = DRVTRACE_SQTT_STAGE_FRAGMENT,
      .hw_stage = DRVTRACE_SQTT_HW_PS,
      .code = code,
      .code_size = sizeof(code),
      .va = 0x800000001000,
      .wave_size = 64,
   };
   const uint64_t hash = drvtrace_sqtt_add_pipeline(
      sqtt,
      &(struct drvtrace_sqtt_pipeline){.name = "shadow", .shaders = &shader, .shader_count = 1});

   bool ok = true;
   for (int frame = 0; frame < 3 && ok; frame++) {
      struct drvtrace_sqtt_markers markers;
      drvtrace_sqtt_markers_init(&markers, sqtt, DRVTRACE_SQTT_QUEUE_GRAPHICS);
      uint32_t *end = record_frame(&markers, commands.map, hash);

      drvtrace_session_submit_begin(session, queue);
      const struct drvtrace_sqtt_queue_event event = {.cb_id = markers.cb_id};
      struct drvtrace_sqtt_stream timestamps[2];
      const bool timed = drvtrace_sqtt_log_queue_event(sqtt, queue, &event, timestamps);
      ok = gpu_run(winsys, queue, gpu_finish_commands(&commands, end), timed ? timestamps : NULL);
      drvtrace_session_submit_end(session, queue);

      drvtrace_session_frame_end(session, queue);
   }

   drvtrace_session_destroy(session);
   winsys->release(winsys->data, &commands);
   gpu_close();
   return !ok;
}
