#include "layer/timing.hpp"
#include "util/log.hpp"

namespace drvtrace::layer {
namespace {

constexpr VkRenderingFlags rendering_contents_inline = 0x10; // VK_KHR_maintenance7
constexpr char confusion[] = "the layer ran out of memory";

uint32_t
inherited_view_mask(const timing &self, const VkCommandBufferInheritanceInfo &info)
{
   if (info.renderPass) {
      const std::vector<uint32_t> masks = self.view_masks_of(info.renderPass);
      return info.subpass < masks.size() ? masks[info.subpass] : 0;
   }
   const auto *rendering = find_structure<VkCommandBufferInheritanceRenderingInfo>(
      info.pNext, VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_RENDERING_INFO);
   return rendering ? rendering->viewMask : 0;
}

VKAPI_ATTR VkResult VKAPI_CALL
begin_command_buffer(VkCommandBuffer cmd, const VkCommandBufferBeginInfo *info)
{
   timing &self = module_of<timing>(cmd);
   drvtrace_vk_recording_params params = {};
   const bool known = guarded([&] {
      std::shared_lock lock(self.mutex);
      params = self.buffers.at(cmd);
      lock.unlock();
      // A primary's inheritance pointer may be anything.
      if (params.level == VK_COMMAND_BUFFER_LEVEL_SECONDARY &&
          info->flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT)
         params.view_mask = inherited_view_mask(self, *info->pInheritanceInfo);
      return true;
   });
   params.usage = info->flags;
   params.may_resume = self.has_dynamic_rendering;
   params.reporting = self.owner.has_unknown_work ? DRVTRACE_VK_REPORTS_NOTHING : self.reporting;
   drvtrace_vk_begin_recording(self.timer, cmd, &params);
   if (!known || self.confused)
      drvtrace_vk_forbid_timestamps(self.timer, cmd, confusion);
   return self.next.BeginCommandBuffer(cmd, info);
}

VKAPI_ATTR VkResult VKAPI_CALL
end_command_buffer(VkCommandBuffer cmd)
{
   const timing &self = module_of<timing>(cmd);
   drvtrace_vk_end_recording(self.timer, cmd);
   return self.next.EndCommandBuffer(cmd);
}

bool
only_secondaries(VkSubpassContents contents)
{
   return contents == VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS;
}

bool
only_secondaries(const VkSubpassBeginInfo *info)
{
   return only_secondaries(info->contents);
}

template <typename Contents, auto Slot>
VKAPI_ATTR void VKAPI_CALL
begin_render_pass(VkCommandBuffer cmd, const VkRenderPassBeginInfo *info, Contents contents)
{
   const timing &self = module_of<timing>(cmd);
   std::vector<uint32_t> masks;
   if (!guarded([&] { return masks = self.view_masks_of(info->renderPass), true; }))
      drvtrace_vk_forbid_timestamps(self.timer, cmd, confusion);
   const drvtrace_vk_pass pass = {
      .render_pass = info->renderPass,
      .extent = info->renderArea.extent,
      .view_masks = masks.data(),
      .view_mask_count = uint32_t(masks.size()),
      .only_secondaries = only_secondaries(contents),
   };
   drvtrace_vk_begin_pass(self.timer, cmd, &pass);
   (self.next.*Slot)(cmd, info, contents);
}

VKAPI_ATTR void VKAPI_CALL
begin_rendering(VkCommandBuffer cmd, const VkRenderingInfo *info)
{
   const timing &self = module_of<timing>(cmd);
   constexpr VkRenderingFlags secondaries = VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT;
   const drvtrace_vk_pass pass = {
      .extent = info->renderArea.extent,
      .view_masks = &info->viewMask,
      .view_mask_count = info->viewMask != 0,
      .only_secondaries = (info->flags & (secondaries | rendering_contents_inline)) == secondaries,
      .resuming = bool(info->flags & VK_RENDERING_RESUMING_BIT),
      .suspending = bool(info->flags & VK_RENDERING_SUSPENDING_BIT),
   };
   drvtrace_vk_begin_pass(self.timer, cmd, &pass);
   self.next.CmdBeginRendering(cmd, info);
}

template <auto Slot, typename Contents, typename... Rest>
VKAPI_ATTR void VKAPI_CALL
next_subpass(VkCommandBuffer cmd, Contents contents, Rest... rest)
{
   const timing &self = module_of<timing>(cmd);
   drvtrace_vk_next_subpass(self.timer, cmd, only_secondaries(contents));
   (self.next.*Slot)(cmd, contents, rest...);
}

template <auto Slot, typename... Args>
VKAPI_ATTR void VKAPI_CALL
end_pass(VkCommandBuffer cmd, Args... args)
{
   const timing &self = module_of<timing>(cmd);
   drvtrace_vk_end_pass(self.timer, cmd);
   (self.next.*Slot)(cmd, args...);
   drvtrace_vk_pass_ended(self.timer, cmd);
}

template <auto Slot, bool Begins>
VKAPI_ATTR void VKAPI_CALL
per_tile(VkCommandBuffer cmd, const void *info)
{
   const timing &self = module_of<timing>(cmd);
   drvtrace_vk_forbid_timestamps(self.timer, cmd,
                                 Begins ? "per-tile execution allows none" : nullptr);
   (self.next.*Slot)(cmd, info);
}

template <auto Slot, auto Text, typename Info>
VKAPI_ATTR void VKAPI_CALL
begin_label(VkCommandBuffer cmd, const Info *info)
{
   const timing &self = module_of<timing>(cmd);
   (self.next.*Slot)(cmd, info);
   drvtrace_vk_begin_label(self.timer, cmd, info->*Text);
}

template <auto Slot>
VKAPI_ATTR void VKAPI_CALL
end_label(VkCommandBuffer cmd)
{
   const timing &self = module_of<timing>(cmd);
   drvtrace_vk_end_label(self.timer, cmd);
   (self.next.*Slot)(cmd);
}

VKAPI_ATTR void VKAPI_CALL
bind_pipeline(VkCommandBuffer cmd, VkPipelineBindPoint bind_point, VkPipeline pipeline)
{
   const timing &self = module_of<timing>(cmd);
   drvtrace_vk_bind_pipeline(self.timer, cmd, bind_point, pipeline);
   self.next.CmdBindPipeline(cmd, bind_point, pipeline);
}

VKAPI_ATTR void VKAPI_CALL
execute_commands(VkCommandBuffer cmd, uint32_t count, const VkCommandBuffer *secondaries)
{
   const timing &self = module_of<timing>(cmd);
   drvtrace_vk_execute_commands(self.timer, self.next.CmdExecuteCommands, cmd, count, secondaries);
}

template <auto Slot, auto Submit, typename Batch>
VKAPI_ATTR VkResult VKAPI_CALL
queue_submit(VkQueue queue, uint32_t count, const Batch *batches, VkFence fence)
{
   const timing &self = module_of<timing>(queue);
   return Submit(self.timer, self.next.*Slot, queue, count, batches, fence);
}

VKAPI_ATTR void VKAPI_CALL
begin_queue_label(VkQueue queue, const VkDebugUtilsLabelEXT *label)
{
   const timing &self = module_of<timing>(queue);
   drvtrace_vk_begin_queue_label(self.timer, queue, label->pLabelName);
   self.next.QueueBeginDebugUtilsLabelEXT(queue, label);
}

VKAPI_ATTR void VKAPI_CALL
end_queue_label(VkQueue queue)
{
   const timing &self = module_of<timing>(queue);
   drvtrace_vk_end_queue_label(self.timer, queue);
   self.next.QueueEndDebugUtilsLabelEXT(queue);
}

} // namespace

void
hook_recording(device_dispatch &top, bool each_command)
{
   using table = device_dispatch;
   if (each_command) {
      hook_each_command(top);
      hook(top.CmdBindPipeline, bind_pipeline);
   } else {
      hook_work_outside_passes(top);
   }
   hook(top.BeginCommandBuffer, begin_command_buffer);
   hook(top.EndCommandBuffer, end_command_buffer);
   hook(top.CmdExecuteCommands, execute_commands);

   hook(top.CmdBeginRenderPass, begin_render_pass<VkSubpassContents, &table::CmdBeginRenderPass>);
   hook(top.CmdBeginRenderPass2,
        begin_render_pass<const VkSubpassBeginInfo *, &table::CmdBeginRenderPass2>);
   hook(top.CmdBeginRendering, begin_rendering);
   hook(top.CmdNextSubpass, next_subpass<&table::CmdNextSubpass>);
   hook(top.CmdNextSubpass2, next_subpass<&table::CmdNextSubpass2>);
   hook(top.CmdEndRenderPass, end_pass<&table::CmdEndRenderPass>);
   hook(top.CmdEndRenderPass2, end_pass<&table::CmdEndRenderPass2>);
   hook(top.CmdEndRendering, end_pass<&table::CmdEndRendering>);
   hook(top.CmdEndRendering2KHR, end_pass<&table::CmdEndRendering2KHR>);
   hook(top.CmdBeginPerTileExecutionQCOM, per_tile<&table::CmdBeginPerTileExecutionQCOM, true>);
   hook(top.CmdEndPerTileExecutionQCOM, per_tile<&table::CmdEndPerTileExecutionQCOM, false>);

   hook(top.CmdBeginDebugUtilsLabelEXT,
        begin_label<&table::CmdBeginDebugUtilsLabelEXT, &VkDebugUtilsLabelEXT::pLabelName>);
   hook(top.CmdDebugMarkerBeginEXT,
        begin_label<&table::CmdDebugMarkerBeginEXT, &VkDebugMarkerMarkerInfoEXT::pMarkerName>);
   hook(top.CmdEndDebugUtilsLabelEXT, end_label<&table::CmdEndDebugUtilsLabelEXT>);
   hook(top.CmdDebugMarkerEndEXT, end_label<&table::CmdDebugMarkerEndEXT>);

   hook(top.QueueSubmit, queue_submit<&table::QueueSubmit, drvtrace_vk_queue_submit>);
   hook(top.QueueSubmit2, queue_submit<&table::QueueSubmit2, drvtrace_vk_queue_submit2>);
   hook(top.QueueBeginDebugUtilsLabelEXT, begin_queue_label);
   hook(top.QueueEndDebugUtilsLabelEXT, end_queue_label);
}

} // namespace drvtrace::layer
