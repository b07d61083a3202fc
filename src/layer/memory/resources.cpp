// Buffers, images and what lives in them.
#include "layer/memory/memory.hpp"
#include "util/log.hpp"

#include <bit>

namespace drvtrace::layer {
namespace {

void
log_resource(const memory &self, const drvtrace_resource_info &resource)
{
   static constexpr drvtrace_allocation_info addresses = {.heap = DRVTRACE_HEAP_NONE};
   if (resource.sparse)
      drvtrace_memory_log_dedicated(self.tracer, &resource, &addresses);
   else
      drvtrace_memory_log_create(self.tracer, &resource);
}

drvtrace_bind_info
binding(uint64_t resource, VkDeviceMemory allocation, VkDeviceSize offset)
{
   return {resource, key_of(VK_OBJECT_TYPE_DEVICE_MEMORY, allocation), offset};
}

VKAPI_ATTR VkResult VKAPI_CALL
create_buffer(VkDevice handle, const VkBufferCreateInfo *info,
              const VkAllocationCallbacks *allocator, VkBuffer *buffer)
{
   const memory &self = module_of<memory>(handle);
   const VkResult result = self.next.CreateBuffer(handle, info, allocator, buffer);
   if (result == VK_SUCCESS) {
      drvtrace_resource_info resource = {key_of(VK_OBJECT_TYPE_BUFFER, *buffer)};
      drvtrace_vk_describe_buffer(&resource, info);
      log_resource(self, resource);
   }
   return result;
}

VKAPI_ATTR VkResult VKAPI_CALL
create_image(VkDevice handle, const VkImageCreateInfo *info, const VkAllocationCallbacks *allocator,
             VkImage *image)
{
   const memory &self = module_of<memory>(handle);
   const VkResult result = self.next.CreateImage(handle, info, allocator, image);
   if (result == VK_SUCCESS) {
      // A disjoint image has requirements only for each plane (VUID 01588).
      VkMemoryRequirements requirements = {};
      if (!(info->flags & VK_IMAGE_CREATE_DISJOINT_BIT))
         self.next.GetImageMemoryRequirements(handle, *image, &requirements);
      drvtrace_resource_info resource = {key_of(VK_OBJECT_TYPE_IMAGE, *image)};
      drvtrace_vk_describe_image(&resource, info, &requirements);
      log_resource(self, resource);
   }
   return result;
}

template <auto Slot, VkObjectType Type, typename Handle>
VKAPI_ATTR VkResult VKAPI_CALL
bind_memory(VkDevice handle, Handle object, VkDeviceMemory allocation, VkDeviceSize offset)
{
   const memory &self = module_of<memory>(handle);
   const VkResult result = (self.next.*Slot)(handle, object, allocation, offset);
   if (result == VK_SUCCESS) {
      const drvtrace_bind_info bind = binding(key_of(Type, object), allocation, offset);
      drvtrace_memory_log_bind(self.tracer, &bind);
   }
   return result;
}

std::vector<VkImage>
images_of(const memory &self, VkSwapchainKHR swapchain)
{
   return guarded([&] {
      uint32_t count = 0;
      self.next.GetSwapchainImagesKHR(self.owner.handle, swapchain, &count, nullptr);
      std::vector<VkImage> images(count);
      if (self.next.GetSwapchainImagesKHR(self.owner.handle, swapchain, &count, images.data()) < 0)
         images.clear();
      return images;
   });
}

drvtrace_bind_info
binding(const memory &, const VkBindBufferMemoryInfo &info)
{
   return binding(key_of(VK_OBJECT_TYPE_BUFFER, info.buffer), info.memory, info.memoryOffset);
}

uint32_t
plane_number(VkImageAspectFlagBits aspect)
{
   const VkImageAspectFlagBits first = aspect <= VK_IMAGE_ASPECT_PLANE_2_BIT
                                          ? VK_IMAGE_ASPECT_PLANE_0_BIT
                                          : VK_IMAGE_ASPECT_MEMORY_PLANE_0_BIT_EXT;
   return std::countr_zero(uint32_t(aspect / first));
}

drvtrace_bind_info
binding(const memory &self, const VkBindImageMemoryInfo &info)
{
   drvtrace_bind_info bind =
      binding(key_of(VK_OBJECT_TYPE_IMAGE, info.image), info.memory, info.memoryOffset);

   if (const auto *plane = find_structure<VkBindImagePlaneMemoryInfo>(
          info.pNext, VK_STRUCTURE_TYPE_BIND_IMAGE_PLANE_MEMORY_INFO)) {
      const VkImagePlaneMemoryRequirementsInfo aspect = {
         VK_STRUCTURE_TYPE_IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO, nullptr, plane->planeAspect};
      const VkImageMemoryRequirementsInfo2 query = {
         VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, &aspect, info.image};
      VkMemoryRequirements2 requirements = {VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
      self.next.GetImageMemoryRequirements2(self.owner.handle, &query, &requirements);
      bind.size = requirements.memoryRequirements.size;
      bind.part = plane_number(plane->planeAspect);
   }

   const auto *presented = find_structure<VkBindImageMemorySwapchainInfoKHR>(
      info.pNext, VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_SWAPCHAIN_INFO_KHR);
   if (presented && presented->swapchain) {
      const std::vector<VkImage> images = images_of(self, presented->swapchain);
      if (presented->imageIndex < images.size())
         bind = {bind.resource, key_of(VK_OBJECT_TYPE_IMAGE, images[presented->imageIndex])};
   }
   return bind;
}

template <auto Slot, typename Info>
VKAPI_ATTR VkResult VKAPI_CALL
bind_memory2(VkDevice handle, uint32_t count, const Info *infos)
{
   const memory &self = module_of<memory>(handle);
   const VkResult result = (self.next.*Slot)(handle, count, infos);
   for (uint32_t i = 0; result == VK_SUCCESS && i < count; i++) {
      const drvtrace_bind_info bind = binding(self, infos[i]);
      drvtrace_memory_log_bind(self.tracer, &bind);
   }
   return result;
}

// An acceleration structure or a micromap, which is a range of a buffer.
template <auto Slot, VkObjectType Type, typename Info, typename Handle>
VKAPI_ATTR VkResult VKAPI_CALL
create_in_buffer(VkDevice handle, const Info *info, const VkAllocationCallbacks *allocator,
                 Handle *object)
{
   const memory &self = module_of<memory>(handle);
   const VkResult result = (self.next.*Slot)(handle, info, allocator, object);
   if (result == VK_SUCCESS) {
      const VkBufferCreateInfo as_buffer = {
         .size = info->size,
         .usage = VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR,
      };
      drvtrace_resource_info resource = {key_of(Type, *object)};
      drvtrace_vk_describe_buffer(&resource, &as_buffer);
      const drvtrace_bind_info bind = {
         .resource = resource.handle,
         .base = key_of(VK_OBJECT_TYPE_BUFFER, info->buffer),
         .offset = info->offset,
         .kind = DRVTRACE_BIND_RESOURCE,
      };
      drvtrace_memory_log_create(self.tracer, &resource);
      drvtrace_memory_log_bind(self.tracer, &bind);
   }
   return result;
}

// Vulkan does not show a swapchain's memory, so each image gets an allocation of its size.
void
log_swapchain(const memory &self, const VkSwapchainCreateInfoKHR &info, VkSwapchainKHR swapchain)
{
   const VkImageCreateInfo as_image = {
      .imageType = VK_IMAGE_TYPE_2D,
      .format = info.imageFormat,
      .extent = {info.imageExtent.width, info.imageExtent.height, 1},
      .mipLevels = 1,
      .arrayLayers = info.imageArrayLayers,
      .samples = VK_SAMPLE_COUNT_1_BIT,
      .usage = info.imageUsage,
   };
   for (const VkImage image : images_of(self, swapchain)) {
      VkMemoryRequirements requirements = {};
      self.next.GetImageMemoryRequirements(self.owner.handle, image, &requirements);
      drvtrace_resource_info resource = {key_of(VK_OBJECT_TYPE_IMAGE, image)};
      drvtrace_vk_describe_image(&resource, &as_image, &requirements);
      resource.image.presentable = true;

      // Drivers take the first type that is on the device.
      drvtrace_heap heap = DRVTRACE_HEAP_SYSTEM;
      for (uint32_t i = 0; i < self.properties.memoryTypeCount && heap == DRVTRACE_HEAP_SYSTEM;
           i++) {
         if (requirements.memoryTypeBits >> i & 1)
            heap = drvtrace_vk_heap(&self.properties, self.properties.memoryTypes[i].heapIndex);
      }
      const drvtrace_allocation_info allocation = {.heap = heap, .internal = true};
      drvtrace_memory_log_dedicated(self.tracer, &resource, &allocation);
      drvtrace_memory_log_name(self.tracer, resource.handle, "Swapchain image");
   }
}

VKAPI_ATTR VkResult VKAPI_CALL
create_swapchain(VkDevice handle, const VkSwapchainCreateInfoKHR *info,
                 const VkAllocationCallbacks *allocator, VkSwapchainKHR *swapchain)
{
   const memory &self = module_of<memory>(handle);
   driver_call call(self.owner, true);
   const VkResult result = self.next.CreateSwapchainKHR(handle, info, allocator, swapchain);
   if (result == VK_SUCCESS)
      log_swapchain(self, *info, *swapchain);
   return result;
}

VKAPI_ATTR VkResult VKAPI_CALL
create_shared_swapchains(VkDevice handle, uint32_t count, const VkSwapchainCreateInfoKHR *infos,
                         const VkAllocationCallbacks *allocator, VkSwapchainKHR *swapchains)
{
   const memory &self = module_of<memory>(handle);
   driver_call call(self.owner, true);
   const VkResult result =
      self.next.CreateSharedSwapchainsKHR(handle, count, infos, allocator, swapchains);
   for (uint32_t i = 0; result == VK_SUCCESS && i < count; i++)
      log_swapchain(self, infos[i], swapchains[i]);
   return result;
}

VKAPI_ATTR void VKAPI_CALL
destroy_swapchain(VkDevice handle, VkSwapchainKHR swapchain, const VkAllocationCallbacks *allocator)
{
   const memory &self = module_of<memory>(handle);
   if (swapchain) {
      for (const VkImage image : images_of(self, swapchain))
         drvtrace_memory_log_destroy(self.tracer, key_of(VK_OBJECT_TYPE_IMAGE, image));
   }
   self.next.DestroySwapchainKHR(handle, swapchain, allocator);
}

} // namespace

void
hook_swapchains(device_dispatch &top)
{
   hook(top.CreateSwapchainKHR, create_swapchain);
   hook(top.CreateSharedSwapchainsKHR, create_shared_swapchains);
   hook(top.DestroySwapchainKHR, destroy_swapchain);
}

void
hook_resources(device_dispatch &top)
{
   hook(top.CreateBuffer, create_buffer);
   hook(top.BindBufferMemory,
        bind_memory<&device_dispatch::BindBufferMemory, VK_OBJECT_TYPE_BUFFER>);
   hook(top.BindBufferMemory2, bind_memory2<&device_dispatch::BindBufferMemory2>);
   HOOK_DESTROY(DestroyBuffer, BUFFER);

   hook(top.CreateImage, create_image);
   hook(top.BindImageMemory, bind_memory<&device_dispatch::BindImageMemory, VK_OBJECT_TYPE_IMAGE>);
   hook(top.BindImageMemory2, bind_memory2<&device_dispatch::BindImageMemory2>);
   HOOK_DESTROY(DestroyImage, IMAGE);

   hook(top.CreateAccelerationStructureKHR,
        create_in_buffer<&device_dispatch::CreateAccelerationStructureKHR,
                         VK_OBJECT_TYPE_ACCELERATION_STRUCTURE_KHR>);
   HOOK_DESTROY(DestroyAccelerationStructureKHR, ACCELERATION_STRUCTURE_KHR);
   hook(top.CreateMicromapEXT,
        create_in_buffer<&device_dispatch::CreateMicromapEXT, VK_OBJECT_TYPE_MICROMAP_EXT>);
   HOOK_DESTROY(DestroyMicromapEXT, MICROMAP_EXT);
}

} // namespace drvtrace::layer
