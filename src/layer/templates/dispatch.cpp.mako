// Generated from vk.xml by generate_dispatch.py.
#include "layer/dispatch.hpp"

#include <vulkan/vk_layer.h>

namespace drvtrace::layer {

std::span<const command_name>
device_command_names()
{
   static constexpr command_name names[] = {
% for command in commands:
%    for name in [command.name, *command.aliases]:
      {"vk${name}", offsetof(device_dispatch, ${command.name})},
%    endfor
% endfor
   };
   return names;
}

std::span<const char *const>
instance_command_names()
{
   static constexpr const char *names[] = {
% for name in instance_commands:
      "${name}",
% endfor
   };
   return names;
}

size_t
device_create_struct_size(int type)
{
   switch (type) {
   case VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO:
      return sizeof(VkLayerDeviceCreateInfo);
% for name, structure_type in create_structs.items():
   case ${structure_type}:
      return sizeof(${name});
% endfor
   default:
      return 0;
   }
}

} // namespace drvtrace::layer
