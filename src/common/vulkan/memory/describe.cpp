#include "common/memory/rmv_format.hpp"
#include "drvtrace/vulkan_memory.h"
#include "util/structure_chain.hpp"

#include <span>

using namespace drvtrace;

namespace {

// From VK_KHR_maintenance5, which older headers lack.
constexpr int buffer_usage2_type = 1000470006;
struct buffer_usage2 {
   VkStructureType type;
   const void *next;
   uint64_t usage;
};

// `to` if any of `bits` is set.
constexpr uint32_t
when(uint64_t flags, uint64_t bits, uint32_t to)
{
   return flags & bits ? to : 0;
}

uint32_t
buffer_usage(uint64_t usage)
{
   using rmv::buffer;
   constexpr uint32_t shared_bits = 0x1ff;
   // The viewer takes a buffer for a ray-tracing one only if that is its whole usage.
   if (usage & VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR)
      return buffer::ray_tracing;
   return (usage & shared_bits) |
          when(usage, VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_BUFFER_BIT_EXT,
               buffer::transform_feedback) |
          when(usage, VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_COUNTER_BUFFER_BIT_EXT,
               buffer::transform_feedback_counter) |
          when(usage, VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT,
               buffer::conditional_rendering) |
          when(usage, VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR, buffer::ray_tracing) |
          when(usage, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT, buffer::device_address);
}

uint32_t
image_usage(VkImageUsageFlags usage)
{
   using rmv::image;
   return when(usage, VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT,
               image::shader_read) |
          when(usage, VK_IMAGE_USAGE_STORAGE_BIT, image::shader_read | image::shader_write) |
          when(usage, VK_IMAGE_USAGE_TRANSFER_SRC_BIT, image::resolve_source) |
          when(usage, VK_IMAGE_USAGE_TRANSFER_DST_BIT, image::resolve_target) |
          when(usage, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT, image::color_target) |
          when(usage, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT, image::depth_stencil);
}

unsigned
descriptor_type(VkDescriptorType type)
{
   switch (type) {
   case VK_DESCRIPTOR_TYPE_SAMPLER:
      return 1;
   case VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK:
      return 14;
   case VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR:
   case VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_NV:
      return 15;
   default:
      // The other core types are in the same order. Type 0 is any view, as a mutable one is.
      return type <= VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT ? type + 3 : 0;
   }
}

} // namespace

drvtrace_heap
drvtrace_vk_heap(const VkPhysicalDeviceMemoryProperties *memory, uint32_t heap_index)
{
   if (heap_index >= memory->memoryHeapCount ||
       !(memory->memoryHeaps[heap_index].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT))
      return DRVTRACE_HEAP_SYSTEM;
   for (const VkMemoryType &type : std::span(memory->memoryTypes, memory->memoryTypeCount)) {
      if (type.heapIndex == heap_index && type.propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT)
         return DRVTRACE_HEAP_LOCAL;
   }
   return DRVTRACE_HEAP_INVISIBLE;
}

void
drvtrace_vk_describe_device(drvtrace_memory_params *params,
                            const VkPhysicalDeviceProperties *properties,
                            const VkPhysicalDeviceMemoryProperties *memory)
{
   params->device_name = properties->deviceName;
   params->device_id = properties->deviceID;
   std::ranges::fill(params->heap_sizes, 0);
   for (uint32_t i = 0; i < memory->memoryHeapCount; i++)
      params->heap_sizes[drvtrace_vk_heap(memory, i)] += memory->memoryHeaps[i].size;
}

void
drvtrace_vk_describe_buffer(drvtrace_resource_info *resource, const VkBufferCreateInfo *info)
{
   constexpr uint32_t shared_flags = 0x1f;
   const auto *usage2 = find_structure<buffer_usage2>(info->pNext, buffer_usage2_type);
   resource->type = DRVTRACE_RESOURCE_BUFFER;
   resource->size = info->size;
   resource->sparse = info->flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT;
   resource->buffer = {info->flags & shared_flags,
                       buffer_usage(usage2 ? usage2->usage : info->usage)};
}

