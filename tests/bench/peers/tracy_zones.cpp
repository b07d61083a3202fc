// The same rows as bench_zones, for Tracy's own zones, with no reader. Tracy's client announces
// itself on the network, so run this in a network namespace.
#include <vulkan/vulkan.h>

#define TRACY_ENABLE
#define TRACY_VK_USE_SYMBOL_TABLE
#include <benchmark/benchmark.h>
#include <tracy/TracyVulkan.hpp>

namespace {

VkResult
all_available(VkDevice, VkQueryPool, uint32_t, uint32_t, size_t size, void *results, VkDeviceSize,
              VkQueryResultFlags)
{
   memset(results, 1, size);
   return VK_SUCCESS;
}

template <typename Owner>
PFN_vkVoidFunction
stub(Owner, const char *name)
{
   return strcmp(name, "vkGetQueryPoolResults") == 0
             ? reinterpret_cast<PFN_vkVoidFunction>(all_available)
             : reinterpret_cast<PFN_vkVoidFunction>(+[] { return VK_SUCCESS; });
}

TracyVkCtx
context()
{
   static TracyVkCtx shared =
      TracyVkContext(nullptr, nullptr, nullptr, nullptr, nullptr, stub<VkInstance>, stub<VkDevice>);
   return shared;
}

void
record(int64_t count)
{
   TracyVkCtx zones = context();
   for (int64_t i = 0; i < count; i++) {
      TracyVkZone(zones, nullptr, "zone");
   }
}

void
tracy_zone(benchmark::State &state)
{
   while (state.KeepRunningBatch(state.range()))
      record(state.range());
}

void
tracy_frame(benchmark::State &state)
{
   while (state.KeepRunningBatch(state.range())) {
      record(state.range());
      TracyVkCollect(context(), nullptr);
   }
}

// With no reader the queue only grows, so the counts are fixed.
BENCHMARK(tracy_frame)->Arg(10)->Arg(1000)->Iterations(500'000);
BENCHMARK(tracy_zone)->Arg(1000)->Threads(1)->Threads(2)->Iterations(500'000);

} // namespace

BENCHMARK_MAIN();
