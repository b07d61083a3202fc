#pragma once

#include "common/vulkan/events.hpp"
#include "common/vulkan/names.hpp"
#include "common/vulkan/queries.hpp"

namespace drvtrace::vulkan {

// One command buffer's events, and the knowledge of where a timestamp may go in it.
class alignas(64) recording {
public:
   recording(query_store &store, const object_names &names, event_context &context)
      : events(context), store(store), names(names)
   {
   }

   void begin(const drvtrace_vk_recording_params &params);
   void end();
   void clear();

   void work() { state.dirty = state.touched = true; }
   void forbid_timestamps(const char *reason) { state.forbidden = reason; }

   void begin_pass(const drvtrace_vk_pass &pass);
   void next_subpass(bool only_secondaries);
   void end_pass();
   void pass_ended();

   void bind_pipeline(VkPipelineBindPoint bind_point, VkPipeline pipeline);
   void begin_command(const drvtrace_vk_command &command, const int64_t *values);
   void end_command();

   // Around the vkCmdExecuteCommands of one secondary, which is null if unknown.
   void before_secondary(VkCommandBuffer handle, const recording *secondary);
   void after_secondary(recording *secondary);

   // The `cs` for an event here: a new timestamp, or the last if nothing has run since.
   void *now()
   {
      if (const char *reason = catch_up()) [[unlikely]]
         mark_untimed(reason);
      return at(state.last);
   }

   // For a submit or a primary that comes to this buffer with a pass `suspended`, or not.
   bool leaves_suspended(bool suspended) const
   {
      return state.touched ? state.suspended : suspended;
   }
   bool has_queries() const { return queries && queries->size(); }
   // Whether it can come twice in one submit.
   bool simultaneous() const { return state.simultaneous; }
   // For the end of a buffer that no timestamp can follow: whether last() came after all its work.
   bool ends_timed() const { return !state.dirty; }
   stamp last() const { return state.last; }

   std::atomic<VkCommandBuffer> handle = VK_NULL_HANDLE;
   event_list events;
   std::shared_ptr<query_list> queries;

private:
   bool in_gap() const { return state.suspended || (state.may_resume && !state.touched); }
   bool may_have_run() const;
   // Writes a timestamp if one is due. Returns why it could not.
   const char *catch_up() noexcept;
   void mark_untimed(const char *reason);
   void enter_subpass(bool only_secondaries);

   query_store &store;
   const object_names &names;

   struct {
      stamp last = previous_stamp;
      uint32_t views = 1;
      const char *untimed = nullptr;   // why the whole buffer can have no queries
      const char *forbidden = nullptr; // why this stretch of it cannot
      drvtrace_vk_reporting reporting = DRVTRACE_VK_REPORTS_NOTHING;
      bool dirty = false; // work has been reported since the last timestamp
      bool in_barrier = false;
      bool touched = false;
      bool may_resume = false;
      bool resumes = false;
      bool suspending = false;
      bool suspended = false;
      bool simultaneous = false;
      bool continues_pass = false;
      bool in_pass = false;
      bool only_secondaries = false;
      uint32_t subpass = 0;
   } state;
   std::vector<uint32_t> view_masks;
   std::string pipelines[DRVTRACE_VK_RAY_TRACING_PIPELINE + 1];
};

// Opens the span of a primary or a secondary.
void trace_command_buffer(event_list &events, void *cs, const object_names &names,
                          VkCommandBuffer handle, bool secondary);

} // namespace drvtrace::vulkan
