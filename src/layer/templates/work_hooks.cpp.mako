// Generated from vk.xml by generate_dispatch.py.
#include "layer/timing.hpp"

namespace drvtrace::layer {
namespace {
% for command in commands:
%    if command.is_work:

[[maybe_unused]] VKAPI_ATTR void VKAPI_CALL
report_${command.name}(${command.declaration})
{
   const timing &self = module_of<timing>(commandBuffer);
   drvtrace_vk_work(self.timer, commandBuffer);
   self.next.${command.name}(${command.call});
}
%    endif
%    if command.is_timed:

VKAPI_ATTR void VKAPI_CALL
time_${command.name}(${command.declaration})
{
   static constexpr drvtrace_vk_command command = {
      "vk${command.name}",
      DRVTRACE_VK_${command.pipeline}_PIPELINE,
      ${str(command.is_barrier).lower()},
      ${len(command.args)},
      {${", ".join(f'"{name}"' for name in command.args)}},
   };
   const int64_t args[DRVTRACE_VK_COMMAND_ARGS] = {${", ".join(f"int64_t({value})" for value in command.args.values())}};
   const timing &self = module_of<timing>(commandBuffer);
   drvtrace_vk_begin_command(self.timer, commandBuffer, &command, args);
   self.next.${command.name}(${command.call});
   drvtrace_vk_end_command(self.timer, commandBuffer);
}
%    endif
% endfor

} // namespace

void
hook_work_outside_passes(device_dispatch &table)
{
% for command in commands:
%    if command.is_work and not command.is_draw:
   hook(table.${command.name}, report_${command.name});
%    endif
% endfor
}

void
hook_each_command(device_dispatch &table)
{
% for command in commands:
%    if command.is_work:
   hook(table.${command.name}, ${"time" if command.is_timed else "report"}_${command.name});
%    endif
% endfor
}

} // namespace drvtrace::layer
