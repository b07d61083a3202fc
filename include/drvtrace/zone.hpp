// GPU zones for applications, engines and drivers. Define DRVTRACE_DISABLE_ZONES to compile them
// out. A context is thread-safe; a command buffer or queue needs Vulkan's own synchronisation.
//
//    drvtrace::zone_context zones(params, {{queue, family}});
//
//    vkBeginCommandBuffer(cmd, &begin);
//    zones.begin(cmd, begin.flags);
//    {
//       DRVTRACE_ZONE(zones, cmd, "shadows");
//       ...
//    }
//    vkEndCommandBuffer(cmd);
//    zones.submit(queue, 1, &submit, fence);
//    zones.collect();
#pragma once

#include "drvtrace/vulkan_timer.h"

#include <initializer_list>

#ifdef DRVTRACE_DISABLE_ZONES
#define DRVTRACE_IF_ZONES(...)
#else
#define DRVTRACE_IF_ZONES(...) __VA_ARGS__
#endif

namespace drvtrace {

struct zone_queue {
   VkQueue queue;
   uint32_t family;
   const char *name = nullptr;
};

// A session, a timeline and a timer for one device. Destroy it before the device. With no mode set
// it does nothing but pass submits on.
class zone_context {
public:
   // The flags of `params` make the context plain, calibrated or host-calibrated.
   zone_context(const drvtrace_vk_timer_params &params, std::initializer_list<zone_queue> queues,
                [[maybe_unused]] const char *name = nullptr)
      : family(queues.size() ? queues.begin()->family : 0)
   {
      const auto load = [&](const char *command) {
         return params.get_device_proc_addr(params.device, command);
      };
      next_submit = reinterpret_cast<PFN_vkQueueSubmit>(load("vkQueueSubmit"));
      next_execute = reinterpret_cast<PFN_vkCmdExecuteCommands>(load("vkCmdExecuteCommands"));
      next_submit2 = reinterpret_cast<PFN_vkQueueSubmit2>(load("vkQueueSubmit2KHR"));
      if (!next_submit2)
         next_submit2 = reinterpret_cast<PFN_vkQueueSubmit2>(load("vkQueueSubmit2"));

#ifndef DRVTRACE_DISABLE_ZONES
      drvtrace_session_params session_params = {};
      session_params.delegated_modes = DRVTRACE_MODE_RMV | DRVTRACE_MODE_RGP;
      session_params.always = drvtrace_vk_timer_prints();
      session_params.no_render_ops = true;
      drvtrace_timeline_params timeline_params = {};
      timeline_params.device_name = name;
      timeline_params.driver_name = "zones";

      session = drvtrace_session_create(&session_params);
      vk_timer = drvtrace_vk_timer_create(
         session, drvtrace_timeline_create(session, &timeline_params), &params);
      for (const zone_queue &queue : queues) {
         drvtrace_vk_add_queue(vk_timer, queue.queue, queue.family);
         drvtrace_vk_set_name(vk_timer, VK_OBJECT_TYPE_QUEUE,
                              reinterpret_cast<uintptr_t>(queue.queue), queue.name);
      }
      drvtrace_session_start(session);
#endif
   }
   ~zone_context()
   {
      DRVTRACE_IF_ZONES(drvtrace_session_destroy(session));
   }
   zone_context(const zone_context &) = delete;
   zone_context &operator=(const zone_context &) = delete;

   // For the rest of vulkan_timer.h, such as multiview passes. NULL when nothing is traced.
   drvtrace_vk_timer *timer() const
   {
      return vk_timer;
   }

   // After each vkBeginCommandBuffer of a buffer that has zones, or has had. The short form is for
   // a primary of the first queue's family.
   void begin(VkCommandBuffer cmd, VkCommandBufferUsageFlags usage = 0) const
   {
      drvtrace_vk_recording_params params = {};
      params.family = family;
      params.usage = usage;
      begin(cmd, params);
   }
   void begin([[maybe_unused]] VkCommandBuffer cmd,
              [[maybe_unused]] const drvtrace_vk_recording_params &params) const
   {
      DRVTRACE_IF_ZONES(drvtrace_vk_begin_recording(vk_timer, cmd, &params));
   }

   // Before such a buffer is freed.
   void forget([[maybe_unused]] VkCommandBuffer cmd) const
   {
      DRVTRACE_IF_ZONES(drvtrace_vk_forget(vk_timer, cmd));
   }

