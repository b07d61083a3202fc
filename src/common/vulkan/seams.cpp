// A batch is cut into segments, in which no buffer comes twice. Each is submitted as
//
//    [reset all, timestamp] buffer [timestamp] buffer ... [timestamp, copy all]
//
// with no seam between buffers that share a suspended render pass.
#include "common/vulkan/seams.hpp"

#include "common/vulkan/timer.hpp"
#include "common/vulkan/vulkan_tracepoints.h"

#include <algorithm>
#include <unordered_set>

namespace drvtrace::vulkan {
namespace {

struct member {
   VkCommandBuffer handle;
   uint32_t index;
   recording *recorded; // null if the timer never saw it begun
   bool seam_may_follow;
   uint32_t base = 0;

   bool has_queries() const { return recorded && recorded->has_queries(); }
};

std::vector<member>
members_of(drvtrace_vk_timer &timer, std::span<const VkCommandBuffer> buffers)
{
   std::vector<member> members;
   members.reserve(buffers.size());
   bool suspended = false;
   for (VkCommandBuffer handle : buffers) {
      recording *recorded = timer.find(handle);
      suspended = recorded ? recorded->leaves_suspended(suspended) : suspended;
      members.push_back({handle, uint32_t(members.size()), recorded, !suspended});
   }
   members.back().seam_may_follow = true;
   return members;
}

size_t
segment_length(std::span<const member> members)
{
   std::unordered_set<const recording *> seen;
   size_t last_seam = 0;
   for (size_t i = 0; i < members.size(); i++) {
      const member &buffer = members[i];
      if (buffer.has_queries() && buffer.recorded->simultaneous() &&
          !seen.insert(buffer.recorded).second && last_seam)
         return last_seam;
      if (buffer.seam_may_follow)
         last_seam = i + 1;
   }
   return members.size();
}

VkCommandBuffer
end_seam(const gpu &vk, VkCommandBuffer seam)
{
   if (seam)
      check(vk.EndCommandBuffer(seam), "a command buffer");
   return seam;
}

VkCommandBuffer
reset_members(const gpu &vk, submission &work, std::span<const member> members)
{
   VkCommandBuffer seam = VK_NULL_HANDLE;
   for (const member &buffer : members) {
      if (!buffer.has_queries())
         continue;
      // Nothing can be using them, so an armed device need not add to the submit at all.
      const std::shared_ptr<query_list> &queries = buffer.recorded->queries;
      if (vk.ResetQueryPool && !buffer.recorded->simultaneous() && queries.use_count() == 1) {
         queries->reset_on_host(nullptr);
         continue;
      }
      seam = seam ? seam : work.begin_seam();
      work.reset(queries, seam);
   }
   return end_seam(vk, seam);
}

void
time_segment(drvtrace_vk_timer &timer, submission &work, std::span<member> members,
             std::vector<batch_entry> &order)
{
   const gpu &vk = timer.vk;
   const auto own = std::make_shared<query_list>(timer.store);
   std::vector<query_range> queries(1 +
                                    std::ranges::count(members, true, &member::seam_may_follow));
   std::ranges::generate(queries, [&] { return own->add(1); });

   VkCommandBuffer seam = work.begin_seam();
   const stamp first = work.expect(own, seam);
   for (member &buffer : members)
      buffer.base = buffer.has_queries() ? work.expect(buffer.recorded->queries, seam) : 0;
   const auto write_timestamp = [&](stamp index) {
      const query_range &query = queries[index - first];
      vk.CmdWriteTimestamp(seam, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, query.pool, query.first);
   };
   write_timestamp(first);
   order.push_back({end_seam(vk, seam)});

   stamp latest_seam = first, boundary = first;
   for (const member &buffer : members) {
      order.push_back({.index = buffer.index});
      trace_command_buffer(work.events, at(boundary), timer.names, buffer.handle, false);
      if (buffer.recorded)
         work.events.append(buffer.recorded->events, buffer.base);

      if (buffer.seam_may_follow) {
         seam = work.begin_seam();
         write_timestamp(boundary = ++latest_seam);
         if (&buffer == &members.back())
            work.copy_results(seam);
         order.push_back({end_seam(vk, seam)});
      } else {
         boundary = buffer.recorded ? rebase(buffer.recorded->last(), buffer.base) : previous_stamp;
         if (!buffer.recorded || !buffer.recorded->ends_timed())
            trace_vk_untimed(&work.events.ut, at(boundary), "a render pass is suspended");
      }
      trace_vk_end_command_buffer(&work.events.ut, at(boundary));
   }
}

} // namespace

std::vector<batch_entry>
sew_batch(drvtrace_vk_timer &timer, submission &work, std::span<const VkCommandBuffer> buffers)
{
   std::vector<member> members = members_of(timer, buffers);
   std::vector<batch_entry> order;
   if (!work.wanted && std::ranges::none_of(members, &member::has_queries))
      return order;

   order.reserve(2 * members.size() + 1);
   for (std::span<member> rest = members; !rest.empty();) {
      const std::span<member> segment = rest.first(segment_length(rest));
      rest = rest.subspan(segment.size());
      if (work.wanted) {
         time_segment(timer, work, segment, order);
         continue;
      }
      // The buffers write their timestamps whether or not anyone is listening.
      if (VkCommandBuffer seam = reset_members(timer.vk, work, segment))
         order.push_back({seam});
      for (const member &buffer : segment)
         order.push_back({.index = buffer.index});
   }
   return order;
}

void
pass_over_batch(drvtrace_vk_timer &timer, submission &work,
                std::span<const VkCommandBuffer> buffers, const char *reason)
{
   if (!work.wanted)
      return;
   for (const member &buffer : members_of(timer, buffers)) {
      trace_vk_untimed(&work.events.ut, at(previous_stamp), reason);
      trace_command_buffer(work.events, at(previous_stamp), timer.names, buffer.handle, false);
      // With no queries, it has already marked each of its events as untimed.
      if (buffer.recorded && !buffer.has_queries())
         work.events.append(buffer.recorded->events, 0);
      trace_vk_end_command_buffer(&work.events.ut, at(previous_stamp));
   }
}

VkCommandBuffer
reset_batch(drvtrace_vk_timer &timer, submission &work, std::span<const VkCommandBuffer> buffers)
{
   return reset_members(timer.vk, work, members_of(timer, buffers));
}

} // namespace drvtrace::vulkan
