#pragma once

#include "drvtrace/memory.h"

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>

namespace drvtrace::layer {

// Which allocations back sparse resources. Thread-safe.
class sparse_residency {
public:
   // Ranges of different spaces do not overlap. A row of an image's tiles is {aspects, level,
   // layer, y, z}, and bytes are {0, VkSparseMemoryBindFlags}.
   using space = std::array<uint32_t, 5>;

   // `allocation` is 0 to unbind.
   void bind(drvtrace_memory *tracer, uint64_t resource, const space &within, uint64_t offset,
             uint64_t size, uint64_t allocation);
   void forget_resource(drvtrace_memory *tracer, uint64_t resource)
   {
      if (in_use.load(std::memory_order_relaxed))
         unbind_all(tracer, resource);
   }
   void forget_allocation(uint64_t allocation);

private:
   using place = std::tuple<uint64_t, space, uint64_t>; // resource, space, offset
   // Shared by an allocation's ranges. The handle is 0 once it has been freed.
   struct backing {
      uint64_t allocation;
      size_t ranges;
   };
   struct range {
      uint64_t end;
      std::shared_ptr<backing> memory;
   };

   void unbind_all(drvtrace_memory *tracer, uint64_t resource);
   void release(drvtrace_memory *tracer, backing &memory);

   std::atomic<bool> in_use = false;
   std::mutex mutex;
   std::map<place, range> ranges;
   std::map<uint64_t, std::shared_ptr<backing>> backings;
};

} // namespace drvtrace::layer
