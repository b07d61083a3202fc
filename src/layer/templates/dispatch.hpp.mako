// Generated from vk.xml by generate_dispatch.py.
#pragma once

#include <span>
#include <string_view>
#include <vulkan/vulkan_core.h>

namespace drvtrace::layer {

using PFN_newer_command = void(VKAPI_PTR *)(VkCommandBuffer, const void *);

// One slot for each device command, whichever of its names the device offers.
struct device_dispatch {
% for command in commands:
   ${command.type} ${command.name};
% endfor
};

struct command_name {
   const char *name;
   size_t offset; // of its slot
};

// Each command's own name, then its aliases.
std::span<const command_name> device_command_names();

std::span<const char *const> instance_command_names();

// The size of a structure that may extend VkDeviceCreateInfo, or 0.
size_t device_create_struct_size(int type);

} // namespace drvtrace::layer
