#include "common/vulkan/queries.hpp"

#include <bit>
#include <stdexcept>
#include <utility>

namespace drvtrace::vulkan {
namespace {

constexpr uint32_t queries_per_pool = 2048;
constexpr size_t max_pools = (4 << 20) / queries_per_pool;
constexpr VkDeviceSize result_block_bytes = result_block::size * sizeof(uint64_t);
constexpr VkDeviceSize slab_bytes = 1 << 20;
constexpr size_t max_slabs = 256;

// Every device has a coherent type for such a buffer. Uncached reads are slow, so cached is better.
uint32_t
readback_memory_type(const VkPhysicalDeviceMemoryProperties &memory, uint32_t allowed)
{
   constexpr VkMemoryPropertyFlags coherent =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
   for (const auto wanted : {coherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, coherent}) {
      for (uint32_t type = 0; type < memory.memoryTypeCount; type++) {
         if (allowed >> type & 1 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted)
            return type;
      }
   }
   throw std::runtime_error("GPU work is not timed: the driver has no host-coherent memory");
}

void
append(std::vector<query_range> &ranges, const query_range &next)
{
   if (!ranges.empty() && ranges.back().pool == next.pool &&
       ranges.back().first + ranges.back().count == next.first)
      ranges.back().count += next.count;
   else
      ranges.push_back(next);
}

template <typename Block>
Block
pop(std::vector<Block> &blocks)
{
   const Block block = blocks.back();
   blocks.pop_back();
   return block;
}

} // namespace

struct query_store::slab {
   explicit slab(const gpu &vk) : vk(vk) {}
   ~slab()
   {
      vk.DestroyBuffer(vk.device, buffer, nullptr);
      vk.FreeMemory(vk.device, memory, nullptr);
   }

   void allocate()
   {
      const VkBufferCreateInfo buffer_info = {
         .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
         .size = slab_bytes,
         .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT,
      };
      VkBuffer new_buffer;
      check(vk.CreateBuffer(vk.device, &buffer_info, nullptr, &new_buffer), "a buffer");
      buffer = new_buffer;

      VkMemoryRequirements needs;
      vk.GetBufferMemoryRequirements(vk.device, buffer, &needs);
      const VkMemoryAllocateInfo memory_info = {
         .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
         .allocationSize = needs.size,
         .memoryTypeIndex = readback_memory_type(vk.memory, needs.memoryTypeBits),
      };
      VkDeviceMemory new_memory;
      check(vk.AllocateMemory(vk.device, &memory_info, nullptr, &new_memory), "memory");
      memory = new_memory;
      check(vk.BindBufferMemory(vk.device, buffer, memory, 0), "a binding");
      check(vk.MapMemory(vk.device, memory, 0, VK_WHOLE_SIZE, 0, &mapped), "a mapping");
   }

   const gpu &vk;
   VkBuffer buffer = VK_NULL_HANDLE;
   VkDeviceMemory memory = VK_NULL_HANDLE;
   void *mapped = nullptr;
};

query_store::~query_store()
{
   for (VkQueryPool pool : pools)
      vk.DestroyQueryPool(vk.device, pool, nullptr);
}

query_range
query_store::take_queries()
{
   std::unique_lock lock(mutex);
   if (!free_queries.empty())
      return pop(free_queries);
   if (pools.size() >= max_pools) {
      throw std::runtime_error("some GPU work is not timed, as 4 million timestamps are in use; "
                               "use DRVTRACE_DETAIL=pass, or fewer labels");
   }

   lock.unlock();
   const VkQueryPoolCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
      .queryType = VK_QUERY_TYPE_TIMESTAMP,
      .queryCount = queries_per_pool,
   };
   VkQueryPool pool;
   check(vk.CreateQueryPool(vk.device, &info, nullptr, &pool), "a query pool");
   lock.lock();

   try {
      // Room for every block, so that giving back cannot fail.
      free_queries.reserve(std::bit_ceil(pools.size() + 1) * queries_per_pool / block_size);
      pools.push_back(pool);
   } catch (const std::bad_alloc &) {
      vk.DestroyQueryPool(vk.device, pool, nullptr);
      throw;
   }
   for (uint32_t end = queries_per_pool; end; end -= block_size)
      free_queries.push_back({pool, end - block_size, block_size});
   return pop(free_queries);
}