void
drvtrace_vk_describe_image(drvtrace_resource_info *resource, const VkImageCreateInfo *info,
                           const VkMemoryRequirements *requirements)
{
   const auto *external = find_structure<VkExternalMemoryImageCreateInfo>(
      info->pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO);
   resource->type = DRVTRACE_RESOURCE_IMAGE;
   resource->size = requirements->size;
   resource->sparse = info->flags & VK_IMAGE_CREATE_SPARSE_BINDING_BIT;
   resource->image = {
      .flags = when(info->flags, VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT, rmv::image::cube) |
               (external && external->handleTypes ? rmv::image::shareable : 0),
      .usage = image_usage(info->usage),
      .format = drvtrace_vk_rmv_format(info->format),
      .width = info->extent.width,
      .height = info->extent.height,
      .depth = info->extent.depth,
      .levels = info->mipLevels,
      .layers = info->arrayLayers,
      .samples = info->samples,
      .alignment = uint32_t(requirements->alignment),
      .dimensions = uint8_t(info->imageType + 1),
      .linear = info->tiling == VK_IMAGE_TILING_LINEAR,
   };
}

void
drvtrace_vk_describe_descriptor_pool(drvtrace_resource_info *resource,
                                     const VkDescriptorPoolCreateInfo *info)
{
   resource->type = DRVTRACE_RESOURCE_DESCRIPTOR_POOL;
   resource->descriptor_pool = {.max_sets = info->maxSets};
   for (const VkDescriptorPoolSize &size : std::span(info->pPoolSizes, info->poolSizeCount)) {
      uint16_t &count = resource->descriptor_pool.counts[descriptor_type(size.type)];
      count = std::min<uint64_t>(uint64_t(count) + size.descriptorCount, UINT16_MAX);
   }
}

void
drvtrace_vk_describe_query_pool(drvtrace_resource_info *resource, VkQueryType type)
{
   resource->type = DRVTRACE_RESOURCE_QUERY_POOL;
   switch (type) {
   case VK_QUERY_TYPE_TIMESTAMP:
      resource->type = DRVTRACE_RESOURCE_TIMESTAMP_POOL;
      break;
   case VK_QUERY_TYPE_OCCLUSION:
      resource->query_type = 0;
      break;
   case VK_QUERY_TYPE_TRANSFORM_FEEDBACK_STREAM_EXT:
   case VK_QUERY_TYPE_PRIMITIVES_GENERATED_EXT:
      resource->query_type = 2;
      break;
   case VK_QUERY_TYPE_RESULT_STATUS_ONLY_KHR:
      resource->query_type = 3;
      break;
   default:
      resource->query_type = 1;
   }
}

void
drvtrace_vk_describe_event(drvtrace_resource_info *resource, VkEventCreateFlags flags)
{
   resource->type = DRVTRACE_RESOURCE_EVENT;
   resource->event_is_device_only = flags & VK_EVENT_CREATE_DEVICE_ONLY_BIT;
}

void
drvtrace_vk_describe_pipeline(drvtrace_resource_info *resource, VkShaderStageFlags stages)
{
   constexpr VkShaderStageFlags ray_tracing =
      VK_SHADER_STAGE_RAYGEN_BIT_KHR | VK_SHADER_STAGE_ANY_HIT_BIT_KHR |
      VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR | VK_SHADER_STAGE_MISS_BIT_KHR |
      VK_SHADER_STAGE_INTERSECTION_BIT_KHR | VK_SHADER_STAGE_CALLABLE_BIT_KHR;
   constexpr VkShaderStageFlags by_rmv_bit[] = {
      VK_SHADER_STAGE_FRAGMENT_BIT,
      VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT,
      VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT,
      VK_SHADER_STAGE_VERTEX_BIT,
      VK_SHADER_STAGE_GEOMETRY_BIT,
      VK_SHADER_STAGE_COMPUTE_BIT | ray_tracing,
      VK_SHADER_STAGE_TASK_BIT_EXT,
      VK_SHADER_STAGE_MESH_BIT_EXT,
   };
   resource->type = DRVTRACE_RESOURCE_PIPELINE;
   resource->pipeline = {};
   for (unsigned bit = 0; bit < std::size(by_rmv_bit); bit++)
      resource->pipeline.stages |= when(stages, by_rmv_bit[bit], 1 << bit);
}
