/* The guarantees that drivers rely on. */
#include "fake_driver.h"
#include "harness.h"
#include "other_tracepoints.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct fake_driver driver;
static struct u_trace ut;

static void
start(const char *traces)
{
   fake_configure(traces, "out");
   fake_init(&driver, 8);
   u_trace_init(&ut, &driver.utctx);
}

static void
finish(void)
{
   u_trace_fini(&ut);
   u_trace_context_fini(&driver.utctx);
   assert_int_equal(driver.live_buffers, 0);
}

/* Submits `ut`, and compares the CSV rows. */
static void
expect_rows(const char *rows)
{
   fake_submit(&ut, 0, true);
   finish();
   char *text = harness_read("out", NULL);
   text[strlen(text) - 1] = 0;
   assert_string_equal(strchr(text, '\n') + 1, rows);
   free(text);
}

static unsigned
thread_count(void)
{
   unsigned count = 0;
   DIR *tasks = opendir("/proc/self/task");
   while (readdir(tasks))
      count++;
   closedir(tasks);
   return count;
}

static void
nothing_happens_when_off(void **state)
{
   (void)state;
   const unsigned threads = thread_count();
   start(NULL);
   trace_tick(&ut, NULL);
   assert_false(u_trace_enabled(&driver.utctx));
   assert_false(u_trace_has_points(&ut));
   assert_int_equal(driver.live_buffers, 0);
   u_trace_flush(&ut, NULL, 0, false);
   u_trace_context_process(&driver.utctx, true);
   assert_int_equal(thread_count(), threads);
   finish();
   assert_int_equal(harness_count_files("*"), 0);
}

static void
flush_data_is_deleted_once_in_order_on_the_worker(void **state)
{
   (void)state;
   start(NULL);
   u_trace_context_set_perfetto(&driver.utctx, true);
   trace_tick(&ut, NULL);
   u_trace_flush(&ut, (void *)1, 0, true);
   u_trace_context_set_perfetto(&driver.utctx, false);
   u_trace_flush(&ut, (void *)2, 0, false);
   u_trace_flush(&ut, (void *)3, 0, true);
   u_trace_context_process(&driver.utctx, false);
   harness_wait_for(__atomic_load_n(&driver.deleted_count, __ATOMIC_SEQ_CST) == 2);
   u_trace_flush(&ut, (void *)4, 0, true);
   finish();

   assert_int_equal(driver.deleted_count, 3);
   assert_memory_equal(driver.deleted, ((uintptr_t[]){1, 3, 4}), 3 * sizeof(uintptr_t));
   assert_false(pthread_equal(driver.worker, pthread_self()));
}

static void
perfetto_gets_the_flushes_made_while_it_is_active(void **state)
{
   (void)state;
   start("perfetto");
   assert_false(u_trace_should_process(&driver.utctx));
   trace_number(&ut, NULL, 1);
   u_trace_flush(&ut, (void *)1, 0, false);

   trace_number(&ut, NULL, 2);
   u_trace_perfetto_start();
   u_trace_perfetto_start();
   u_trace_perfetto_stop();
   assert_true(u_trace_perfetto_active(&driver.utctx));
   trace_end_note(&ut, NULL, "has no callback");
   u_trace_flush(&ut, (void *)2, 0, false);
   u_trace_perfetto_stop();
   assert_false(u_trace_perfetto_active(&driver.utctx));
   finish();

   assert_int_equal(driver.number_count, 1);
   assert_int_equal(driver.last_number, 2);
   assert_int_equal(driver.last_number_ns, 1010);
   assert_ptr_equal(driver.last_flush_data, (void *)2);
}

static void
flags_and_the_command_stream_reach_the_driver(void **state)
{
   (void)state;
   start("perfetto");
   trace_tick(&ut, &driver);
   assert_ptr_equal(driver.last_cs, &driver);
   assert_int_equal(driver.last_flags, 0);
   trace_flagged(&ut);
   assert_null(driver.last_cs);
   assert_int_equal(driver.last_flags, SAMPLE_FLAG_TOP | SAMPLE_FLAG_END);
   finish();
}

