/* Plays what lavapipe lacks, for one instance and one device: VK_EXT_device_memory_report, video
 * sessions, micromaps, and ray-tracing pipelines that are really deferred. It reports 64 KiB for
 * the device, 8 KiB for each descriptor pool, and 32 KiB during a submit. */
#include "../layer_chain.h"

#include <string.h>

static PFN_vkEnumerateDeviceExtensionProperties next_enumerate;
static PFN_vkQueueSubmit next_submit;
static VkDeviceDeviceMemoryReportCreateInfoEXT listener;
static VkPipeline *deferred_pipelines;
static unsigned joins;

/* Handles of different types may be equal. */
#define HANDLE(type) ((type)(uintptr_t)0x1000)

static void *
find(const void *chain, VkStructureType type)
{
   for (VkBaseOutStructure *each = (VkBaseOutStructure *)chain; each; each = each->pNext) {
      if (each->sType == type)
         return each;
   }
   return NULL;
}

/* An object's allocations differ in size. */
static void
report(VkDeviceMemoryReportEventTypeEXT event, VkObjectType type, uint64_t handle, uint64_t size)
{
   const VkDeviceMemoryReportCallbackDataEXT data = {.type = event,
                                                     .memoryObjectId = handle ^ size << 32,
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
   const VkResult result = create_next_instance(info, allocator, handle);
   next_enumerate = NEXT_OF_INSTANCE(vkEnumerateDeviceExtensionProperties);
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
   const VkDeviceDeviceMemoryReportCreateInfoEXT *wanted =
      find(info->pNext, VK_STRUCTURE_TYPE_DEVICE_DEVICE_MEMORY_REPORT_CREATE_INFO_EXT);
   VkPhysicalDeviceDeviceMemoryReportFeaturesEXT *features =
      find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DEVICE_MEMORY_REPORT_FEATURES_EXT);
   if (wanted && features && features->deviceMemoryReport) {
      listener = *wanted;
      features->deviceMemoryReport = VK_FALSE;
   }
   report(VK_DEVICE_MEMORY_REPORT_EVENT_TYPE_ALLOCATE_EXT, VK_OBJECT_TYPE_DEVICE, 0, 65536);
   const VkResult result = create_next_device(physical, info, allocator, handle);
   next_submit = NEXT(*handle, vkQueueSubmit);
   return result;
}

static VKAPI_ATTR void VKAPI_CALL
destroy_device(VkDevice device, const VkAllocationCallbacks *allocator)
{
   report(VK_DEVICE_MEMORY_REPORT_EVENT_TYPE_FREE_EXT, VK_OBJECT_TYPE_DEVICE, 0, 65536);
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
          (uint64_t)pool, 8192);
   NEXT(device, vkDestroyDescriptorPool)(device, pool, allocator);
}

static VKAPI_ATTR VkResult VKAPI_CALL
submit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence)
{
   report(VK_DEVICE_MEMORY_REPORT_EVENT_TYPE_ALLOCATE_EXT, VK_OBJECT_TYPE_QUEUE, 0, 32768);
   return next_submit(queue, count, batches, fence);
}

/* For every kind of object that is only a handle here. */
static VKAPI_ATTR VkResult VKAPI_CALL
create_object(VkDevice device, const void *info, const VkAllocationCallbacks *allocator,
              uint64_t *object)
{
   (void)device, (void)info, (void)allocator;
   *object = HANDLE(uint64_t);
   return VK_SUCCESS;
}

static VKAPI_ATTR void VKAPI_CALL
destroy_object(VkDevice device, uint64_t object, const VkAllocationCallbacks *allocator)
{
   (void)device, (void)object, (void)allocator;
}

static VKAPI_ATTR VkResult VKAPI_CALL
set_name(VkDevice device, const VkDebugUtilsObjectNameInfoEXT *info)
{
   return info->objectHandle == HANDLE(uint64_t)
             ? VK_SUCCESS
             : NEXT(device, vkSetDebugUtilsObjectNameEXT)(device, info);
}

