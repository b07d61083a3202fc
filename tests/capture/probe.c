#include "probe.h"

#include <string.h>

void
probe_note(struct probe *probe, char letter)
{
   const size_t length = strlen(probe->log);
   if (length + 1 < sizeof(probe->log))
      probe->log[length] = letter;
}

static const char *
configure(void *data, struct drvtrace_capture *capture, const char *json)
{
   (void)data, (void)capture;
   return strstr(json, "bad") ? "remove bad" : NULL;
}

#define STEP(name, letter)                                                                         \
   static void name(void *data, struct drvtrace_capture *capture, void *queue)                     \
   {                                                                                               \
      (void)capture;                                                                               \
      probe_note(data, letter);                                                                    \
      ((struct probe *)data)->last_queue = queue;                                                  \
   }
STEP(prepare, 'p')
STEP(begin, 'b')
STEP(end, 'e')

static enum drvtrace_progress
save(void *data, struct drvtrace_capture *capture, bool last_call)
{
   struct probe *probe = data;
   if (probe->gpu_busy && !last_call)
      return DRVTRACE_PROGRESS_PENDING;
   if (probe->retries && probe->retries--)
      return DRVTRACE_PROGRESS_RETRY;
   drvtrace_capture_write_file(capture, "probe", "probe", 5);
   probe->saves++;
   return DRVTRACE_PROGRESS_DONE;
}

static enum drvtrace_progress
save_past(void *data, struct drvtrace_capture *capture, bool last_call)
{
   (void)data, (void)last_call;
   const char reason = (char)('0' + drvtrace_capture_reason(capture));
   drvtrace_capture_write_file(capture, "rmv", &reason, 1);
   return DRVTRACE_PROGRESS_DONE;
}

void
probe_create(struct probe *probe, const char *modes)
{
   const struct drvtrace_session_params params = {.modes = modes};
   *probe = (struct probe){.session = drvtrace_session_create(&params)};
   const struct drvtrace_source sources[] = {
      {.name = "probe",
       .modes = DRVTRACE_MODE_RGP,
       .data = probe,
       .configure = configure,
       .prepare = prepare,
       .begin = begin,
       .end = end,
       .save = save},
      {.name = "past", .modes = DRVTRACE_MODE_RMV, .whole_run = true, .save = save_past},
   };
   assert_true(drvtrace_session_add_source(probe->session, &sources[0]));
   assert_true(drvtrace_session_add_source(probe->session, &sources[1]));
   assert_false(drvtrace_session_add_source(probe->session, &sources[1]));
}

void
probe_start(struct probe *probe, const char *modes)
{
   probe_create(probe, modes);
   drvtrace_session_start(probe->session);
}

void
probe_submit(struct probe *probe, unsigned count)
{
   while (count--) {
      drvtrace_session_submit_begin(probe->session, probe);
      probe_note(probe, 's');
      drvtrace_session_submit_end(probe->session, probe);
   }
}

void
probe_frames(struct probe *probe, unsigned count)
{
   drvtrace_session_expect_frames(probe->session);
   while (count--) {
      probe_submit(probe, 1);
      probe_note(probe, 'f');
      drvtrace_session_frame_end(probe->session, probe);
   }
}

void
probe_dispatch(struct probe *probe, unsigned count)
{
   while (count--) {
      drvtrace_session_render_op_begin(probe->session, probe, DRVTRACE_RENDER_OP_DISPATCH);
      probe_note(probe, 'd');
      drvtrace_session_render_op_end(probe->session, probe, DRVTRACE_RENDER_OP_DISPATCH);
   }
}
