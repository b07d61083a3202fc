// Follows sparse binds, to tell which allocations are resident.
#include "layer/memory/memory.hpp"
#include "util/log.hpp"

#include <algorithm>

namespace drvtrace::layer {
namespace {

uint64_t
backing_of(VkDeviceMemory allocation)
{
   return allocation ? key_of(VK_OBJECT_TYPE_DEVICE_MEMORY, allocation) : 0;
}

void
log_ranges(memory &self, uint64_t resource, std::span<const VkSparseMemoryBind> binds)
{
   for (const VkSparseMemoryBind &bind : binds)
      self.sparse.bind(self.tracer, resource, {0, bind.flags}, bind.resourceOffset, bind.size,
                       backing_of(bind.memory));
}

// Each row of tiles is a space, so that boxes of any shape replace each other exactly.
void
log_tiles(memory &self, const VkSparseImageMemoryBindInfo &info)
{
   uint32_t count = 0;
   self.next.GetImageSparseMemoryRequirements(self.owner.handle, info.image, &count, nullptr);
   std::vector<VkSparseImageMemoryRequirements> layouts(count);
   self.next.GetImageSparseMemoryRequirements(self.owner.handle, info.image, &count,
                                              layouts.data());

   for (const VkSparseImageMemoryBind &box : std::span(info.pBinds, info.bindCount)) {
      const auto layout = std::ranges::find_if(layouts, [&](const auto &each) {
         return each.formatProperties.aspectMask & box.subresource.aspectMask;
      });
      if (layout == layouts.end())
         continue;
      const VkExtent3D tile = layout->formatProperties.imageGranularity;
      for (uint32_t z = 0; z < box.extent.depth; z += std::max(tile.depth, 1u)) {
         for (uint32_t y = 0; y < box.extent.height; y += std::max(tile.height, 1u)) {
            const sparse_residency::space row = {
               layout->formatProperties.aspectMask, box.subresource.mipLevel,
               box.subresource.arrayLayer, box.offset.y + y, box.offset.z + z};
            self.sparse.bind(self.tracer, key_of(VK_OBJECT_TYPE_IMAGE, info.image), row,
                             box.offset.x, box.extent.width, backing_of(box.memory));
         }
      }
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
            log_ranges(self, key_of(VK_OBJECT_TYPE_BUFFER, each.buffer),
                       {each.pBinds, each.bindCount});
         for (const auto &each : std::span(batch.pImageOpaqueBinds, batch.imageOpaqueBindCount))
            log_ranges(self, key_of(VK_OBJECT_TYPE_IMAGE, each.image),
                       {each.pBinds, each.bindCount});
         for (const auto &each : std::span(batch.pImageBinds, batch.imageBindCount))
            log_tiles(self, each);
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
sparse_residency::bind(drvtrace_memory *tracer, uint64_t resource, const space &within,
                       uint64_t offset, uint64_t size, uint64_t allocation)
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
      const auto after = ranges.lower_bound({resource, within, at});
      if (after == ranges.begin())
         return after;
      auto &[start, before] = *std::prev(after);
      if (start < place{resource, within, 0} || before.end <= at)
         return after;
      const auto rest = ranges.emplace_hint(after, place{resource, within, at}, before);
      before.end = at;
      before.memory->ranges++;
      return rest;
   };
   const auto last = split(offset + size);
   for (auto old = split(offset); old != last; old = ranges.erase(old))
      release(tracer, *old->second.memory);
   if (memory)
      ranges.emplace(place{resource, within, offset}, range{offset + size, memory});
}

void
sparse_residency::unbind_all(drvtrace_memory *tracer, uint64_t resource)
{
   const std::lock_guard lock(mutex);
   for (auto old = ranges.lower_bound({resource, {}, 0});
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
hook_sparse(device_dispatch &top)
{
   hook(top.QueueBindSparse, bind_sparse);
}

} // namespace drvtrace::layer
