#include "probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct probe probe;

static void
note_state(void *data, enum drvtrace_state state)
{
   ((char *)data)[strlen(data)] = (char)('0' + state);
}

static void
count_path(void *data, const char *path)
{
   *(size_t *)data += harness_count_files(path);
}

static void
wait_for_state(enum drvtrace_state state)
{
   harness_wait_for(drvtrace_session_state(probe.session) == state);
}

static bool
request_dispatches(const char *mode, unsigned start, unsigned preparation, unsigned count)
{
   char config[512];
   snprintf(config, sizeof(config),
            "{\"controller\": {\"name\": \"renderop\", \"config\": {\"renderOpMode\": \"dispatch\","
            "\"captureMode\": \"%s\", \"preparationStartRenderOp\": %u, \"numPrepRenderOps\": %u,"
            "\"captureRenderOpCount\": %u}}, \"sources\": [{\"name\": \"probe\"}]}",
            mode, start, preparation, count);
   return drvtrace_session_request(probe.session, config);
}

TEST(a_capture_passes_through_every_state)
{
   char states[16] = "";
   probe_start(&probe, "rgp");
   drvtrace_session_on_state(probe.session, note_state, states);
   probe.gpu_busy = true;
   assert_true(request_dispatches("relative", 1, 2, 3));
   probe_dispatch(&probe, 7);
   assert_string_equal(probe.log, "dpddbddded");
   assert_int_equal(drvtrace_session_state(probe.session), DRVTRACE_STATE_WAITING);
   assert_false(drvtrace_session_collect(probe.session, NULL, NULL));

   probe.gpu_busy = false;
   wait_for_state(DRVTRACE_STATE_COMPLETED);
   size_t files = 0;
   assert_true(drvtrace_session_collect(probe.session, count_path, &files));
   assert_int_equal(files, 1);
   assert_string_equal(states, "123450");
   drvtrace_session_destroy(probe.session);
}

TEST(random_windows_hold_exactly_their_dispatches)
{
   unsigned seed = 7;
   probe_start(&probe, "rgp");
   for (unsigned round = 0, done = 0; round < 100; round++) {
      const unsigned wait = rand_r(&seed) % 40, preparation = rand_r(&seed) % 4;
      const unsigned count = 1 + rand_r(&seed) % 9, total = wait + preparation + count + 2;
      const bool absolute = rand_r(&seed) % 2;
      memset(probe.log, 0, sizeof(probe.log));
      assert_true(request_dispatches(absolute ? "absolute" : "relative",
                                     wait + (absolute ? done : 0), preparation, count));
      for (unsigned i = 0; i < total; i++) {
         drvtrace_session_render_op_begin(probe.session, NULL, DRVTRACE_RENDER_OP_DRAW);
         drvtrace_session_render_op_end(probe.session, NULL, DRVTRACE_RENDER_OP_DRAW);
         probe_dispatch(&probe, 1);
      }
      done += total;
      assert_int_equal(strcspn(probe.log, "p"), wait);
      assert_int_equal(strcspn(probe.log, "b"), wait + 1 + preparation);
      assert_int_equal(strcspn(probe.log, "e"), wait + 2 + preparation + count);
   }
   harness_divert_stderr();
   drvtrace_session_destroy(probe.session);
   harness_stderr();
   assert_int_equal(probe.saves, 100);
}

TEST(a_configuration_file_as_windows_saves_it)
{
   harness_write(
      "config.json",
      "\xef\xbb\xbf{\r\n \"Controllers\": [{\"name\": \"Frame\", \"config\": {\r\n"
      "\"captureMode\": \"ABSOLUTE\", \"preparationStartIndex\": 2, \"numPrepFrames\": 1}}],"
      "\r\n \"sources\": [{\"name\": \"traceconfig\"}, {\"name\": \"probe\"}]}\r\n");
   setenv("DRVTRACE_CONFIG", "config.json", 1);
   probe_start(&probe, "");
   probe_frames(&probe, 5);
   drvtrace_session_destroy(probe.session);
   assert_string_equal(probe.log, "sfsfpsfbsfesf");
}

TEST(a_wrong_configuration_is_refused_with_its_place)
{
   static const char *const cases[][2] = {
      {"{\"controler\": {}}",
       "controler is not a key here; the keys are: controllers, controller, sources"},
      {"{\"controller\": {\"name\": \"time\"}}",
       "controller.name must be one of frame, renderop, not \"time\""},
      {"{\"controller\": {\"name\": \"frame\", \"config\": {\"captureFrameCount\": \"2\"}}}",
       "controller.config.captureFrameCount must be a whole number from 1"},
      {"{\"sources\": [{\"name\": \"spm\"}]}",
       "sources[0].name must be one of traceconfig, probe, past"},
      {"{\"sources\": [{\"name\": \"probe\", \"config\": {\"bad\": 1}}]}",
       "sources[0].config is refused: remove bad"},
      {"{\"sources\": [{\"name\": \"past\"}, {\"name\": \"past\"}]}", "sources[1].name repeats"},
      {"{\n\"sources\": [,]}", "line 2, column 13"},
      {"[[[[[[[[[[[[[[[[[[[[[[[[", "nests more than 16 deep"},
   };
   probe_start(&probe, "rgp");
   for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
      harness_divert_stderr();
      const bool accepted = drvtrace_session_request(probe.session, cases[i][0]);
      assert_int_equal(harness_occurrences(harness_stderr(), "\n"), 1);
      assert_non_null(strstr(harness_stderr(), cases[i][1]));
      assert_false(accepted);
   }

   probe_dispatch(&probe, 3);
   harness_divert_stderr();
   const bool accepted = request_dispatches("absolute", 2, 0, 1);
   assert_non_null(strstr(harness_stderr(), "has already passed; use 3 or later"));
   assert_false(accepted);
   assert_true(request_dispatches("absolute", 3, 0, 1));
   probe_dispatch(&probe, 1);
   drvtrace_session_destroy(probe.session);
   assert_int_equal(harness_count_files("*.probe"), 1);
}

