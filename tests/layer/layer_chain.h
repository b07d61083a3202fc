/* Links a test's layer, of one instance and one device, to the layer beneath it. */
#pragma once

#include <vulkan/vk_layer.h>

static VkInstance instance;
static PFN_vkGetInstanceProcAddr next_instance_proc;
static PFN_vkGetDeviceProcAddr next_device_proc;

#define NEXT_OF_INSTANCE(name) ((PFN_##name)next_instance_proc(instance, #name))
#define NEXT(device, name) ((PFN_##name)next_device_proc(device, #name))

/* The two create-infos begin alike. */
static inline void *
find_link(const void *chain, VkStructureType type)
{
   const VkLayerInstanceCreateInfo *info = chain;
   while (info->sType != type || info->function != VK_LAYER_LINK_INFO)
      info = info->pNext;
   return (void *)info;
}

static inline VkResult
create_next_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                     VkInstance *handle)
{
   VkLayerInstanceCreateInfo *link =
      find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
   next_instance_proc = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
   link->u.pLayerInfo = link->u.pLayerInfo->pNext;
   const VkResult result =
      ((PFN_vkCreateInstance)next_instance_proc(NULL, "vkCreateInstance"))(info, allocator, handle);
   instance = *handle;
   return result;
}

static inline VkResult
create_next_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                   const VkAllocationCallbacks *allocator, VkDevice *handle)
{
   VkLayerDeviceCreateInfo *link =
      find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
   next_device_proc = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
   link->u.pLayerInfo = link->u.pLayerInfo->pNext;
   return NEXT_OF_INSTANCE(vkCreateDevice)(physical, info, allocator, handle);
}
