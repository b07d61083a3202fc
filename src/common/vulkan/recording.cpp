#include "common/vulkan/recording.hpp"

#include "common/vulkan/vulkan_tracepoints.h"
#include "util/log.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

namespace drvtrace::vulkan {
namespace {

constexpr const char *twice_at_once = "a simultaneous-use buffer could write one query twice";

// Why a recording can have no queries of its own, if so.
const char *
untimed_reason(const queue_family &family, const drvtrace_vk_recording_params &params)
{
   const bool secondary = params.level == VK_COMMAND_BUFFER_LEVEL_SECONDARY;
   if (family.untimed)
      return family.untimed;
   if (params.is_protected)
      return "protected work allows no queries";
   // On one queue, we can copy and reset between a primary's executions.
   if (params.usage & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT &&
       (secondary || family.uses_host || family.queue_count > 1))
      return twice_at_once;
   if (secondary && family.uses_host)
      return "the queue family cannot copy a secondary's results";
   return nullptr;
}

uint32_t
view_count(uint32_t mask)
{
   return std::max(std::popcount(mask), 1);
}

} // namespace

void
trace_command_buffer(event_list &events, void *cs, const object_names &names,
                     VkCommandBuffer handle, bool secondary)
{
   const std::string name = names.get(VK_OBJECT_TYPE_COMMAND_BUFFER, handle_bits(handle));
   trace_vk_begin_command_buffer(&events.ut, cs, handle_bits(handle), secondary, name.size(),
                                 name.c_str());
}

void
recording::clear()
{
   state = {};
   events.clear();
   queries.reset();
   for (std::string &name : pipelines)
      name.clear();
}

void
recording::begin(const drvtrace_vk_recording_params &params)
{
   // Keeping the last recording's queries spares two trips to the store, which all threads share.
   // The copy orders this after whichever thread let go of them.
   const auto reusable = queries.use_count() == 1 ? queries : nullptr;
   clear();
   if (reusable) {
      reusable->rewind();
      queries = reusable;
   }
   state.untimed = untimed_reason(store.vk.family(params.family), params);
   state.reporting = params.reporting;
   state.simultaneous = params.usage & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
   state.continues_pass = params.level == VK_COMMAND_BUFFER_LEVEL_SECONDARY &&
                          params.usage & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT;
   state.in_pass = state.continues_pass;
   state.may_resume = params.may_resume && !state.continues_pass;
   state.views = state.continues_pass ? view_count(params.view_mask) : 1;
}

void
recording::end()
{
   // Its primary may be unable to add a timestamp after it.
   if (state.continues_pass && !catch_up())
      state.reporting = DRVTRACE_VK_REPORTS_ALL;
}

bool
recording::may_have_run() const
{
   if (state.dirty || state.only_secondaries || in_gap())
      return state.dirty;
   return state.reporting <
          (state.in_pass ? DRVTRACE_VK_REPORTS_ALL : DRVTRACE_VK_REPORTS_ALL_BUT_DRAWS);
}

const char *
recording::catch_up() noexcept
{
   if (state.untimed)
      return state.untimed;
   if (!may_have_run())
      return nullptr;
   if (state.forbidden)
      return state.forbidden;
   if (state.only_secondaries)
      return "the subpass allows only secondaries";
   if (in_gap())
      return "a render pass is suspended";

   try {
      if (!queries)
         queries = std::make_shared<query_list>(store);
      const query_range query = queries->add(state.views);
      // A barrier is over when later work may start. Asking that needs no second drain of the GPU.
      const auto stage = state.in_barrier ? VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT
                                          : VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT;
      store.vk.CmdWriteTimestamp(handle.load(std::memory_order_relaxed), stage, query.pool,
                                 query.first);
   } catch (const std::exception &error) {
      log_exception(error);
      return state.untimed = "no more queries could be had";
   }
   state.last = queries->size() - 1;
   state.dirty = false;
   return nullptr;
}

void
recording::mark_untimed(const char *reason)
{
   trace_vk_untimed(&events.ut, at(state.last), reason);
}

void
recording::enter_subpass(bool only_secondaries)
{
   state.views = state.subpass < view_masks.size() ? view_count(view_masks[state.subpass]) : 1;
   state.only_secondaries = only_secondaries;
   // With no way to time the attachments' loading by itself, it counts as the first secondary's.
   state.dirty |= !only_secondaries;
}

void
recording::begin_pass(const drvtrace_vk_pass &pass)
{
   if (!pass.resuming) {
      // No pass can be suspended here, whatever came before.
      state.touched = true;
      const uint64_t render_pass = handle_bits(pass.render_pass);
      const std::string name =
         render_pass ? names.get(VK_OBJECT_TYPE_RENDER_PASS, render_pass) : "";
      trace_vk_begin_render_pass(&events.ut, now(), render_pass, pass.extent.width,
                                 pass.extent.height, name.size(), name.c_str());
   } else if (!state.touched) {
      state.resumes = true;
      // Nothing may come between it and an earlier execution of itself.
      if (state.simultaneous && !state.untimed)
         state.untimed = twice_at_once;
   }

   state.touched = state.in_pass = true;
   state.suspended = false;
   state.suspending = pass.suspending;
   state.subpass = 0;
   try {
      view_masks.assign(pass.view_masks, pass.view_masks + pass.view_mask_count);
   } catch (const std::bad_alloc &) {
      state.untimed = "out of memory";
   }
   enter_subpass(pass.only_secondaries);
}

void
recording::next_subpass(bool only_secondaries)
{
   if (only_secondaries)
      catch_up();
   state.subpass++;
   enter_subpass(only_secondaries);
}

void
recording::end_pass()
{
   // The last chance before the gap, for whatever ends or begins in it.
   if (state.suspending && catch_up())
      state.dirty = true;
}

void
recording::pass_ended()
{
   state.in_pass = state.only_secondaries = false;
   state.views = 1;
   state.suspended = std::exchange(state.suspending, false);
   if (!state.suspended) {
      work();
      trace_vk_end_render_pass(&events.ut, now());
   }
}

void
recording::bind_pipeline(VkPipelineBindPoint bind_point, VkPipeline pipeline)
{
   drvtrace_vk_pipeline_kind kind;
   switch (bind_point) {
   case VK_PIPELINE_BIND_POINT_GRAPHICS:
      kind = DRVTRACE_VK_GRAPHICS_PIPELINE;
      break;
   case VK_PIPELINE_BIND_POINT_COMPUTE:
      kind = DRVTRACE_VK_COMPUTE_PIPELINE;
      break;
   case VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR:
      kind = DRVTRACE_VK_RAY_TRACING_PIPELINE;
      break;
   default:
      return;
   }
   pipelines[kind] = names.get(VK_OBJECT_TYPE_PIPELINE, handle_bits(pipeline));
   if (pipelines[kind].empty() && pipeline) {
      char text[20] = "0x";
      pipelines[kind].assign(
         text, std::to_chars(text + 2, std::end(text), handle_bits(pipeline), 16).ptr);
   }
}

void
recording::begin_command(const drvtrace_vk_command &command, const int64_t *values)
{
   drvtrace_vk_args args = {.command = &command};
   std::copy_n(values, std::min<size_t>(command.arg_count, std::size(args.values)), args.values);
   const std::string &pipeline = pipelines[command.pipeline];
   state.touched = true;
   trace_vk_begin_command(&events.ut, now(), &args, pipeline.size(), pipeline.c_str());
   work();
   state.in_barrier = command.is_barrier;
}

void
recording::end_command()
{
   trace_vk_end_command(&events.ut, now());
   state.in_barrier = false;
}

void
recording::before_secondary(VkCommandBuffer secondary_handle, const recording *secondary)
{
   if (secondary && secondary->state.touched && !state.touched) {
      state.resumes = state.suspended = secondary->state.resumes;
      state.touched = true;
      if (state.resumes && state.simultaneous && !state.untimed)
         state.untimed = twice_at_once;
   }
   trace_command_buffer(events, now(), names, secondary_handle, true);
}

void
recording::after_secondary(recording *secondary)
{
   if (secondary) {
      uint32_t base = 0;
      if (secondary->has_queries()) {
         if (!queries)
            queries = std::make_shared<query_list>(store);
         base = queries->size();
         queries->add(secondary->queries);
      }
      events.append(secondary->events, base);
      if (secondary->state.last != previous_stamp)
         state.last = secondary->state.last + base;
      state.suspended = secondary->leaves_suspended(state.suspended);
   }
   state.dirty |= !secondary || secondary->may_have_run();
   trace_vk_end_command_buffer(&events.ut, now());
}

} // namespace drvtrace::vulkan
