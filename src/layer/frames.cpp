#include "layer/frames.hpp"

#include "util/structure_chain.hpp"

#include <algorithm>

namespace drvtrace::layer {
namespace {

// VK_EXT_frame_boundary, which older headers lack.
constexpr std::string_view frame_boundary_extension = "VK_EXT_frame_boundary";
constexpr int frame_boundary_type = 1000375001;
constexpr VkFlags frame_end_bit = 1;
struct frame_boundary {
   VkStructureType type;
   const void *next;
   VkFlags flags;
};

template <typename Batch>
bool
ends_frame(const Batch &batch)
{
   const auto *boundary = find_structure<frame_boundary>(batch.pNext, frame_boundary_type);
   return boundary && boundary->flags & frame_end_bit;
}

VkResult
noted(const frames &self, VkResult result)
{
   if (result == VK_ERROR_DEVICE_LOST)
      drvtrace_session_trigger(self.owner.session, DRVTRACE_REASON_DEVICE_LOST);
   return result;
}

template <size_t Size>
struct literal {
   constexpr literal(const char (&source)[Size]) { std::copy_n(source, Size, text); }
   char text[Size];
};

// A hook that shows its call as a CPU slice.
template <auto Slot, literal Name>
struct sliced;

template <typename Handle, typename... Args,
          VkResult (VKAPI_PTR *device_dispatch::*Slot)(Handle, Args...), literal Name>
struct sliced<Slot, Name> {
   static VKAPI_ATTR VkResult VKAPI_CALL call(Handle handle, Args... args)
   {
      const frames &self = module_of<frames>(handle);
      const uint64_t begin_ns =
         drvtrace_timeline_active(self.owner.timeline) ? drvtrace_now_ns() : 0;
      const VkResult result = (self.next.*Slot)(handle, args...);
      // A wait that timed out at once is a poll, and a loop of those would drown the trace.
      if (begin_ns && (result != VK_TIMEOUT || drvtrace_now_ns() > begin_ns + 100'000))
         drvtrace_timeline_cpu_slice(self.owner.timeline, Name.text, begin_ns);
      return noted(self, result);
   }
};
#define SLICED(command) sliced<&device_dispatch::command, "vk" #command>::call

template <typename Batch, auto Slot>
VKAPI_ATTR VkResult VKAPI_CALL
queue_submit(VkQueue queue, uint32_t count, const Batch *batches, VkFence fence)
{
   const frames &self = module_of<frames>(queue);
   drvtrace_session *session = count ? self.owner.session : nullptr;
   drvtrace_session_submit_begin(session, queue);
   const VkResult result = (self.next.*Slot)(queue, count, batches, fence);
   drvtrace_session_submit_end(session, queue);
   if (std::any_of(batches, batches + count, ends_frame<Batch>))
      drvtrace_session_frame_end(session, queue);
   return noted(self, result);
}

VKAPI_ATTR VkResult VKAPI_CALL
queue_bind_sparse(VkQueue queue, uint32_t count, const VkBindSparseInfo *batches, VkFence fence)
{
   const VkResult result = SLICED(QueueBindSparse)(queue, count, batches, fence);
   if (std::any_of(batches, batches + count, ends_frame<VkBindSparseInfo>))
      drvtrace_session_frame_end(module_of<frames>(queue).owner.session, queue);
   return result;
}

VKAPI_ATTR VkResult VKAPI_CALL
queue_present(VkQueue queue, const VkPresentInfoKHR *info)
{
   const VkResult result = SLICED(QueuePresentKHR)(queue, info);
   drvtrace_session_frame_end(module_of<frames>(queue).owner.session, queue);
   return result;
}

VKAPI_ATTR VkResult VKAPI_CALL
create_swapchain(VkDevice handle, const VkSwapchainCreateInfoKHR *info,
                 const VkAllocationCallbacks *allocator, VkSwapchainKHR *swapchain)
{
   const device &owner = module_of<frames>(handle).owner;
   drvtrace_session_expect_frames(owner.session);
   if (const uint32_t window = owner.parent.x11_window)
      drvtrace_session_watch_x11_window(owner.session, window);
   return SLICED(CreateSwapchainKHR)(handle, info, allocator, swapchain);
}

// AMD's tools take these labels, inserted or begun, for frame marks.
template <auto Slot>
VKAPI_ATTR void VKAPI_CALL
queue_label(VkQueue queue, const VkDebugUtilsLabelEXT *label)
{
   const frames &self = module_of<frames>(queue);
   (self.next.*Slot)(queue, label);
   const std::string_view text = label->pLabelName ? label->pLabelName : "";
   if (text == "AmdFrameBegin")
      drvtrace_session_expect_frames(self.owner.session);
   else if (text == "AmdFrameEnd")
      drvtrace_session_frame_end(self.owner.session, queue);
}

} // namespace

void
frames::stack(device &owner, const VkDeviceCreateInfo &info)
{
   const std::span extensions(info.ppEnabledExtensionNames, info.enabledExtensionCount);
   const bool presents =
      owner.parent.has_surface &&
      std::ranges::count(extensions, std::string_view(VK_KHR_SWAPCHAIN_EXTENSION_NAME));
   if (presents || std::ranges::count(extensions, frame_boundary_extension))
      drvtrace_session_expect_frames(owner.session);

   add_module<frames>(owner);
   device_dispatch &top = owner.top;
   hook(top.QueueSubmit, queue_submit<VkSubmitInfo, &device_dispatch::QueueSubmit>);
   hook(top.QueueSubmit2, queue_submit<VkSubmitInfo2, &device_dispatch::QueueSubmit2>);
   hook(top.QueueBindSparse, queue_bind_sparse);
   hook(top.QueuePresentKHR, queue_present);
   hook(top.CreateSwapchainKHR, create_swapchain);
   hook(top.QueueBeginDebugUtilsLabelEXT,
        queue_label<&device_dispatch::QueueBeginDebugUtilsLabelEXT>);
   hook(top.QueueInsertDebugUtilsLabelEXT,
        queue_label<&device_dispatch::QueueInsertDebugUtilsLabelEXT>);

#define SLICE(command) hook(top.command, SLICED(command))
   SLICE(WaitForFences);
   SLICE(WaitSemaphores);
   SLICE(QueueWaitIdle);
   SLICE(DeviceWaitIdle);
   SLICE(AcquireNextImageKHR);
   SLICE(AcquireNextImage2KHR);
   SLICE(WaitForPresentKHR);
   SLICE(CreateGraphicsPipelines);
   SLICE(CreateComputePipelines);
   SLICE(CreateRayTracingPipelinesKHR);
   SLICE(CreateRayTracingPipelinesNV);
#undef SLICE
}

} // namespace drvtrace::layer
