#pragma once

#include "common/memory/history.hpp"
#include "drvtrace/memory.h"

#include <map>
#include <random>
#include <tsl/robin_map.h>

namespace drvtrace::memory {

// Handles are often aligned pointers, whose low bits would all land in a few buckets.
struct handle_hash {
   size_t operator()(uint64_t handle) const
   {
      return (handle ^ handle >> 32) * 0x9e3779b97f4a7c15 >> 32;
   }
};

struct allocation {
   uint64_t handle;
   uint32_t serial; // tells it from an earlier one with its handle; never 0
   uint64_t address;
   uint64_t size; // as logged
   drvtrace_heap heap;
   bool internal, imported;
   bool cpu_mapped = false;
   uint32_t resident = 0;
   uint32_t creations = 1;

   uint64_t end() const { return address + ((size + rmv::page_size - 1) & -rmv::page_size); }
   // One token holds 64 GiB, so the viewer sees a larger allocation as several.
   static constexpr uint64_t piece_size =
      (rmv::virtual_allocate::last_page.max() + 1) * rmv::page_size;
   uint64_t end_of_piece(uint64_t inside) const
   {
      return std::min(end(), inside - (inside - address) % piece_size + piece_size);
   }
};

// The live allocations, which never overlap.
class allocations {
public:
   // Where imported memory is counted, in place of its heap.
   static constexpr unsigned imported_usage = DRVTRACE_HEAP_NONE + 1;
   using usage_by_heap = std::array<uint64_t, imported_usage + 1>;

   // Writes no tokens if `out` is null.
   explicit allocations(history *out) : out(out) {}

   // Returns false if it is too large for the format.
   bool add(const drvtrace_allocation_info &info);
   void remove(uint64_t handle);
   void set_cpu_mapped(uint64_t handle, bool mapped);
   void set_resident(uint64_t handle, bool resident);

   allocation *find(uint64_t handle)
   {
      const auto found = by_handle.find(handle);
      return found == by_handle.end() ? nullptr : found->second;
   }
   const allocation *holding(uint64_t address) const;
   const usage_by_heap &usage() const { return bytes; }

   void write_allocate(const allocation &each);
   void write_free(const allocation &each);
   // Writes the state, for a new generation.
   void restate();

private:
   bool is_free(const allocation &wanted) const;
   void write_cpu_map(const allocation &each);
   void write_residency(const allocation &each);
   uint64_t &usage_of(const allocation &each)
   {
      return bytes[each.imported ? imported_usage : unsigned(each.heap)];
   }

   history *const out;
   std::map<uint64_t, allocation> by_address;
   tsl::robin_map<uint64_t, allocation *, handle_hash> by_handle;
   usage_by_heap bytes = {};
   uint32_t last_serial = 0;
   std::mt19937_64 random;
};

} // namespace drvtrace::memory
