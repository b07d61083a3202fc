// memory_app's one device, and ways to make objects on it that name, count and later destroy them.
#pragma once

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>
#include <vector>
#include <vulkan/vulkan.h>

#define CHECK(call) ((call) < 0 ? fprintf(stderr, "%s failed\n", #call), exit(1) : void())
#define PROC(name) reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr(device, #name))
#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name

inline VkInstance instance;
inline VkPhysicalDevice physical;
inline VkDevice device;
inline VkQueue queue;
inline VkPhysicalDeviceVulkan12Features features12 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES)};
inline VkPhysicalDeviceFeatures2 features = {TYPE(PHYSICAL_DEVICE_FEATURES_2),
                                             .pNext = &features12};
inline bool mocked; // by mock_layer.c
inline std::vector<std::function<void()>> cleanups;
inline VkMemoryRequirements needs; // of the latest buffer or image

void create_device();
bool has(std::string_view extension);

template <typename Info, typename Handle, typename Create>
Handle
make(Create create, void(VKAPI_PTR *destroy)(VkDevice, Handle, const VkAllocationCallbacks *),
     const Info &info)
{
   Handle handle;
   CHECK(create(device, &info, nullptr, &handle));
   cleanups.emplace_back([=] { destroy(device, handle, nullptr); });
   return handle;
}

// A size of -1 is the driver's to say.
template <typename Handle>
Handle
count(Handle handle, VkObjectType type, const char *name, const char *kind, int64_t size = -1)
{
   for (const char *text : {"about to be renamed", name}) {
      const VkDebugUtilsObjectNameInfoEXT info = {
         TYPE(DEBUG_UTILS_OBJECT_NAME_INFO_EXT), .objectType = type,
         .objectHandle = (uint64_t)handle, .pObjectName = text};
      CHECK(PROC(vkSetDebugUtilsObjectNameEXT)(device, &info));
   }
   printf("resource %s %s %" PRId64 "\n", name, kind, size);
   return handle;
}

VkDeviceMemory allocate(const char *name, VkDeviceSize size, uint32_t types,
                        const void *next = nullptr);
VkBuffer make_buffer(const char *name, VkDeviceSize size, VkBufferUsageFlags usage = 0,
                     VkBufferCreateFlags flags = 0);
VkImage make_image(const char *name, VkImageCreateFlags flags = 0);
