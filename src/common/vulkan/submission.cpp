#include "common/vulkan/submission.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace drvtrace::vulkan {

submission::~submission()
{
   release();
   store.vk.DestroyFence(store.vk.device, fence, nullptr);
   store.vk.DestroyCommandPool(store.vk.device, pool, nullptr);
}

void
submission::release() noexcept
{
   executions.clear();
   if (!results.empty())
      store.give_back(results);
   results.clear();
   executions_copied = results_expected = results_copied = 0;
   times = {};
}

void
submission::reuse()
{
   release();
   events.clear();
   failure = nullptr;
   awaited = sent = false;
   rewind();
}

void
submission::rewind()
{
   const gpu &vk = store.vk;
   if (seams_used)
      check(vk.ResetCommandPool(vk.device, pool, 0), "a command pool's reset");
   seams_used = 0;
   if (fence_armed)
      check(vk.ResetFences(vk.device, 1, &fence), "a fence's reset");
   fence_armed = false;
}

VkCommandBuffer
submission::begin_seam()
{
   const gpu &vk = store.vk;
   if (!fence) {
      const VkFenceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
      VkFence created;
      check(vk.CreateFence(vk.device, &info, nullptr, &created), "a fence");
      fence = created;
   }
   if (!pool) {
      const VkCommandPoolCreateInfo info = {
         .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
         .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
         .queueFamilyIndex = family,
      };
      VkCommandPool created;
      check(vk.CreateCommandPool(vk.device, &info, nullptr, &created), "a command pool");
      pool = created;
   }
   if (seams_used == seams.size()) {
      const VkCommandBufferAllocateInfo info = {
         .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
         .commandPool = pool,
         .commandBufferCount = 1,
      };
      VkCommandBuffer created;
      check(vk.AllocateCommandBuffers(vk.device, &info, &created), "a command buffer");
      if (vk.set_loader_data)
         check(vk.set_loader_data(vk.device, created), "a command buffer");
      seams.push_back(created);
   }

   const VkCommandBufferBeginInfo begin = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT,
   };
   VkCommandBuffer seam = seams[seams_used++];
   check(vk.BeginCommandBuffer(seam, &begin), "a command buffer");
   return seam;
}

void
submission::reset(const std::shared_ptr<query_list> &queries, VkCommandBuffer seam,
                  bool keep_results)
{
   execution &entry = executions.emplace_back(execution{queries, keep_results});
   if (store.vk.family(family).uses_host) {
      if (keep_results)
         entry.on_host = std::make_shared<std::vector<uint64_t>>(queries->size());
      queries->reset_on_host(entry.on_host);
   } else {
      queries->record_reset(seam);
   }
}

uint32_t
submission::expect(const std::shared_ptr<query_list> &queries, VkCommandBuffer seam)
{
   reset(queries, seam, true);
   return std::exchange(results_expected, results_expected + queries->size());
}

void
submission::copy_results(VkCommandBuffer seam)
{
   const gpu &vk = store.vk;
   if (vk.family(family).uses_host)
      return;

   const size_t blocks = (results_expected + result_block::size - 1) / result_block::size;
   results.reserve(std::bit_ceil(blocks));
   while (results.size() < blocks)
      results.push_back(store.take_results());

   for (; executions_copied < executions.size(); executions_copied++) {
      const execution &entry = executions[executions_copied];
      if (!entry.keep_results)
         continue;
      for (query_range range : entry.queries->reads()) {
         while (range.count) {
            const result_block &block = results[results_copied / result_block::size];
            const uint32_t slot = results_copied % result_block::size;
            const uint32_t count = std::min(range.count, result_block::size - slot);
            vk.CmdCopyQueryPoolResults(seam, range.pool, range.first, count, block.buffer,
                                       block.offset + slot * sizeof(uint64_t), sizeof(uint64_t),
                                       VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
            range.first += count;
            range.count -= count;
            results_copied += count;
         }
      }
   }

   // A fence alone does not make the device's writes visible to the host.
   const VkMemoryBarrier to_host = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_HOST_READ_BIT,
   };
   vk.CmdPipelineBarrier(seam, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &to_host, 0, nullptr, 0, nullptr);
}

VkFence
submission::arm_fence()
{
   fence_armed = true;
   return fence;
}

VkResult
submission::status() const
{
   return fence_armed ? store.vk.GetFenceStatus(store.vk.device, fence) : VK_SUCCESS;
}

bool
submission::read_results()
{
   times.reserve(results_expected);
   for (const execution &entry : executions) {
      if (entry.on_host) {
         entry.queries->read_on_host(entry.on_host);
         times.insert(times.end(), entry.on_host->begin(), entry.on_host->end());
      }
   }
   for (const result_block &block : results) {
      const size_t count = std::min<size_t>(results_copied - times.size(), result_block::size);
      times.insert(times.end(), block.values, block.values + count);
   }
   return times.size() == results_expected;
}

} // namespace drvtrace::vulkan
