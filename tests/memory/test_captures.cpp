// When a file is saved, and which moment it shows.
#include "traced.hpp"

#include <filesystem>
#include <sys/wait.h>
#include <thread>

using namespace drvtrace;

namespace {

void
nothing_is_evaluated_when_off(void **)
{
   assert_null(drvtrace_memory_create(drvtrace_session_create(nullptr), nullptr));
   uint64_t evaluated = 0;
   DRVTRACE_MEMORY_LOG(destroy, nullptr, ++evaluated);
   assert_int_equal(evaluated, 0);
}

void
a_device_that_did_nothing_writes_nothing(void **)
{
   traced device(true);
   const drvtrace_allocation_info own = {.handle = 1, .size = 4096, .internal = true};
   drvtrace_memory_log_allocate(device.memory, &own);
   device.finish();
   assert_int_equal(harness_count_files("*"), 0);
}

void
a_capture_ends_at_its_trigger(void **)
{
   const traced device;
   for (int round = 0; round < 20; round++) {
      device.create(1, 16);
      drvtrace_session_trigger(device.session, DRVTRACE_REASON_TRIGGER);
      device.destroy(1);
      assert_int_equal(traced::take_file().resources.size(), 1);
   }
}

void
a_capture_of_a_submit_ends_with_it(void **)
{
   setenv("MESA_VK_TRACE_PER_SUBMIT", "1", 1);
   const traced device(true);
   for (int round = 0; round < 20; round++) {
      device.create(1, 16);
      drvtrace_session_submit_begin(device.session, nullptr);
      drvtrace_session_submit_end(device.session, nullptr);
      device.destroy(1);
      assert_int_equal(traced::take_file().resources.size(), 1);
   }
}

void
two_captures_in_a_second(void **)
{
   traced device;
   for (uint64_t handle = 1; handle <= 2; handle++) {
      device.create(handle, 16);
      drvtrace_session_trigger(device.session, DRVTRACE_REASON_TRIGGER);
   }
   device.finish();
   assert_int_equal(harness_count_files("*.rmv"), 2);
   assert_int_equal(saved_trace(harness_file("*.rmv", 0)).resources.size(), 1);
   assert_int_equal(saved_trace(harness_file("*.rmv", 1)).resources.size(), 2);
}

void
two_devices_keep_apart(void **)
{
   traced first(true, "64M", "First"), second(true, "64M", "Second");
   for (uint64_t handle = 1; handle <= 1000; handle++) {
      first.allocate(handle, 4096);
      second.allocate(handle, 8192);
   }
   first.finish();
   second.finish();
   std::map<std::string, uint64_t> totals;
   for (size_t i = 0; i < harness_count_files("*.rmv"); i++) {
      const saved_trace trace(harness_file("*.rmv", i));
      totals[trace.container.device] = trace.heaps[DRVTRACE_HEAP_LOCAL].bytes;
   }
   assert_int_equal(totals["First"], 4096'000);
   assert_int_equal(totals["Second"], 8192'000);
}

void
a_failed_allocation_saves_once_and_names_the_owners(void **)
{
   harness_divert_stderr();
   traced device;
   device.allocate(1, 64 << 20);
   for (uint64_t handle = 1; handle <= 3; handle++) {
      device.create(handle, 16 << 20);
      device.bind(handle, 1, handle << 24);
      device.name(handle, handle == 1 ? "small\x1b" : "large");
   }
   drvtrace_memory_log_failure(device.memory, 1 << 30);
   drvtrace_memory_log_free(device.memory, 1);
   drvtrace_memory_log_failure(device.memory, 1 << 20);
   device.finish();

   const saved_trace trace = traced::take_file();
   assert_int_equal(trace.allocations.size(), 1);
   assert_string_equal(trace.container.snapshots.at(0).name.c_str(), "Out of memory");
   const char *text = harness_stderr();
   assert_int_equal(harness_occurrences(text, "failed"), 1);
   assert_non_null(strstr(text, "an allocation of 1024.0 MiB failed with 64.0 MiB of device"));
   assert_non_null(strstr(text, "'large' buffer (32.0 MiB in 2), 'small\\x1b' buffer (16.0 MiB)"));
}

void
trace_time_is_real_time(void **)
{
   const traced device;
   device.allocate(1, 4096);
   const uint64_t before_first = drvtrace_now_ns();
   drvtrace_memory_log_snapshot(device.memory, "first");
   const uint64_t after_first = drvtrace_now_ns();
   while (drvtrace_now_ns() < after_first + 200'000'000) {
      drvtrace_memory_log_mark(device.memory, DRVTRACE_MARK_PRESENT);
      device.churn(1, 1);
      for (const uint64_t until = drvtrace_now_ns() + 20'000; drvtrace_now_ns() < until;)
         ;
   }
   const uint64_t before_last = drvtrace_now_ns();
   drvtrace_memory_log_snapshot(device.memory, "last");
   const uint64_t after_last = drvtrace_now_ns();
   device.let_pass(20);

   const saved_trace trace = device.capture();
   const auto &snapshots = trace.container.snapshots;
   constexpr uint64_t slack_us = 200;
   assert_in_range(snapshots.at(0).ticks, before_first / 1000 - slack_us,
                   after_first / 1000 + slack_us);
   assert_in_range(snapshots.at(1).ticks, before_last / 1000 - slack_us,
                   after_last / 1000 + slack_us);
   // The deltas of the tokens add up to the time of the last snapshot.
   const uint64_t start =
      rmv::get(trace.tokens[0].data(), rmv::timestamp::units) * rmv::ticks_per_unit;
   assert_in_range(start + uint64_t(trace.seconds * 1e6), snapshots.at(2).ticks - 1,
                   snapshots[2].ticks + 1);
}

void
the_whole_run_stays_within_the_cap(void **)
{
   harness_divert_stderr();
   traced device(true, "256K");
   device.allocate(1, 1 << 20);
   device.create(1, 4096);
   device.bind(1, 1);
   device.name(1, "from the start");
   // 60 kB a round, so that the file both grows and is replaced.
   for (int round = 0; round < 10; round++) {
      device.churn(1, 1500);
      device.await_update();
      assert_in_range(std::filesystem::file_size(harness_file("*.rmv", 0)), 1, 256 << 10);
   }
   device.finish();

   assert_int_equal(harness_count_files("*") + harness_count_files(".drvtrace*"), 1);
   const saved_trace trace = traced::take_file();
   assert_in_range(trace.bytes.size(), 100 << 10, 256 << 10);
   assert_int_equal(trace.resources.size(), 1);
   assert_true(trace.named("from the start").bound);
   assert_true(trace.container.snapshots.at(0).name == rmv::history_start_name);
   assert_non_null(strstr(harness_stderr(), "(history starts "));
}

void
a_file_that_the_user_has_replaced_is_left_alone(void **)
{
   traced device(true, "64K");
   device.allocate(1, 4096);
   harness_wait_for(harness_count_files("*.rmv") == 1);
   const std::string path = harness_file("*.rmv", 0);
   unlink(path.c_str());
   harness_write(path.c_str(), "mine");
   device.churn(1, 10'000);
   device.finish();
   assert_string_equal(read_small_file(path, 100).c_str(), "mine");
   unlink(path.c_str());
   assert_int_equal(traced::take_file().allocations.size(), 1);
}

void
an_unwritable_folder_gets_one_line(void **)
{
   harness_write("file", "");
   setenv("DRVTRACE_DIR", "file/folder", 1);
   harness_divert_stderr();
   traced device(true);
   device.allocate(1, 4096);
   device.await_update();
   device.churn(1, 10);
   device.finish();
   assert_int_equal(harness_occurrences(harness_stderr(), "\n"), 1);
   assert_non_null(strstr(harness_stderr(), "set DRVTRACE_DIR"));
}

void
threads_may_end_and_children_fork(void **)
{
   const traced device(false, "1M");
   for (uint64_t handle = 1; handle <= 200; handle++)
      std::thread([&] { device.allocate(handle, 4096); }).join();
   const pid_t child = fork();
   if (!child) {
      device.churn(1, 500'000); // more than the queue holds, with nobody to read it
      _exit(0);
   }
   int status = -1;
   waitpid(child, &status, 0);
   assert_int_equal(status, 0);

   device.let_pass(1000); // until the lanes have been freed
   std::thread([&] { device.allocate(201, 4096); }).join();
   assert_int_equal(device.capture().allocations.size(), 201);
}

} // namespace

int
main()
{
   const CMUnitTest tests[] = {
      harness_test(nothing_is_evaluated_when_off),
      harness_test(a_device_that_did_nothing_writes_nothing),
      harness_test(a_capture_ends_at_its_trigger),
      harness_test(a_capture_of_a_submit_ends_with_it),
      harness_test(two_captures_in_a_second),
      harness_test(two_devices_keep_apart),
      harness_test(a_failed_allocation_saves_once_and_names_the_owners),
      harness_test(trace_time_is_real_time),
      harness_test(the_whole_run_stays_within_the_cap),
      harness_test(a_file_that_the_user_has_replaced_is_left_alone),
      harness_test(an_unwritable_folder_gets_one_line),
      harness_test(threads_may_end_and_children_fork),
   };
   return cmocka_run_group_tests(tests, nullptr, nullptr);
}
