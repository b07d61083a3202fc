// Creates a device with what the modules need, and stacks them on it.
#include "layer/device.hpp"

#include "layer/frames.hpp"
#include "layer/hidden_modes.hpp"
#include "layer/memory/memory.hpp"
#include "layer/timing.hpp"
#include "util/log.hpp"

#include <algorithm>
#include <optional>

namespace drvtrace::layer {
namespace {

constexpr uint32_t vendor_amd = 0x1002;

PFN_vkVoidFunction
slot_at(const device_dispatch &table, size_t offset)
{
   PFN_vkVoidFunction function;
   memcpy(&function, reinterpret_cast<const char *>(&table) + offset, sizeof(function));
   return function;
}

// An alias comes later and so wins: it is offered only if its extension is enabled, which cannot be
// said of a core name.
void
load_driver_table(device &state)
{
   for (const auto &[name, offset] : device_command_names()) {
      PFN_vkVoidFunction function = state.get_proc_addr(state.handle, name);
      if (!function && debug_utils_forwarder(name))
         function = state.parent.get<PFN_vkVoidFunction>(name);
      if (function)
         memcpy(reinterpret_cast<char *>(&state.driver) + offset, &function, sizeof(function));
   }
   state.top = state.driver;
}

bool
only_sets_state(std::string_view name)
{
   return name.starts_with("vkCmdSet") || name.starts_with("vkCmdBind") ||
          name.starts_with("vkCmdPush");
}

// What the modules have asked of the driver, and got.
struct extras {
   timing::extras timer;
};

extras
request_extras(const device &state, device_request &request)
{
   extras asked;
   memory::request_reports(state, request);
   if (state.timeline || drvtrace_vk_timer_prints())
      asked.timer = timing::request_extras(request);
   return asked;
}

void
stack_modules(device &state, const VkDeviceCreateInfo &info, const extras &granted)
{
   memory::stack(state, info);
   timing::stack(state, info, granted.timer);
   frames::stack(state, info);
}

void
begin_session(device &state, const hidden_modes &hidden)
{
   VkPhysicalDeviceProperties properties;
   GET(state.parent, GetPhysicalDeviceProperties)(state.physical, &properties);
   if (hidden.leaves_rgp() && properties.vendorID != vendor_amd) {
      log_error_once("no .rgp from %s, as only an AMD driver can take thread traces; use "
                     "MESA_VK_TRACE=perfetto for its timeline",
                     properties.deviceName);
   }

   const drvtrace_session_params session_params = hidden.session_params();
   state.session = state.parent.armed ? drvtrace_session_create(&session_params) : nullptr;
   const drvtrace_timeline_params timeline_params = {
      .device_name = properties.deviceName,
      .driver_name = "drvtrace",
   };
   state.timeline = drvtrace_timeline_create(state.session, &timeline_params);
   memory::begin(state);
}

VKAPI_ATTR void VKAPI_CALL
destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator)
{
   const std::unique_ptr<device> state(devices.find(handle));
   drvtrace_session_destroy(state->session);
   devices.remove(state.get());
   state->driver.DestroyDevice(handle, allocator);
}

template <auto Slot>
struct forwarder;

template <typename Result, typename Handle, typename... Args,
          Result (VKAPI_PTR *device_dispatch::*Slot)(Handle, Args...)>
struct forwarder<Slot> {
   static VKAPI_ATTR Result VKAPI_CALL call(Handle handle, Args... args)
   {
      return (devices.at(handle).top.*Slot)(handle, args...);
   }
};

} // namespace

VKAPI_ATTR VkResult VKAPI_CALL
create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
              const VkAllocationCallbacks *allocator, VkDevice *handle)
try {
   constexpr VkStructureType loader_type = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
   auto &link = *loader_info<VkLayerDeviceCreateInfo>(info->pNext, loader_type, VK_LAYER_LINK_INFO);
   const VkLayerDeviceLink ours = *link.u.pLayerInfo;
   link.u.pLayerInfo = ours.pNext;

   std::unique_ptr<device> state(new device{instances.at(physical), physical});
   state->get_proc_addr = ours.pfnNextGetDeviceProcAddr;
   if (const auto *callback =
          loader_info<VkLayerDeviceCreateInfo>(info->pNext, loader_type, VK_LOADER_DATA_CALLBACK))
      state->set_loader_data = callback->u.pfnSetDeviceLoaderData;
   const auto create = reinterpret_cast<PFN_vkCreateDevice>(
      ours.pfnNextGetInstanceProcAddr(state->parent.handle, "vkCreateDevice"));

   std::optional<hidden_modes> hidden(std::in_place);
   begin_session(*state, *hidden);

   // Our additions must not cost the application its device.
   extras granted;
   const bool created = state->session && guarded([&] {
                           device_request request(state->parent, physical, *info);
                           granted = request_extras(*state, request);
                           return create(physical, &request.info, allocator, handle) == VK_SUCCESS;
                        });
   if (!created) {
      granted = {};
      link.u.pLayerInfo = ours.pNext;
      if (const VkResult result = create(physical, info, allocator, handle); result != VK_SUCCESS) {
         drvtrace_session_destroy(state->session);
         return result;
      }
   }
   hidden.reset();

   state->handle = *handle;
   load_driver_table(*state);
   try {
      devices.add(*handle, state.get());
   } catch (const std::bad_alloc &) {
      drvtrace_session_destroy(state->session);
      state->driver.DestroyDevice(*handle, allocator);
      throw;
   }
   if (state->session)
      guarded([&] { stack_modules(*state, *info, granted); });
   drvtrace_session_start(state.release()->session);
   return VK_SUCCESS;
} catch (const std::bad_alloc &) {
   return VK_ERROR_OUT_OF_HOST_MEMORY;
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL
get_device_proc_addr(VkDevice handle, const char *name)
{
   if (const auto always = find_entry(name, {{"vkGetDeviceProcAddr", get_device_proc_addr},
                                             {"vkDestroyDevice", destroy_device}}))
      return always;

   device &state = devices.at(handle);
   const PFN_vkVoidFunction next = state.get_proc_addr(handle, name);
   if (!next || !state.session)
      return next;

   const auto names = device_command_names();
   const std::string_view wanted = name;
   const auto known = std::ranges::find(names, wanted, &command_name::name);
   if (known == names.end()) {
      if (wanted.starts_with("vkCmd") && !only_sets_state(wanted))
         state.has_unknown_work = true;
      return next;
   }
   const PFN_vkVoidFunction top = slot_at(state.top, known->offset);
   return top == slot_at(state.driver, known->offset) ? next : top;
}

PFN_vkVoidFunction
debug_utils_forwarder(std::string_view name)
{
#define FORWARD(command)                                                                           \
   {                                                                                               \
      "vk" #command, forwarder<&device_dispatch::command>::call                                    \
   }
   return find_entry(name, {
                              FORWARD(SetDebugUtilsObjectNameEXT),
                              FORWARD(CmdBeginDebugUtilsLabelEXT),
                              FORWARD(CmdEndDebugUtilsLabelEXT),
                              FORWARD(QueueBeginDebugUtilsLabelEXT),
                              FORWARD(QueueEndDebugUtilsLabelEXT),
                              FORWARD(QueueInsertDebugUtilsLabelEXT),
                           });
#undef FORWARD
}

} // namespace drvtrace::layer
