#pragma once

#include "layer/layer.hpp"
#include "util/structure_chain.hpp"

#include <vulkan/vk_layer.h>

namespace drvtrace::layer {

VKAPI_ATTR VkResult VKAPI_CALL create_device(VkPhysicalDevice physical,
                                             const VkDeviceCreateInfo *info,
                                             const VkAllocationCallbacks *allocator,
                                             VkDevice *handle);
VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_device_proc_addr(VkDevice handle, const char *name);

// VK_EXT_debug_utils is an instance extension, so some loaders ask the instance for its device
// commands. Returns one that suits any device, or null.
PFN_vkVoidFunction debug_utils_forwarder(std::string_view name);

// The loader's own structures in a create-info, which each layer is meant to change in place.
template <typename Info>
Info *
loader_info(const void *chain, VkStructureType type, VkLayerFunction function)
{
   const Info *info = find_structure<Info>(chain, type);
   while (info && info->function != function)
      info = find_structure<Info>(info->pNext, type);
   return const_cast<Info *>(info);
}

struct entry_point {
   template <typename Function>
   entry_point(std::string_view name, Function *function)
      : name(name), function(reinterpret_cast<PFN_vkVoidFunction>(function))
   {
   }

   std::string_view name;
   PFN_vkVoidFunction function;
};

inline PFN_vkVoidFunction
find_entry(std::string_view name, std::initializer_list<entry_point> entries)
{
   for (const entry_point &entry : entries) {
      if (entry.name == name)
         return entry.function;
   }
   return nullptr;
}

} // namespace drvtrace::layer
