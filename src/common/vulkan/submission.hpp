#pragma once

#include "common/vulkan/events.hpp"
#include "common/vulkan/queries.hpp"

namespace drvtrace::vulkan {

inline constexpr char device_lost[] = "the device was lost";

// What one submit call needs until the GPU has finished it, and is then used again. The submitting
// thread fills it, and hands it to the queue's worker.
class submission {
public:
   submission(query_store &store, event_context &context, uint32_t family)
      : events(context), store(store), family(family)
   {
   }
   ~submission();

   // Lets go of the queries and results. The GPU must have finished with them.
   void release() noexcept;
   // Resets the seams and the fence, unless that is done.
   void rewind();
   void reuse();

   // A command buffer of ours, to go between the application's.
   VkCommandBuffer begin_seam();

   // Resets `queries`, in a `seam` that precedes their execution.
   void reset(const std::shared_ptr<query_list> &queries, VkCommandBuffer seam,
              bool keep_results = false);
   // The same, and their results will follow those so far. Returns the index of the first.
   uint32_t expect(const std::shared_ptr<query_list> &queries, VkCommandBuffer seam);
   // `seam` follows the execution of all that has been expected.
   void copy_results(VkCommandBuffer seam);

   // To be submitted after the seams.
   VkFence arm_fence();
   bool has_seams() const { return seams_used; }
   // VK_SUCCESS once the GPU has finished. Never waits.
   VkResult status() const;
   // Once finished: fills `times`, in ticks, or returns false.
   bool read_results();

   event_list events;
   // Whether anyone wants the results. If not, the seams only reset.
   bool wanted = false;
   drvtrace_submission *spans = nullptr;
   uint64_t submit_ns = 0;
   // Earlier submits on the queue were not traced.
   bool follows_gap = false;
   // Why the results are missing, if they are.
   const char *failure = nullptr;
   // Whether the seams have gone to the GPU.
   bool sent = false;
   bool awaited = false;
   std::vector<uint64_t> times;

private:
   struct execution {
      std::shared_ptr<query_list> queries;
      bool keep_results;
      query_list::host_results on_host;
   };

   query_store &store;
   const uint32_t family;
   VkCommandPool pool = VK_NULL_HANDLE;
   VkFence fence = VK_NULL_HANDLE;
   bool fence_armed = false;
   std::vector<VkCommandBuffer> seams;
   size_t seams_used = 0;

   std::vector<execution> executions;
   size_t executions_copied = 0;
   std::vector<result_block> results;
   uint32_t results_expected = 0;
   uint32_t results_copied = 0;
};

} // namespace drvtrace::vulkan
