// The layer is a stack of modules, each a small layer of its own. A device's `top` table starts as
// the driver's. Each module keeps a copy of it as its `next`, then replaces the slots that it
// hooks, so several may hook one command, and none needs to know a command's aliases. What no
// module hooks costs nothing: the application gets the next layer's own pointer.
#pragma once

#include "drvtrace/memory.h"
#include "drvtrace/timeline.h"
#include "layer/dispatch.hpp"
#include "layer/registry.hpp"

#include <memory>
#include <unordered_map>

namespace drvtrace::layer {

struct instance {
   // The next layer's entry point, or null: GET(instance, GetPhysicalDeviceProperties).
   template <typename Function>
   Function get(const char *name) const
   {
      const auto found = next.find(name);
      return found == next.end() ? nullptr : reinterpret_cast<Function>(found->second);
   }

   VkInstance handle = VK_NULL_HANDLE;
   PFN_vkGetInstanceProcAddr get_proc_addr = nullptr;
   // Taken at creation, since afterwards the loader answers with the top of the chain.
   std::unordered_map<std::string_view, PFN_vkVoidFunction> next;
   uint32_t api_version = VK_API_VERSION_1_0;
   // Whether anything is to be traced. If so, VK_KHR_get_physical_device_properties2 or Vulkan 1.1
   // is enabled, unless `extended` is false.
   bool armed = false;
   bool extended = false;
   VkDebugUtilsMessengerEXT address_messenger = VK_NULL_HANDLE;
   std::atomic<bool> has_surface = false;
   std::atomic<uint32_t> x11_window = 0;
};

#define GET(owner, name) (owner).template get<PFN_vk##name>("vk" #name)

// From the bottom of the stack.
enum module_slot {
   memory_slot,
   timing_slot,
   frames_slot,
   module_slots,
};

struct device;

// A module declares `static constexpr module_slot slot`.
struct module {
   explicit module(device &owner);
   virtual ~module() = default;

   device &owner;
   const device_dispatch next;
};

struct device {
   instance &parent;
   VkPhysicalDevice physical = VK_NULL_HANDLE;
   VkDevice handle = VK_NULL_HANDLE;
   PFN_vkGetDeviceProcAddr get_proc_addr = nullptr;
   VkResult(VKAPI_PTR *set_loader_data)(VkDevice, void *) = nullptr;

   // Any may be null. The session, with its sources, is destroyed before the modules and before
   // the driver's device.
   drvtrace_session *session = nullptr;
   drvtrace_timeline *timeline = nullptr;
   drvtrace_memory *memory = nullptr;

   device_dispatch driver = {};
   device_dispatch top = {};
   std::unique_ptr<module> modules[module_slots];
   // The application can record work that the layer has never heard of.
   std::atomic<bool> has_unknown_work = false;
};

inline module::module(device &owner) : owner(owner), next(owner.top) {}

inline constinit registry<instance> instances;
inline constinit registry<device> devices;

// The next layer's vkGetInstanceProcAddr, as it answered at creation.
inline VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL
next_instance_proc_addr(VkInstance handle, const char *name)
{
   return instances.at(handle).get<PFN_vkVoidFunction>(name);
}

// `handle` is a device, a queue or a command buffer.
template <typename Module>
Module &
module_of(const void *handle)
{
   return static_cast<Module &>(*devices.at(handle).modules[Module::slot]);
}

// Call before hooking, so that the module's `next` is what lay beneath.
template <typename Module>
Module &
add_module(device &owner)
{
   owner.modules[Module::slot] = std::make_unique<Module>(owner);
   return static_cast<Module &>(*owner.modules[Module::slot]);
}

// A command that the device lacks stays absent.
template <typename Function>
void
hook(Function &slot, std::type_identity_t<Function> replacement)
{
   if (slot)
      slot = replacement;
}

} // namespace drvtrace::layer
