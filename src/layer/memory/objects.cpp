// Pools, events, pipelines and video sessions, and the names of all objects. Their memory is the
// driver's, so they have a size only if it reports one.
#include "layer/memory/memory.hpp"
#include "util/log.hpp"

#include <algorithm>

namespace drvtrace::layer {
namespace {

void
describe(drvtrace_resource_info &resource, const VkDescriptorPoolCreateInfo &info)
{
   drvtrace_vk_describe_descriptor_pool(&resource, &info);
}

void
describe(drvtrace_resource_info &resource, const VkQueryPoolCreateInfo &info)
{
   drvtrace_vk_describe_query_pool(&resource, info.queryType);
}

void
describe(drvtrace_resource_info &resource, const VkEventCreateInfo &info)
{
   drvtrace_vk_describe_event(&resource, info.flags);
}

void
describe(drvtrace_resource_info &resource, const VkCommandPoolCreateInfo &)
{
   resource.type = DRVTRACE_RESOURCE_COMMAND_BUFFER;
}

void
describe(drvtrace_resource_info &resource, const VkVideoSessionCreateInfoKHR &)
{
   resource.type = DRVTRACE_RESOURCE_MISC;
}

template <auto Slot, VkObjectType Type, typename Info, typename Handle>
VKAPI_ATTR VkResult VKAPI_CALL
create_object(VkDevice handle, const Info *info, const VkAllocationCallbacks *allocator,
              Handle *object)
{
   const memory &self = module_of<memory>(handle);
   driver_call call(self.owner);
   const VkResult result = (self.next.*Slot)(handle, info, allocator, object);
   if (result == VK_SUCCESS) {
      drvtrace_resource_info resource = {key_of(Type, *object)};
      describe(resource, *info);
      call.log_object(resource);
   } else if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY) {
      drvtrace_memory_log_failure(self.tracer, 0);
   }
   return result;
}

std::vector<VkVideoSessionMemoryRequirementsKHR>
bindings_of(const memory &self, VkVideoSessionKHR session)
{
   uint32_t count = 0;
   self.next.GetVideoSessionMemoryRequirementsKHR(self.owner.handle, session, &count, nullptr);
   std::vector<VkVideoSessionMemoryRequirementsKHR> bindings(
      count, {VK_STRUCTURE_TYPE_VIDEO_SESSION_MEMORY_REQUIREMENTS_KHR});
   self.next.GetVideoSessionMemoryRequirementsKHR(self.owner.handle, session, &count,
                                                  bindings.data());
   return bindings;
}

VKAPI_ATTR VkResult VKAPI_CALL
bind_video_session(VkDevice handle, VkVideoSessionKHR session, uint32_t count,
                   const VkBindVideoSessionMemoryInfoKHR *infos)
{
   const memory &self = module_of<memory>(handle);
   const VkResult result = self.next.BindVideoSessionMemoryKHR(handle, session, count, infos);
   // A driver may give its bindings any numbers, but parts count from 0.
   const auto bindings = guarded([&] { return bindings_of(self, session); });
   for (uint32_t i = 0; result == VK_SUCCESS && i < count; i++) {
      const auto binding = std::ranges::find(bindings, infos[i].memoryBindIndex,
                                             &VkVideoSessionMemoryRequirementsKHR::memoryBindIndex);
      const drvtrace_bind_info bind = {
         .resource = key_of(VK_OBJECT_TYPE_VIDEO_SESSION_KHR, session),
         .base = key_of(VK_OBJECT_TYPE_DEVICE_MEMORY, infos[i].memory),
         .offset = infos[i].memoryOffset,
         .size = infos[i].memorySize,
         .part = uint32_t(binding - bindings.begin()),
      };
      drvtrace_memory_log_bind(self.tracer, &bind);
   }
   return result;
}

VkShaderStageFlags
stages_of(const VkGraphicsPipelineCreateInfo &info)
{
   // A library without shaders ignores pStages, which may then be anything.
   constexpr VkFlags shader_parts = VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT |
                                    VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT;
   const auto *library = find_structure<VkGraphicsPipelineLibraryCreateInfoEXT>(
      info.pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT);
   const auto *linked = find_structure<VkPipelineLibraryCreateInfoKHR>(
      info.pNext, VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR);
   const bool has_shaders = library ? library->flags & shader_parts
                                    : !(info.flags & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR) &&
                                         !(linked && linked->libraryCount);
   VkShaderStageFlags stages = 0;
   for (uint32_t i = 0; has_shaders && i < info.stageCount; i++)
      stages |= info.pStages[i].stage;
   return stages;
}

// The format has one bit for compute and all of ray tracing.
template <typename Info>
VkShaderStageFlags
stages_of(const Info &)
{
   return VK_SHADER_STAGE_COMPUTE_BIT;
}

// Those that failed are null.
void
log_pipeline(const driver_call &call, VkPipeline pipeline, VkShaderStageFlags stages)
{
   if (pipeline) {
      drvtrace_resource_info resource = {key_of(VK_OBJECT_TYPE_PIPELINE, pipeline)};
      drvtrace_vk_describe_pipeline(&resource, stages);
      call.log_object(resource);
   }
}

template <auto Slot, typename Info>
VKAPI_ATTR VkResult VKAPI_CALL
create_pipelines(VkDevice handle, VkPipelineCache cache, uint32_t count, const Info *infos,
                 const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
   const memory &self = module_of<memory>(handle);
   driver_call call(self.owner);
   const VkResult result = (self.next.*Slot)(handle, cache, count, infos, allocator, pipelines);
   for (uint32_t i = 0; i < count; i++)
      log_pipeline(call, pipelines[i], stages_of(infos[i]));
   return result;
}

VKAPI_ATTR VkResult VKAPI_CALL
create_ray_tracing_pipelines(VkDevice handle, VkDeferredOperationKHR operation,
                             VkPipelineCache cache, uint32_t count,
                             const VkRayTracingPipelineCreateInfoKHR *infos,
                             const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
   memory &self = module_of<memory>(handle);
   driver_call call(self.owner);
   const VkResult result = self.next.CreateRayTracingPipelinesKHR(handle, operation, cache, count,
                                                                  infos, allocator, pipelines);
   if (result == VK_OPERATION_DEFERRED_KHR) {
      const std::lock_guard lock(self.mutex);
      guarded([&] {
         self.deferred[operation] = std::make_shared<memory::deferred_pipelines>(
            memory::deferred_pipelines{{pipelines, count}, std::move(*call.reports)});
      });
      return result;
   }
   for (uint32_t i = 0; i < count; i++)
      log_pipeline(call, pipelines[i], stages_of(infos[i]));
   return result;
}

// The application may let go of the array as soon as it knows that the operation is complete. So
// the pipelines are logged by the first call that tells it so.
template <auto Slot>
VKAPI_ATTR VkResult VKAPI_CALL
follow_deferred(VkDevice handle, VkDeferredOperationKHR operation)
{
   memory &self = module_of<memory>(handle);
   std::unique_lock lock(self.mutex);
   const auto found = self.deferred.find(operation);
   const auto work = found == self.deferred.end() ? nullptr : found->second;
   lock.unlock();
   if (!work)
      return (self.next.*Slot)(handle, operation);

   driver_call call(self.owner);
   call.reports = &work->reports;
   const VkResult result = (self.next.*Slot)(handle, operation);
   if (self.next.GetDeferredOperationResultKHR(handle, operation) == VK_NOT_READY)
      return result;
   lock.lock();
   // Another thread may have been first, and the operation may even be in use again.
   if (const auto same = self.deferred.find(operation);
       same != self.deferred.end() && same->second == work) {
      self.deferred.erase(same);
      for (const VkPipeline pipeline : work->pipelines)
         log_pipeline(call, pipeline, VK_SHADER_STAGE_RAYGEN_BIT_KHR);
   }
   return result;
}

VKAPI_ATTR VkResult VKAPI_CALL
set_name(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT *info)
{
   const memory &self = module_of<memory>(handle);
   drvtrace_memory_log_name(self.tracer, key_of(info->objectType, info->objectHandle),
                            info->pObjectName);
   return self.next.SetDebugUtilsObjectNameEXT(handle, info);
}

// The two enumerations agree on every type that is logged.
VKAPI_ATTR VkResult VKAPI_CALL
set_marker_name(VkDevice handle, const VkDebugMarkerObjectNameInfoEXT *info)
{
   const memory &self = module_of<memory>(handle);
   drvtrace_memory_log_name(self.tracer, key_of(VkObjectType(info->objectType), info->object),
                            info->pObjectName);
   return self.next.DebugMarkerSetObjectNameEXT(handle, info);
}

} // namespace

