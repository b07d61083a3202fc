// The whole run's file must load whenever the process dies or the disk fills.
#include "traced.hpp"

#include <atomic>
#include <csignal>
#include <fstream>
#include <sys/stat.h>
#include <sys/wait.h>
#include <thread>

namespace {

// Used by one thread at a time: the session's, and then the one that ends the session.
std::vector<std::string> states;
std::atomic<bool> keeps_states, disk_is_full;

} // namespace

extern "C" ssize_t __real_pwrite64(int fd, const void *data, size_t size, off64_t offset);

// Writes up to the end of a page, where a fatal signal would stop, and keeps what the file then
// holds.
extern "C" ssize_t
__wrap_pwrite64(int fd, const void *data, size_t size, off64_t offset)
{
   struct stat info;
   fstat(fd, &info);
   if (disk_is_full && offset >= info.st_size && offset >= 8192) {
      errno = ENOSPC;
      return -1;
   }
   const ssize_t written =
      __real_pwrite64(fd, data, std::min<size_t>(size, 4096 - offset % 4096), offset);
   if (keeps_states && info.st_nlink)
      states.push_back(drvtrace::read_small_file("/proc/self/fd/" + std::to_string(fd), 1 << 20));
   return written;
}

namespace {

void
every_write_leaves_a_valid_file(void **)
{
   keeps_states = true;
   traced device(true);
   device.allocate(1, 4096);
   for (uint64_t handle = 1; handle <= 4; handle++) {
      device.create(handle, 16, DRVTRACE_RESOURCE_EVENT);
      device.churn(1, 150 * (handle % 3));
      drvtrace_memory_log_snapshot(device.memory, "step");
      device.await_update();
   }
   device.finish();
   keeps_states = false;

   assert_true(states.size() >= 4);
   ptrdiff_t events = 0;
   for (const std::string &state : states) {
      std::ofstream("state", std::ios::binary) << state;
      // An update in the middle of the churn has a buffer too.
      const ptrdiff_t now = std::ranges::count(saved_trace("state").resources,
                                               DRVTRACE_RESOURCE_EVENT, &saved_resource::type);
      assert_in_range(now, events, events + 1);
      events = now;
   }
   assert_int_equal(events, 4);
   assert_int_equal(traced::take_file().container.snapshots.size(), 4);
}

void
a_full_disk_leaves_what_was_written(void **)
{
   harness_divert_stderr();
   traced device(true);
   device.allocate(1, 4096);
   harness_wait_for(harness_count_files("*.rmv") == 1);
   disk_is_full = true;
   device.churn(1, 10'000);
   device.await_update();
   device.finish();
   disk_is_full = false;
   assert_int_equal(harness_occurrences(harness_stderr(), "free some space"), 1);
   assert_non_null(strstr(harness_stderr(), "(it lacks the end of the run)"));
   assert_int_equal(traced::take_file().allocations.size(), 1);
}

void
a_killed_process_loses_only_the_last_interval(void **)
{
   for (const int signal : {SIGKILL, SIGABRT}) {
      const pid_t child = fork();
      if (!child) {
         const traced device(true, signal == SIGKILL ? "64K" : "64M");
         device.allocate(1, 4096);
         device.churn(1, 2000);
         device.await_update();
         device.create(1, 16);
         device.name(1, "an interval before");
         // It dies at work.
         std::thread([&] {
            for (;; harness_sleep_ms(1))
               device.churn(1, 20);
         }).detach();
         device.await_update();
         ::signal(signal, SIG_DFL);
         raise(signal);
      }
      int status = 0;
      waitpid(child, &status, 0);
      assert_int_equal(WTERMSIG(status), signal);
      traced::take_file().named("an interval before");
   }
}

} // namespace

int
main()
{
   const CMUnitTest tests[] = {
      // First, while the process has no other thread to lose in the fork.
      harness_test(a_killed_process_loses_only_the_last_interval),
      harness_test(every_write_leaves_a_valid_file),
      harness_test(a_full_disk_leaves_what_was_written),
   };
   return cmocka_run_group_tests(tests, nullptr, nullptr);
}
