// Marks for submits and presents, and snapshots.
#include "layer/memory/memory.hpp"

namespace drvtrace::layer {
namespace {

constexpr std::string_view snapshot_label = "RmvSnapshot:";

void
note_queue(memory &self, const VkDeviceQueueInfo2 &info, VkQueue handle)
{
   for (memory::queue &queue : self.queues) {
      if (queue.family == info.queueFamilyIndex && queue.index == info.queueIndex &&
          queue.flags == info.flags)
         queue.handle = handle;
   }
}

VKAPI_ATTR void VKAPI_CALL
get_queue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *queue)
{
   memory &self = module_of<memory>(handle);
   self.next.GetDeviceQueue(handle, family, index, queue);
   note_queue(self, {.queueFamilyIndex = family, .queueIndex = index}, *queue);
}

VKAPI_ATTR void VKAPI_CALL
get_queue2(VkDevice handle, const VkDeviceQueueInfo2 *info, VkQueue *queue)
{
   memory &self = module_of<memory>(handle);
   self.next.GetDeviceQueue2(handle, info, queue);
   note_queue(self, *info, *queue);
}

template <auto Slot, typename Batch>
VKAPI_ATTR VkResult VKAPI_CALL
submit(VkQueue handle, uint32_t count, const Batch *batches, VkFence fence)
{
   const memory &self = module_of<memory>(handle);
   for (const memory::queue &queue : self.queues) {
      if (count && queue.handle == handle)
         drvtrace_memory_log_mark(self.tracer, queue.submit_mark);
   }
   return (self.next.*Slot)(handle, count, batches, fence);
}

VKAPI_ATTR VkResult VKAPI_CALL
present(VkQueue handle, const VkPresentInfoKHR *info)
{
   const memory &self = module_of<memory>(handle);
   drvtrace_memory_log_mark(self.tracer, DRVTRACE_MARK_PRESENT);
   return self.next.QueuePresentKHR(handle, info);
}

VKAPI_ATTR void VKAPI_CALL
insert_label(VkQueue handle, const VkDebugUtilsLabelEXT *label)
{
   const memory &self = module_of<memory>(handle);
   if (label->pLabelName && std::string_view(label->pLabelName).starts_with(snapshot_label))
      drvtrace_memory_log_snapshot(self.tracer, label->pLabelName + snapshot_label.size());
   self.next.QueueInsertDebugUtilsLabelEXT(handle, label);
}

} // namespace

void
hook_queues(memory &self, const VkDeviceCreateInfo &info)
{
   const auto get_families = GET(self.owner.parent, GetPhysicalDeviceQueueFamilyProperties);
   uint32_t family_count = 0;
   get_families(self.owner.physical, &family_count, nullptr);
   std::vector<VkQueueFamilyProperties> families(family_count);
   get_families(self.owner.physical, &family_count, families.data());

   const std::span requests(info.pQueueCreateInfos, info.queueCreateInfoCount);
   size_t total = 0;
   for (const VkDeviceQueueCreateInfo &request : requests)
      total += request.queueCount;
   self.queues = std::vector<memory::queue>(total);
   auto queue = self.queues.begin();
   for (const VkDeviceQueueCreateInfo &request : requests) {
      const VkQueueFlags can = families.at(request.queueFamilyIndex).queueFlags;
      for (uint32_t index = 0; index < request.queueCount; index++, ++queue) {
         queue->family = request.queueFamilyIndex;
         queue->index = index;
         queue->flags = request.flags;
         if (!(can & VK_QUEUE_GRAPHICS_BIT))
            queue->submit_mark = can & VK_QUEUE_COMPUTE_BIT ? DRVTRACE_MARK_SUBMIT_COMPUTE
                                                            : DRVTRACE_MARK_SUBMIT_COPY;
      }
   }

   device_dispatch &top = self.owner.top;
   hook(top.GetDeviceQueue, get_queue);
   hook(top.GetDeviceQueue2, get_queue2);
   hook(top.QueueSubmit, submit<&device_dispatch::QueueSubmit>);
   hook(top.QueueSubmit2, submit<&device_dispatch::QueueSubmit2>);
   hook(top.QueuePresentKHR, present);
   hook(top.QueueInsertDebugUtilsLabelEXT, insert_label);
}

} // namespace drvtrace::layer