/* A driver may number a session's bindings as it likes. */
static VKAPI_ATTR VkResult VKAPI_CALL
get_video_needs(VkDevice device, VkVideoSessionKHR session, uint32_t *count,
                VkVideoSessionMemoryRequirementsKHR *needs)
{
   (void)device, (void)session;
   *count = 3;
   for (uint32_t i = 0; needs && i < *count; i++) {
      needs[i].memoryBindIndex = 7 + 1000 * i;
      needs[i].memoryRequirements = (VkMemoryRequirements){4096 << i, 4096, 1};
   }
   return VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL
bind_video_session(VkDevice device, VkVideoSessionKHR session, uint32_t count,
                   const VkBindVideoSessionMemoryInfoKHR *binds)
{
   (void)device, (void)session, (void)count, (void)binds;
   return VK_SUCCESS;
}

static void
report_pipeline(VkDeviceMemoryReportEventTypeEXT event, unsigned step)
{
   report(event, VK_OBJECT_TYPE_PIPELINE, HANDLE(uint64_t), 4096 * (3 + 2 * step));
}

/* Of two pipelines the second fails. The first takes 12 KiB here, and 20 and 28 in two joins. */
static VKAPI_ATTR VkResult VKAPI_CALL
defer_pipelines(VkDevice device, VkDeferredOperationKHR operation, VkPipelineCache cache,
                uint32_t count, const VkRayTracingPipelineCreateInfoKHR *infos,
                const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
   (void)device, (void)operation, (void)cache, (void)infos, (void)allocator;
   memset(pipelines, 0xab, count * sizeof(VkPipeline));
   deferred_pipelines = pipelines;
   report_pipeline(VK_DEVICE_MEMORY_REPORT_EVENT_TYPE_ALLOCATE_EXT, 0);
   return VK_OPERATION_DEFERRED_KHR;
}

static VKAPI_ATTR VkResult VKAPI_CALL
join(VkDevice device, VkDeferredOperationKHR operation)
{
   (void)device, (void)operation;
   report_pipeline(VK_DEVICE_MEMORY_REPORT_EVENT_TYPE_ALLOCATE_EXT, ++joins);
   if (joins == 1)
      return VK_THREAD_IDLE_KHR;
   deferred_pipelines[0] = HANDLE(VkPipeline);
   deferred_pipelines[1] = VK_NULL_HANDLE;
   return VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL
get_result(VkDevice device, VkDeferredOperationKHR operation)
{
   (void)device, (void)operation;
   return joins < 2 ? VK_NOT_READY : VK_PIPELINE_COMPILE_REQUIRED;
}

static VKAPI_ATTR VkResult VKAPI_CALL
create_operation(VkDevice device, const VkAllocationCallbacks *allocator, uint64_t *operation)
{
   return create_object(device, NULL, allocator, operation);
}

static VKAPI_ATTR void VKAPI_CALL
destroy_pipeline(VkDevice device, VkPipeline pipeline, const VkAllocationCallbacks *allocator)
{
   if (pipeline != HANDLE(VkPipeline))
      NEXT(device, vkDestroyPipeline)(device, pipeline, allocator);
   for (unsigned step = 0; pipeline == HANDLE(VkPipeline) && step < 3; step++)
      report_pipeline(VK_DEVICE_MEMORY_REPORT_EVENT_TYPE_FREE_EXT, step);
}

#define OFFER(command, function)                                                                   \
   if (!strcmp(name, #command))                                                                    \
   return (PFN_vkVoidFunction)(function)

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL
mock_device_proc_addr(VkDevice device, const char *name)
{
   OFFER(vkGetDeviceProcAddr, mock_device_proc_addr);
   OFFER(vkDestroyDevice, destroy_device);
   OFFER(vkCreateDescriptorPool, create_pool);
   OFFER(vkDestroyDescriptorPool, destroy_pool);
   OFFER(vkQueueSubmit, submit);
   OFFER(vkSetDebugUtilsObjectNameEXT, set_name);
   OFFER(vkCreateMicromapEXT, create_object);
   OFFER(vkDestroyMicromapEXT, destroy_object);
   OFFER(vkCreateVideoSessionKHR, create_object);
   OFFER(vkDestroyVideoSessionKHR, destroy_object);
   OFFER(vkGetVideoSessionMemoryRequirementsKHR, get_video_needs);
   OFFER(vkBindVideoSessionMemoryKHR, bind_video_session);
   OFFER(vkCreateDeferredOperationKHR, create_operation);
   OFFER(vkDestroyDeferredOperationKHR, destroy_object);
   OFFER(vkCreateRayTracingPipelinesKHR, defer_pipelines);
   OFFER(vkDeferredOperationJoinKHR, join);
   OFFER(vkGetDeferredOperationResultKHR, get_result);
   OFFER(vkDestroyPipeline, destroy_pipeline);
   return next_device_proc(device, name);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL
mock_instance_proc_addr(VkInstance handle, const char *name)
{
   OFFER(vkGetInstanceProcAddr, mock_instance_proc_addr);
   OFFER(vkCreateInstance, create_instance);
   OFFER(vkCreateDevice, create_device);
   OFFER(vkEnumerateDeviceExtensionProperties, enumerate_extensions);
   return next_instance_proc(handle, name);
}
