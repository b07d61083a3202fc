#pragma once

#include "common/memory/history.hpp"
#include "drvtrace/memory.h"

#include <map>
#include <tsl/robin_set.h>

namespace drvtrace::memory {

// Which GPU addresses are mapped to which heap.
class page_map {
public:
   page_map(history &out, const drvtrace_memory_params &params);

   // Returns false if the viewer has no room for the update.
   bool update(uint64_t address, uint64_t size, drvtrace_heap heap);
   // Writes the state, for a new generation.
   void restate();

private:
   struct range {
      uint64_t end;
      drvtrace_heap heap;
   };

   bool reserve_windows(uint64_t first, uint64_t end);
   void unmap(uint64_t first, uint64_t end);
   void write(uint64_t first, uint64_t end, drvtrace_heap heap);

   history &out;
   // Everything here is in pages.
   const uint64_t local_size, invisible_size;
   const uint32_t process_id;
   std::map<uint64_t, range> mapped;
   tsl::robin_set<uint32_t> windows, directories;
};

} // namespace drvtrace::memory
