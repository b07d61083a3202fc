// What only the driver knows: its own allocations, from VK_EXT_device_memory_report or else
// VK_EXT_device_address_binding_report, and real addresses, from the second.
#include "drvtrace/source.h"
#include "layer/memory/memory.hpp"
#include "util/log.hpp"

#include <algorithm>
#include <dlfcn.h>
#include <list>
#include <utility>

namespace drvtrace::layer {
namespace {

struct listener {
   const device *owner;
   const instance *parent;
   drvtrace_memory *tracer;
   VkPhysicalDeviceMemoryProperties properties;
   bool wants_addresses = false;
};

// A driver goes on reporting after a device's session has gone, so the callbacks look here first.
struct listener_list {
   std::mutex mutex;
   std::list<listener> all;
};

listener_list &
listeners()
{
   static auto &list = *new listener_list; // outlives the application's exit handlers
   return list;
}

thread_local driver_call *current_call;

// The hooks log these, with or without a report.
bool
is_shown_by_vulkan(VkObjectType type)
{
   switch (type) {
   case VK_OBJECT_TYPE_BUFFER:
   case VK_OBJECT_TYPE_IMAGE:
   case VK_OBJECT_TYPE_DEVICE_MEMORY:
   case VK_OBJECT_TYPE_BUFFER_VIEW:
   case VK_OBJECT_TYPE_IMAGE_VIEW:
   case VK_OBJECT_TYPE_SWAPCHAIN_KHR:
   case VK_OBJECT_TYPE_ACCELERATION_STRUCTURE_KHR:
   case VK_OBJECT_TYPE_MICROMAP_EXT:
   case VK_OBJECT_TYPE_VIDEO_SESSION_KHR:
      return true;
   default:
      return false;
   }
}

void
log_driver_allocation(const listener &to, uint64_t object,
                      const drvtrace_allocation_info &allocation)
{
   if (current_call && current_call->is_logged)
      return;
   drvtrace_memory_log_allocate(to.tracer, &allocation);
   if (current_call)
      guarded([&] {
         current_call->reports->push_back({object, allocation.handle, allocation.size});
      });
}

VKAPI_ATTR void VKAPI_CALL
on_memory_report(const VkDeviceMemoryReportCallbackDataEXT *data, void *owner)
{
   if (is_shown_by_vulkan(data->objectType))
      return;
   const std::lock_guard lock(listeners().mutex);
   const auto to = std::ranges::find(listeners().all, owner, &listener::owner);
   if (to == listeners().all.end())
      return;

   const uint64_t handle = key_of(VK_OBJECT_TYPE_DEVICE, data->memoryObjectId);
   const bool imported = data->type == VK_DEVICE_MEMORY_REPORT_EVENT_TYPE_IMPORT_EXT;
   if (imported || data->type == VK_DEVICE_MEMORY_REPORT_EVENT_TYPE_ALLOCATE_EXT) {
      log_driver_allocation(*to, key_of(data->objectType, data->objectHandle),
                            {handle, 0, data->size,
                             drvtrace_vk_heap(&to->properties, data->heapIndex), true, imported});
   } else if (data->type != VK_DEVICE_MEMORY_REPORT_EVENT_TYPE_ALLOCATION_FAILED_EXT) {
      drvtrace_memory_log_free(to->tracer, handle);
   }
}

// A report names no device. It belongs to the one in whose call it comes, or to the only one.
const listener *
listener_of(const instance *parent)
{
   const listener *found = nullptr;
   for (const listener &each : listeners().all) {
      if (each.parent != parent || (current_call && each.owner != &current_call->owner))
         continue;
      if (std::exchange(found, &each))
         return nullptr;
   }
   return found && found->wants_addresses ? found : nullptr;
}

VKAPI_ATTR VkBool32 VKAPI_CALL
on_address_report(VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                  const VkDebugUtilsMessengerCallbackDataEXT *message, void *parent)
{
   const auto *data = find_structure<VkDeviceAddressBindingCallbackDataEXT>(
      message->pNext, VK_STRUCTURE_TYPE_DEVICE_ADDRESS_BINDING_CALLBACK_DATA_EXT);
   if (!data)
      return VK_FALSE;
   const VkObjectType type =
      message->objectCount ? message->pObjects->objectType : VK_OBJECT_TYPE_UNKNOWN;
   const bool bound = data->bindingType == VK_DEVICE_ADDRESS_BINDING_TYPE_BIND_EXT;
   if (type == VK_OBJECT_TYPE_DEVICE_MEMORY && bound && current_call)
      current_call->address = data->baseAddress;
   if (is_shown_by_vulkan(type))
      return VK_FALSE;

   const uint64_t object = key_of(type, message->objectCount ? message->pObjects->objectHandle : 0);
   const uint64_t handle = key_of(VK_OBJECT_TYPE_DEVICE, data->baseAddress);
   const std::lock_guard lock(listeners().mutex);
   if (!bound) {
      for (const listener &each : listeners().all) {
         if (each.parent == parent && each.wants_addresses)
            drvtrace_memory_log_free(each.tracer, handle);
      }
   } else if (const listener *to = listener_of(static_cast<const instance *>(parent))) {
      // Nor does it name a heap.
      log_driver_allocation(*to, object,
                            {handle, data->baseAddress, data->size, DRVTRACE_HEAP_LOCAL, true});
   }
   return VK_FALSE;
}

void
stop_listening(void *owner)
{
   const std::lock_guard lock(listeners().mutex);
   std::erase_if(listeners().all, [&](const listener &each) { return each.owner == owner; });
}

} // namespace

driver_call::driver_call(const device &owner, bool is_logged)
   : owner(owner), is_logged(is_logged), outer(std::exchange(current_call, this))
{
}

driver_call::~driver_call()
{
   current_call = outer;
}

void
driver_call::log_object(const drvtrace_resource_info &resource) const
{
   drvtrace_memory_log_create(owner.memory, &resource);
   drvtrace_bind_info bind = {resource.handle};
   const std::lock_guard lock(listeners().mutex); // under which reports are added
   for (const report &each : *reports) {
      if (each.object == resource.handle) {
         bind.base = each.allocation;
         bind.size = each.size;
         drvtrace_memory_log_bind(owner.memory, &bind);
         bind.part++;
      }
   }
}

void
memory::watch_addresses(instance &state)
{
   // The validation layer stops printing its findings once anyone has a messenger.
   if (void *validation = dlopen("libVkLayer_khronos_validation.so", RTLD_LAZY | RTLD_NOLOAD)) {
      dlclose(validation);
      return;
   }
   const VkDebugUtilsMessengerCreateInfoEXT info = {
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_DEVICE_ADDRESS_BINDING_BIT_EXT,
      .pfnUserCallback = on_address_report,
      .pUserData = &state,
   };
   const auto create = GET(state, CreateDebugUtilsMessengerEXT);
   if (!create || create(state.handle, &info, nullptr, &state.address_messenger) != VK_SUCCESS)
      state.address_messenger = VK_NULL_HANDLE;
}

void
memory::unwatch_addresses(instance &state)
{
   if (state.address_messenger)
      GET(state, DestroyDebugUtilsMessengerEXT)(state.handle, state.address_messenger, nullptr);
}

void
memory::begin(device &owner)
{
   VkPhysicalDeviceProperties identity;
   VkPhysicalDeviceMemoryProperties heaps;
   GET(owner.parent, GetPhysicalDeviceProperties)(owner.physical, &identity);
   GET(owner.parent, GetPhysicalDeviceMemoryProperties)(owner.physical, &heaps);
   drvtrace_memory_params params = {.timeline = owner.timeline};
   drvtrace_vk_describe_device(&params, &identity, &heaps);
   owner.memory = drvtrace_memory_create(owner.session, &params);

   // Added after the tracer, so destroyed before it.
   const drvtrace_source source = {.data = &owner, .destroy = stop_listening};
   if (owner.memory && drvtrace_session_add_source(owner.session, &source)) {
      const std::lock_guard lock(listeners().mutex);
      guarded([&] { listeners().all.push_back({&owner, &owner.parent, owner.memory, heaps}); });
   }
}

void
memory::request_reports(const device &owner, device_request &request)
{
   if (!owner.memory)
      return;
   if (request.enable(VK_EXT_DEVICE_MEMORY_REPORT_EXTENSION_NAME)) {
      auto *features = request.edit<VkPhysicalDeviceDeviceMemoryReportFeaturesEXT>(
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DEVICE_MEMORY_REPORT_FEATURES_EXT);
      if (!features)
         return;
      features->deviceMemoryReport = VK_TRUE;
      auto &report = request.prepend<VkDeviceDeviceMemoryReportCreateInfoEXT>(
         VK_STRUCTURE_TYPE_DEVICE_DEVICE_MEMORY_REPORT_CREATE_INFO_EXT);
      report.pfnUserCallback = on_memory_report;
      report.pUserData = const_cast<device *>(&owner);
   } else if (owner.parent.address_messenger &&
              request.enable(VK_EXT_DEVICE_ADDRESS_BINDING_REPORT_EXTENSION_NAME)) {
      auto *features = request.edit<VkPhysicalDeviceAddressBindingReportFeaturesEXT>(
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ADDRESS_BINDING_REPORT_FEATURES_EXT);
      if (features)
         features->reportAddressBinding = VK_TRUE;
      const std::lock_guard lock(listeners().mutex);
      for (listener &each : listeners().all)
         each.wants_addresses |= each.owner == &owner;
   }
}

} // namespace drvtrace::layer
