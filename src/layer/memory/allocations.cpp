// Stacks the module, and follows VkDeviceMemory.
#include "layer/memory/memory.hpp"

namespace drvtrace::layer {
namespace {

// VkMemoryMapInfo and VkMemoryUnmapInfo start alike. Older headers lack them.
struct map_info {
   VkStructureType type;
   const void *next;
   VkFlags flags;
   VkDeviceMemory memory;
};

bool
is_imported(const VkMemoryAllocateInfo &info)
{
   const auto *descriptor = find_structure<VkImportMemoryFdInfoKHR>(
      info.pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);
   const auto *pointer = find_structure<VkImportMemoryHostPointerInfoEXT>(
      info.pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
   return (descriptor && descriptor->handleType) || (pointer && pointer->handleType);
}

VKAPI_ATTR VkResult VKAPI_CALL
allocate_memory(VkDevice handle, const VkMemoryAllocateInfo *info,
                const VkAllocationCallbacks *allocator, VkDeviceMemory *allocated)
{
   const memory &self = module_of<memory>(handle);
   driver_call call(self.owner, true);
   const VkResult result = self.next.AllocateMemory(handle, info, allocator, allocated);
   if (result == VK_SUCCESS) {
      const uint32_t heap =
         self.properties.memoryTypes[info->memoryTypeIndex % VK_MAX_MEMORY_TYPES].heapIndex;
      const drvtrace_resource_info resource = {key_of(VK_OBJECT_TYPE_DEVICE_MEMORY, *allocated),
                                               info->allocationSize, DRVTRACE_RESOURCE_HEAP};
      const drvtrace_allocation_info allocation = {.address = call.address,
                                                   .heap = drvtrace_vk_heap(&self.properties, heap),
                                                   .imported = is_imported(*info)};
      drvtrace_memory_log_dedicated(self.tracer, &resource, &allocation);
   } else if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY ||
              result == VK_ERROR_TOO_MANY_OBJECTS) {
      drvtrace_memory_log_failure(self.tracer, info->allocationSize);
   }
   return result;
}

VkResult
log_map(const memory &self, VkDeviceMemory allocation, bool mapped, VkResult result = VK_SUCCESS)
{
   if (result == VK_SUCCESS)
      drvtrace_memory_log_cpu_map(self.tracer, key_of(VK_OBJECT_TYPE_DEVICE_MEMORY, allocation),
                                  mapped);
   return result;
}

VKAPI_ATTR VkResult VKAPI_CALL
map_memory(VkDevice handle, VkDeviceMemory allocation, VkDeviceSize offset, VkDeviceSize size,
           VkMemoryMapFlags flags, void **data)
{
   const memory &self = module_of<memory>(handle);
   return log_map(self, allocation, true,
                  self.next.MapMemory(handle, allocation, offset, size, flags, data));
}

VKAPI_ATTR void VKAPI_CALL
unmap_memory(VkDevice handle, VkDeviceMemory allocation)
{
   const memory &self = module_of<memory>(handle);
   log_map(self, allocation, false);
   self.next.UnmapMemory(handle, allocation);
}

// The table has one type for all commands that are newer than the headers.
template <typename To, typename From>
To
function_cast(From function)
{
   return reinterpret_cast<To>(reinterpret_cast<PFN_vkVoidFunction>(function));
}

template <auto Slot, bool Mapped, typename... Args>
VKAPI_ATTR VkResult VKAPI_CALL
change_mapping(VkDevice handle, const map_info *info, Args... args)
{
   const memory &self = module_of<memory>(handle);
   const auto next =
      function_cast<decltype(&change_mapping<Slot, Mapped, Args...>)>(self.next.*Slot);
   return log_map(self, info->memory, Mapped, next(handle, info, args...));
}

template <auto Slot, drvtrace_mark Mark>
VKAPI_ATTR VkResult VKAPI_CALL
synchronize_ranges(VkDevice handle, uint32_t count, const VkMappedMemoryRange *ranges)
{
   const memory &self = module_of<memory>(handle);
   drvtrace_memory_log_mark(self.tracer, Mark);
   return (self.next.*Slot)(handle, count, ranges);
}

void
hook_mappings(device_dispatch &top)
{
   hook(top.MapMemory, map_memory);
   hook(top.UnmapMemory, unmap_memory);
   hook(top.MapMemory2, function_cast<PFN_newer_command>(
                           &change_mapping<&device_dispatch::MapMemory2, true, void **>));
   hook(top.UnmapMemory2,
        function_cast<PFN_newer_command>(&change_mapping<&device_dispatch::UnmapMemory2, false>));
   hook(top.FlushMappedMemoryRanges,
        synchronize_ranges<&device_dispatch::FlushMappedMemoryRanges, DRVTRACE_MARK_FLUSH_RANGES>);
   hook(top.InvalidateMappedMemoryRanges,
        synchronize_ranges<&device_dispatch::InvalidateMappedMemoryRanges,
                           DRVTRACE_MARK_INVALIDATE_RANGES>);
}

} // namespace

void
memory::stack(device &owner, const VkDeviceCreateInfo &info)
{
   if (!owner.memory)
      return;
   memory &self = add_module<memory>(owner);
   GET(owner.parent, GetPhysicalDeviceMemoryProperties)(owner.physical, &self.properties);

   device_dispatch &top = owner.top;
   hook(top.AllocateMemory, allocate_memory);
   HOOK_DESTROY(FreeMemory, DEVICE_MEMORY);
   hook_swapchains(top);
   // The timeline's counters need no more.
   if (drvtrace_session_modes(owner.session) & DRVTRACE_MODE_RMV) {
      hook_mappings(top);
      hook_resources(top);
      hook_sparse(top);
      hook_objects(top);
      hook_queues(self, info);
   }
}

} // namespace drvtrace::layer
