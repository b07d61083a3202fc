// Scenarios that use zones, and run without the layer.
#include "scenario.hpp"

#include <drvtrace/zone.hpp>

namespace {

drvtrace_vk_timer_params
params_of(const vulkan_app &app, bool calibrated, bool host_reset)
{
   return {.instance = app.instance,
           .physical_device = app.physical,
           .device = app.device,
           .get_instance_proc_addr = vkGetInstanceProcAddr,
           .get_device_proc_addr = vkGetDeviceProcAddr,
           .calibrated_timestamps = calibrated,
           .host_query_reset = host_reset};
}

void
submit(const vulkan_app &app, const drvtrace::zone_context &zones, VkCommandBuffer cmd)
{
   const VkSubmitInfo info = {
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &cmd};
   VK_CHECK(zones.submit(app.queue, 1, &info, VK_NULL_HANDLE));
   VK_CHECK(vkQueueWaitIdle(app.queue));
   zones.collect();
}

void
every_kind(bool calibrated, bool host_reset)
{
   vulkan_app_options options = {.host_query_reset = host_reset};
   if (calibrated)
      options.extensions = {VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME};
   const vulkan_app app(options);
   const drvtrace::zone_context zones(params_of(app, calibrated, host_reset),
                                      {{app.queue, 0, "engine queue"}}, "engine");

   record(app.allocate(), 0, [&](VkCommandBuffer cmd) {
      zones.begin(cmd);
      DRVTRACE_ZONE(zones, cmd, "never submitted");
   });
   VkCommandBuffer inner = record(app.allocate(secondary), 0, [&](VkCommandBuffer cmd) {
      zones.begin(cmd, {.level = secondary});
      DRVTRACE_ZONE(zones, cmd, "in a secondary");
      app.work(cmd);
   });
   VkCommandBuffer primary = record(app.allocate(), 0, [&](VkCommandBuffer cmd) {
      zones.begin(cmd);
      DRVTRACE_ZONE(zones, cmd, "outer");
      DRVTRACE_ZONE_COLOR(zones, cmd, "coloured", 0xff8000);
      DRVTRACE_ZONE_IF(zones, cmd, "on", true);
      DRVTRACE_ZONE_IF(zones, cmd, "off", false);
      DRVTRACE_ZONE_TRANSIENT(zones, cmd, ("cascade " + std::to_string(3)).c_str());
      DRVTRACE_ZONE_CALLSTACK(zones, cmd, "with callers", 8);
      app.work(cmd);
      zones.execute(cmd, 1, &inner);
   });
   for (int i = 0; i < 3; i++)
      submit(app, zones, primary);
   zones.forget(primary);
}

} // namespace

SCENARIO(zones_plain)
{
   every_kind(false, false);
}

SCENARIO(zones_calibrated)
{
   every_kind(true, false);
}

SCENARIO(zones_host_calibrated)
{
   every_kind(true, true);
}

SCENARIO(zones_past_64k)
{
   const vulkan_app app;
   const drvtrace::zone_context zones(params_of(app, false, false), {{app.queue, 0}});
   VkCommandBuffer cmd = app.allocate();
   for (int frame = 0; frame < 10; frame++) {
      submit(app, zones, record(cmd, 0, [&](VkCommandBuffer) {
                zones.begin(cmd);
                for (int i = 0; i < 7000; i++) {
                   DRVTRACE_ZONE(zones, cmd, "many");
                }
             }));
   }
}
