#include "layer/timing.hpp"

#include "util/log.hpp"
#include "util/settings.hpp"

namespace drvtrace::layer {
namespace {

template <typename Function>
void
note(timing &self, Function &&change) noexcept
{
   if (!guarded([&] {
          const std::lock_guard lock(self.mutex);
          change();
          return true;
       }))
      self.confused = true;
}

VKAPI_ATTR VkResult VKAPI_CALL
create_command_pool(VkDevice handle, const VkCommandPoolCreateInfo *info,
                    const VkAllocationCallbacks *allocator, VkCommandPool *pool)
{
   timing &self = module_of<timing>(handle);
   const VkResult result = self.next.CreateCommandPool(handle, info, allocator, pool);
   const bool is_protected = info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT;
   if (result == VK_SUCCESS)
      note(self, [&] { self.pools[*pool] = {info->queueFamilyIndex, is_protected}; });
   return result;
}

VKAPI_ATTR void VKAPI_CALL
destroy_command_pool(VkDevice handle, VkCommandPool pool, const VkAllocationCallbacks *allocator)
{
   timing &self = module_of<timing>(handle);
   note(self, [&] {
      for (VkCommandBuffer cmd : self.pools[pool].buffers) {
         drvtrace_vk_forget(self.timer, cmd);
         self.buffers.erase(cmd);
      }
      self.pools.erase(pool);
   });
   self.next.DestroyCommandPool(handle, pool, allocator);
}

VKAPI_ATTR VkResult VKAPI_CALL
allocate_command_buffers(VkDevice handle, const VkCommandBufferAllocateInfo *info,
                         VkCommandBuffer *buffers)
{
   timing &self = module_of<timing>(handle);
   const VkResult result = self.next.AllocateCommandBuffers(handle, info, buffers);
   if (result != VK_SUCCESS)
      return result;
   note(self, [&] {
      timing::command_pool &pool = self.pools[info->commandPool];
      for (VkCommandBuffer cmd : std::span(buffers, info->commandBufferCount)) {
         pool.buffers.insert(cmd);
         self.buffers[cmd] = {
            .family = pool.family, .level = info->level, .is_protected = pool.is_protected};
      }
   });
   return result;
}

VKAPI_ATTR void VKAPI_CALL
free_command_buffers(VkDevice handle, VkCommandPool pool, uint32_t count,
                     const VkCommandBuffer *buffers)
{
   timing &self = module_of<timing>(handle);
   for (VkCommandBuffer cmd : std::span(buffers, count)) {
      drvtrace_vk_forget(self.timer, cmd);
      note(self, [&] {
         self.buffers.erase(cmd);
         self.pools[pool].buffers.erase(cmd);
      });
   }
   self.next.FreeCommandBuffers(handle, pool, count, buffers);
}

std::vector<uint32_t>
view_masks_in(const VkRenderPassCreateInfo &info)
{
   const auto *multiview = find_structure<VkRenderPassMultiviewCreateInfo>(
      info.pNext, VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
   if (!multiview)
      return {};
   return {multiview->pViewMasks, multiview->pViewMasks + multiview->subpassCount};
}

std::vector<uint32_t>
view_masks_in(const VkRenderPassCreateInfo2 &info)
{
   std::vector<uint32_t> masks;
   for (const VkSubpassDescription2 &subpass : std::span(info.pSubpasses, info.subpassCount))
      masks.push_back(subpass.viewMask);
   return masks;
}

template <typename Info, auto Slot>
VKAPI_ATTR VkResult VKAPI_CALL
create_render_pass(VkDevice handle, const Info *info, const VkAllocationCallbacks *allocator,
                   VkRenderPass *render_pass)
{
   timing &self = module_of<timing>(handle);
   const VkResult result = (self.next.*Slot)(handle, info, allocator, render_pass);
   if (result != VK_SUCCESS)
      return result;
   note(self, [&] {
      // Two live passes may share a handle only if they are alike, so an entry lasts until the
      // handle means something else.
      std::vector<uint32_t> masks = view_masks_in(*info);
      if (masks.empty() || !masks[0]) {
         self.view_masks.erase(*render_pass);
      } else {
         self.view_masks[*render_pass] = std::move(masks);
         self.has_multiview = true;
      }
   });
   return result;
}

template <typename Handle, VkObjectType Type, auto Slot>
VKAPI_ATTR void VKAPI_CALL
destroy_named(VkDevice handle, Handle object, const VkAllocationCallbacks *allocator)
{
   const timing &self = module_of<timing>(handle);
   drvtrace_vk_set_name(self.timer, Type, (uint64_t)object, nullptr);
   (self.next.*Slot)(handle, object, allocator);
}

VKAPI_ATTR VkResult VKAPI_CALL
set_object_name(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT *info)
{
   const timing &self = module_of<timing>(handle);
   drvtrace_vk_set_name(self.timer, info->objectType, info->objectHandle, info->pObjectName);
   return self.next.SetDebugUtilsObjectNameEXT(handle, info);
}

// The two enumerations agree on the types of Vulkan 1.0.
VKAPI_ATTR VkResult VKAPI_CALL
set_marker_name(VkDevice handle, const VkDebugMarkerObjectNameInfoEXT *info)
{
   const timing &self = module_of<timing>(handle);
   drvtrace_vk_set_name(self.timer, VkObjectType(info->objectType), info->object,
                        info->pObjectName);
   return self.next.DebugMarkerSetObjectNameEXT(handle, info);
}

bool
enable_host_query_reset(device_request &request)
{
   if (request.api_version < VK_API_VERSION_1_2 &&
       !request.enable(VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME))
      return false;
   // A chain may not have both structures.
   constexpr VkStructureType core = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
   const auto turn_on = [](auto *features) {
      return features && (features->hostQueryReset = VK_TRUE);
   };
   if (const auto *features =
          find_structure<VkPhysicalDeviceVulkan12Features>(request.info.pNext, core))
      return features->hostQueryReset ||
             turn_on(request.edit<VkPhysicalDeviceVulkan12Features>(core));
   return turn_on(request.edit<VkPhysicalDeviceHostQueryResetFeatures>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES));
}

bool
enables_dynamic_rendering(const VkDeviceCreateInfo &info)
{
   const auto *core = find_structure<VkPhysicalDeviceVulkan13Features>(
      info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
   const auto *alone = find_structure<VkPhysicalDeviceDynamicRenderingFeatures>(
      info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DYNAMIC_RENDERING_FEATURES);
   return (core && core->dynamicRendering) || (alone && alone->dynamicRendering);
}

bool
wants_each_command()
{
   const std::string detail = lower_case(env_text("DRVTRACE_DETAIL"));
   if (!detail.empty() && detail != "pass" && detail != "command")
      log_error_once("ignoring DRVTRACE_DETAIL='%s': set it to pass or command", detail.c_str());
   return detail == "command";
}

void
add_queues(const device &owner, drvtrace_vk_timer *timer, const VkDeviceQueueCreateInfo &info)
{
   for (uint32_t index = 0; index < info.queueCount; index++) {
      const VkDeviceQueueInfo2 wanted = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_INFO_2, nullptr, info.flags,
                                         info.queueFamilyIndex, index};
      VkQueue queue = VK_NULL_HANDLE;
      if (info.flags)
         owner.driver.GetDeviceQueue2(owner.handle, &wanted, &queue);
      else
         owner.driver.GetDeviceQueue(owner.handle, info.queueFamilyIndex, index, &queue);
      drvtrace_vk_add_queue(timer, queue, info.queueFamilyIndex);
   }
}

} // namespace

std::vector<uint32_t>
timing::view_masks_of(VkRenderPass render_pass) const
{
   if (!has_multiview)
      return {};
   const std::shared_lock lock(mutex);
   const auto found = view_masks.find(render_pass);
   return found == view_masks.end() ? std::vector<uint32_t>() : found->second;
}

timing::extras
timing::request_extras(device_request &request)
{
   const char *const newer_calibration = "VK_KHR_calibrated_timestamps";
   return {
      // A validation layer beneath may be older than the driver, so the older name comes first.
      .calibrated_timestamps = request.has_enabled(newer_calibration) ||
                               request.enable(VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME) ||
                               request.enable(newer_calibration),
      .host_query_reset = enable_host_query_reset(request),
   };
}

void
timing::stack(device &owner, const VkDeviceCreateInfo &info, const extras &granted)
{
   const auto *group = find_structure<VkDeviceGroupDeviceCreateInfo>(
      info.pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
   const drvtrace_vk_timer_params params = {
      .instance = owner.parent.handle,
      .physical_device = owner.physical,
      .device = owner.handle,
      .get_instance_proc_addr = next_instance_proc_addr,
      .get_device_proc_addr = owner.get_proc_addr,
      .calibrated_timestamps = granted.calibrated_timestamps,
      .host_query_reset = granted.host_query_reset,
      .several_gpus = group && group->physicalDeviceCount > 1,
      .set_loader_data = owner.set_loader_data,
   };
   drvtrace_vk_timer *timer = drvtrace_vk_timer_create(owner.session, owner.timeline, &params);
   if (!timer)
      return;
   for (const auto &queues : std::span(info.pQueueCreateInfos, info.queueCreateInfoCount))
      add_queues(owner, timer, queues);

   const bool each_command = wants_each_command();
   timing &self = add_module<timing>(owner);
   self.timer = timer;
   self.has_dynamic_rendering = enables_dynamic_rendering(info);
   if (each_command)
      self.reporting = DRVTRACE_VK_REPORTS_ALL;

   using table = device_dispatch;
   table &top = owner.top;
   hook_recording(top, each_command);
   hook(top.CreateCommandPool, create_command_pool);
   hook(top.DestroyCommandPool, destroy_command_pool);
   hook(top.AllocateCommandBuffers, allocate_command_buffers);
   hook(top.FreeCommandBuffers, free_command_buffers);
   hook(top.CreateRenderPass, create_render_pass<VkRenderPassCreateInfo, &table::CreateRenderPass>);
   hook(top.CreateRenderPass2,
        create_render_pass<VkRenderPassCreateInfo2, &table::CreateRenderPass2>);
   hook(top.DestroyRenderPass,
        destroy_named<VkRenderPass, VK_OBJECT_TYPE_RENDER_PASS, &table::DestroyRenderPass>);
   hook(top.DestroyPipeline,
        destroy_named<VkPipeline, VK_OBJECT_TYPE_PIPELINE, &table::DestroyPipeline>);
   hook(top.SetDebugUtilsObjectNameEXT, set_object_name);
   hook(top.DebugMarkerSetObjectNameEXT, set_marker_name);
}

} // namespace drvtrace::layer
