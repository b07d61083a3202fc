#pragma once

#include "common/vulkan/submission.hpp"

#include <span>

namespace drvtrace::vulkan {

// One command buffer of a batch: a seam of ours, or else the application's at `index`.
struct batch_entry {
   VkCommandBuffer seam;
   uint32_t index;
};

// Adds the events of a batch to `work`, records the seams that its buffers need, and returns the
// order in which to submit them all. Empty if the batch can go as it is.
std::vector<batch_entry> sew_batch(drvtrace_vk_timer &timer, submission &work,
                                   std::span<const VkCommandBuffer> buffers);

// For a batch that can have no seam inside it: adds its events, untimed.
void pass_over_batch(drvtrace_vk_timer &timer, submission &work,
                     std::span<const VkCommandBuffer> buffers, const char *reason);

// A seam, for a batch of its own, that only resets the buffers' queries. Null if they have none.
VkCommandBuffer reset_batch(drvtrace_vk_timer &timer, submission &work,
                            std::span<const VkCommandBuffer> buffers);

} // namespace drvtrace::vulkan
