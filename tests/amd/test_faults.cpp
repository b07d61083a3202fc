// Captures that go wrong, and input that is refused.
#include "capture_test.hpp"

#include <atomic>
#include <filesystem>
#include <thread>

static void
expect_recovery(fake_driver &driver)
{
   const size_t files = harness_count_files("*.rgp");
   capture(driver, driver.gpu.graphics);
   assert_int_equal(harness_count_files("*.rgp"), files + 1);
   close_and_expect_clean_gpu(driver);
}

static void
each_allocation_fails_in_turn(void **)
{
   harness_divert_stderr();
   for (unsigned failing = 0; failing < 3; failing++) {
      fake_driver driver;
      driver.gpu.allocation_fails = [=](unsigned number) { return number == failing; };
      driver.open();
      capture(driver, driver.gpu.graphics);
      expect_recovery(driver);
   }
   const char *text = harness_stderr();
   assert_true(contains(text, "cannot allocate 65540 KiB") && contains(text, "events dropped: 1"));
   assert_int_equal(harness_count_files("*"), 4);
}

static void
each_submit_fails_in_turn(void **)
{
   harness_divert_stderr();
   for (unsigned failing = 0; failing < 2; failing++) {
      fake_driver driver;
      driver.gpu.submit_fails = [=](unsigned number) { return number == failing; };
      driver.open();
      capture(driver, driver.gpu.graphics);
      expect_recovery(driver);
   }
   assert_true(contains(harness_stderr(), "cannot submit the start"));
   assert_int_equal(harness_count_files("*"), 3);
}

static void
no_trace_starts_over_one_that_cannot_be_stopped(void **)
{
   fake_driver driver;
   driver.gpu.submit_fails = [](unsigned number) { return number >= 1 && number < 5; };
   driver.open();
   harness_divert_stderr();
   capture(driver, driver.gpu.graphics);
   capture(driver, driver.gpu.graphics);
   const char *text = harness_stderr();
   assert_true(contains(text, "cannot submit the end") && contains(text, "never ended"));
   assert_int_equal(harness_count_files("*") + driver.gpu.faults.size() + driver.gpu.profiling, 0);
}

static void
a_lost_device_spares_earlier_captures(void **)
{
   fake_driver driver;
   driver.open();
   capture(driver, driver.gpu.graphics);
   harness_divert_stderr();
   driver.gpu.pause(driver.gpu.graphics, true);
   assert_true(driver.request());
   driver.submit(driver.gpu.graphics, "hangs");
   {
      const std::lock_guard lock(driver.gpu.mutex);
      driver.gpu.lost = true;
   }
   harness_wait_for(driver.state() == DRVTRACE_STATE_COMPLETED);
   capture(driver, driver.gpu.graphics);
   close_and_expect_clean_gpu(driver);
   assert_true(contains(harness_stderr(), "the device was lost"));
   assert_int_equal(harness_count_files("*"), 1);
}

static void
a_write_pointer_outside_the_buffer_is_refused(void **)
{
   setenv("RADV_THREAD_TRACE_BUFFER_SIZE", "4096", 1);
   harness_divert_stderr();
   for (const uint32_t level : {80, 100, 110, 120}) {
      // The second is 0 bytes in 32-bit arithmetic.
      for (const uint32_t pointer : {129u, 1u << 27, 0xffffffffu}) {
         fake_driver driver(fake_chip(level, 2));
         driver.gpu.forced_write_pointer = pointer;
         driver.open();
         capture(driver, driver.gpu.graphics);
         close_and_expect_clean_gpu(driver);
      }
   }
   assert_true(contains(harness_stderr(), "outside its buffer"));
   assert_int_equal(harness_count_files("*"), 0);
}

static void
a_power_level_that_could_hang_is_refused(void **)
{
   fake_driver driver;
   strcpy(driver.params.chip.sysfs_path, ".");
   driver.open();
   harness_write("power_dpm_force_performance_level", "auto\n");
   harness_divert_stderr();
   capture(driver, driver.gpu.graphics);
   assert_true(
      contains(harness_stderr(), "echo profile_peak > ./power_dpm_force_performance_level"));
   assert_int_equal(driver.gpu.traces + driver.gpu.profiling + harness_count_files("*.rgp"), 0);
   harness_write("power_dpm_force_performance_level", "profile_peak\n");
   expect_recovery(driver);
}

static void
ending_in_any_state_and_from_any_thread_stops_the_gpu(void **)
{
   enum {
      destroy,
      finish,
      cancel
   };
   harness_divert_stderr();
   for (const char *sources :
        {R"({"name": "rgp"})", R"({"name": "gpuperfexp"}, {"name": "queuetimings"})"}) {
      for (int frames = 0; frames < 4; frames++) {
         for (const int ending : {destroy, finish, cancel}) {
            fake_driver driver;
            driver.open();
            const std::string config = R"({"controller": {"name": "frame", "config":
               {"numPrepFrames": 1, "captureFrameCount": 5}}, "sources": [)" +
                                       std::string(sources) + "]}";
            assert_true(driver.request(config.c_str()));
            for (int i = 0; i < frames; i++)
               driver.submit(driver.gpu.compute, "work");
            const size_t files = harness_count_files("*");
            if (ending != destroy) {
               std::thread(ending == finish ? drvtrace_session_finish : drvtrace_session_cancel,
                           driver.session, nullptr)
                  .join();
            }
            close_and_expect_clean_gpu(driver);
            assert_int_equal(harness_count_files("*") - files, frames >= 2 && ending != cancel);
         }
      }
   }
   harness_stderr();
}

