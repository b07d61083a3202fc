#include "drvtrace/intel_memory.h"

#include <span>

namespace {

void
bind(drvtrace_memory *memory, const void *resource, const intel_rmv_range &range, uint32_t part)
{
   const drvtrace_bind_info info = {
      .resource = uintptr_t(resource),
      .base = uintptr_t(range.bo),
      .offset = range.offset,
      .size = range.size,
      .kind = range.bo ? DRVTRACE_BIND_ALLOCATION : DRVTRACE_BIND_ADDRESS,
      .part = part,
   };
   drvtrace_memory_log_bind(memory, &info);
}

void
create(drvtrace_memory *memory, const intel_rmv_object &object, drvtrace_resource_info &resource)
{
   resource.handle = uintptr_t(object.handle);
   resource.internal = object.internal;
   if (resource.sparse) {
      const drvtrace_allocation_info reserved = {.address =
                                                    object.range_count ? object.ranges->offset : 0,
                                                 .heap = DRVTRACE_HEAP_NONE,
                                                 .internal = object.internal};
      return drvtrace_memory_log_dedicated(memory, &resource, &reserved);
   }
   drvtrace_memory_log_create(memory, &resource);
   for (uint32_t part = 0; part < object.range_count; part++)
      bind(memory, object.handle, object.ranges[part], part);
}

} // namespace

void
intel_rmv_log_bo_allocate(drvtrace_memory *memory, const intel_rmv_bo *bo)
{
   const drvtrace_allocation_info info = {uintptr_t(bo->handle), bo->address, bo->size, bo->heap,
                                          bo->internal,          bo->imported};
   drvtrace_memory_log_allocate(memory, &info);
}

void
intel_rmv_log_bo_destroy(drvtrace_memory *memory, const intel_rmv_bo *bo)
{
   intel_rmv_log_bo_gtt_unmap(memory, bo);
   drvtrace_memory_log_free(memory, uintptr_t(bo->handle));
}

void
intel_rmv_log_bo_cpu_map(drvtrace_memory *memory, const void *bo, bool mapped)
{
   drvtrace_memory_log_cpu_map(memory, uintptr_t(bo), mapped);
}

void
intel_rmv_log_bo_gtt_map(drvtrace_memory *memory, const intel_rmv_bo *bo)
{
   drvtrace_memory_log_pages(memory, bo->address, bo->size, bo->heap);
}

void
intel_rmv_log_bo_gtt_unmap(drvtrace_memory *memory, const intel_rmv_bo *bo)
{
   drvtrace_memory_log_pages(memory, bo->address, bo->size, DRVTRACE_HEAP_NONE);
}

void
intel_rmv_log_bos_gtt_map(drvtrace_memory *memory, const intel_rmv_bo *bos, uint32_t count)
{
   for (const intel_rmv_bo &bo : std::span(bos, count))
      intel_rmv_log_bo_gtt_map(memory, &bo);
}

void
intel_rmv_log_bos_gtt_unmap(drvtrace_memory *memory, const intel_rmv_bo *bos, uint32_t count)
{
   for (const intel_rmv_bo &bo : std::span(bos, count))
      intel_rmv_log_bo_gtt_unmap(memory, &bo);
}

void
intel_rmv_log_vm_binds(drvtrace_memory *memory, const intel_rmv_vm_bind *binds, uint32_t count)
{
   for (const auto &[bo, address, size] : std::span(binds, count))
      drvtrace_memory_log_pages(memory, address, size, bo ? bo->heap : DRVTRACE_HEAP_NONE);
}

void
intel_rmv_log_sparse_add_residency(drvtrace_memory *memory, const void *bo)
{
   drvtrace_memory_log_residency(memory, uintptr_t(bo), true);
}

void
intel_rmv_log_sparse_remove_residency(drvtrace_memory *memory, const void *bo)
{
   drvtrace_memory_log_residency(memory, uintptr_t(bo), false);
}

void
intel_rmv_log_heap_create(drvtrace_memory *memory, const intel_rmv_object *heap, uint64_t size)
{
   drvtrace_resource_info resource = {.size = size, .type = DRVTRACE_RESOURCE_HEAP};
   create(memory, *heap, resource);
}

void
intel_rmv_log_buffer_create(drvtrace_memory *memory, const intel_rmv_object *buffer,
                            const VkBufferCreateInfo *info)
{
   drvtrace_resource_info resource = {};
   drvtrace_vk_describe_buffer(&resource, info);
   create(memory, *buffer, resource);
}