   // In place of vkCmdExecuteCommands, vkQueueSubmit and vkQueueSubmit2, for such buffers.
   void execute(VkCommandBuffer cmd, uint32_t count, const VkCommandBuffer *secondaries) const
   {
      DRVTRACE_IF_ZONES(if (vk_timer) return drvtrace_vk_execute_commands(vk_timer, next_execute,
                                                                          cmd, count, secondaries));
      next_execute(cmd, count, secondaries);
   }
   VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *submits, VkFence fence) const
   {
      DRVTRACE_IF_ZONES(if (vk_timer) return traced(drvtrace_vk_queue_submit, next_submit, queue,
                                                    count, submits, fence));
      return next_submit(queue, count, submits, fence);
   }
   VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo2 *submits, VkFence fence) const
   {
      DRVTRACE_IF_ZONES(if (vk_timer) return traced(drvtrace_vk_queue_submit2, next_submit2, queue,
                                                    count, submits, fence));
      return next_submit2(queue, count, submits, fence);
   }

   // Once a frame, to end it. Another thread reads the results, whether or not this is called.
   void collect() const
   {
      DRVTRACE_IF_ZONES(drvtrace_session_frame_end(session, nullptr));
   }

private:
#ifndef DRVTRACE_DISABLE_ZONES
   template <typename Submit, typename Next, typename... Args>
   VkResult traced(Submit submit, Next next, VkQueue queue, Args... args) const
   {
      drvtrace_session_submit_begin(session, queue);
      const VkResult result = submit(vk_timer, next, queue, args...);
      drvtrace_session_submit_end(session, queue);
      return result;
   }
#endif

   [[maybe_unused]] drvtrace_session *session = nullptr;
   drvtrace_vk_timer *vk_timer = nullptr;
   uint32_t family;
   PFN_vkQueueSubmit next_submit;
   PFN_vkQueueSubmit2 next_submit2;
   PFN_vkCmdExecuteCommands next_execute;
};

// Times the commands recorded during its life. Use the macros.
class zone {
public:
   zone(const zone_context &context, VkCommandBuffer cmd, const drvtrace_zone_site *site,
        bool active, const char *name, uint32_t callstack_depth)
      : zone(context.timer(), cmd, site, active, name, callstack_depth)
   {
   }
   // For a driver, which has a session of its own.
   zone(drvtrace_vk_timer *vk_timer, VkCommandBuffer buffer, const drvtrace_zone_site *site,
        bool active, const char *name, uint32_t callstack_depth)
      : timer(active ? vk_timer : nullptr), cmd(buffer)
   {
      if (timer)
         drvtrace_vk_begin_zone(timer, cmd, site, name, callstack_depth);
   }
   ~zone()
   {
      if (timer)
         drvtrace_vk_end_zone(timer, cmd);
   }
   zone(const zone &) = delete;
   zone &operator=(const zone &) = delete;

private:
   drvtrace_vk_timer *timer;
   VkCommandBuffer cmd;
};

} // namespace drvtrace

#define DRVTRACE_PASTE_(a, b) a##b
#define DRVTRACE_PASTE(a, b) DRVTRACE_PASTE_(a, b)

// The general form. `name` is a literal; `text`, unless null, is copied and shown in its place.
#define DRVTRACE_NAMED_ZONE(variable, context, cmd, name, text, color, depth, active)              \
   DRVTRACE_IF_ZONES(static const drvtrace_zone_site DRVTRACE_PASTE(                               \
                        variable, _site) = {name, __PRETTY_FUNCTION__, __FILE__, __LINE__, color}; \
                     const drvtrace::zone variable(context, cmd, &DRVTRACE_PASTE(variable, _site), \
                                                   active, text, depth))

#define DRVTRACE_ZONE_(...)                                                                        \
   DRVTRACE_NAMED_ZONE(DRVTRACE_PASTE(drvtrace_zone_, __COUNTER__), __VA_ARGS__)
#define DRVTRACE_ZONE(context, cmd, name) DRVTRACE_ZONE_(context, cmd, name, nullptr, 0, 0, true)
#define DRVTRACE_ZONE_COLOR(context, cmd, name, color)                                             \
   DRVTRACE_ZONE_(context, cmd, name, nullptr, color, 0, true)
#define DRVTRACE_ZONE_IF(context, cmd, name, active)                                               \
   DRVTRACE_ZONE_(context, cmd, name, nullptr, 0, 0, active)
#define DRVTRACE_ZONE_TRANSIENT(context, cmd, text)                                                \
   DRVTRACE_ZONE_(context, cmd, "zone", text, 0, 0, true)
#define DRVTRACE_ZONE_CALLSTACK(context, cmd, name, depth)                                         \
   DRVTRACE_ZONE_(context, cmd, name, nullptr, 0, depth, true)
