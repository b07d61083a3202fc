// The C boundary of vulkan_timer.h.
#include "common/vulkan/queue.hpp"
#include "common/vulkan/timer.hpp"
#include "common/vulkan/vulkan_tracepoints.h"
#include "drvtrace/source.h"
#include "util/log.hpp"
#include "util/process.hpp"

#include <cstring>
#include <execinfo.h>

using namespace drvtrace;
using namespace drvtrace::vulkan;

namespace {

// Runs `function` on the timer's state for a command buffer or a queue, if it has any.
template <typename Handle, typename Function>
[[gnu::always_inline]] inline void
with(drvtrace_vk_timer *timer, Handle handle, Function &&function) noexcept
{
   if (auto *state = timer ? timer->find(handle) : nullptr)
      guarded([&] { function(*state); });
}

template <typename SubmitInfo, typename Next>
VkResult
submit(drvtrace_vk_timer *timer, Next next, const char *name, VkQueue handle, uint32_t count,
       const SubmitInfo *submits, VkFence fence)
{
   queue *known =
      timer && count && timer->generation == fork_generation() ? timer->find(handle) : nullptr;
   if (!known)
      return next(handle, count, submits, fence);
   return known->submit(next, name, std::span(submits, count), fence);
}

} // namespace

bool
drvtrace_vk_timer_prints()
{
   return u_trace_is_enabled(U_TRACE_TYPE_PRINT) || u_trace_is_enabled(U_TRACE_TYPE_RANGES);
}

drvtrace_vk_timer *
drvtrace_vk_timer_create(drvtrace_session *session, drvtrace_timeline *timeline,
                         const drvtrace_vk_timer_params *params)
{
   if (!session || !(timeline || drvtrace_vk_timer_prints()))
      return nullptr;
   return guarded([&]() -> drvtrace_vk_timer * {
      auto timer = std::make_unique<drvtrace_vk_timer>(session, timeline, *params);
      const drvtrace_source source = {
         .data = timer.get(),
         .tick = [](void *data) { static_cast<drvtrace_vk_timer *>(data)->wake_workers(); },
         .frame_end = [](void *data, uint64_t) { static_cast<drvtrace_vk_timer *>(data)->frame++; },
         .stop = [](void *data) { static_cast<drvtrace_vk_timer *>(data)->stop(); },
         .destroy = [](void *data) { delete static_cast<drvtrace_vk_timer *>(data); },
      };
      return drvtrace_session_add_source(session, &source) ? timer.release() : nullptr;
   });
}

void
drvtrace_vk_add_queue(drvtrace_vk_timer *timer, VkQueue queue, uint32_t family)
{
   if (timer)
      guarded([&] { timer->add_queue(queue, family); });
}

void
drvtrace_vk_set_name(drvtrace_vk_timer *timer, VkObjectType type, uint64_t handle, const char *name)
{
   const bool shown = type == VK_OBJECT_TYPE_QUEUE || type == VK_OBJECT_TYPE_COMMAND_BUFFER ||
                      type == VK_OBJECT_TYPE_RENDER_PASS || type == VK_OBJECT_TYPE_PIPELINE;
   if (timer && shown)
      guarded([&] { timer->names.set(type, handle, name); });
}

void
drvtrace_vk_begin_recording(drvtrace_vk_timer *timer, VkCommandBuffer cmd,
                            const drvtrace_vk_recording_params *params)
{
   if (timer)
      guarded([&] { timer->find_or_add(cmd).begin(*params); });
}

void
drvtrace_vk_end_recording(drvtrace_vk_timer *timer, VkCommandBuffer cmd)
{
   with(timer, cmd, [](recording &buffer) { buffer.end(); });
}

void
drvtrace_vk_forget(drvtrace_vk_timer *timer, VkCommandBuffer cmd)
{
   if (timer && cmd)
      guarded([&] { timer->forget(cmd); });
}

void
drvtrace_vk_work(drvtrace_vk_timer *timer, VkCommandBuffer cmd)
{
   with(timer, cmd, [](recording &buffer) { buffer.work(); });
}

void
drvtrace_vk_forbid_timestamps(drvtrace_vk_timer *timer, VkCommandBuffer cmd, const char *reason)
{
   with(timer, cmd, [&](recording &buffer) { buffer.forbid_timestamps(reason); });
}

void
drvtrace_vk_begin_pass(drvtrace_vk_timer *timer, VkCommandBuffer cmd, const drvtrace_vk_pass *pass)
{
   with(timer, cmd, [&](recording &buffer) { buffer.begin_pass(*pass); });
}

void
drvtrace_vk_next_subpass(drvtrace_vk_timer *timer, VkCommandBuffer cmd, bool only_secondaries)
{
   with(timer, cmd, [&](recording &buffer) { buffer.next_subpass(only_secondaries); });
}

void
drvtrace_vk_end_pass(drvtrace_vk_timer *timer, VkCommandBuffer cmd)
{
   with(timer, cmd, [](recording &buffer) { buffer.end_pass(); });
}