void
intel_rmv_log_buffer_bind(drvtrace_memory *memory, const void *buffer, const intel_rmv_range *range)
{
   bind(memory, buffer, *range, 0);
}

void
intel_rmv_log_buffer_destroy(drvtrace_memory *memory, const void *buffer)
{
   intel_rmv_log_resource_destroy(memory, buffer);
}

void
intel_rmv_log_image_create(drvtrace_memory *memory, const intel_rmv_object *image,
                           const VkImageCreateInfo *info, const VkMemoryRequirements *requirements,
                           bool presentable)
{
   drvtrace_resource_info resource = {};
   drvtrace_vk_describe_image(&resource, info, requirements);
   resource.image.presentable = presentable;
   create(memory, *image, resource);
}

void
intel_rmv_log_image_bind(drvtrace_memory *memory, const void *image,
                         intel_rmv_image_binding binding, const intel_rmv_range *range)
{
   // An image has either a main binding or planes.
   bind(memory, image, *range,
        binding == INTEL_RMV_IMAGE_BINDING_MAIN ? 0 : binding - INTEL_RMV_IMAGE_BINDING_PLANE_0);
}

void
intel_rmv_log_image_destroy(drvtrace_memory *memory, const void *image)
{
   intel_rmv_log_resource_destroy(memory, image);
}

void
intel_rmv_log_cmd_buffer_create(drvtrace_memory *memory, const intel_rmv_object *cmd_buffer,
                                drvtrace_heap heap, uint64_t state_size)
{
   drvtrace_resource_info resource = {.type = DRVTRACE_RESOURCE_COMMAND_BUFFER};
   resource.command_buffer = {.data_size = state_size, .heap = heap};
   for (const intel_rmv_range &batch : std::span(cmd_buffer->ranges, cmd_buffer->range_count))
      resource.command_buffer.command_size += batch.size;
   create(memory, *cmd_buffer, resource);
}

void
intel_rmv_log_cmd_buffer_destroy(drvtrace_memory *memory, const void *cmd_buffer)
{
   intel_rmv_log_resource_destroy(memory, cmd_buffer);
}

void
intel_rmv_log_query_pool_create(drvtrace_memory *memory, const intel_rmv_object *pool,
                                VkQueryType type)
{
   drvtrace_resource_info resource = {};
   drvtrace_vk_describe_query_pool(&resource, type);
   create(memory, *pool, resource);
}

void
intel_rmv_log_descriptor_pool_create(drvtrace_memory *memory, const intel_rmv_object *pool,
                                     const VkDescriptorPoolCreateInfo *info)
{
   drvtrace_resource_info resource = {};
   drvtrace_vk_describe_descriptor_pool(&resource, info);
   create(memory, *pool, resource);
}

void
intel_rmv_log_event_create(drvtrace_memory *memory, const intel_rmv_object *event,
                           VkEventCreateFlags flags)
{
   drvtrace_resource_info resource = {};
   drvtrace_vk_describe_event(&resource, flags);
   create(memory, *event, resource);
}

void
intel_rmv_log_graphics_pipeline_create(drvtrace_memory *memory, const intel_rmv_object *pipeline,
                                       uint64_t hash, VkShaderStageFlags stages)
{
   drvtrace_resource_info resource = {};
   drvtrace_vk_describe_pipeline(&resource, stages);
   resource.pipeline.hash[0] = hash;
   create(memory, *pipeline, resource);
}

void
intel_rmv_log_compute_pipeline_create(drvtrace_memory *memory, const intel_rmv_object *pipeline,
                                      uint64_t hash)
{
   intel_rmv_log_graphics_pipeline_create(memory, pipeline, hash, VK_SHADER_STAGE_COMPUTE_BIT);
}

void
intel_rmv_log_rt_pipeline_create(drvtrace_memory *memory, const intel_rmv_object *pipeline,
                                 uint64_t hash)
{
   intel_rmv_log_graphics_pipeline_create(memory, pipeline, hash, VK_SHADER_STAGE_RAYGEN_BIT_KHR);
}

void
intel_rmv_log_resource_destroy(drvtrace_memory *memory, const void *object)
{
   drvtrace_memory_log_destroy(memory, uintptr_t(object));
}
