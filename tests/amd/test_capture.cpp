// Whole captures on the fake GPU.
#include "capture_test.hpp"

#include <algorithm>
#include <filesystem>
#include <random>
#include <thread>

static void
every_generation_and_queue_with_any_engines_fused_off(void **)
{
   std::mt19937 random(5);
   harness_divert_stderr();
   for (const uint32_t level : {80, 90, 100, 103, 110, 115, 120}) {
      for (int round = 0; round < 6; round++) {
         const uint32_t engines = round < 2 ? 32 : 1 + random() % 12;
         const uint32_t fused_off = round < 2 ? 0 : random() & ~(1u << random() % engines);
         const size_t size = 32 * (random() % 200);
         const bool compute = round % 2;
         drvtrace_amd_chip chip = fake_chip(level, engines, fused_off);
         chip.has_sqtt_rb_harvest_bug = level == 103 && round >= 4;
         setenv("RADV_THREAD_TRACE_BUFFER_SIZE", std::to_string(8192 + random() % 9999).c_str(), 1);

         fake_driver driver(chip);
         driver.gpu.tokens = [&](uint32_t se) { return pattern(se, size); };
         driver.open(!compute);
         fake_gpu::queue &queue = compute ? driver.gpu.compute : driver.gpu.graphics;
         driver.submit(queue, "earlier");
         capture(driver, queue);
         driver.submit(queue, "later");
         close_and_expect_clean_gpu(driver);
         assert_int_equal(driver.gpu.traced_pstate, DRVTRACE_SQTT_PSTATE_PEAK);

         assert_int_equal(harness_count_files("*"), 1);
         const rgp_file file(harness_file("*.rgp", 0));
         size_t index = 0;
         for (uint32_t se = 0; se < engines; se++) {
            if (fused_off >> se & 1)
               continue;
            assert_int_equal(value_at<uint32_t>(file.chunks(rgp_file::sqtt_desc).at(index), 0), se);
            const std::string_view tokens = file.tokens(index++);
            assert_int_equal(tokens.size(), size + 32);
            assert_true(tokens.starts_with(pattern(se, size)) && contains(tokens, "captured"));
         }
         assert_int_equal(file.chunks(rgp_file::sqtt_data).size(), index);

         const std::string_view timings = file.chunk(rgp_file::queue_timings);
         const auto calibrated = value_at<uint64_t>(file.chunk(rgp_file::calibration), 8);
         const auto began = value_at<uint64_t>(timings, timings.size() - 16);
         assert_int_equal(value_at<uint32_t>(timings, 8), 1);
         assert_in_range(began, calibrated + 1,
                         value_at<uint64_t>(timings, timings.size() - 8) - 1);
         std::filesystem::remove(harness_file("*.rgp", 0));
      }
   }
   assert_int_equal(harness_occurrences(harness_stderr(), ".rgp'\n"), 42);
}

static void
buffers_and_streams_are_made_once_and_only_when_needed(void **)
{
   fake_driver driver;
   driver.open();
   driver.submit(driver.gpu.graphics, "untraced");
   assert_int_equal(driver.gpu.allocations + driver.gpu.submits + driver.gpu.profiling, 0);

   capture(driver, driver.gpu.graphics);
   const unsigned allocations = driver.gpu.allocations;
   assert_int_equal(driver.gpu.profiling, 0);
   for (int i = 0; i < 3; i++)
      capture(driver, driver.gpu.graphics);
   assert_int_equal(driver.gpu.allocations, allocations);
   assert_int_equal(harness_count_files("*.rgp"), 4);
   close_and_expect_clean_gpu(driver);
}

