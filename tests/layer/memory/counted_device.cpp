#include "counted_device.hpp"

#include "vulkan_app.hpp"

#include <algorithm>
#include <bit>

static std::vector<const char *> extensions;

bool
has(std::string_view extension)
{
   return std::ranges::count(extensions, extension);
}

void
create_device()
{
   instance = vulkan_app::make_instance(VK_API_VERSION_1_2);
   const char *layers = getenv("TEST_LAYERS");
   mocked = layers && layers == std::string_view("VK_LAYER_TEST_mock");
   uint32_t count = 1;
   CHECK(vkEnumeratePhysicalDevices(instance, &count, &physical));

   std::vector<VkExtensionProperties> offered(count = 1000);
   CHECK(vkEnumerateDeviceExtensionProperties(physical, nullptr, &count, offered.data()));
   for (const char *name :
        {"VK_KHR_acceleration_structure", "VK_KHR_deferred_host_operations", "VK_KHR_bind_memory2",
         "VK_EXT_external_memory_host", "VK_KHR_external_memory_fd", "VK_KHR_map_memory2",
         "VK_KHR_ray_tracing_pipeline"}) {
      // An older validation layer warns of an extension that it does not know.
      const bool unknown = layers && *layers && name == std::string_view("VK_KHR_map_memory2");
      if (!unknown && std::ranges::count(offered, std::string_view(name),
                                         &VkExtensionProperties::extensionName))
         extensions.push_back(name);
   }
   VkPhysicalDeviceRayTracingPipelineFeaturesKHR pipelines = {
      TYPE(PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR)};
   VkPhysicalDeviceAccelerationStructureFeaturesKHR structures = {
      TYPE(PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR),
      .pNext = has("VK_KHR_ray_tracing_pipeline") ? &pipelines : nullptr};
   features12.pNext = has("VK_KHR_acceleration_structure") ? &structures : nullptr;
   for (const char *name : {"VK_EXT_opacity_micromap", "VK_KHR_deferred_host_operations",
                            "VK_KHR_ray_tracing_pipeline", "VK_KHR_video_queue"}) {
      if (mocked && !has(name))
         extensions.push_back(name);
   }
   vkGetPhysicalDeviceFeatures2(physical, &features);
   const float priority = 1;
   const VkDeviceQueueCreateInfo queue_info = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1,
                                               .pQueuePriorities = &priority};
   const VkDeviceCreateInfo device_info = {
      VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features,        0, 1, &queue_info, 0, nullptr,
      uint32_t(extensions.size()),          extensions.data()};
   CHECK(vkCreateDevice(physical, &device_info, nullptr, &device));
   features12.pNext = nullptr;
   vkGetDeviceQueue(device, 0, 0, &queue);
}

VkDeviceMemory
allocate(const char *name, VkDeviceSize size, uint32_t types, const void *next)
{
   const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, next, size,
                                      uint32_t(std::countr_zero(types))};
   printf("allocation %" PRIu64 "\n", size);
   return count(make(vkAllocateMemory, vkFreeMemory, info), VK_OBJECT_TYPE_DEVICE_MEMORY, name,
                "heap", size);
}

VkBuffer
make_buffer(const char *name, VkDeviceSize size, VkBufferUsageFlags usage,
            VkBufferCreateFlags flags)
{
   const VkBufferCreateInfo info = {TYPE(BUFFER_CREATE_INFO), .flags = flags, .size = size,
                                    .usage = usage | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
   const VkBuffer buffer = make(vkCreateBuffer, vkDestroyBuffer, info);
   vkGetBufferMemoryRequirements(device, buffer, &needs);
   return count(buffer, VK_OBJECT_TYPE_BUFFER, name, "buffer",
                name == std::string_view("unbound") ? 0 : size);
}

VkImage
make_image(const char *name, VkImageCreateFlags flags)
{
   const VkImageCreateInfo info = {TYPE(IMAGE_CREATE_INFO),
                                   .flags = flags,
                                   .imageType = VK_IMAGE_TYPE_2D,
                                   .format = VK_FORMAT_R8G8B8A8_UNORM,
                                   .extent = {640, 480, 1},
                                   .mipLevels = 3,
                                   .arrayLayers = 2,
                                   .samples = VK_SAMPLE_COUNT_1_BIT,
                                   .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
   const VkImage image = make(vkCreateImage, vkDestroyImage, info);
   vkGetImageMemoryRequirements(device, image, &needs);
   return count(image, VK_OBJECT_TYPE_IMAGE, name, "image", needs.size);
}
