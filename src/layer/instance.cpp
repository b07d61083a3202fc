// The layer's entry point, and what it does for an instance.
#include "layer/device.hpp"
#include "layer/hidden_modes.hpp"
#include "layer/memory/memory.hpp"
#include "util/log.hpp"

#include <algorithm>
#include <vector>

namespace drvtrace::layer {
namespace {

// Adds what calibration and memory reports depend on. Returns whether the instance has it.
bool
create_extended(PFN_vkCreateInstance create, VkInstanceCreateInfo info,
                const VkAllocationCallbacks *allocator, VkInstance *handle)
{
   std::vector<const char *> names(info.ppEnabledExtensionNames,
                                   info.ppEnabledExtensionNames + info.enabledExtensionCount);
   for (const char *extension : {VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME,
                                 VK_EXT_DEBUG_UTILS_EXTENSION_NAME}) {
      if (!std::ranges::count(names, std::string_view(extension)))
         names.push_back(extension);
   }
   info.enabledExtensionCount = names.size();
   info.ppEnabledExtensionNames = names.data();
   return create(&info, allocator, handle) == VK_SUCCESS;
}

VKAPI_ATTR VkResult VKAPI_CALL
create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                VkInstance *handle)
try {
   auto &link = *loader_info<VkLayerInstanceCreateInfo>(
      info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO);
   const VkLayerInstanceLink ours = *link.u.pLayerInfo;
   auto state = std::make_unique<instance>();
   state->get_proc_addr = ours.pfnNextGetInstanceProcAddr;
   if (info->pApplicationInfo)
      state->api_version = std::max(state->api_version, info->pApplicationInfo->apiVersion);

   const hidden_modes hidden;
   const drvtrace_session_params params = hidden.session_params();
   state->armed = drvtrace_session_wanted(&params);

   for (const char *name : instance_command_names())
      state->next[name] = nullptr;
   const auto create = reinterpret_cast<PFN_vkCreateInstance>(
      state->get_proc_addr(VK_NULL_HANDLE, "vkCreateInstance"));
   const bool is_core = state->api_version >= VK_API_VERSION_1_1;
   link.u.pLayerInfo = ours.pNext;
   const bool has_additions = state->armed && create_extended(create, *info, allocator, handle);
   state->extended = has_additions || is_core;
   if (!has_additions) {
      link.u.pLayerInfo = ours.pNext;
      if (const VkResult result = create(info, allocator, handle); result != VK_SUCCESS)
         return result;
   }

   state->handle = *handle;
   for (auto &[name, function] : state->next)
      function = state->get_proc_addr(*handle, name.data());
   try {
      instances.add(*handle, state.get());
   } catch (const std::bad_alloc &) {
      GET(*state, DestroyInstance)(*handle, allocator);
      throw;
   }
   if (has_additions)
      memory::watch_addresses(*state);
   return state.release(), VK_SUCCESS;
} catch (const std::bad_alloc &) {
   return VK_ERROR_OUT_OF_HOST_MEMORY;
}

VKAPI_ATTR void VKAPI_CALL
destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
   const std::unique_ptr<instance> state(instances.find(handle));
   memory::unwatch_addresses(*state);
   instances.remove(state.get());
   GET(*state, DestroyInstance)(handle, allocator);
}

// An application asks this before it presents, so its first uploads are not taken for frames.
VKAPI_ATTR VkResult VKAPI_CALL
get_surface_support(VkPhysicalDevice physical, uint32_t family, VkSurfaceKHR surface,
                    VkBool32 *supported)
{
   instance &state = instances.at(physical);
   state.has_surface = true;
   return GET(state, GetPhysicalDeviceSurfaceSupportKHR)(physical, family, surface, supported);
}

// VkXcbSurfaceCreateInfoKHR and VkXlibSurfaceCreateInfoKHR, without their window systems' headers.
template <typename Window>
struct x11_surface_info {
   VkStructureType type;
   const void *next;
   VkFlags flags;
   void *connection;
   Window window;
};

constexpr char xcb_surface[] = "vkCreateXcbSurfaceKHR";
constexpr char xlib_surface[] = "vkCreateXlibSurfaceKHR";

template <typename Window, const char *Name>
VKAPI_ATTR VkResult VKAPI_CALL
create_x11_surface(VkInstance handle, const x11_surface_info<Window> *info,
                   const VkAllocationCallbacks *allocator, VkSurfaceKHR *surface)
{
   instance &state = instances.at(handle);
   state.x11_window = info->window;
   return state.get<decltype(&create_x11_surface<Window, Name>)>(Name)(handle, info, allocator,
                                                                       surface);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL
get_instance_proc_addr(VkInstance handle, const char *name)
{
   if (const auto always = find_entry(name, {
                                               {"vkGetInstanceProcAddr", get_instance_proc_addr},
                                               {"vkGetDeviceProcAddr", get_device_proc_addr},
                                               {"vkCreateInstance", create_instance},
                                               {"vkDestroyInstance", destroy_instance},
                                               {"vkCreateDevice", create_device},
                                            }))
      return always;

   const instance *state = handle ? instances.find(handle) : nullptr;
   const PFN_vkVoidFunction next = state ? state->get_proc_addr(handle, name) : nullptr;
   if (!next || !state->armed)
      return next;
   if (const auto hooked =
          find_entry(name, {
                              {"vkGetPhysicalDeviceSurfaceSupportKHR", get_surface_support},
                              {xcb_surface, create_x11_surface<uint32_t, xcb_surface>},
                              {xlib_surface, create_x11_surface<unsigned long, xlib_surface>},
                           }))
      return hooked;
   const PFN_vkVoidFunction forwarder = debug_utils_forwarder(name);
   return forwarder ? forwarder : next;
}

} // namespace
} // namespace drvtrace::layer

extern "C" DRVTRACE_API VKAPI_ATTR VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *interface)
{
   if (interface->loaderLayerInterfaceVersion < 2)
      return VK_ERROR_INITIALIZATION_FAILED;
   interface->loaderLayerInterfaceVersion = 2;
   interface->pfnGetInstanceProcAddr = drvtrace::layer::get_instance_proc_addr;
   interface->pfnGetDeviceProcAddr = drvtrace::layer::get_device_proc_addr;
   interface->pfnGetPhysicalDeviceProcAddr = nullptr;
   return VK_SUCCESS;
}