void
hook_objects(device_dispatch &top)
{
#define HOOK_OBJECT(name, type)                                                                    \
   hook(top.Create##name, create_object<&device_dispatch::Create##name, VK_OBJECT_TYPE_##type>);   \
   HOOK_DESTROY(Destroy##name, type)
   HOOK_OBJECT(DescriptorPool, DESCRIPTOR_POOL);
   HOOK_OBJECT(QueryPool, QUERY_POOL);
   HOOK_OBJECT(CommandPool, COMMAND_POOL);
   HOOK_OBJECT(Event, EVENT);
   HOOK_OBJECT(VideoSessionKHR, VIDEO_SESSION_KHR);
#undef HOOK_OBJECT
   hook(top.BindVideoSessionMemoryKHR, bind_video_session);

   hook(top.CreateGraphicsPipelines, create_pipelines<&device_dispatch::CreateGraphicsPipelines>);
   hook(top.CreateComputePipelines, create_pipelines<&device_dispatch::CreateComputePipelines>);
   hook(top.CreateRayTracingPipelinesNV,
        create_pipelines<&device_dispatch::CreateRayTracingPipelinesNV>);
   hook(top.CreateRayTracingPipelinesKHR, create_ray_tracing_pipelines);
   hook(top.DeferredOperationJoinKHR, follow_deferred<&device_dispatch::DeferredOperationJoinKHR>);
   hook(top.GetDeferredOperationResultKHR,
        follow_deferred<&device_dispatch::GetDeferredOperationResultKHR>);
   HOOK_DESTROY(DestroyPipeline, PIPELINE);

   hook(top.SetDebugUtilsObjectNameEXT, set_name);
   hook(top.DebugMarkerSetObjectNameEXT, set_marker_name);
}

} // namespace drvtrace::layer
