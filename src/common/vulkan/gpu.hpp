#pragma once

#include "drvtrace/vulkan_timer.h"

#include <vector>

// clang-format off
#define DRVTRACE_GPU_COMMANDS(X) \
   X(AllocateCommandBuffers) X(AllocateMemory) X(BeginCommandBuffer) \
   X(BindBufferMemory) X(CmdCopyQueryPoolResults) X(CmdPipelineBarrier) \
   X(CmdResetQueryPool) X(CmdWriteTimestamp) X(CreateBuffer) \
   X(CreateCommandPool) X(CreateFence) X(CreateQueryPool) \
   X(DestroyBuffer) X(DestroyCommandPool) X(DestroyFence) \
   X(DestroyQueryPool) X(EndCommandBuffer) X(FreeMemory) \
   X(GetBufferMemoryRequirements) X(GetFenceStatus) X(GetQueryPoolResults) \
   X(MapMemory) X(QueueSubmit) X(ResetCommandPool) \
   X(ResetFences)
// clang-format on

namespace drvtrace::vulkan {

struct queue_family {
   uint32_t valid_bits = 0;
   // Only graphics and compute families can reset queries and copy their results.
   bool uses_host = false;
   // Why nothing on it can be timed, if so.
   const char *untimed = nullptr;
   uint32_t queue_count = 0;
};

// The device as the timer sees it: its entry points and what its queues can do.
struct gpu {
   explicit gpu(const drvtrace_vk_timer_params &params);

   const queue_family &family(uint32_t index) const;
   bool sample_clock(uint64_t &ticks) const;

   VkDevice device;
   double period_ns;
   VkPhysicalDeviceMemoryProperties memory;
   std::vector<queue_family> families;

#define X(name) PFN_vk##name name;
   DRVTRACE_GPU_COMMANDS(X)
#undef X
   PFN_vkResetQueryPool ResetQueryPool = nullptr;
   PFN_vkGetCalibratedTimestampsEXT GetCalibratedTimestamps = nullptr;
   decltype(drvtrace_vk_timer_params::set_loader_data) set_loader_data;
};

// Throws if `result` is a failure to do `what`.
void check(VkResult result, const char *what);

template <typename Handle>
uint64_t
handle_bits(Handle handle)
{
   if constexpr (std::is_pointer_v<Handle>)
      return reinterpret_cast<uintptr_t>(handle);
   else
      return handle;
}

} // namespace drvtrace::vulkan
