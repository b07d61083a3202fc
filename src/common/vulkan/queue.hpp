#pragma once

#include "common/vulkan/spans.hpp"

#include <deque>
#include <span>

namespace drvtrace::vulkan {

// The submitting side of a queue: hands submissions to the GPU, then to the worker, and reuses
// them.
class queue : drvtrace_vk_spans {
public:
   queue(drvtrace_vk_timer &timer, VkQueue handle, uint32_t family, uint32_t index);
   ~queue();

   template <typename SubmitInfo, typename Next>
   VkResult submit(Next next, const char *name, std::span<const SubmitInfo> batches,
                   VkFence fence) noexcept;

   void begin_label(const char *text);
   void end_label();

   // Thread-safe.
   void wake_worker();
   // Waits until `deadline_ns` at most for the worker, which then leaves the device alone.
   void stop(uint64_t deadline_ns);

   const VkQueue handle;

private:
   static queue &owner_of(u_trace_context *utctx);
   static uint64_t read_stamp(u_trace_context *utctx, void *buffer, uint64_t offset, uint32_t,
                              void *work);
   static void finish_submission(u_trace_context *utctx, void *work);

   submission &acquire();
   submission &open();
   void flush_labels(submission &work, stamp when);
   void close(submission &work) noexcept;
   void take_back(submission &work) noexcept;

   const uint32_t index;

   // Uncontended, unless the application has asked for a queue that synchronises itself.
   std::mutex mutex;
   drvtrace_queue *track = nullptr;
   size_t flushes = 0;
   bool was_wanted = false;
   std::vector<std::string> labels_to_begin;
   std::deque<submission *> resets_in_flight; // oldest first; the worker never sees these

   std::atomic<bool> stopped = false;
   std::atomic<size_t> with_worker = 0;
   std::mutex idle_mutex;
   std::vector<submission *> idle;

   event_context context;
   std::deque<submission> submissions;
};

} // namespace drvtrace::vulkan
