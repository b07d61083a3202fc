// A mesh draw, an acceleration-structure build and a ray dispatch.
#include "scenario.hpp"

#include "empty.mesh.h"
#include "empty.rgen.h"

namespace {

constexpr VkDeviceSize region = 1 << 16;
enum {
   structure_at = 0,
   scratch_at = region,
   table_at = 2 * region,
   storage_size = 3 * region
};

struct addressed_buffer {
   explicit addressed_buffer(const vulkan_app &app) : device(app.device)
   {
      const VkBufferCreateInfo info = {
         VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, storage_size,
         VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
            VK_BUFFER_USAGE_TRANSFER_DST_BIT |
            VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR |
            VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR};
      VK_CHECK(vkCreateBuffer(device, &info, nullptr, &buffer));
      VkMemoryRequirements needs;
      vkGetBufferMemoryRequirements(device, buffer, &needs);
      const VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                               nullptr, VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
      const VkMemoryAllocateInfo wanted = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags,
                                           needs.size,
                                           uint32_t(__builtin_ctz(needs.memoryTypeBits))};
      VK_CHECK(vkAllocateMemory(device, &wanted, nullptr, &memory));
      VK_CHECK(vkBindBufferMemory(device, buffer, memory, 0));
      const VkBufferDeviceAddressInfo which = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                               nullptr, buffer};
      address = vkGetBufferDeviceAddress(device, &which);
   }
   ~addressed_buffer()
   {
      vkDestroyBuffer(device, buffer, nullptr);
      vkFreeMemory(device, memory, nullptr);
   }

   VkDevice device;
   VkBuffer buffer;
   VkDeviceMemory memory;
   VkDeviceAddress address;
};

} // namespace

SCENARIO(meshes_and_rays)
{
   VkPhysicalDeviceMeshShaderFeaturesEXT meshes = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT, nullptr, VK_FALSE, VK_TRUE};
   VkPhysicalDeviceAccelerationStructureFeaturesKHR structures = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR, &meshes, VK_TRUE};
   VkPhysicalDeviceRayTracingPipelineFeaturesKHR rays = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR, &structures, VK_TRUE};
   vulkan_app app({.extensions = {VK_EXT_MESH_SHADER_EXTENSION_NAME,
                                  VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME,
                                  VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME,
                                  VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME},
                   .more_features = &rays});
   const addressed_buffer storage(app);
   const vulkan_app::target target = app.make_target();
   const auto mesh = app.stage(VK_SHADER_STAGE_MESH_BIT_EXT, empty_mesh, sizeof(empty_mesh));
   VkPipeline mesh_pipeline = app.make_graphics_pipeline(target, &mesh);

   const auto raygen = app.stage(VK_SHADER_STAGE_RAYGEN_BIT_KHR, empty_rgen, sizeof(empty_rgen));
   constexpr uint32_t none = VK_SHADER_UNUSED_KHR;
   const VkRayTracingShaderGroupCreateInfoKHR group = {
      VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR,
      nullptr,
      VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR,
      0,
      none,
      none,
      none};
   const VkRayTracingPipelineCreateInfoKHR pipeline_info = {
      .sType = VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
      .stageCount = 1,
      .pStages = &raygen,
      .groupCount = 1,
      .pGroups = &group,
      .layout = app.layout};
   VkPipeline ray_pipeline;
   VK_CHECK(VK_DEVICE_PROC(app, vkCreateRayTracingPipelinesKHR)(
      app.device, {}, {}, 1, &pipeline_info, nullptr, &ray_pipeline));
   app.set_name(VK_OBJECT_TYPE_PIPELINE, (uint64_t)ray_pipeline, "rays");
   char handle[32];
   VK_CHECK(VK_DEVICE_PROC(app, vkGetRayTracingShaderGroupHandlesKHR)(app.device, ray_pipeline, 0,
                                                                      1, sizeof(handle), handle));

   const VkAccelerationStructureCreateInfoKHR structure_info = {
      VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_CREATE_INFO_KHR,
      nullptr,
      0,
      storage.buffer,
      structure_at,
      region,
      VK_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR};
   VkAccelerationStructureKHR structure;
   VK_CHECK(VK_DEVICE_PROC(app, vkCreateAccelerationStructureKHR)(app.device, &structure_info,
                                                                  nullptr, &structure));
   const VkAccelerationStructureGeometryKHR geometry = {
      VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_KHR,
      nullptr,
      VK_GEOMETRY_TYPE_INSTANCES_KHR,
      {.instances = {VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_INSTANCES_DATA_KHR}}};
   const VkAccelerationStructureBuildGeometryInfoKHR build = {
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_GEOMETRY_INFO_KHR,
      .dstAccelerationStructure = structure,
      .geometryCount = 1,
      .pGeometries = &geometry,
      .scratchData = {storage.address + scratch_at}};
   const VkAccelerationStructureBuildRangeInfoKHR no_instances = {}, *ranges = &no_instances;

   app.submit_and_wait({record(app.allocate(), 0, [&](VkCommandBuffer cmd) {
      app.bind_compute(cmd); // for its push constants
      vkCmdUpdateBuffer(cmd, storage.buffer, table_at, sizeof(handle), handle);
      VK_DEVICE_PROC(app, vkCmdBuildAccelerationStructuresKHR)(cmd, 1, &build, &ranges);
      app.barrier(cmd);
      const VkStridedDeviceAddressRegionKHR table = {storage.address + table_at, 64, 64},
                                            empty = {};
      vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, ray_pipeline);
      VK_DEVICE_PROC(app, vkCmdTraceRaysKHR)(cmd, &table, &empty, &empty, &empty, 8, 4, 1);
      app.begin_pass(cmd, target);
      vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_GRAPHICS, mesh_pipeline);
      VK_DEVICE_PROC(app, vkCmdDrawMeshTasksEXT)(cmd, 3, 1, 1);
      vkCmdNextSubpass(cmd, VK_SUBPASS_CONTENTS_INLINE);
      vkCmdEndRenderPass(cmd);
   })});
   VK_DEVICE_PROC(app, vkDestroyAccelerationStructureKHR)(app.device, structure, nullptr);
   vkDestroyPipeline(app.device, ray_pipeline, nullptr);
}
