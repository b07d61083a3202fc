#pragma once

#include "common/vulkan/submission.hpp"
#include "drvtrace/gpu_clock.h"

#include <atomic>
#include <string>

// A queue's worker: waits for each submission in turn, and turns its events into the timeline's
// spans.
struct drvtrace_vk_spans {
   using submission = drvtrace::vulkan::submission;

   // Kinds of span that need not nest with each other, outermost first.
   enum stack {
      queue_labels,
      command_buffers,
      labels,
      zones,
      passes,
      commands,
      stack_count,
   };

   drvtrace_vk_spans(drvtrace_vk_timer &timer, uint32_t family) : timer(timer), family(family) {}
   ~drvtrace_vk_spans() { drvtrace_gpu_clock_destroy(clock); }

   // These two wait for the GPU.
   uint64_t time_of(submission &work, drvtrace::vulkan::stamp index);
   void retire(submission &work);

   void begin(stack kind, const void *work, uint64_t time_ns, const drvtrace_span_info &info);
   void end(stack kind, const void *work, uint64_t time_ns);

   // For any thread: once this returns, the worker makes no more Vulkan calls.
   void abandon_device();

   // Why the present time is unknown. Work may have run unseen, so this lasts until a new
   // timestamp.
   const char *untimed = nullptr;
   // For the next span to begin.
   std::string callstack;

protected:
   drvtrace_vk_timer &timer;
   const uint32_t family;

private:
   void await(submission &work);
   const char *fetch_results(submission &work);

   drvtrace_gpu_clock *clock = nullptr;
   uint64_t last_ns = 0;
   drvtrace::vulkan::stamp last_stamp = drvtrace::vulkan::previous_stamp;

   struct open_spans {
      size_t depth = 0;
      std::vector<std::pair<size_t, const char *>> untimed; // at which depth, and why
   } open[stack_count];

   std::mutex device_mutex;
   bool abandoned = false;
};