static void
note_assistance(void *data, struct drvtrace_capture *capture, void *queue)
{
   (void)capture, (void)queue;
   probe_note(data, 'a');
}

TEST(a_nameless_source_is_no_choice_and_takes_part_by_its_modes)
{
   const struct drvtrace_source assistant = {
      .modes = DRVTRACE_MODE_RGP, .data = &probe, .begin = note_assistance};
   probe_create(&probe, "rgp");
   assert_true(drvtrace_session_add_source(probe.session, &assistant));
   drvtrace_session_start(probe.session);
   harness_divert_stderr();
   assert_false(drvtrace_session_request(probe.session, "{\"sources\": [{\"name\": \"\"}]}"));
   assert_non_null(strstr(harness_stderr(), "one of traceconfig, probe, past, not"));
   assert_true(drvtrace_session_request(probe.session, "{\"sources\": [{\"name\": \"probe\"}]}"));
   probe_submit(&probe, 1);
   drvtrace_session_destroy(probe.session);
   assert_string_equal(probe.log, "pabse");
}

TEST(cancel_and_destroy_in_every_state)
{
   static const char *const logs[] = {"", "pd", "pdbde", "pdbdde"};
   for (unsigned dispatches = 0; dispatches < 4; dispatches++) {
      probe_start(&probe, "rgp");
      probe.gpu_busy = true;
      assert_true(request_dispatches("relative", 0, 1, 2));
      probe_dispatch(&probe, dispatches);
      drvtrace_session_cancel(probe.session, NULL);
      probe.gpu_busy = false;
      wait_for_state(DRVTRACE_STATE_READY);
      assert_string_equal(probe.log, logs[dispatches]);
      assert_int_equal(harness_count_files("*"), 0);
      drvtrace_session_destroy(probe.session);
   }
   for (unsigned dispatches = 0; dispatches < 4; dispatches++) {
      probe_start(&probe, "rgp");
      assert_true(request_dispatches("relative", 0, 1, 2));
      probe_dispatch(&probe, dispatches);
      drvtrace_session_destroy(probe.session);
      assert_string_equal(probe.log, logs[dispatches]);
      assert_int_equal(probe.saves, 1);
   }
}

TEST(finishing_early_keeps_the_capture)
{
   probe_start(&probe, "rgp");
   assert_true(request_dispatches("relative", 0, 0, 100));
   probe_dispatch(&probe, 2);
   assert_false(request_dispatches("relative", 0, 0, 1));
   drvtrace_session_finish(probe.session, NULL);
   wait_for_state(DRVTRACE_STATE_COMPLETED);
   assert_int_equal(harness_count_files("*.probe"), 1);
   drvtrace_session_destroy(probe.session);
}

TEST(a_source_can_ask_for_another_try)
{
   setenv("MESA_VK_TRACE_TRIGGER", "trig", 1);
   probe_start(&probe, "rgp,rmv");
   probe.retries = 1;
   assert_true(drvtrace_session_request(probe.session, NULL));
   probe_submit(&probe, 1);
   wait_for_state(DRVTRACE_STATE_REQUESTED);
   probe_submit(&probe, 1);
   wait_for_state(DRVTRACE_STATE_COMPLETED);
   size_t files = 0;
   assert_true(drvtrace_session_collect(probe.session, count_path, &files));
   drvtrace_session_destroy(probe.session);
   assert_int_equal(files, 2);
   assert_string_equal(probe.log, "pbsepbse");
}

static enum drvtrace_state
second_submit(void *data, enum drvtrace_event event, bool after)
{
   unsigned *edges = data;
   (void)after;
   *edges += event == DRVTRACE_EVENT_SUBMIT;
   return *edges < 3    ? DRVTRACE_STATE_REQUESTED
          : *edges == 3 ? DRVTRACE_STATE_RUNNING
                        : DRVTRACE_STATE_WAITING;
}

TEST(a_drivers_own_controller)
{
   unsigned edges = 0;
   const struct drvtrace_controller controller = {
      .name = "second", .data = &edges, .step = second_submit};
   probe_create(&probe, "rgp");
   assert_true(drvtrace_session_add_controller(probe.session, &controller));
   assert_false(drvtrace_session_add_controller(probe.session, &controller));
   drvtrace_session_start(probe.session);
   assert_true(drvtrace_session_request(probe.session, "{\"controller\": {\"name\": \"second\"}}"));
   probe_submit(&probe, 3);
   drvtrace_session_destroy(probe.session);
   assert_string_equal(probe.log, "spbses");
}

int
main(void)
{
   const struct CMUnitTest tests[] = {
      harness_test(a_capture_passes_through_every_state),
      harness_test(random_windows_hold_exactly_their_dispatches),
      harness_test(a_configuration_file_as_windows_saves_it),
      harness_test(a_wrong_configuration_is_refused_with_its_place),
      harness_test(a_nameless_source_is_no_choice_and_takes_part_by_its_modes),
      harness_test(cancel_and_destroy_in_every_state),
      harness_test(finishing_early_keeps_the_capture),
      harness_test(a_source_can_ask_for_another_try),
      harness_test(a_drivers_own_controller),
   };
   return cmocka_run_group_tests(tests, NULL, NULL);
}
