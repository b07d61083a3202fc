#include "probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static struct probe probe;

static void
finish(void)
{
   drvtrace_session_destroy(probe.session);
}

static uint32_t
modes_of(const char *text)
{
   setenv("MESA_VK_TRACE", text, 1);
   struct drvtrace_session *session = drvtrace_session_create(NULL);
   const uint32_t modes = drvtrace_session_modes(session);
   drvtrace_session_destroy(session);
   return modes;
}

TEST(no_mode_means_no_session_and_no_thread)
{
   const size_t threads = harness_count_files("/proc/self/task/*");
   assert_null(drvtrace_session_create(NULL));
   drvtrace_session_start(NULL);
   drvtrace_session_submit_begin(NULL, NULL);
   drvtrace_session_frame_end(NULL, NULL);
   assert_false(drvtrace_session_trigger(NULL, DRVTRACE_REASON_TRIGGER));
   assert_int_equal(harness_count_files("/proc/self/task/*"), threads);
}

TEST(modes_as_people_type_them)
{
   const uint32_t both = DRVTRACE_MODE_RMV | DRVTRACE_MODE_PERFETTO;
   harness_divert_stderr();
   assert_int_equal(modes_of("rmv,perfetto"), both);
   assert_int_equal(modes_of("\xef\xbb\xbf RMV , Perfetto;\r\n"), both);
   assert_int_equal(modes_of("rra,ctxroll"), 0);
   assert_string_equal(harness_stderr(), "");

   harness_divert_stderr();
   assert_int_equal(modes_of("rmv,\x1b[2Jnope"), DRVTRACE_MODE_RMV);
   assert_non_null(strstr(harness_stderr(), "'\\x1b[2jnope' in MESA_VK_TRACE: the modes are rmv"));
}

TEST(with_no_trigger_the_whole_run_is_saved_at_the_end)
{
   probe_start(&probe, "rmv,rgp");
   probe_frames(&probe, 3);
   harness_divert_stderr();
   finish();
   assert_string_equal(probe.log, "sfsfsf");
   assert_int_equal(harness_count_files("*"), 1);

   const char *name = harness_file("test_triggers_20??.??.??_??.??.??*.rmv", 0);
   char line[512];
   snprintf(line, sizeof(line), "RMV capture saved to '%s/%s'\n", getenv("DRVTRACE_DIR"), name);
   assert_string_equal(harness_stderr(), line);
   struct stat info;
   assert_int_equal(stat(name, &info), 0);
   assert_int_equal(info.st_mode & 0777, 0600);
}

TEST(the_nth_present_triggers_the_next_frames)
{
   setenv("MESA_VK_TRACE_FRAME", " 2\r", 1);
   setenv("DRVTRACE_FRAMES", "2", 1);
   probe_start(&probe, "rgp,rmv");
   probe_frames(&probe, 5);
   assert_ptr_equal(probe.last_queue, &probe);
   finish();
   assert_string_equal(probe.log, "sfsfpbsfsfesf");

   char stem[256];
   snprintf(stem, sizeof(stem), "%s", harness_file("*.rmv", 0));
   memcpy(strrchr(stem, '.'), ".probe", sizeof(".probe"));
   assert_string_equal(harness_file("*.probe", 0), stem);
}

TEST(frame_zero_includes_the_first_uploads)
{
   setenv("MESA_VK_TRACE_FRAME", "0", 1);
   probe_start(&probe, "rgp,rmv");
   drvtrace_session_expect_frames(probe.session);
   probe_submit(&probe, 2);
   harness_sleep_ms(100);
   assert_int_equal(harness_count_files("*"), 0);
   probe_frames(&probe, 2);
   finish();
   assert_string_equal(probe.log, "pbsssfesf");
   assert_int_equal(harness_count_files("*"), 2);
}

TEST(without_presents_each_submit_is_a_frame)
{
   setenv("MESA_VK_TRACE_FRAME", "3", 1);
   probe_start(&probe, "rgp");
   probe_submit(&probe, 5);
   finish();
   assert_string_equal(probe.log, "ssspbses");
}

TEST(submits_before_the_swapchain_were_not_frames)
{
   setenv("MESA_VK_TRACE_FRAME", "3", 1);
   probe_start(&probe, "rgp");
   probe_submit(&probe, 2);
   probe_frames(&probe, 4);
   finish();
   assert_string_equal(probe.log, "sssfsfsfpbsfe");
}

TEST(one_capture_for_each_submit_while_earlier_ones_wait)
{
   setenv("MESA_VK_TRACE_PER_SUBMIT", "True", 1);
   probe_start(&probe, "rgp");
   probe.gpu_busy = true;
   probe_frames(&probe, 3);
   probe.gpu_busy = false;
   finish();
   assert_string_equal(probe.log, "pbsefpbsefpbsef");
   assert_int_equal(harness_count_files("*.probe"), 3);
}

