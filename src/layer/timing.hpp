#pragma once

#include "drvtrace/vulkan_timer.h"
#include "layer/device_request.hpp"

#include <shared_mutex>
#include <unordered_map>
#include <unordered_set>

namespace drvtrace::layer {

// Reports command buffers to the timer. timing.cpp follows objects, and timing_commands.cpp and the
// generated hooks follow what is recorded.
struct timing : module {
   static constexpr module_slot slot = timing_slot;
   using module::module;

   struct extras {
      bool calibrated_timestamps = false;
      bool host_query_reset = false;
   };
   static extras request_extras(device_request &request);
   static void stack(device &owner, const VkDeviceCreateInfo &info, const extras &granted);

   // Empty unless it is a multiview pass.
   std::vector<uint32_t> view_masks_of(VkRenderPass render_pass) const;

   struct command_pool {
      uint32_t family;
      bool is_protected;
      std::unordered_set<VkCommandBuffer> buffers;
   };

   drvtrace_vk_timer *timer = nullptr;
   drvtrace_vk_reporting reporting = DRVTRACE_VK_REPORTS_ALL_BUT_DRAWS;
   bool has_dynamic_rendering = false;
   // We failed to note something, so no place is known to be safe for a timestamp.
   std::atomic<bool> confused = false;

   mutable std::shared_mutex mutex;
   std::unordered_map<VkCommandPool, command_pool> pools;
   std::unordered_map<VkCommandBuffer, drvtrace_vk_recording_params> buffers;
   std::unordered_map<VkRenderPass, std::vector<uint32_t>> view_masks;
   std::atomic<bool> has_multiview = false;
};

void hook_recording(device_dispatch &table, bool each_command);
void hook_work_outside_passes(device_dispatch &table);
void hook_each_command(device_dispatch &table);

} // namespace drvtrace::layer
