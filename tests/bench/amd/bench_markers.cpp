// What markers add to a vkCmdDispatch on RADV: its own, and ours beside an untraced device's. Ours
// go to a stream of their own, which like RADV's is kept from one recording to the next.
#include "fake_driver.hpp"
#include "util/clock.hpp"
#include "vulkan_app.hpp"

#include <algorithm>
#include <benchmark/benchmark.h>
#include <cstdio>

namespace {

constexpr int turns = 201;

struct radv {
   vulkan_app app;
   VkCommandBuffer cmd = app.allocate();
   PFN_vkCmdDispatch dispatch = VK_DEVICE_PROC(app, vkCmdDispatch);

   template <typename Record>
   double time_each(uint32_t count, Record record)
   {
      app.bind_compute(app.begin(cmd));
      const uint64_t start = drvtrace::clock_ns(CLOCK_THREAD_CPUTIME_ID);
      for (uint32_t i = 1; i <= count; i++)
         record(i);
      const uint64_t end = drvtrace::clock_ns(CLOCK_THREAD_CPUTIME_ID);
      vkEndCommandBuffer(cmd);
      return double(end - start) / count;
   }

   double time_dispatch(uint32_t count)
   {
      return time_each(count, [&](uint32_t x) { dispatch(cmd, x, 2, 3); });
   }
};

// As a driver's: it lives in memory, and is checked for room before each marker.
struct command_stream {
   std::vector<uint32_t> dwords;
   size_t used = 0;

   template <typename Mark>
   void emit(Mark mark)
   {
      benchmark::DoNotOptimize(this);
      if (dwords.size() - used < DRVTRACE_SQTT_MARKER_DWORDS) [[unlikely]]
         dwords.resize(2 * used + DRVTRACE_SQTT_MARKER_DWORDS);
      used = mark(&dwords[used]) - dwords.data();
   }
};

double
time_with_our_markers(radv &bare, drvtrace_sqtt *sqtt, uint32_t count, command_stream &stream)
{
   constexpr drvtrace_sqtt_api api = DRVTRACE_SQTT_API_DISPATCH;
   drvtrace_sqtt_markers markers;
   drvtrace_sqtt_markers_init(&markers, sqtt, DRVTRACE_SQTT_QUEUE_GRAPHICS);
   stream.used = 0;
   return bare.time_each(count, [&](uint32_t x) {
      stream.emit([&](uint32_t *cs) { return drvtrace_sqtt_mark_api_begin(&markers, cs, api); });
      stream.emit([&](uint32_t *cs) {
         return drvtrace_sqtt_mark_dispatch(&markers, cs, DRVTRACE_SQTT_EVENT_DISPATCH, x, 2, 3);
      });
      bare.dispatch(bare.cmd, x, 2, 3);
      stream.emit([&](uint32_t *cs) { return drvtrace_sqtt_mark_event_end(&markers, cs, false); });
      stream.emit([&](uint32_t *cs) { return drvtrace_sqtt_mark_api_end(&markers, cs, api); });
   });
}

double
median(std::vector<double> values)
{
   std::ranges::nth_element(values, values.begin() + turns / 2);
   return values[turns / 2];
}

} // namespace

int
main()
{
   unsetenv("MESA_VK_TRACE");
   radv bare;
   setenv("MESA_VK_TRACE", "rgp", true);
   radv traced;
   fake_driver ours;
   ours.open();

   // RADV regrows a much longer stream for each recording, which any markers in it would pay for.
   for (const uint32_t count : {100, 1000}) {
      command_stream stream;
      std::vector<double> alone, radv_adds, we_add;
      for (int turn = 0; turn < turns; turn++) {
         // Each side twice, so that it finds the caches as it left them.
         const auto warm = [](auto time) { return time(), time(); };
         alone.push_back(warm([&] { return bare.time_dispatch(count); }));
         radv_adds.push_back(warm([&] { return traced.time_dispatch(count); }) - alone.back());
         we_add.push_back(
            warm([&] { return time_with_our_markers(bare, ours.sqtt, count, stream); }) -
            alone.back());
      }
      printf("%5u dispatches of %.1f ns: RADV's markers add %.1f, ours %.1f (%.1fx)\n", count,
             median(alone), median(radv_adds), median(we_add), median(radv_adds) / median(we_add));
   }
}