result_block
query_store::take_results()
{
   std::unique_lock lock(mutex);
   if (!free_results.empty())
      return pop(free_results);
   if (slabs.size() >= max_slabs) {
      throw std::runtime_error("some GPU work is not timed, as 256 MiB of timestamps are unread; "
                               "use DRVTRACE_DETAIL=pass, or fewer labels");
   }

   lock.unlock();
   const auto fresh = std::make_shared<slab>(vk);
   fresh->allocate();
   lock.lock();

   free_results.reserve((slabs.size() + 1) * slab_bytes / result_block_bytes);
   slabs.push_back(fresh);
   for (VkDeviceSize end = slab_bytes; end; end -= result_block_bytes) {
      const VkDeviceSize offset = end - result_block_bytes;
      const auto *values = static_cast<const uint64_t *>(fresh->mapped) + offset / sizeof(uint64_t);
      free_results.push_back({fresh->buffer, offset, values});
   }
   return pop(free_results);
}

// In reverse, so that the next list gets neighbours in order, and needs few ranges.
void
query_store::give_back(std::span<const query_range> blocks) noexcept
{
   const std::lock_guard lock(mutex);
   free_queries.insert(free_queries.end(), blocks.rbegin(), blocks.rend());
}

void
query_store::give_back(const std::vector<result_block> &blocks) noexcept
{
   const std::lock_guard lock(mutex);
   free_results.insert(free_results.end(), blocks.rbegin(), blocks.rend());
}

void
query_list::rewind() noexcept
{
   if (blocks_used < blocks.size())
      store.give_back(std::span(blocks).subspan(blocks_used));
   blocks.resize(std::exchange(blocks_used, 0));
   spare = {};
   result_count = 0;
   to_reset.clear();
   to_read.clear();
   secondaries.clear();
   unread.reset();
}

void
query_list::take_block()
{
   if (blocks_used == blocks.size()) {
      blocks.reserve(std::bit_ceil(blocks.size() + 1));
      blocks.push_back(store.take_queries());
   }
   spare = blocks[blocks_used++];
}

query_range
query_list::add_range(uint32_t views)
{
   if (spare.count < views)
      take_block();
   const query_range query = {spare.pool, spare.first, views};
   spare_follows = false;
   spare.first += views;
   spare.count -= views;
   append(to_reset, query);
   append(to_read, {query.pool, query.first, 1});
   result_count++;
   spare_follows = views == 1;
   return query;
}

void
query_list::add(const std::shared_ptr<query_list> &secondary)
{
   spare_follows = false;
   secondaries.push_back(secondary);
   for (const query_range &range : secondary->to_reset)
      append(to_reset, range);
   // All or nothing, or later results would have the wrong index.
   to_read.reserve(std::bit_ceil(to_read.size() + secondary->to_read.size()));
   for (const query_range &range : secondary->to_read)
      append(to_read, range);
   result_count += secondary->result_count;
}

void
query_list::record_reset(VkCommandBuffer cmd) const
{
   for (const query_range &range : to_reset)
      store.vk.CmdResetQueryPool(cmd, range.pool, range.first, range.count);
}

void
query_list::read_locked()
{
   const host_results results = std::move(unread);
   if (!results)
      return;
   uint64_t *next = results->data();
   for (const query_range &range : to_read) {
      if (store.vk.GetQueryPoolResults(store.vk.device, range.pool, range.first, range.count,
                                       range.count * sizeof(*next), next, sizeof(*next),
                                       VK_QUERY_RESULT_64_BIT) != VK_SUCCESS)
         return results->clear();
      next += range.count;
   }
}

void
query_list::reset_on_host(host_results destination)
{
   const std::lock_guard lock(host_mutex);
   read_locked();
   for (const query_range &range : to_reset)
      store.vk.ResetQueryPool(store.vk.device, range.pool, range.first, range.count);
   unread = std::move(destination);
}

void
query_list::read_on_host(const host_results &destination)
{
   const std::lock_guard lock(host_mutex);
   if (unread == destination)
      read_locked();
}

} // namespace drvtrace::vulkan