static void
a_full_buffer_doubles_and_captures_again(void **)
{
   setenv("RADV_THREAD_TRACE_BUFFER_SIZE", "4096", 1);
   for (const uint32_t level : {80, 90, 103, 110, 120}) {
      fake_driver driver(fake_chip(level, 3));
      driver.gpu.tokens = [](uint32_t se) { return pattern(se, se == 2 ? 20'000 : 64); };
      driver.open();
      harness_divert_stderr();
      capture(driver, driver.gpu.graphics);
      assert_int_equal(harness_occurrences(harness_stderr(), "capturing again"), 3);
      close_and_expect_clean_gpu(driver);

      assert_int_equal(driver.gpu.traces, 4);
      assert_int_equal(harness_count_files("*"), 1);
      assert_true(rgp_file(harness_file("*", 0)).tokens(2).starts_with(pattern(2, 20'000)));
      std::filesystem::remove(harness_file("*", 0));
   }
}

static void
doubling_stops_at_the_limit(void **)
{
   setenv("RADV_THREAD_TRACE_BUFFER_SIZE", "4K", 1);
   fake_driver driver;
   driver.params.max_buffer_size = 16 << 10;
   driver.gpu.tokens = [](uint32_t se) { return pattern(se, 20'000); };
   driver.open();
   harness_divert_stderr();
   capture(driver, driver.gpu.graphics);
   assert_true(contains(harness_stderr(), "16 KiB for each shader engine, which cannot grow"));
   assert_int_equal(driver.gpu.traces, 3);
   assert_int_equal(harness_count_files("*"), 0);
   close_and_expect_clean_gpu(driver);
}

static void
a_configured_capture_keeps_what_fitted(void **)
{
   fake_driver driver(fake_chip(DRVTRACE_GFX11, 2));
   driver.gpu.tokens = [](uint32_t se) { return pattern(se, 2 << 20); };
   driver.open();
   capture(driver, driver.gpu.compute, R"({"sources": [{"name": "gpuperfexp", "config": {"sqtt": {
      "memoryLimitInMb": 1, "enableInstructionTokens": true, "enableExecPopTokens": true, "seMask": 2}}}]})");
   assert_int_equal(driver.gpu.traces, 1);
   assert_int_equal(driver.gpu.read(0, 0x367b8), 0x003f1927);
   assert_int_equal(driver.gpu.read(1, 0x367b8), 0x003f1800);
   const std::string file = read_bytes(harness_file("*.rgp", 0));
   assert_true(contains(file, pattern(1, (1 << 20) - 32)) && contains(file, "its end is missing"));
   close_and_expect_clean_gpu(driver);
}

// With a GPU that lags, so that traces pile up behind the two buffers.
static void
every_submit_gets_its_own_file(void **)
{
   setenv("MESA_VK_TRACE_PER_SUBMIT", "1", 1);
   setenv("RADV_THREAD_TRACE_BUFFER_SIZE", "64K", 1);
   fake_driver driver;
   driver.open();
   harness_divert_stderr();
   driver.gpu.pause(driver.gpu.graphics, true);
   std::thread resume([&] {
      harness_sleep_ms(50);
      driver.gpu.pause(driver.gpu.graphics, false);
   });
   for (int i = 0; i < 200; i++)
      driver.submit(i % 7 == 6 ? driver.gpu.compute : driver.gpu.graphics,
                    "submit " + std::to_string(i));
   fake_gpu::queue transfer;
   driver.submit(transfer, "copy");
   resume.join();
   close_and_expect_clean_gpu(driver);
   assert_int_equal(harness_occurrences(harness_stderr(), "\n"), 200);

   assert_int_equal(harness_count_files("*.rgp"), 200);
   assert_in_range(driver.gpu.allocations, 1, 6);
   std::vector<int> seen(200);
   for (size_t i = 0; i < 200; i++)
      seen.at(std::stoi(std::string(rgp_file(harness_file("*.rgp", i)).tokens(1).substr(15))))++;
   assert_int_equal(std::ranges::count(seen, 1), 200);
}

static void
a_frame_spans_queues_and_waits_for_all_of_them(void **)
{
   fake_driver driver;
   driver.open();
   drvtrace_session_expect_frames(driver.session);
   assert_true(driver.request());
   driver.submit(driver.gpu.compute, "upload");
   driver.gpu.pause(driver.gpu.compute, true);
   driver.submit(driver.gpu.compute, "slow");
   const drvtrace_sqtt_queue_event wait = {DRVTRACE_SQTT_QUEUE_WAIT},
                                   present = {DRVTRACE_SQTT_QUEUE_PRESENT};
   assert_int_equal(
      drvtrace_sqtt_log_queue_event(driver.sqtt, &driver.gpu.graphics, &wait, nullptr), 0);
   driver.submit(driver.gpu.graphics, "draw");
   drvtrace_sqtt_stream time[2];
   assert_int_equal(
      drvtrace_sqtt_log_queue_event(driver.sqtt, &driver.gpu.graphics, &present, time), 1);
   assert_true(drvtrace_sqtt_submit(driver.sqtt, &driver.gpu.graphics, &time[0]));
   drvtrace_session_frame_end(driver.session, &driver.gpu.graphics);

   harness_sleep_ms(20);
   assert_int_equal(driver.state(), DRVTRACE_STATE_WAITING);
   harness_divert_stderr();
   driver.gpu.pause(driver.gpu.compute, false);
   close_and_expect_clean_gpu(driver);
   assert_true(contains(harness_stderr(), ".rgp'\n"));

   const rgp_file file(harness_file("*.rgp", 0));
   assert_true(contains(file.tokens(0), "upload") && contains(file.tokens(0), "draw"));
   const std::string_view events = file.chunk(rgp_file::queue_timings).substr(16 + 2 * 24);
   const uint32_t types[] = {0, 0, 2, 0, 3}, queues[] = {1, 1, 0, 0, 0};
   assert_int_equal(events.size(), 5 * 56);
   for (size_t i = 0; i < 5; i++) {
      assert_int_equal(value_at<uint32_t>(events, i * 56), types[i]);
      assert_int_equal(value_at<uint32_t>(events, i * 56 + 16), queues[i]);
   }
}

static void
submits_past_the_limit_are_counted(void **)
{
   fake_driver driver;
   driver.open();
   drvtrace_session_expect_frames(driver.session);
   harness_divert_stderr();
   assert_true(driver.request());
   for (int i = 0; i < 4100; i++)
      driver.submit(driver.gpu.graphics, "");
   close_and_expect_clean_gpu(driver);
   assert_true(contains(harness_stderr(), "(queue events dropped: 4)"));
}

static void
a_capture_holds_the_pipelines_of_its_own_time(void **)
{
   fake_driver driver;
   driver.open();
   drvtrace_session_expect_frames(driver.session);
   char objects[5];
   const auto add = [&](size_t i, uint64_t hash, const std::string &name) {
      const drvtrace_sqtt_shader shaders[] = {
         {DRVTRACE_SQTT_STAGE_VERTEX, DRVTRACE_SQTT_HW_GS},
         {DRVTRACE_SQTT_STAGE_GEOMETRY, DRVTRACE_SQTT_HW_GS, 0, name.data(), 4, 0x1000 * i},
      };
      const drvtrace_sqtt_pipeline pipeline = {&objects[i], hash, name.c_str(), shaders, 2};
      assert_int_equal(drvtrace_sqtt_add_pipeline(driver.sqtt, &pipeline), hash);
   };
   add(0, 10, "gone before");
   add(1, 11, "gone during");
   drvtrace_sqtt_remove_pipeline(driver.sqtt, &objects[0]);
   assert_true(driver.request());
   driver.submit(driver.gpu.graphics, "");
   drvtrace_sqtt_remove_pipeline(driver.sqtt, &objects[1]);
   add(2, 12, std::string(62, 'n') + "\u20ac");
   add(3, 12, "same hash");
   driver.gpu.pause(driver.gpu.graphics, true);
   drvtrace_session_frame_end(driver.session, &driver.gpu.graphics);
   add(4, 14, "made after");
   driver.gpu.pause(driver.gpu.graphics, false);
   close_and_expect_clean_gpu(driver);

   const rgp_file file(harness_file("*.rgp", 0));
   const std::string_view psos = file.chunk(rgp_file::psos),
                          loads = file.chunk(rgp_file::loader_events);
   assert_int_equal(value_at<uint32_t>(file.chunk(rgp_file::code_objects), 12), 2);
   assert_string_equal(&psos[16 + 24], "gone during");
   assert_int_equal(strlen(&psos[16 + 88 + 24]), 62);
   assert_int_equal(value_at<uint32_t>(loads, 12), 4);
   assert_int_equal(value_at<uint32_t>(loads, 16 + 40), 1);
}

static void
variables_as_people_type_them(void **)
{
   setenv("RADV_THREAD_TRACE_BUFFER_SIZE", " 1 MiB\r\n", 1);
   setenv("RADV_THREAD_TRACE_INSTRUCTION_TIMING", "False", 1);
   setenv("RADV_THREAD_TRACE_QUEUE_EVENTS", "0", 1);
   setenv("RADV_PROFILE_PSTATE", " Min_SCLK ", 1);
   fake_driver driver;
   driver.open();
   capture(driver, driver.gpu.graphics);
   assert_int_equal(driver.gpu.read(0, 0x8d04) >> 8, 256);
   assert_int_equal(driver.gpu.read(0, 0x8d18), 0x003f1927);
   assert_int_equal(driver.gpu.traced_pstate, DRVTRACE_SQTT_PSTATE_MIN_SCLK);
   assert_int_equal(rgp_file(harness_file("*.rgp", 0)).chunks(rgp_file::queue_timings).size(), 0);
}

static void
instructions_are_timed_on_the_chosen_engines(void **)
{
   setenv("RADV_THREAD_TRACE_INSTRUCTION_TIMING_SE_MASK", "0x2", 1);
   fake_driver driver;
   driver.open();
   capture(driver, driver.gpu.graphics);
   assert_int_equal(driver.gpu.read(0, 0x8d18), 0x003f1927);
   assert_int_equal(driver.gpu.read(1, 0x8d18), 0x003f1800);
   const rgp_file file(harness_file("*.rgp", 0));
   assert_int_equal(value_at<uint32_t>(file.chunk(rgp_file::api_info), 528), 1);
   assert_int_equal(value_at<uint32_t>(file.chunk(rgp_file::api_info), 536), 2);
}

int
main()
{
   const CMUnitTest tests[] = {
      harness_test(every_generation_and_queue_with_any_engines_fused_off),
      harness_test(buffers_and_streams_are_made_once_and_only_when_needed),
      harness_test(a_full_buffer_doubles_and_captures_again),
      harness_test(doubling_stops_at_the_limit),
      harness_test(a_configured_capture_keeps_what_fitted),
      harness_test(every_submit_gets_its_own_file),
      harness_test(a_frame_spans_queues_and_waits_for_all_of_them),
      harness_test(submits_past_the_limit_are_counted),
      harness_test(a_capture_holds_the_pipelines_of_its_own_time),
      harness_test(variables_as_people_type_them),
      harness_test(instructions_are_timed_on_the_chosen_engines),
   };
   return cmocka_run_group_tests(tests, nullptr, nullptr);
}