static void
a_clone_outlives_its_source_and_that_context(void **state)
{
   (void)state;
   start("print_csv_columns");
   struct fake_driver recorder;
   struct u_trace recorded;
   fake_init(&recorder, 8);
   u_trace_init(&recorded, &recorder.utctx);
   trace_tick(&recorded, NULL);
   trace_label(&recorded, NULL, "kept", 7);
   trace_other(&recorded, NULL, 8);

   fake_clone(&recorded, 1, 3, &ut);
   trace_tick(&ut, NULL);
   fake_clone(&recorded, 0, 1, &ut);
   assert_int_equal(driver.copies, 2);
   assert_int_equal(u_trace_num_events(&ut), 4);
   u_trace_fini(&recorded);
   u_trace_context_fini(&recorder.utctx);

   expect_rows("0,0,1010,label,str=kept, id=7, \n0,0,1020,other,id=8, \n"
               "0,0,1000,tick,\n0,0,1000,tick,\n");
}

static void
disabling_slot_zero_still_waits_for_the_gpu(void **state)
{
   (void)state;
   start("print_csv_columns");
   const struct u_trace_iterator begin = u_trace_end_iterator(&ut);
   assert_true(u_trace_iterator_equal(begin, u_trace_begin_iterator(&ut)));
   trace_tick(&ut, NULL);
   trace_tick(&ut, NULL);
   u_trace_disable_event_range(begin, u_trace_end_iterator(&ut));
   trace_tick(&ut, NULL);
   expect_rows("0,0,1020,tick,\n");
   assert_int_equal(driver.reads, 2);
}

static void
a_shared_timestamp_is_read_once(void **state)
{
   (void)state;
   start("print_csv_columns");
   trace_tick(&ut, NULL);
   driver.shares_next = true;
   trace_flagged(&ut);
   driver.now_ns = U_TRACE_NO_TIMESTAMP;
   trace_tick(&ut, NULL);
   expect_rows("0,0,1000,tick,\n0,0,1000,flagged,\n0,0,1000,tick,\n");
   assert_int_equal(driver.reads, 2);
}

static void
move_replaces_the_destination(void **state)
{
   (void)state;
   start("print_csv_columns");
   struct u_trace source;
   u_trace_init(&source, &driver.utctx);
   trace_flagged(&ut);
   trace_tick(&source, NULL);
   u_trace_move(&ut, &source);
   assert_false(u_trace_has_points(&source));
   assert_int_equal(driver.live_buffers, 1);
   trace_tick(&ut, NULL);
   expect_rows("0,0,1010,tick,\n0,0,1020,tick,\n");
}

static void
record_indirect(void)
{
   static uint32_t gpu[] = {5, 0xbeef, 0xdead, 640, 480};
   trace_indirect(&ut, NULL, 1, (struct u_trace_address){gpu, 0}, (struct u_trace_address){gpu, 4},
                  (struct u_trace_address){gpu, 12});
}

static void
indirect_arguments_are_zero_unless_asked_for(void **state)
{
   (void)state;
   start("print_csv_columns,indirects");
   record_indirect();
   expect_rows("0,0,1000,indirect,id=1, count=5, hash=0xdead0000beef, size=640x480, \n");
   start("print_csv_columns");
   record_indirect();
   assert_int_equal(driver.live_buffers, 1);
   expect_rows("0,0,1000,indirect,id=1, count=0, hash=0x0, size=0x0, \n");
}

static void
markers_work_alone_and_with_other_modes(void **state)
{
   (void)state;
   char label[5000] = {0};
   memset(label, 'x', sizeof(label) - 1);
   for (int all = 0; all < 2; all++) {
      start(all ? "all" : "markers");
      assert_true(u_trace_markers_enabled(&driver.utctx));
      record_indirect();
      trace_fixed(&ut, NULL, "%s%n and more");
      trace_label(&ut, &ut, label, 9);
      assert_string_equal(driver.markers, "indirect(id=1)fixed(name=%s%n)label(id=9)");
      assert_ptr_equal(driver.last_cs, &ut);
      assert_int_equal(u_trace_num_events(&ut), 3 * all);
      finish();
   }
}

