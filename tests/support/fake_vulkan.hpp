// A Vulkan device with just what the timer uses. It runs each submit at once, on a clock that only
// work advances, and notes each breach of the rules for queries.
#pragma once

#include <drvtrace/vulkan_timer.h>

#include <functional>
#include <string>
#include <vector>

namespace fake_vulkan {

enum family : uint32_t {
   graphics,
   transfer_only,
};

// What a queue knows while it runs a batch.
struct machine {
   uint64_t ticks = 1'000'000;
   uint32_t views = 1;
   bool in_pass = false;
   bool only_secondaries = false;
   bool suspended = false;
   bool is_protected = false;
   unsigned depth = 0; // of secondaries
   uint32_t family = graphics;
};

struct command_buffer {
   std::vector<std::function<void(machine &)>> commands;

   VkCommandBuffer handle() { return reinterpret_cast<VkCommandBuffer>(this); }
};

struct queue {
   machine state;

   VkQueue handle() { return reinterpret_cast<VkQueue>(this); }
};

drvtrace_vk_timer_params timer_params();

VKAPI_ATTR VkResult VKAPI_CALL submit(VkQueue on, uint32_t count, const VkSubmitInfo *batches,
                                      VkFence fence);
VKAPI_ATTR void VKAPI_CALL execute(VkCommandBuffer cmd, uint32_t count,
                                   const VkCommandBuffer *secondaries);

extern std::vector<std::string> breaches;
extern long live_objects;
// Called before each command that may fail; true makes it fail.
extern bool (*refuses)();

} // namespace fake_vulkan
