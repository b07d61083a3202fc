// The two forms of a submit's batches, with seams added to a copy.
#pragma once

#include "common/vulkan/seams.hpp"
#include "util/structure_chain.hpp"

#include <forward_list>

namespace drvtrace::vulkan {

template <typename SubmitInfo>
class batch_copies;

template <>
class batch_copies<VkSubmitInfo2> {
public:
   static std::vector<VkCommandBuffer> buffers_of(const VkSubmitInfo2 &batch)
   {
      std::vector<VkCommandBuffer> buffers(batch.commandBufferInfoCount);
      for (size_t i = 0; i < buffers.size(); i++)
         buffers[i] = batch.pCommandBufferInfos[i].commandBuffer;
      return buffers;
   }
   static bool is_protected(const VkSubmitInfo2 &batch)
   {
      return batch.flags & VK_SUBMIT_PROTECTED_BIT;
   }
   static bool can_grow(const VkSubmitInfo2 &) { return true; }
   static constexpr VkSubmitInfo2 empty = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2};

   void add(VkSubmitInfo2 batch, std::span<const batch_entry> order)
   {
      if (!order.empty()) {
         auto &infos = lists.emplace_front();
         infos.reserve(order.size());
         for (const batch_entry &entry : order) {
            const VkCommandBufferSubmitInfo seam = {
               .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
               .commandBuffer = entry.seam,
            };
            infos.push_back(entry.seam ? seam : batch.pCommandBufferInfos[entry.index]);
         }
         batch.commandBufferInfoCount = infos.size();
         batch.pCommandBufferInfos = infos.data();
      }
      batches.push_back(batch);
   }

   std::vector<VkSubmitInfo2> batches;

private:
   std::forward_list<std::vector<VkCommandBufferSubmitInfo>> lists;
};

template <>
class batch_copies<VkSubmitInfo> {
public:
   static std::span<const VkCommandBuffer> buffers_of(const VkSubmitInfo &batch)
   {
      return {batch.pCommandBuffers, batch.commandBufferCount};
   }
   static bool is_protected(const VkSubmitInfo &batch)
   {
      const auto *info = find_structure<VkProtectedSubmitInfo>(
         batch.pNext, VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO);
      return info && info->protectedSubmit;
   }
   // A device mask for each buffer has to grow with them.
   static bool can_grow(const VkSubmitInfo &batch)
   {
      return chain_copy::can_reach(batch.pNext, group_type, size_of);
   }
   static constexpr VkSubmitInfo empty = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO};

   void add(VkSubmitInfo batch, std::span<const batch_entry> order)
   {
      if (!order.empty()) {
         storage &kept = lists.emplace_front();
         auto *group = kept.chain.edit<VkDeviceGroupSubmitInfo>(batch.pNext, group_type, size_of);
         kept.buffers.reserve(order.size());
         for (const batch_entry &entry : order) {
            kept.buffers.push_back(entry.seam ? entry.seam : batch.pCommandBuffers[entry.index]);
            if (group)
               kept.masks.push_back(entry.seam ? 1 : group->pCommandBufferDeviceMasks[entry.index]);
         }
         batch.commandBufferCount = kept.buffers.size();
         batch.pCommandBuffers = kept.buffers.data();
         if (group) {
            group->commandBufferCount = kept.masks.size();
            group->pCommandBufferDeviceMasks = kept.masks.data();
         }
      }
      batches.push_back(batch);
   }

   std::vector<VkSubmitInfo> batches;

private:
   static constexpr VkStructureType group_type = VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO;

   static size_t size_of(int type)
   {
      switch (type) {
      case group_type:
         return sizeof(VkDeviceGroupSubmitInfo);
      case VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO:
         return sizeof(VkProtectedSubmitInfo);
      case VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO:
         return sizeof(VkTimelineSemaphoreSubmitInfo);
      case VK_STRUCTURE_TYPE_PERFORMANCE_QUERY_SUBMIT_INFO_KHR:
         return sizeof(VkPerformanceQuerySubmitInfoKHR);
      default:
         return 0;
      }
   }

   struct storage {
      std::vector<VkCommandBuffer> buffers;
      std::vector<uint32_t> masks;
      chain_copy chain;
   };
   std::forward_list<storage> lists;
};

} // namespace drvtrace::vulkan
