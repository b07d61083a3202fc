#include "common/tracepoint/blocks.hpp"

#include <cstdlib>
#include <new>
#include <utility>

namespace drvtrace::tracepoint {

block_pool::~block_pool()
{
   while (spares)
      free(std::exchange(spares, spares->next_spare));
}

u_trace_block *
block_pool::take(uint32_t size)
{
   void *memory = nullptr;
   if (size == usual_size && try_lock()) {
      if (spares) {
         memory = std::exchange(spares, spares->next_spare);
         spare_count--;
      }
      unlock();
   }
   if (!memory)
      memory = malloc(sizeof(u_trace_block) + size);
   if (!memory)
      throw std::bad_alloc();
   return new (memory) u_trace_block{1, size, nullptr};
}

void
block_pool::release(block_pool *pool, u_trace_block *block)
{
   // A sole owner has nobody to race with, and saves the atomic write.
   if (block->references.load(std::memory_order_acquire) != 1 &&
       block->references.fetch_sub(1, std::memory_order_acq_rel) != 1)
      return;

   if (pool && block->size == usual_size && pool->try_lock()) {
      if (pool->spare_count < max_spares) {
         block->next_spare = pool->spares;
         pool->spares = std::exchange(block, nullptr);
         pool->spare_count++;
      }
      pool->unlock();
   }
   free(block);
}

} // namespace drvtrace::tracepoint
