// The timeline through its C API, with real files. Times are the whole process's CPU time, so they
// include encoding and writing on the session's thread; `caller_ns` is the calling thread's share.
#include "drvtrace/gpu_clock.h"
#include "drvtrace/manager.h"
#include "drvtrace/timeline.h"
#include "util/clock.hpp"

#include <benchmark/benchmark.h>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>
#include <utility>

using namespace drvtrace;
using namespace std::chrono_literals;

namespace {

struct device {
   // `variable` is set while the session is made.
   explicit device(const char *variable = "DRVTRACE_FRAMES", const char *value = "1")
   {
      setenv("DRVTRACE_DIR", mkdtemp(folder.data()), true);
      setenv(variable, value, true);
      const drvtrace_session_params params = {.modes = "perfetto"};
      session = drvtrace_session_create(&params);
      unsetenv(variable);
      timeline = drvtrace_timeline_create(session, nullptr);
      queue = drvtrace_timeline_add_queue(timeline, "Graphics");
      drvtrace_session_start(session);
      drvtrace_session_expect_frames(session);
   }
   ~device()
   {
      drvtrace_session_destroy(session);
      std::filesystem::remove_all(folder);
   }

   void submit(int spans) const
   {
      static constexpr const char *names[] = {"shadows", "g-buffer", "lighting", "post-processing"};
      static constexpr drvtrace_arg args[] = {
         {"width", "1920"}, {"height", "1080"}, {"samples", "4"}, {"format", "B8G8R8A8"}};
      drvtrace_submission *submission = drvtrace_queue_submit(queue);
      drvtrace_submission_sent(submission, "vkQueueSubmit");
      uint64_t time_ns = drvtrace_now_ns();
      for (int i = 0; i < spans; i++, time_ns += 1000) {
         const drvtrace_span_info info = {names[i % 4], 0x55550000, 0, args, 4};
         drvtrace_span_begin(submission, 0, time_ns, &info);
         drvtrace_span_end(submission, 0, time_ns + 900, nullptr);
      }
      drvtrace_submission_retire(submission, true);
   }

   // A GPU would leave the session's thread time to keep up, on any number of cores.
   void submit_paced(int64_t spans, int in_each) const
   {
      for (int64_t done = 0; done < spans; done += in_each) {
         submit(in_each);
         if (done / 4000 != (done + in_each) / 4000)
            std::this_thread::sleep_for(1ms + 100ns * in_each + 2ms / in_each);
      }
   }

   std::string folder = std::filesystem::temp_directory_path() / "drvtrace-bench-XXXXXX";
   drvtrace_session *session;
   drvtrace_timeline *timeline;
   drvtrace_queue *queue;
};

double
resident_mib()
{
   size_t total = 0, resident = 0;
   std::ifstream("/proc/self/statm") >> total >> resident;
   return double(resident) * getpagesize() / (1 << 20);
}

void
span_with_four_arguments(benchmark::State &state)
{
   constexpr int spans = 1'000'000;
   std::optional<device> gpu;
   while (state.KeepRunningBatch(spans)) {
      gpu.emplace();
      const uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
      gpu->submit_paced(spans, state.range(0));
      state.counters["caller_ns"] = double(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / spans;
      drvtrace_session_destroy(std::exchange(gpu->session, nullptr));
   }
}
BENCHMARK(span_with_four_arguments)
   ->ArgName("in_each_submit")
   ->RangeMultiplier(100)
   ->Range(10, 100'000)
   ->Iterations(1'000'000)
   ->MeasureProcessCPUTime();

// Then saves it, while the application goes on submitting.
void
flight_recorder(benchmark::State &state)
{
   const device gpu("DRVTRACE_RECORDER", "3600");
   while (state.KeepRunningBatch(10'000'000)) {
      gpu.submit_paced(1'000'000, 100);
      state.counters["MiB_at_1M"] = resident_mib();
      gpu.submit_paced(9'000'000, 100);
      state.counters["MiB_at_10M"] = resident_mib();
   }

   // A call that only lost its core to another thread does not count as held up.
   uint64_t worst_ns = 0;
   const auto timed = [&](auto call) {
      rusage before, after;
      getrusage(RUSAGE_THREAD, &before);
      const uint64_t wall_ns = now_ns(), cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
      call();
      getrusage(RUSAGE_THREAD, &after);
      const bool slept = after.ru_nvcsw != before.ru_nvcsw;
      worst_ns = std::max(worst_ns,
                          slept ? now_ns() - wall_ns : clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
   };
   const uint64_t start_ns = now_ns();
   timed([&] { drvtrace_session_trigger(gpu.session, DRVTRACE_REASON_TRIGGER); });
   while (drvtrace_session_state(gpu.session) != DRVTRACE_STATE_COMPLETED) {
      timed([&] { gpu.submit(100); });
      std::this_thread::sleep_for(200us);
   }
   state.counters["save_ms"] = double(now_ns() - start_ns) / ns_per_ms;
   state.counters["worst_call_us"] = double(worst_ns) / 1000;
}
BENCHMARK(flight_recorder)->Iterations(10'000'000)->MeasureProcessCPUTime();

void
armed_submit(benchmark::State &state)
{
   const device gpu("MESA_VK_TRACE_FRAME", "1000");
   for ([[maybe_unused]] auto step : state)
      benchmark::DoNotOptimize(drvtrace_queue_submit(gpu.queue));
}
BENCHMARK(armed_submit);

void
convert_timestamp(benchmark::State &state)
{
   const drvtrace_gpu_clock_params params = {
      .period_ns = 52.083, .valid_bits = 36, .sample = [](void *, drvtrace_clock_sample *sample) {
         const uint64_t now = now_ns();
         *sample = {now, uint64_t(now / 52.083), 100};
         return true;
      }};
   drvtrace_gpu_clock *clock = drvtrace_gpu_clock_create(&params);
   std::vector<uint64_t> timestamps(1000);
   while (state.KeepRunningBatch(timestamps.size())) {
      const uint64_t now = now_ns();
      std::ranges::fill(timestamps, uint64_t(now / 52.083));
      drvtrace_gpu_clock_convert(clock, timestamps.data(), timestamps.size(), now - 1000, now);
   }
   drvtrace_gpu_clock_destroy(clock);
}
BENCHMARK(convert_timestamp);

} // namespace

BENCHMARK_MAIN();
