// Marks for submits and presents, snapshots, and sparse binds.
#include "layer/memory/memory.hpp"
#include "util/log.hpp"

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

uint64_t
backing_of(VkDeviceMemory allocation)
{
   return allocation ? key_of(VK_OBJECT_TYPE_DEVICE_MEMORY, allocation) : 0;
}

void
log_sparse(memory &self, uint64_t resource, std::span<const VkSparseMemoryBind> binds)
{
   for (const VkSparseMemoryBind &bind : binds)
      self.sparse.bind(self.tracer, resource, bind.flags, bind.resourceOffset, bind.size,
                       backing_of(bind.memory));
}

// Each row of an image is a space, which is exact for boxes that start at the same y and z.
void
log_sparse(memory &self, uint64_t resource, std::span<const VkSparseImageMemoryBind> binds)
{
   for (const VkSparseImageMemoryBind &bind : binds) {
      const VkImageSubresource &part = bind.subresource;
      const uint32_t row[] = {part.aspectMask, part.mipLevel, part.arrayLayer,
                              uint32_t(bind.offset.y), uint32_t(bind.offset.z)};
      const uint64_t space =
         std::hash<std::string_view>()({reinterpret_cast<const char *>(row), sizeof(row)});
      self.sparse.bind(self.tracer, resource, space, bind.offset.x, bind.extent.width,
                       backing_of(bind.memory));
   }
}

VKAPI_ATTR VkResult VKAPI_CALL
bind_sparse(VkQueue handle, uint32_t count, const VkBindSparseInfo *batches, VkFence fence)
{
   memory &self = module_of<memory>(handle);
   // First, since another thread may destroy the resources as soon as the fence signals.
   guarded([&] {
      for (const VkBindSparseInfo &batch : std::span(batches, count)) {
         for (const auto &each : std::span(batch.pBufferBinds, batch.bufferBindCount))
            log_sparse(self, key_of(VK_OBJECT_TYPE_BUFFER, each.buffer),
                       {each.pBinds, each.bindCount});
         for (const auto &each : std::span(batch.pImageOpaqueBinds, batch.imageOpaqueBindCount))
            log_sparse(self, key_of(VK_OBJECT_TYPE_IMAGE, each.image),
                       {each.pBinds, each.bindCount});
         for (const auto &each : std::span(batch.pImageBinds, batch.imageBindCount))
            log_sparse(self, key_of(VK_OBJECT_TYPE_IMAGE, each.image),
                       {each.pBinds, each.bindCount});
      }
   });
   return self.next.QueueBindSparse(handle, count, batches, fence);
}

} // namespace

void
sparse_residency::release(drvtrace_memory *tracer, backing &memory)
{
   if (!--memory.ranges && memory.allocation)
      drvtrace_memory_log_residency(tracer, memory.allocation, false);
}

void
sparse_residency::bind(drvtrace_memory *tracer, uint64_t resource, uint64_t space, uint64_t offset,
                       uint64_t size, uint64_t allocation)
{
   const std::lock_guard lock(mutex);
   in_use = true;
   std::shared_ptr<backing> memory;
   if (allocation) {
      std::shared_ptr<backing> &known = backings[allocation];
      memory = known = known ? known : std::make_shared<backing>(backing{allocation, 0});
      if (!memory->ranges++)
         drvtrace_memory_log_residency(tracer, allocation, true);
   }

   // Splits the range that holds `at`, and returns the first that starts there or later.
   const auto split = [&](uint64_t at) {
      const auto after = ranges.lower_bound({resource, space, at});
      if (after == ranges.begin())
         return after;
      auto &[start, before] = *std::prev(after);
      if (start < place{resource, space, 0} || before.end <= at)
         return after;
      const auto rest = ranges.emplace_hint(after, place{resource, space, at}, before);
      before.end = at;
      before.memory->ranges++;
      return rest;
   };
   const auto last = split(offset + size);
   for (auto old = split(offset); old != last; old = ranges.erase(old))
      release(tracer, *old->second.memory);
   if (memory)
      ranges.emplace(place{resource, space, offset}, range{offset + size, memory});
}

void
sparse_residency::unbind_all(drvtrace_memory *tracer, uint64_t resource)
{
   const std::lock_guard lock(mutex);
   for (auto old = ranges.lower_bound({resource, 0, 0});
        old != ranges.end() && std::get<0>(old->first) == resource; old = ranges.erase(old))
      release(tracer, *old->second.memory);
}

void
sparse_residency::forget_allocation(uint64_t allocation)
{
   if (!in_use)
      return;
   const std::lock_guard lock(mutex);
   if (const auto known = backings.extract(allocation))
      known.mapped()->allocation = 0;
}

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
   hook(top.QueueBindSparse, bind_sparse);
   hook(top.QueueInsertDebugUtilsLabelEXT, insert_label);
}

} // namespace drvtrace::layer
