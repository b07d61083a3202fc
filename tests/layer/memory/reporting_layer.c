/* Plays a driver with VK_EXT_device_memory_report, for one instance and one device. It reports 64
 * KiB for the device, and 8 KiB for each descriptor pool. */
#include <string.h>
#include <vulkan/vk_layer.h>

static VkInstance instance;
static PFN_vkGetInstanceProcAddr next_instance_proc_addr;
static PFN_vkGetDeviceProcAddr next_device_proc_addr;
static PFN_vkEnumerateDeviceExtensionProperties next_enumerate;
static VkDeviceDeviceMemoryReportCreateInfoEXT listener;

#define NEXT(device, name) ((PFN_##name)next_device_proc_addr(device, #name))

static void *
find(const void *chain, VkStructureType type)
{
   for (VkBaseOutStructure *each = (VkBaseOutStructure *)chain; each; each = each->pNext) {
      const int is_loaders = type == VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO ||
                             type == VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
      if (each->sType == type &&
          (!is_loaders || ((VkLayerDeviceCreateInfo *)each)->function == VK_LAYER_LINK_INFO))
         return each;
   }
   return NULL;
}

static void
report(VkDeviceMemoryReportEventTypeEXT event, VkObjectType type, uint64_t handle, uint64_t size)
{
   const VkDeviceMemoryReportCallbackDataEXT data = {.type = event,
                                                     .memoryObjectId = handle + 1,
                                                     .size = size,
                                                     .objectType = type,
                                                     .objectHandle = handle};
   if (listener.pfnUserCallback)
      listener.pfnUserCallback(&data, listener.pUserData);
}

static VKAPI_ATTR VkResult VKAPI_CALL
create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                VkInstance *handle)
{
   VkLayerInstanceCreateInfo *link =
      find(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
   next_instance_proc_addr = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
   link->u.pLayerInfo = link->u.pLayerInfo->pNext;
   const VkResult result =
      ((PFN_vkCreateInstance)next_instance_proc_addr(NULL, "vkCreateInstance"))(info, allocator,
                                                                                handle);
   instance = *handle;
   next_enumerate = (PFN_vkEnumerateDeviceExtensionProperties)next_instance_proc_addr(
      instance, "vkEnumerateDeviceExtensionProperties");
   return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL
enumerate_extensions(VkPhysicalDevice physical, const char *layer, uint32_t *count,
                     VkExtensionProperties *list)
{
   *count -= list != NULL;
   const VkResult result = next_enumerate(physical, layer, count, list);
   if (list)
      list[*count] = (VkExtensionProperties){VK_EXT_DEVICE_MEMORY_REPORT_EXTENSION_NAME, 2};
   ++*count;
   return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL
create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
              const VkAllocationCallbacks *allocator, VkDevice *handle)
{
   VkLayerDeviceCreateInfo *link = find(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
   next_device_proc_addr = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
   link->u.pLayerInfo = link->u.pLayerInfo->pNext;

   const VkDeviceDeviceMemoryReportCreateInfoEXT *wanted =
      find(info->pNext, VK_STRUCTURE_TYPE_DEVICE_DEVICE_MEMORY_REPORT_CREATE_INFO_EXT);
   VkPhysicalDeviceDeviceMemoryReportFeaturesEXT *features =
      find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DEVICE_MEMORY_REPORT_FEATURES_EXT);
   if (wanted && features && features->deviceMemoryReport) {
      listener = *wanted;
      features->deviceMemoryReport = VK_FALSE;
   }
   report(VK_DEVICE_MEMORY_REPORT_EVENT_TYPE_ALLOCATE_EXT, VK_OBJECT_TYPE_DEVICE, 0, 65536);
   return ((PFN_vkCreateDevice)next_instance_proc_addr(instance, "vkCreateDevice"))(
      physical, info, allocator, handle);
}

static VKAPI_ATTR void VKAPI_CALL
destroy_device(VkDevice device, const VkAllocationCallbacks *allocator)
{
   report(VK_DEVICE_MEMORY_REPORT_EVENT_TYPE_FREE_EXT, VK_OBJECT_TYPE_DEVICE, 0, 0);
   NEXT(device, vkDestroyDevice)(device, allocator);
}

static VKAPI_ATTR VkResult VKAPI_CALL
create_pool(VkDevice device, const VkDescriptorPoolCreateInfo *info,
            const VkAllocationCallbacks *allocator, VkDescriptorPool *pool)
{
   const VkResult result = NEXT(device, vkCreateDescriptorPool)(device, info, allocator, pool);
   report(VK_DEVICE_MEMORY_REPORT_EVENT_TYPE_ALLOCATE_EXT, VK_OBJECT_TYPE_DESCRIPTOR_POOL,
          (uint64_t)*pool, 8192);
   return result;
}

static VKAPI_ATTR void VKAPI_CALL
destroy_pool(VkDevice device, VkDescriptorPool pool, const VkAllocationCallbacks *allocator)
{
   report(VK_DEVICE_MEMORY_REPORT_EVENT_TYPE_FREE_EXT, VK_OBJECT_TYPE_DESCRIPTOR_POOL,
          (uint64_t)pool, 0);
   NEXT(device, vkDestroyDescriptorPool)(device, pool, allocator);
}

#define OFFER(command, function)                                                                   \
   if (!strcmp(name, #command))                                                                    \
   return (PFN_vkVoidFunction)(function)

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL
reporting_device_proc_addr(VkDevice device, const char *name)
{
   OFFER(vkGetDeviceProcAddr, reporting_device_proc_addr);
   OFFER(vkDestroyDevice, destroy_device);
   OFFER(vkCreateDescriptorPool, create_pool);
   OFFER(vkDestroyDescriptorPool, destroy_pool);
   return next_device_proc_addr(device, name);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL
reporting_instance_proc_addr(VkInstance handle, const char *name)
{
   OFFER(vkGetInstanceProcAddr, reporting_instance_proc_addr);
   OFFER(vkCreateInstance, create_instance);
   OFFER(vkCreateDevice, create_device);
   OFFER(vkEnumerateDeviceExtensionProperties, enumerate_extensions);
   return next_instance_proc_addr(handle, name);
}