void
drvtrace_vk_pass_ended(drvtrace_vk_timer *timer, VkCommandBuffer cmd)
{
   with(timer, cmd, [](recording &buffer) { buffer.pass_ended(); });
}

void
drvtrace_vk_begin_label(drvtrace_vk_timer *timer, VkCommandBuffer cmd, const char *text)
{
   text = text ? text : "";
   with(timer, cmd, [&](recording &buffer) {
      trace_vk_begin_label(&buffer.events.ut, buffer.now(), strlen(text), text);
   });
}

void
drvtrace_vk_end_label(drvtrace_vk_timer *timer, VkCommandBuffer cmd)
{
   with(timer, cmd, [](recording &buffer) { trace_vk_end_label(&buffer.events.ut, buffer.now()); });
}

void
drvtrace_vk_begin_queue_label(drvtrace_vk_timer *timer, VkQueue handle, const char *text)
{
   with(timer, handle, [&](queue &known) { known.begin_label(text ? text : ""); });
}

void
drvtrace_vk_end_queue_label(drvtrace_vk_timer *timer, VkQueue handle)
{
   with(timer, handle, [](queue &known) { known.end_label(); });
}

void
drvtrace_vk_bind_pipeline(drvtrace_vk_timer *timer, VkCommandBuffer cmd,
                          VkPipelineBindPoint bind_point, VkPipeline pipeline)
{
   with(timer, cmd, [&](recording &buffer) { buffer.bind_pipeline(bind_point, pipeline); });
}

void
drvtrace_vk_begin_command(drvtrace_vk_timer *timer, VkCommandBuffer cmd,
                          const drvtrace_vk_command *command, const int64_t *args)
{
   with(timer, cmd, [&](recording &buffer) { buffer.begin_command(*command, args); });
}

void
drvtrace_vk_end_command(drvtrace_vk_timer *timer, VkCommandBuffer cmd)
{
   with(timer, cmd, [](recording &buffer) { buffer.end_command(); });
}

void
drvtrace_vk_begin_zone(drvtrace_vk_timer *timer, VkCommandBuffer cmd,
                       const drvtrace_zone_site *site, const char *name, uint32_t callstack_depth)
{
   recording *buffer = timer ? timer->find(cmd) : nullptr;
   if (!buffer) {
      if (timer) {
         log_error_once("zones are lost in a command buffer that was not begun for them; call "
                        "zone_context::begin after vkBeginCommandBuffer");
         drvtrace_timeline_dropped(timer->timeline, "a zone's buffer was not begun", 1);
      }
      return;
   }

   if (callstack_depth) [[unlikely]] {
      // The first frame is this function's.
      void *frames[1 + DRVTRACE_ZONE_MAX_CALLSTACK];
      const int found =
         backtrace(frames, 1 + std::min<uint32_t>(callstack_depth, DRVTRACE_ZONE_MAX_CALLSTACK));
      drvtrace_vk_callstack callstack = {.depth = uint32_t(std::max(found - 1, 0))};
      std::copy_n(frames + 1, callstack.depth, callstack.callers);
      trace_vk_callstack(&buffer->events.ut, at(previous_stamp), &callstack);
   }
   if (name)
      trace_vk_begin_transient_zone(&buffer->events.ut, buffer->now(), site, strlen(name), name);
   else
      trace_vk_begin_zone(&buffer->events.ut, buffer->now(), site);
}

void
drvtrace_vk_end_zone(drvtrace_vk_timer *timer, VkCommandBuffer cmd)
{
   with(timer, cmd, [](recording &buffer) { trace_vk_end_zone(&buffer.events.ut, buffer.now()); });
}

void
drvtrace_vk_execute_commands(drvtrace_vk_timer *timer, PFN_vkCmdExecuteCommands next,
                             VkCommandBuffer cmd, uint32_t count,
                             const VkCommandBuffer *secondaries)
{
   recording *primary = timer ? timer->find(cmd) : nullptr;
   if (!primary)
      return next(cmd, count, secondaries);
   for (const VkCommandBuffer &handle : std::span(secondaries, count)) {
      recording *secondary = timer->find(handle);
      guarded([&] { primary->before_secondary(handle, secondary); });
      next(cmd, 1, &handle);
      guarded([&] { primary->after_secondary(secondary); });
   }
}

VkResult
drvtrace_vk_queue_submit(drvtrace_vk_timer *timer, PFN_vkQueueSubmit next, VkQueue queue,
                         uint32_t count, const VkSubmitInfo *submits, VkFence fence)
{
   return submit(timer, next, "vkQueueSubmit", queue, count, submits, fence);
}

VkResult
drvtrace_vk_queue_submit2(drvtrace_vk_timer *timer, PFN_vkQueueSubmit2 next, VkQueue queue,
                          uint32_t count, const VkSubmitInfo2 *submits, VkFence fence)
{
   return submit(timer, next, "vkQueueSubmit2", queue, count, submits, fence);
}
