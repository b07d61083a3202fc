/* Turns Vulkan's structures into the descriptions of memory.h. Every function is pure, and so
 * thread-safe. */
#ifndef DRVTRACE_VULKAN_MEMORY_H
#define DRVTRACE_VULKAN_MEMORY_H

#include "drvtrace/memory.h"

#include <vulkan/vulkan_core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A handle for memory.h, for whoever cannot count on objects of two types to differ in value. */
static inline uint64_t
drvtrace_vk_memory_handle(VkObjectType type, uint64_t handle)
{
   return handle + (uint64_t)type * UINT64_C(0x9e3779b97f4a7c15);
}

/* Sets the name, which stays in `properties`, the device id and the heap sizes. */
DRVTRACE_API void drvtrace_vk_describe_device(struct drvtrace_memory_params *params,
                                              const VkPhysicalDeviceProperties *properties,
                                              const VkPhysicalDeviceMemoryProperties *memory);

/* `heap_index` is an index into memory->memoryHeaps. */
DRVTRACE_API enum drvtrace_heap drvtrace_vk_heap(const VkPhysicalDeviceMemoryProperties *memory,
                                                 uint32_t heap_index);

/* These set the type, the member of the union and, where Vulkan gives them, `size` and `sparse`.
 * They leave the rest of `resource` as it is. */
DRVTRACE_API void drvtrace_vk_describe_buffer(struct drvtrace_resource_info *resource,
                                              const VkBufferCreateInfo *info);
DRVTRACE_API void drvtrace_vk_describe_image(struct drvtrace_resource_info *resource,
                                             const VkImageCreateInfo *info,
                                             const VkMemoryRequirements *requirements);
DRVTRACE_API void drvtrace_vk_describe_descriptor_pool(struct drvtrace_resource_info *resource,
                                                       const VkDescriptorPoolCreateInfo *info);
DRVTRACE_API void drvtrace_vk_describe_query_pool(struct drvtrace_resource_info *resource,
                                                  VkQueryType type);
DRVTRACE_API void drvtrace_vk_describe_event(struct drvtrace_resource_info *resource,
                                             VkEventCreateFlags flags);
DRVTRACE_API void drvtrace_vk_describe_pipeline(struct drvtrace_resource_info *resource,
                                                VkShaderStageFlags stages);

/* For drvtrace_image_info. Returns 0 if the .rmv format has no such layout. */
DRVTRACE_API uint32_t drvtrace_vk_rmv_format(VkFormat format);

#ifdef __cplusplus
}
#endif

#endif
