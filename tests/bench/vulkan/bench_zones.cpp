// Zones over stub Vulkan calls, during a capture. Each iteration is one zone, in buffers of the
// given size; "frame" adds that zone's share of the submit and of collect.
#include "fake_vulkan.hpp"

#include <benchmark/benchmark.h>
#include <drvtrace/zone.hpp>

#include <cstring>
#include <filesystem>

namespace {

PFN_vkVoidFunction
with_stubs(VkDevice device, const char *name)
{
   static constexpr PFN_vkVoidFunction nothing = [] {};
   return strncmp(name, "vkCmd", 5) ? fake_vulkan::timer_params().get_device_proc_addr(device, name)
                                    : nothing;
}

fake_vulkan::queue queue;
drvtrace::zone_context *zones;

void
record(VkCommandBuffer cmd, int64_t count)
{
   zones->begin(cmd);
   for (int64_t i = 0; i < count; i++) {
      DRVTRACE_ZONE(*zones, cmd, "zone");
   }
}

void
zone(benchmark::State &state)
{
   fake_vulkan::command_buffer cmd;
   while (state.KeepRunningBatch(state.range()))
      record(cmd.handle(), state.range());
   zones->forget(cmd.handle());
}

void
frame(benchmark::State &state)
{
   fake_vulkan::command_buffer cmd;
   VkCommandBuffer handle = cmd.handle();
   const VkSubmitInfo info = {.commandBufferCount = 1, .pCommandBuffers = &handle};
   while (state.KeepRunningBatch(state.range())) {
      record(handle, state.range());
      zones->submit(queue.handle(), 1, &info, VK_NULL_HANDLE);
      zones->collect();
   }
   zones->forget(handle);
}

BENCHMARK(zone)->Arg(10)->Arg(1000)->Arg(100'000)->Threads(1)->Threads(2);
BENCHMARK(frame)->Arg(10)->Iterations(50'000);
BENCHMARK(frame)->Arg(1000)->Arg(100'000)->Iterations(1'000'000);

} // namespace

int
main(int argc, char **argv)
{
   char folder[] = "/tmp/drvtrace-bench-XXXXXX";
   if (!mkdtemp(folder))
      return 1;
   setenv("DRVTRACE_DIR", folder, true);
   setenv("MESA_VK_TRACE", "perfetto", true);
   benchmark::Initialize(&argc, argv);
   {
      drvtrace_vk_timer_params params = fake_vulkan::timer_params();
      params.get_device_proc_addr = with_stubs;
      drvtrace::zone_context context(params, {{queue.handle(), fake_vulkan::graphics}});
      zones = &context;
      benchmark::RunSpecifiedBenchmarks();
   }
   std::filesystem::remove_all(folder);
}
