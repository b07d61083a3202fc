/* A layer for one instance and device, that makes a driver look like another. TEST_QUIRK is one of
 * transfer_only, transfer_device, compute_only, no_timestamps, 32_bits, no_calibration and
 * no_overcommit. The device is lost once the file device-is-lost exists. */
#include "layer_chain.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static PFN_vkGetPhysicalDeviceQueueFamilyProperties next_families;
static PFN_vkEnumerateDeviceExtensionProperties next_extensions;
static PFN_vkGetFenceStatus next_fence_status;
static PFN_vkQueueWaitIdle next_wait_idle;
static PFN_vkAllocateMemory next_allocate;

static bool
has_quirk(const char *name)
{
   const char *quirk = getenv("TEST_QUIRK");
   return quirk && !strcmp(quirk, name);
}

static VKAPI_ATTR VkResult VKAPI_CALL
CreateInstance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
               VkInstance *handle)
{
   const VkResult result = create_next_instance(info, allocator, handle);
   next_families = NEXT_OF_INSTANCE(vkGetPhysicalDeviceQueueFamilyProperties);
   next_extensions = NEXT_OF_INSTANCE(vkEnumerateDeviceExtensionProperties);
   return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL
CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
             const VkAllocationCallbacks *allocator, VkDevice *device)
{
   const VkResult result = create_next_device(physical, info, allocator, device);
   next_fence_status = NEXT(*device, vkGetFenceStatus);
   next_wait_idle = NEXT(*device, vkQueueWaitIdle);
   next_allocate = NEXT(*device, vkAllocateMemory);
   return result;
}

static VKAPI_ATTR void VKAPI_CALL
GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice physical, uint32_t *count,
                                       VkQueueFamilyProperties *families)
{
   const uint32_t room = families ? *count : UINT32_MAX;
   next_families(physical, count, families);
   for (uint32_t i = 0; families && i < *count; i++) {
      if (has_quirk("transfer_only") || has_quirk("transfer_device"))
         families[i].queueFlags &= VK_QUEUE_TRANSFER_BIT;
      if (has_quirk("compute_only"))
         families[i].queueFlags &= ~VK_QUEUE_GRAPHICS_BIT;
      if (has_quirk("no_timestamps"))
         families[i].timestampValidBits = 0;
      if (has_quirk("32_bits"))
         families[i].timestampValidBits = 32;
   }
   /* Query pools need a family that can do more, though nobody has to use it. */
   if (has_quirk("transfer_only") && *count < room) {
      if (families)
         families[*count] = (VkQueueFamilyProperties){.queueFlags = VK_QUEUE_COMPUTE_BIT};
      ++*count;
   }
}

static VKAPI_ATTR VkResult VKAPI_CALL
EnumerateDeviceExtensionProperties(VkPhysicalDevice physical, const char *layer, uint32_t *count,
                                   VkExtensionProperties *extensions)
{
   const VkResult result = next_extensions(physical, layer, count, extensions);
   for (uint32_t i = 0; extensions && has_quirk("no_calibration") && i < *count; i++) {
      if (strstr(extensions[i].extensionName, "calibrated_timestamps"))
         extensions[i] = extensions[0];
   }
   return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL
AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
               const VkAllocationCallbacks *allocator, VkDeviceMemory *memory)
{
   if (has_quirk("no_overcommit") && info->allocationSize >> 40)
      return VK_ERROR_OUT_OF_DEVICE_MEMORY;
   return next_allocate(device, info, allocator, memory);
}

static VkResult
unless_lost(VkResult result)
{
   return access("device-is-lost", F_OK) == 0 ? VK_ERROR_DEVICE_LOST : result;
}

static VKAPI_ATTR VkResult VKAPI_CALL
GetFenceStatus(VkDevice device, VkFence fence)
{
   return unless_lost(next_fence_status(device, fence));
}

static VKAPI_ATTR VkResult VKAPI_CALL
QueueWaitIdle(VkQueue queue)
{
   return unless_lost(next_wait_idle(queue));
}

#define HOOK(command)                                                                              \
   if (!strcmp(name, "vk" #command))                                                               \
   return (PFN_vkVoidFunction)(command)

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL
GetDeviceProcAddr(VkDevice device, const char *name)
{
   HOOK(GetDeviceProcAddr);
   HOOK(AllocateMemory);
   HOOK(GetFenceStatus);
   HOOK(QueueWaitIdle);
   return next_device_proc(device, name);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL
GetInstanceProcAddr(VkInstance handle, const char *name)
{
   HOOK(GetInstanceProcAddr);
   HOOK(CreateInstance);
   HOOK(CreateDevice);
   HOOK(GetPhysicalDeviceQueueFamilyProperties);
   HOOK(EnumerateDeviceExtensionProperties);
   return next_instance_proc(handle, name);
}

VKAPI_ATTR VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *interface)
{
   interface->loaderLayerInterfaceVersion = 2;
   interface->pfnGetInstanceProcAddr = GetInstanceProcAddr;
   interface->pfnGetDeviceProcAddr = GetDeviceProcAddr;
   return VK_SUCCESS;
}
