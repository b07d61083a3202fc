// Timestamp queries and the memory that their results are copied to, lent out in blocks.
#pragma once

#include "common/vulkan/gpu.hpp"

#include <memory>
#include <mutex>
#include <span>

namespace drvtrace::vulkan {

struct query_range {
   VkQueryPool pool;
   uint32_t first;
   uint32_t count;
};

struct result_block {
   static constexpr uint32_t size = 512;

   VkBuffer buffer;
   VkDeviceSize offset;
   const uint64_t *values;
};

// Thread-safe. Taking throws once the device or our limit refuses more.
class query_store {
public:
   // A multiview timestamp takes up to 32 queries in a row.
   static constexpr uint32_t block_size = 64;

   explicit query_store(const gpu &vk) : vk(vk) {}
   ~query_store();

   query_range take_queries();
   result_block take_results();
   void give_back(std::span<const query_range> blocks) noexcept;
   void give_back(const std::vector<result_block> &blocks) noexcept;

   const gpu &vk;

private:
   struct slab;

   std::mutex mutex;
   std::vector<VkQueryPool> pools;
   std::vector<std::shared_ptr<slab>> slabs;
   std::vector<query_range> free_queries;
   std::vector<result_block> free_results;
};

// The queries of one recording. Submissions share it, since they may outlast the recording.
class query_list {
public:
   explicit query_list(query_store &store) : store(store) {}
   ~query_list() { store.give_back(blocks); }

   // Reserves a query for each view. Only the first has a result, whose index is size() - 1.
   query_range add(uint32_t views)
   {
      if (views != 1 || !spare.count || !spare_follows) [[unlikely]]
         return add_range(views);
      to_reset.back().count++;
      to_read.back().count++;
      result_count++;
      spare.count--;
      return {spare.pool, spare.first++, 1};
   }

   // Empties the list, and keeps the blocks that it used. Nobody else may hold it.
   void rewind() noexcept;

   // A secondary's results follow those so far.
   void add(const std::shared_ptr<query_list> &secondary);

   uint32_t size() const { return result_count; }
   const std::vector<query_range> &reads() const { return to_read; }
   void record_reset(VkCommandBuffer cmd) const;

   // On the host, a reset first rescues the results of the last execution, which
   // the application knows to be finished; the next go to `destination`, if any.
   using host_results = std::shared_ptr<std::vector<uint64_t>>;
   void reset_on_host(host_results destination);
   // Leaves `destination` empty if the results were not available.
   void read_on_host(const host_results &destination);

private:
   query_range add_range(uint32_t views);
   void take_block();
   void read_locked();

   query_store &store;
   query_range spare = {};
   bool spare_follows = false; // the last range of both lists
   uint32_t result_count = 0;
   std::vector<query_range> blocks;
   size_t blocks_used = 0;
   std::vector<query_range> to_reset;
   std::vector<query_range> to_read;
   std::vector<std::shared_ptr<query_list>> secondaries;

   std::mutex host_mutex;
   host_results unread;
};

} // namespace drvtrace::vulkan
