// Uses every kind of memory that the driver offers, submits once, and cleans up. It prints its own
// count as of the submit: "resource NAME TYPE SIZE", "allocation SIZE" and "sparse SIZE" lines.
//
//    memory_app [CHURN [fail]]    makes CHURN short-lived buffers first; then fails an allocation
#include "counted_device.hpp"

#include "empty.rgen.h"

#include <span>
#include <string>
#include <thread>
#include <vector>

namespace {

void
use_buffers(unsigned churn)
{
   make_buffer("unbound", 1000);
   const VkDeviceMemory pool = allocate("pool", 4 << 20, needs.memoryTypeBits);
   allocate("empty", 1 << 20, needs.memoryTypeBits);
   CHECK(vkBindBufferMemory(device, make_buffer("aliased-1", 65536), pool, 0));
   VkBindBufferMemoryInfo bind = {TYPE(BIND_BUFFER_MEMORY_INFO),
                                  .buffer = make_buffer("aliased-2", 300), .memory = pool};
   CHECK(vkBindBufferMemory2(device, 1, &bind));
   bind.buffer = make_buffer("suffixed", 4000);
   bind.memoryOffset = 1 << 20;
   CHECK(PROC(vkBindBufferMemory2KHR)(device, 1, &bind));

   const VkBufferCreateInfo info = {TYPE(BUFFER_CREATE_INFO), .size = 256,
                                    .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
   for (VkBuffer buffer; churn--; vkDestroyBuffer(device, buffer, nullptr)) {
      CHECK(vkCreateBuffer(device, &info, nullptr, &buffer));
      CHECK(vkBindBufferMemory(device, buffer, pool, 2 << 20));
   }
}

void
use_mappings()
{
   VkPhysicalDeviceMemoryProperties memory;
   vkGetPhysicalDeviceMemoryProperties(physical, &memory);
   uint32_t visible = 0;
   for (uint32_t i = 0; i < memory.memoryTypeCount; i++)
      visible |= bool(memory.memoryTypes[i].propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT)
                 << i;
   void *data;
   CHECK(vkMapMemory(device, allocate("mapped", 65536, visible), 0, VK_WHOLE_SIZE, 0, &data));
   if (has("VK_KHR_map_memory2")) {
      const struct {
         int type = 1000271000;
         const void *next = nullptr;
         VkFlags flags = 0;
         VkDeviceMemory memory;
         VkDeviceSize offset = 0, size = VK_WHOLE_SIZE;
      } info = {.memory = allocate("mapped-2", 65536, visible)};
      using PFN_vkMapMemory2KHR = VkResult(VKAPI_PTR *)(VkDevice, const void *, void **);
      CHECK(PROC(vkMapMemory2KHR)(device, &info, &data));
   }

   if (has("VK_EXT_external_memory_host")) {
      constexpr auto type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
      void *pages = aligned_alloc(65536, 65536);
      cleanups.emplace_back([=] { free(pages); });
      VkMemoryHostPointerPropertiesEXT allowed = {TYPE(MEMORY_HOST_POINTER_PROPERTIES_EXT)};
      CHECK(PROC(vkGetMemoryHostPointerPropertiesEXT)(device, type, pages, &allowed));
      const VkImportMemoryHostPointerInfoEXT import = {TYPE(IMPORT_MEMORY_HOST_POINTER_INFO_EXT),
                                                       .handleType = type, .pHostPointer = pages};
      allocate("imported", 65536, allowed.memoryTypeBits, &import);
   }
}

void
use_a_file_descriptor()
{
   constexpr auto type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
   const VkExportMemoryAllocateInfo shared = {TYPE(EXPORT_MEMORY_ALLOCATE_INFO),
                                              .handleTypes = type};
   const VkMemoryGetFdInfoKHR wanted = {TYPE(MEMORY_GET_FD_INFO_KHR),
                                        .memory = allocate("exported", 131072, 1, &shared),
                                        .handleType = type};
   VkImportMemoryFdInfoKHR import = {TYPE(IMPORT_MEMORY_FD_INFO_KHR), .handleType = type};
   // The DRM shim cannot export.
   if (PROC(vkGetMemoryFdKHR)(device, &wanted, &import.fd) == VK_SUCCESS)
      allocate("imported-fd", 131072, 1, &import);
}

void
use_a_dedicated_image()
{
   const VkImage image = make_image("texture");
   const VkMemoryDedicatedAllocateInfo dedicated = {TYPE(MEMORY_DEDICATED_ALLOCATE_INFO),
                                                    .image = image};
   CHECK(vkBindImageMemory(device, image,
                           allocate("dedicated", needs.size, needs.memoryTypeBits, &dedicated), 0));
}

void
use_disjoint_planes()
{
   const VkImageCreateInfo info = {TYPE(IMAGE_CREATE_INFO),
                                   .flags = VK_IMAGE_CREATE_DISJOINT_BIT,
                                   .imageType = VK_IMAGE_TYPE_2D,
                                   .format = VK_FORMAT_G8_B8R8_2PLANE_420_UNORM,
                                   .extent = {256, 256, 1},
                                   .mipLevels = 1,
                                   .arrayLayers = 1,
                                   .samples = VK_SAMPLE_COUNT_1_BIT,
                                   .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
   VkFormatProperties format;
   vkGetPhysicalDeviceFormatProperties(physical, info.format, &format);
   if (!(format.optimalTilingFeatures & VK_FORMAT_FEATURE_DISJOINT_BIT))
      return;
   const VkImage image = make(vkCreateImage, vkDestroyImage, info);
   VkBindImagePlaneMemoryInfo planes[2];
   VkBindImageMemoryInfo binds[2];
   for (int i = 0; i < 2; i++) {
      const auto aspect = VkImageAspectFlagBits(VK_IMAGE_ASPECT_PLANE_0_BIT << i);
      const VkImagePlaneMemoryRequirementsInfo plane = {TYPE(IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO),
                                                        .planeAspect = aspect};
      const VkImageMemoryRequirementsInfo2 query = {TYPE(IMAGE_MEMORY_REQUIREMENTS_INFO_2),
                                                    .pNext = &plane, .image = image};
      VkMemoryRequirements2 answer = {TYPE(MEMORY_REQUIREMENTS_2)};
      vkGetImageMemoryRequirements2(device, &query, &answer);
      needs = answer.memoryRequirements;
      count(image, VK_OBJECT_TYPE_IMAGE, "video", "image", needs.size);
      planes[i] = {TYPE(BIND_IMAGE_PLANE_MEMORY_INFO), .planeAspect = aspect};
      binds[i] = {VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, &planes[i], image,
                  allocate(i ? "chroma" : "luma", needs.size, needs.memoryTypeBits)};
   }
   CHECK(vkBindImageMemory2(device, 2, binds));
}

void
bind_sparse(const VkBindSparseInfo &info)
{
   CHECK(vkQueueBindSparse(queue, 1, &info, VK_NULL_HANDLE));
   CHECK(vkQueueWaitIdle(queue));
}

// "replaced" backs four pages, and then gives way to "resident" in two steps.
void
use_a_sparse_buffer()
{
   constexpr VkDeviceSize size = 64 << 20;
   const VkBuffer buffer = make_buffer("sparse", size, 0, VK_BUFFER_CREATE_SPARSE_BINDING_BIT);
   printf("sparse %" PRIu64 "\n", size);
   const VkDeviceSize page = needs.alignment;
   const VkDeviceMemory replaced = allocate("replaced", 4 * page, needs.memoryTypeBits);
   const VkDeviceMemory resident = allocate("resident", 4 * page, needs.memoryTypeBits);
   for (const VkSparseMemoryBind &bind : {VkSparseMemoryBind{0, 4 * page, replaced},
                                          {page, page, resident},
                                          {0, 4 * page, resident}}) {
      const VkSparseBufferMemoryBindInfo binds = {buffer, 1, &bind};
      bind_sparse({TYPE(BIND_SPARSE_INFO), .bufferBindCount = 1, .pBufferBinds = &binds});
   }
}

// Memory stays resident while it backs any tile, however the boxes are cut.
void
use_sparse_images()
{
   const VkImage opaque = make_image("sparse-opaque", VK_IMAGE_CREATE_SPARSE_BINDING_BIT);
   printf("sparse %" PRIu64 "\n", needs.size);
   const VkSparseMemoryBind page = {
      0, needs.alignment, allocate("resident-opaque", needs.alignment, needs.memoryTypeBits)};
   const VkSparseImageOpaqueMemoryBindInfo pages = {opaque, 1, &page};
   bind_sparse({TYPE(BIND_SPARSE_INFO), .imageOpaqueBindCount = 1, .pImageOpaqueBinds = &pages});

   const VkImage image = make_image("sparse-tiled", VK_IMAGE_CREATE_SPARSE_BINDING_BIT |
                                                       VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT);
   printf("sparse %" PRIu64 "\n", needs.size);
   uint32_t one = 1;
   VkSparseImageMemoryRequirements layout;
   vkGetImageSparseMemoryRequirements(device, image, &one, &layout);
   const VkExtent3D tile = layout.formatProperties.imageGranularity;
   // Two tiles wide. Without a name, it unbinds.
   const auto bind_rows = [&](uint32_t layer, uint32_t first, uint32_t rows, const char *name) {
      const VkSparseImageMemoryBind box = {
         {VK_IMAGE_ASPECT_COLOR_BIT, 0, layer},
         {0, int32_t(first * tile.height), 0},
         {2 * tile.width, rows * tile.height, 1},
         name ? allocate(name, 2 * rows * needs.alignment, needs.memoryTypeBits) : VK_NULL_HANDLE};
      const VkSparseImageMemoryBindInfo boxes = {image, 1, &box};
      bind_sparse({TYPE(BIND_SPARSE_INFO), .imageBindCount = 1, .pImageBinds = &boxes});
   };
   bind_rows(0, 0, 2, "resident-lower-row");
   bind_rows(0, 0, 1, nullptr);
   bind_rows(1, 1, 1, "evicted-row");
   bind_rows(1, 0, 2, nullptr);
}

void
use_an_acceleration_structure()
{
   const VkBuffer buffer = make_buffer("storage", 65536,
                                       VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR |
                                          VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
   const VkMemoryAllocateFlagsInfo flags = {TYPE(MEMORY_ALLOCATE_FLAGS_INFO),
                                            .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
   CHECK(vkBindBufferMemory(device, buffer,
                            allocate("rays", needs.size, needs.memoryTypeBits, &flags), 0));
   const VkAccelerationStructureCreateInfoKHR info = {
      TYPE(ACCELERATION_STRUCTURE_CREATE_INFO_KHR), .buffer = buffer, .offset = 4096, .size = 8192};
   count(
      make(PROC(vkCreateAccelerationStructureKHR), PROC(vkDestroyAccelerationStructureKHR), info),
      VK_OBJECT_TYPE_ACCELERATION_STRUCTURE_KHR, "structure", "buffer", info.size);
}

void
use_a_micromap()
{
   const VkBuffer buffer = make_buffer("maps", 65536);
   CHECK(vkBindBufferMemory(device, buffer, allocate("opacity", 65536, needs.memoryTypeBits), 0));
   const VkMicromapCreateInfoEXT info = {TYPE(MICROMAP_CREATE_INFO_EXT), .buffer = buffer,
                                         .offset = 256, .size = 512};
   count(make(PROC(vkCreateMicromapEXT), PROC(vkDestroyMicromapEXT), info),
         VK_OBJECT_TYPE_MICROMAP_EXT, "micromap", "buffer", info.size);
}

// Binds it last first, a call for each.
void
use_a_video_session()
{
   const VkVideoSessionKHR session =
      make(PROC(vkCreateVideoSessionKHR), PROC(vkDestroyVideoSessionKHR),
           VkVideoSessionCreateInfoKHR{TYPE(VIDEO_SESSION_CREATE_INFO_KHR)});
   uint32_t left = 8;
   std::vector<VkVideoSessionMemoryRequirementsKHR> parts(
      left, {TYPE(VIDEO_SESSION_MEMORY_REQUIREMENTS_KHR)});
   CHECK(PROC(vkGetVideoSessionMemoryRequirementsKHR)(device, session, &left, parts.data()));
   const VkDeviceMemory memory = allocate("codec", left << 16, 1);
   while (left--) {
      const VkBindVideoSessionMemoryInfoKHR bind = {
         TYPE(BIND_VIDEO_SESSION_MEMORY_INFO_KHR), .memoryBindIndex = parts[left].memoryBindIndex,
         .memory = memory, .memoryOffset = left << 16,
         .memorySize = parts[left].memoryRequirements.size};
      CHECK(PROC(vkBindVideoSessionMemoryKHR)(device, session, 1, &bind));
      count(session, VK_OBJECT_TYPE_VIDEO_SESSION_KHR, "session", "misc_internal", bind.memorySize);
   }
}

VkPipelineShaderStageCreateInfo
make_stage(VkShaderStageFlagBits stage, std::span<const uint32_t> code)
{
   const VkShaderModuleCreateInfo info = {TYPE(SHADER_MODULE_CREATE_INFO),
                                          .codeSize = code.size_bytes(), .pCode = code.data()};
   return {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = stage,
           .module = make(vkCreateShaderModule, vkDestroyShaderModule, info), .pName = "main"};
}

VkPipelineLayout
make_layout()
{
   return make(vkCreatePipelineLayout, vkDestroyPipelineLayout,
               VkPipelineLayoutCreateInfo{TYPE(PIPELINE_LAYOUT_CREATE_INFO)});
}

// Each join is on a new thread.
void
use_deferred_pipelines()
{
   const auto stage = make_stage(VK_SHADER_STAGE_RAYGEN_BIT_KHR, empty_rgen);
   constexpr uint32_t none = VK_SHADER_UNUSED_KHR;
   const VkRayTracingShaderGroupCreateInfoKHR group = {
      TYPE(RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR), .closestHitShader = none,
      .anyHitShader = none, .intersectionShader = none};
   const std::vector<VkRayTracingPipelineCreateInfoKHR> infos(
      2, {TYPE(RAY_TRACING_PIPELINE_CREATE_INFO_KHR), .stageCount = 1, .pStages = &stage,
          .groupCount = 1, .pGroups = &group, .layout = make_layout()});
   VkDeferredOperationKHR operation;
   VkPipeline pipelines[2];
   CHECK(PROC(vkCreateDeferredOperationKHR)(device, nullptr, &operation));
   CHECK(PROC(vkCreateRayTracingPipelinesKHR)(device, operation, VK_NULL_HANDLE, 2, infos.data(),
                                              nullptr, pipelines));
   while (PROC(vkGetDeferredOperationResultKHR)(device, operation) == VK_NOT_READY)
      std::thread([&] { CHECK(PROC(vkDeferredOperationJoinKHR)(device, operation)); }).join();
   PROC(vkDestroyDeferredOperationKHR)(device, operation, nullptr);
   for (const VkPipeline pipeline : pipelines) {
      if (pipeline) {
         count(pipeline, VK_OBJECT_TYPE_PIPELINE, "deferred", "pipeline");
         cleanups.emplace_back([=] { vkDestroyPipeline(device, pipeline, nullptr); });
      }
   }
}

VkCommandPool
use_pools_and_a_pipeline()
{
   std::vector<VkDescriptorPoolSize> sizes;
   for (int type = 0; type <= VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT; type++)
      sizes.push_back({VkDescriptorType(type), 10});
   count(make(vkCreateDescriptorPool, vkDestroyDescriptorPool,
              VkDescriptorPoolCreateInfo{TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 4,
                                         .poolSizeCount = uint32_t(sizes.size()),
                                         .pPoolSizes = sizes.data()}),
         VK_OBJECT_TYPE_DESCRIPTOR_POOL, "descriptors", "descriptor_pool");
   count(make(vkCreateQueryPool, vkDestroyQueryPool,
              VkQueryPoolCreateInfo{TYPE(QUERY_POOL_CREATE_INFO), .queryCount = 16}),
         VK_OBJECT_TYPE_QUERY_POOL, "queries", "query_heap");
   count(make(vkCreateEvent, vkDestroyEvent, VkEventCreateInfo{TYPE(EVENT_CREATE_INFO)}),
         VK_OBJECT_TYPE_EVENT, "event", "gpu_event");

   // A compute shader that does nothing.
   const uint32_t code[] = {
      0x07230203, 0x10000, 0,       5, 0,  0x20011, 1, 0x3000e, 0,       1, 0x5000f, 5, 1,
      0x6e69616d, 0,       0x60010, 1, 17, 1,       1, 1,       0x20013, 2, 0x30021, 3, 2,
      0x50036,    2,       1,       0, 3,  0x200f8, 4, 0x100fd, 0x10038};
   const VkComputePipelineCreateInfo info = {TYPE(COMPUTE_PIPELINE_CREATE_INFO),
                                             .stage = make_stage(VK_SHADER_STAGE_COMPUTE_BIT, code),
                                             .layout = make_layout()};
   const auto create_pipeline = [](VkDevice on, auto... rest) {
      return vkCreateComputePipelines(on, VK_NULL_HANDLE, 1, rest...);
   };
   count(make(create_pipeline, vkDestroyPipeline, info), VK_OBJECT_TYPE_PIPELINE, "pipeline",
         "pipeline");
   return count(make(vkCreateCommandPool, vkDestroyCommandPool,
                     VkCommandPoolCreateInfo{TYPE(COMMAND_POOL_CREATE_INFO)}),
                VK_OBJECT_TYPE_COMMAND_POOL, "commands", "command_allocator");
}

void
submit(VkCommandPool pool)
{
   const VkCommandBufferAllocateInfo info = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO),
                                             .commandPool = pool, .commandBufferCount = 1};
   const VkCommandBufferBeginInfo begin = {TYPE(COMMAND_BUFFER_BEGIN_INFO)};
   VkCommandBuffer commands;
   CHECK(vkAllocateCommandBuffers(device, &info, &commands));
   CHECK(vkBeginCommandBuffer(commands, &begin));
   CHECK(vkEndCommandBuffer(commands));
   const VkDebugUtilsLabelEXT label = {TYPE(DEBUG_UTILS_LABEL_EXT),
                                       .pLabelName = "RmvSnapshot:all alive"};
   PROC(vkQueueInsertDebugUtilsLabelEXT)(queue, &label);
   const VkSubmitInfo batch = {TYPE(SUBMIT_INFO), .commandBufferCount = 1,
                               .pCommandBuffers = &commands};
   CHECK(vkQueueSubmit(queue, 1, &batch, VK_NULL_HANDLE));
   CHECK(vkQueueWaitIdle(queue));
}

} // namespace

int
main(int argc, char **argv)
{
   create_device();
   use_mappings();
   use_a_dedicated_image();
   use_disjoint_planes();
   if (features.features.sparseBinding)
      use_a_sparse_buffer();
   if (has("VK_KHR_acceleration_structure"))
      use_an_acceleration_structure();
   if (features.features.sparseResidencyImage2D)
      use_sparse_images();
   if (has("VK_KHR_external_memory_fd"))
      use_a_file_descriptor();
   if (has("VK_KHR_ray_tracing_pipeline"))
      use_deferred_pipelines();
   if (mocked) {
      use_a_micromap();
      use_a_video_session();
   }
   const VkCommandPool pool = use_pools_and_a_pipeline();
   use_buffers(argc > 1 ? strtoul(argv[1], nullptr, 10) : 0);
   submit(pool);

   const VkMemoryAllocateInfo too_much = {TYPE(MEMORY_ALLOCATE_INFO), .allocationSize = 1ull << 46};
   VkDeviceMemory memory;
   const bool unexpected =
      argc > 2 && vkAllocateMemory(device, &too_much, nullptr, &memory) == VK_SUCCESS;

   for (; !cleanups.empty(); cleanups.pop_back())
      cleanups.back()();
   vkDestroyDevice(device, nullptr);
   vkDestroyInstance(instance, nullptr);
   return unexpected;
}