static void
a_refused_buffer_drops_events_with_one_message(void **state)
{
   (void)state;
   start("print_csv_columns");
   harness_divert_stderr();
   driver.refuses_buffers = true;
   trace_flagged(&ut);
   trace_flagged(&ut);
   assert_int_equal(harness_occurrences(harness_stderr(), "no memory for GPU timestamps"), 1);
   driver.refuses_buffers = false;
   trace_tick(&ut, NULL);
   expect_rows("0,0,1000,tick,\n0,0,1000,drvtrace_dropped,count=2, \n");
}

static void
a_clone_without_a_buffer_is_counted_once(void **state)
{
   (void)state;
   start("print_csv_columns");
   struct u_trace recorded;
   u_trace_init(&recorded, &driver.utctx);
   for (int i = 0; i < 3; i++)
      trace_tick(&recorded, NULL);
   driver.refuses_buffers = true;
   u_trace_clone_append(u_trace_begin_iterator(&recorded), u_trace_end_iterator(&recorded), &ut,
                        NULL, NULL);
   u_trace_flush(&ut, NULL, 0, false);
   u_trace_move(&ut, &recorded);
   expect_rows(
      "0,0,0,drvtrace_dropped,count=3, \n0,1,1000,tick,\n0,1,1010,tick,\n0,1,1020,tick,\n");
}

static void
a_driver_may_turn_ranges_on_itself(void **state)
{
   (void)state;
   start(NULL);
   harness_divert_stderr();
   driver.utctx.enabled_traces |= U_TRACE_TYPE_RANGES;
   trace_begin_pass(&ut, NULL, 0, 5);
   trace_end_pass(&ut, NULL);
   fake_submit(&ut, 0, true);
   finish();
   assert_int_equal(harness_occurrences(harness_stderr(), "begin_pass size=5 (avg/frame=10.00ns"),
                    1);
}