static void
threads_submit_and_load_pipelines_during_captures(void **)
{
   fake_driver driver;
   driver.open();
   harness_divert_stderr();
   std::atomic<bool> done = false;
   const auto work = [&](fake_gpu::queue *queue) {
      const drvtrace_sqtt_shader shader = {.code = "code", .code_size = 4};
      const drvtrace_sqtt_pipeline pipeline = {queue, 0, "name", &shader, 1};
      for (; !done; std::this_thread::sleep_for(std::chrono::microseconds(50))) {
         drvtrace_sqtt_add_pipeline(driver.sqtt, &pipeline);
         driver.submit(*queue, "work");
         drvtrace_sqtt_remove_pipeline(driver.sqtt, queue);
      }
   };
   std::thread graphics(work, &driver.gpu.graphics), compute(work, &driver.gpu.compute);
   for (int i = 0; i < 30; i++) {
      assert_true(driver.request());
      harness_wait_for(drvtrace_session_collect(driver.session, nullptr, nullptr));
   }
   done = true;
   graphics.join();
   compute.join();
   close_and_expect_clean_gpu(driver);
   assert_int_equal(harness_occurrences(harness_stderr(), "capture saved"), 30);
}

static void
an_unwritable_folder_leaves_the_gpu_clean(void **)
{
   harness_write("file", "");
   setenv("DRVTRACE_DIR", "file/folder", 1);
   fake_driver driver;
   driver.open();
   harness_divert_stderr();
   capture(driver, driver.gpu.graphics);
   assert_true(contains(harness_stderr(), "set DRVTRACE_DIR"));
   std::filesystem::remove("file");
   capture(driver, driver.gpu.graphics);
   assert_int_equal(harness_count_files("file/folder/*.rgp"), 1);
   close_and_expect_clean_gpu(driver);
}

static void
expect_refusal(const drvtrace_amd_chip &chip, const char *cause)
{
   fake_driver driver(chip);
   harness_divert_stderr();
   driver.open();
   driver.request();
   driver.submit(driver.gpu.graphics, "untraced");
   driver.close();
   const char *text = harness_stderr();
   assert_true(contains(text, cause) && harness_occurrences(text, "\n") == 1);
   assert_null(driver.sqtt);
   assert_int_equal(driver.gpu.submits + driver.gpu.allocations + harness_count_files("*"), 0);
}

static void
bad_chips_and_sizes_emit_nothing(void **)
{
   expect_refusal(fake_chip(DRVTRACE_GFX7, 4), "GFX7.0 cannot be thread traced");
   expect_refusal(fake_chip(130, 4), "GFX13.0 cannot be thread traced");
   expect_refusal(fake_chip(DRVTRACE_GFX9, 0), "has 0 shader engines");
   expect_refusal(fake_chip(DRVTRACE_GFX9, 33), "has 33 shader engines");
   expect_refusal(fake_chip(DRVTRACE_GFX9, 2, 3), "every shader engine is fused off");
   for (const char *size : {"0", "16G", "-1", "big", "18446744073709551615"}) {
      setenv("RADV_THREAD_TRACE_BUFFER_SIZE", size, 1);
      expect_refusal(fake_chip(DRVTRACE_GFX9, 4), "is not a size that the hardware takes");
   }
}

static void
bad_settings_and_pipelines_leave_the_session_usable(void **)
{
   fake_driver driver;
   driver.open();
   const auto expect_refused = [&](const std::string &config, const char *cause) {
      harness_divert_stderr();
      assert_false(driver.request(
         (R"({"sources": [{"name": "gpuperfexp", "config": )" + config + "}]}").c_str()));
      assert_true(contains(harness_stderr(), cause));
   };
   expect_refused(R"({"sqt": {}})", "the keys are: sqtt, spm");
   expect_refused(R"({"sqtt": {"memoryLimitInMb": 0}})", "sqtt.memoryLimitInMb must be");
   expect_refused(R"({"sqtt": {"enabled": 1}})", "sqtt.enabled must be true or false");

   const drvtrace_sqtt_shader far_apart[] = {
      {DRVTRACE_SQTT_STAGE_VERTEX, DRVTRACE_SQTT_HW_VS, 0, "code", 4, 0x1000},
      {DRVTRACE_SQTT_STAGE_FRAGMENT, DRVTRACE_SQTT_HW_PS, 0, "code", 4, 1ull << 40},
   };
   harness_divert_stderr();
   for (const drvtrace_sqtt_pipeline &pipeline : {drvtrace_sqtt_pipeline{},
                                                  {.shaders = far_apart, .shader_count = 2},
                                                  {.elf = "text", .elf_size = 4}})
      assert_int_equal(drvtrace_sqtt_add_pipeline(driver.sqtt, &pipeline), 0);
   assert_int_equal(harness_occurrences(harness_stderr(), "will lack a pipeline's code"), 3);
   expect_recovery(driver);
}

int
main()
{
   const CMUnitTest tests[] = {
      harness_test(each_allocation_fails_in_turn),
      harness_test(each_submit_fails_in_turn),
      harness_test(no_trace_starts_over_one_that_cannot_be_stopped),
      harness_test(a_lost_device_spares_earlier_captures),
      harness_test(a_write_pointer_outside_the_buffer_is_refused),
      harness_test(a_power_level_that_could_hang_is_refused),
      harness_test(ending_in_any_state_and_from_any_thread_stops_the_gpu),
      harness_test(threads_submit_and_load_pipelines_during_captures),
      harness_test(an_unwritable_folder_leaves_the_gpu_clean),
      harness_test(bad_chips_and_sizes_emit_nothing),
      harness_test(bad_settings_and_pipelines_leave_the_session_usable),
   };
   return cmocka_run_group_tests(tests, nullptr, nullptr);
}
