#pragma once

#include "common/vulkan/spans.hpp"

#include <deque>
#include <span>

namespace drvtrace::vulkan {

// The submitting side of a queue: hands submissions to the GPU, then to the worker, and reuses
// them.
class queue {
public:
   queue(drvtrace_vk_timer &timer, VkQueue handle, uint32_t family, uint32_t index)
      : handle(handle), timer(timer), family(family), index(index), spans(timer, family)
   {
   }
   ~queue();

   template <typename SubmitInfo, typename Next>
   VkResult submit(Next next, const char *name, std::span<const SubmitInfo> batches,
                   VkFence fence) noexcept;

   void begin_label(const char *text);
   void end_label();

   // Waits until `deadline_ns` at most for the worker, which then leaves the device alone.
   void stop(uint64_t deadline_ns);

   const VkQueue handle;

private:
   submission &acquire();
   submission &open();
   void flush_labels(submission &work, stamp when);
   void close(submission &work) noexcept;
   void take_back(submission &work) noexcept;

   drvtrace_vk_timer &timer;
   const uint32_t family;
   const uint32_t index;

   // Uncontended, unless the application has asked for a queue that synchronises itself.
   std::mutex mutex;
   drvtrace_queue *track = nullptr;
   bool was_wanted = false;
   std::vector<std::string> labels_to_begin;
   std::deque<submission *> resets_in_flight; // oldest first; the worker never sees these

   std::atomic<bool> stopped = false;
   std::atomic<size_t> with_worker = 0;
   std::mutex idle_mutex;
   std::vector<submission *> idle;

   struct worker : drvtrace_vk_spans {
      using drvtrace_vk_spans::drvtrace_vk_spans;
      queue *owner = nullptr;
   } spans;
   std::unique_ptr<event_context> context;
   std::deque<submission> submissions;
};

} // namespace drvtrace::vulkan