TEST(the_trigger_file_saves_the_past_at_once_and_waits_for_work)
{
   setenv("MESA_VK_TRACE_TRIGGER", "trig", 1);
   probe_start(&probe, "rmv,rgp");
   for (size_t captures = 1; captures <= 2; captures++) {
      harness_write("trig", "");
      harness_wait_for(harness_count_files("*.rmv") == captures);
      assert_int_equal(harness_count_files("trig"), 0);
   }
   probe_submit(&probe, 2);
   finish();
   assert_string_equal(probe.log, "pbses");
}

TEST(one_trigger_captures_every_device)
{
   setenv("MESA_VK_TRACE_TRIGGER", "trig", 1);
   struct probe other;
   probe_start(&probe, "rmv");
   probe_start(&other, "rmv");
   harness_write("trig", "");
   finish();
   drvtrace_session_destroy(other.session);
   assert_int_equal(harness_count_files("*.rmv"), 2);
}

TEST(a_trigger_made_before_the_start_counts)
{
   setenv("MESA_VK_TRACE_TRIGGER", "trig", 1);
   harness_write("trig", "");
   probe_start(&probe, "rmv");
   harness_wait_for(harness_count_files("*.rmv") == 1);
   finish();
   assert_int_equal(harness_count_files("*"), 1);
}

TEST(a_shared_trigger_is_left_for_the_driver)
{
   setenv("MESA_VK_TRACE_TRIGGER", "trig", 1);
   probe_start(&probe, "rmv,rra");
   harness_write("trig", "");
   harness_wait_for(harness_count_files("*.rmv") == 1);
   assert_int_equal(unlink("trig"), 0);

   /* This time the driver is first. */
   harness_write("trig", "");
   assert_int_equal(unlink("trig"), 0);
   harness_wait_for(harness_count_files("*.rmv") == 2);
   finish();
   assert_int_equal(harness_count_files("*"), 2);
}

TEST(a_capture_that_sees_no_frame_end_closes_by_itself)
{
   probe_start(&probe, "rgp");
   probe_frames(&probe, 1);
   assert_true(drvtrace_session_trigger(probe.session, DRVTRACE_REASON_TRIGGER));
   harness_sleep_ms(1100);
   probe_submit(&probe, 1);
   harness_wait_for(probe.saves == 1);
   assert_string_equal(probe.log, "sfpbse");
   assert_null(probe.last_queue);
   finish();
}

TEST(a_taken_name_is_neither_overwritten_nor_followed)
{
   harness_write("precious", "keep");
   for (time_t second = time(NULL), last = second + 20; second < last; second++) {
      char name[128];
      strftime(name, sizeof(name), "test_triggers_%Y.%m.%d_%H.%M.%S.rmv", localtime(&second));
      assert_int_equal(symlink("precious", name), 0);
   }
   probe_start(&probe, "rmv");
   finish();
   assert_int_equal(harness_count_files("*.rmv"), 21);
   char *kept = harness_read("precious", NULL);
   assert_string_equal(kept, "keep");
   free(kept);
}

TEST(automatic_saves_are_limited)
{
   setenv("DRVTRACE_HITCH_MS", "5", 1);
   probe_start(&probe, "rmv,rgp");
   for (int i = 0; i < 4; i++) {
      probe_frames(&probe, 1);
      harness_sleep_ms(10);
   }
   assert_true(drvtrace_session_trigger(probe.session, DRVTRACE_REASON_OUT_OF_MEMORY));
   assert_false(drvtrace_session_trigger(probe.session, DRVTRACE_REASON_OUT_OF_MEMORY));
   assert_true(drvtrace_session_trigger(probe.session, DRVTRACE_REASON_DEVICE_LOST));
   finish();
   assert_string_equal(probe.log, "sfsfsfsf");
   assert_int_equal(harness_count_files("*"), 3);
}

int
main(void)
{
   const struct CMUnitTest tests[] = {
      harness_test(no_mode_means_no_session_and_no_thread),
      harness_test(modes_as_people_type_them),
      harness_test(with_no_trigger_the_whole_run_is_saved_at_the_end),
      harness_test(the_nth_present_triggers_the_next_frames),
      harness_test(frame_zero_includes_the_first_uploads),
      harness_test(without_presents_each_submit_is_a_frame),
      harness_test(submits_before_the_swapchain_were_not_frames),
      harness_test(one_capture_for_each_submit_while_earlier_ones_wait),
      harness_test(the_trigger_file_saves_the_past_at_once_and_waits_for_work),
      harness_test(one_trigger_captures_every_device),
      harness_test(a_trigger_made_before_the_start_counts),
      harness_test(a_shared_trigger_is_left_for_the_driver),
      harness_test(a_capture_that_sees_no_frame_end_closes_by_itself),
      harness_test(a_taken_name_is_neither_overwritten_nor_followed),
      harness_test(automatic_saves_are_limited),
   };
   return cmocka_run_group_tests(tests, NULL, NULL);
}
