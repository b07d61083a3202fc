// What markers and pipelines cost a driver, and saving a trace beside a plain write of its bytes.
#include "fake_driver.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

namespace {

constexpr uint32_t engines = 4;

// All that a Vulkan driver writes around one vkCmdDispatch.
void
dispatch_markers(benchmark::State &state, bool on)
{
   fake_driver driver;
   if (on)
      driver.open();
   drvtrace_sqtt_markers markers;
   drvtrace_sqtt_markers_init(&markers, driver.sqtt, DRVTRACE_SQTT_QUEUE_GRAPHICS);
   const uint32_t count = state.range(0);
   std::vector<uint32_t> commands(count * 20);

   while (state.KeepRunningBatch(count)) {
      uint32_t *cs = commands.data();
      for (uint32_t i = 0; i < count; i++) {
         // In a driver, other work comes between the markers.
         benchmark::DoNotOptimize(&markers);
         cs = drvtrace_sqtt_mark_api_begin(&markers, cs, DRVTRACE_SQTT_API_DISPATCH);
         benchmark::ClobberMemory();
         cs = drvtrace_sqtt_mark_dispatch(&markers, cs, DRVTRACE_SQTT_EVENT_DISPATCH, i, 2, 3);
         benchmark::ClobberMemory();
         cs = drvtrace_sqtt_mark_event_end(&markers, cs, false);
         benchmark::ClobberMemory();
         cs = drvtrace_sqtt_mark_api_end(&markers, cs, DRVTRACE_SQTT_API_DISPATCH);
         benchmark::DoNotOptimize(cs);
      }
   }
}

void
queue_event_while_armed(benchmark::State &state)
{
   fake_driver driver;
   driver.open();
   const drvtrace_sqtt_queue_event event = {};
   drvtrace_sqtt_stream times[2];
   for ([[maybe_unused]] auto _ : state)
      benchmark::DoNotOptimize(
         drvtrace_sqtt_log_queue_event(driver.sqtt, &driver.gpu.graphics, &event, times));
}

void
add_and_remove_pipeline(benchmark::State &state)
{
   fake_driver driver;
   driver.open();
   const std::string code(state.range(0), 'c');
   const drvtrace_sqtt_shader shader = {.code = code.data(), .code_size = uint32_t(code.size())};
   const drvtrace_sqtt_pipeline pipeline = {&shader, 1, "name", &shader, 1};
   for ([[maybe_unused]] auto _ : state) {
      drvtrace_sqtt_add_pipeline(driver.sqtt, &pipeline);
      drvtrace_sqtt_remove_pipeline(driver.sqtt, &shader);
   }
}

double
median(std::vector<double> values)
{
   std::ranges::sort(values);
   return values[values.size() / 2];
}

long
peak_kib()
{
   rusage usage;
   getrusage(RUSAGE_SELF, &usage);
   return usage.ru_maxrss;
}

// A GPU that takes no time: its buffer is always nearly full, and each submit says so.
struct instant_gpu {
   uint64_t engine_size;
   std::vector<char> trace = std::vector<char>(4096 + engines * engine_size, 't');
   std::deque<std::vector<char>> commands = {};

   drvtrace_sqtt_winsys winsys()
   {
      return {
         .data = this,
         .allocate =
            [](void *data, drvtrace_sqtt_usage usage, drvtrace_sqtt_buffer *buffer) {
               auto &gpu = *static_cast<instant_gpu *>(data);
               buffer->map =
                  (usage == DRVTRACE_SQTT_USAGE_TRACE ? gpu.trace
                                                      : gpu.commands.emplace_back(buffer->size))
                     .data();
               return true;
            },
         .release = [](void *, const drvtrace_sqtt_buffer *) {},
         .submit =
            [](void *data, void *, const drvtrace_sqtt_stream *, size_t, uint64_t *) {
               auto &gpu = *static_cast<instant_gpu *>(data);
               const uint32_t lines = gpu.engine_size / 32 - 2;
               for (uint32_t se = 0; se < engines; se++)
                  memcpy(&gpu.trace[12 * se], &lines, sizeof(lines));
               return true;
            },
         .wait = [](void *, void *, uint64_t, uint64_t) { return DRVTRACE_SQTT_FENCE_DONE; },
      };
   }
};

// In wall time, since a stall is what the application sees. The two sides take turns.
void
save(benchmark::State &state)
{
   std::string folder = std::filesystem::temp_directory_path() / "drvtrace-bench-XXXXXX";
   if (!mkdtemp(folder.data()))
      return state.SkipWithError("cannot make a folder");
   instant_gpu gpu = {uint64_t(state.range(0)) << 20};
   setenv("DRVTRACE_DIR", folder.c_str(), true);
   setenv("RADV_THREAD_TRACE_BUFFER_SIZE", std::to_string(gpu.engine_size).c_str(), true);
   fake_driver driver(fake_chip(DRVTRACE_GFX10_3, engines));
   driver.params.winsys = gpu.winsys();
   driver.open();

   const long peak_before = peak_kib();
   std::vector<double> stalls, saves, writes;
   const auto ms_since = [](uint64_t start) { return double(drvtrace_now_ns() - start) / 1e6; };
   for ([[maybe_unused]] auto _ : state) {
      uint64_t start = drvtrace_now_ns();
      driver.request();
      drvtrace_session_submit_begin(driver.session, &driver.gpu.graphics);
      drvtrace_session_submit_end(driver.session, &driver.gpu.graphics);
      stalls.push_back(ms_since(start));
      while (driver.state() != DRVTRACE_STATE_COMPLETED)
         std::this_thread::sleep_for(std::chrono::microseconds(100));
      saves.push_back(ms_since(start));
      drvtrace_session_collect(
         driver.session, [](void *, const char *path) { unlink(path); }, nullptr);

      const std::string path = folder + "/plain";
      start = drvtrace_now_ns();
      const int fd = open(path.c_str(), O_WRONLY | O_CREAT, 0600);
      if (write(fd, gpu.trace.data(), gpu.trace.size()) != ssize_t(gpu.trace.size()))
         state.SkipWithError("cannot write");
      close(fd);
      writes.push_back(ms_since(start));
      unlink(path.c_str());
   }
   rmdir(folder.c_str());

   state.counters["stall_ms"] = median(stalls);
   state.counters["save_ms"] = median(saves);
   state.counters["plain_write_ms"] = median(writes);
   state.counters["stall_ratio"] = median(writes) / median(stalls);
   state.counters["speed_share"] = median(writes) / median(saves);
   state.counters["extra_kib"] = double(peak_kib() - peak_before);
}

BENCHMARK(save)->Arg(1)->Arg(32)->Iterations(15)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(dispatch_markers, off, false)->Arg(1000);
BENCHMARK_CAPTURE(dispatch_markers, on, true)->Arg(1000)->Arg(1'000'000);
BENCHMARK(queue_event_while_armed);
BENCHMARK(add_and_remove_pipeline)->Arg(1 << 10)->Arg(256 << 10);

} // namespace

BENCHMARK_MAIN();
