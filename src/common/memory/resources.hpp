#pragma once

#include "common/memory/allocations.hpp"
#include "common/memory/describe.hpp"

namespace drvtrace::memory {

// For messages.
std::string size_text(uint64_t bytes);

// The live resources.
class resources {
public:
   // Writes no tokens if `out` is null.
   resources(history *out, allocations &memory) : out(out), memory(memory) {}

   // These two return whether the format could hold the values.
   bool create(const drvtrace_resource_info &info);
   bool bind(const drvtrace_bind_info &info);
   void rename(uint64_t handle, std::string_view name);
   // Returns whether that freed an allocation.
   bool destroy(uint64_t handle);

   bool outgrows_cache() const { return by_handle.size() > 4096; }
   void prefetch(uint64_t handle) const
   {
      if (const auto found = by_handle.find(handle); found != by_handle.end()) {
         __builtin_prefetch(&parts[found->second]);
         asm volatile(""); // or the compiler drops the whole look-up
      }
   }

   // A new generation's state is the orphans, then the allocations, then the rest.
   void restate(bool orphans);

   // One line: who holds the most memory, by name.
   std::string largest_owners() const;

private:
   static constexpr uint32_t none = UINT32_MAX;

   // One range of a resource, which is all that the viewer knows of.
   struct alignas(64) part {
      // A destruction touches only this first cache line.
      uint32_t id; // 0 in a spare one
      uint32_t number;
      uint32_t next;      // of the same resource, or the next spare one
      uint32_t creations; // in the first
      std::string name;
      uint64_t allocation_serial; // 0 while unbound
      drvtrace_heap heap;
      bool owns_allocation;

      uint64_t allocation_handle;
      uint64_t address, size;
      uint64_t natural_size;
      char *name_token;
      uint64_t name_time;
      description create;
   };

   uint32_t add_part();
   uint32_t new_id();
   part &find_part(uint32_t first, uint32_t number);
   const allocation *allocation_of(const part &each) const;
   const allocation *resolve(const drvtrace_bind_info &info, uint64_t &address) const;
   void write_create(part &each);
   void write_bind(const part &each);
   void write_name(part &each);
   void write_destroy(const part &each);

   history *const out;
   allocations &memory;
   handle_map<uint32_t> by_handle;
   std::vector<part> parts;
   uint32_t spare = none;
   uint32_t last_id = 0;
   std::vector<uint32_t> taken_ids; // ahead of last_id, the nearest last
};

} // namespace drvtrace::memory