static void
a_driver_with_markers_alone_needs_no_callbacks(void **state)
{
   (void)state;
   fake_configure("all", "out");
   driver = (struct fake_driver){0};
   u_trace_context_init(&driver.utctx, &driver, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
   driver.utctx.enabled_traces &= U_TRACE_TYPE_MARKERS;
   u_trace_init(&ut, &driver.utctx);
   u_trace_perfetto_start();
   trace_label(&ut, NULL, "", 3);
   u_trace_perfetto_stop();
   assert_string_equal(driver.markers, "label(id=3)");
   finish();
}

static void
submitting_never_waits_for_the_gpu(void **state)
{
   (void)state;
   start("perfetto");
   __atomic_store_n(&driver.is_hung, true, __ATOMIC_SEQ_CST);
   for (int i = 0; i < 2000; i++) {
      trace_tick(&ut, NULL);
      fake_submit(&ut, U_TRACE_FRAME_UNKNOWN, true);
   }
   assert_int_equal(__atomic_load_n(&driver.live_buffers, __ATOMIC_SEQ_CST), 2000);
   __atomic_store_n(&driver.is_hung, false, __ATOMIC_SEQ_CST);
   finish();
   assert_int_equal(driver.deleted_count, 2000);
}

static void
copy_nothing(struct u_trace_context *utctx, void *cs, void *from, uint64_t from_offset, void *to,
             uint64_t to_offset, uint64_t size)
{
   (void)utctx, (void)cs, (void)from, (void)from_offset, (void)to, (void)to_offset, (void)size;
}

static void
a_stuck_worker_bounds_memory_and_the_loss_is_counted(void **state)
{
   (void)state;
   fake_configure("print_csv_columns", "out");
   fake_init(&driver, 4);
   u_trace_init(&ut, &driver.utctx);
   for (int i = 0; i < 1 << 16; i++)
      trace_tick(&ut, NULL);

   harness_divert_stderr();
   __atomic_store_n(&driver.is_hung, true, __ATOMIC_SEQ_CST);
   struct u_trace batch;
   u_trace_init(&batch, &driver.utctx);
   for (int i = 0; i < 257; i++) {
      u_trace_clone_append(u_trace_begin_iterator(&ut), u_trace_end_iterator(&ut), &batch, NULL,
                           copy_nothing);
      assert_int_equal(u_trace_has_points(&batch), i < 256);
      u_trace_disable_event_range(u_trace_begin_iterator(&batch), u_trace_end_iterator(&batch));
      fake_submit(&batch, 0, false);
   }
   trace_tick(&batch, NULL);
   u_trace_flush(&batch, NULL, 0, false);
   __atomic_store_n(&driver.is_hung, false, __ATOMIC_SEQ_CST);
   finish();
   assert_int_equal(harness_occurrences(harness_stderr(), "65537 tracepoints were dropped"), 1);
   assert_int_equal(driver.deleted_count, 257);
   char *text = harness_read("out", NULL);
   assert_string_equal(strchr(text, '\n') + 1, "0,0,0,drvtrace_dropped,count=65536, \n"
                                               "0,1,0,drvtrace_dropped,count=1, \n\n");
   free(text);
}

static void *
submit_clones(void *data)
{
   struct fake_driver *queue = data;
   struct u_trace batch;
   u_trace_init(&batch, &queue->utctx);
   for (int i = 0; i < 100; i++) {
      fake_clone(&ut, 0, u_trace_num_events(&ut), &batch);
      fake_submit(&batch, i, false);
   }
   return NULL;
}

static void
threads_clone_one_trace_at_once(void **state)
{
   (void)state;
   start("print_csv_columns");
   for (int i = 0; i < 500; i++)
      trace_number(&ut, NULL, i);
   struct fake_driver queues[3];
   pthread_t threads[3];
   for (int i = 0; i < 3; i++)
      fake_init(&queues[i], 8);
   for (int i = 0; i < 3; i++)
      pthread_create(&threads[i], NULL, submit_clones, &queues[i]);
   for (int i = 0; i < 3; i++)
      pthread_join(threads[i], NULL);
   finish();
   for (int i = 0; i < 3; i++)
      u_trace_context_fini(&queues[i].utctx);

   char *text = harness_read("out", NULL);
   assert_int_equal(harness_occurrences(text, ",5990,number,id=499, ctx="), 300);
   free(text);
}

static void
a_forked_child_prints_nothing(void **state)
{
   (void)state;
   start("print_csv_columns");
   trace_tick(&ut, NULL);
   fflush(NULL);
   const pid_t child = fork();
   if (!child) {
      fake_submit(&ut, 0, true);
      u_trace_context_fini(&driver.utctx);
      exit(u_trace_enabled(&driver.utctx));
   }
   int status;
   waitpid(child, &status, 0);
   assert_int_equal(status, 0);
   expect_rows("0,0,1000,tick,\n");
}

int
main(void)
{
   const struct CMUnitTest tests[] = {
      harness_test(nothing_happens_when_off),
      harness_test(flush_data_is_deleted_once_in_order_on_the_worker),
      harness_test(perfetto_gets_the_flushes_made_while_it_is_active),
      harness_test(flags_and_the_command_stream_reach_the_driver),
      harness_test(a_clone_outlives_its_source_and_that_context),
      harness_test(disabling_slot_zero_still_waits_for_the_gpu),
      harness_test(a_shared_timestamp_is_read_once),
      harness_test(move_replaces_the_destination),
      harness_test(indirect_arguments_are_zero_unless_asked_for),
      harness_test(markers_work_alone_and_with_other_modes),
      harness_test(a_refused_buffer_drops_events_with_one_message),
      harness_test(a_clone_without_a_buffer_is_counted_once),
      harness_test(a_driver_may_turn_ranges_on_itself),
      harness_test(a_driver_with_markers_alone_needs_no_callbacks),
      harness_test(submitting_never_waits_for_the_gpu),
      harness_test(a_stuck_worker_bounds_memory_and_the_loss_is_counted),
      harness_test(threads_clone_one_trace_at_once),
      harness_test(a_forked_child_prints_nothing),
   };
   return cmocka_run_group_tests(tests, NULL, NULL);
}
