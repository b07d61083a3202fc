#pragma once

#include "common/memory/part_table.hpp"
#include "common/memory/record.hpp"

#include <span>

namespace drvtrace::memory {

// For messages.
std::string size_text(uint64_t bytes);

// The live resources.
class resources {
public:
   // Writes no tokens if `out` is null.
   resources(history *out, allocations &memory) : out(out), memory(memory) {}

   void create_buffer(uint64_t handle, uint64_t size, uint32_t traits);
   // These two return whether the format could hold the values.
   bool create(const drvtrace_resource_info &info);
   bool bind(const drvtrace_bind_info &info);
   void rename(uint64_t handle, std::string_view name);
   // Returns whether that freed an allocation.
   bool destroy(uint64_t handle);

   // With many resources alive, each record would wait for its own cache misses. Here they overlap.
   void prefetch(std::span<const record> records);

   // A new generation's state is the orphans, then the allocations, then the rest.
   void restate(bool orphans);

   // One line: who holds the most memory, by name.
   std::string largest_owners() const;

private:
   part *add(uint64_t handle, uint64_t size);
   part &add_part(const part &first, uint32_t number);
   uint32_t new_id();
   uint32_t reused_id();
   const allocation *allocation_of(const part &each) const;
   const allocation *resolve(const drvtrace_bind_info &info, uint64_t &address);
   void write_create(const part &each);
   void write_details(const part &each);
   void write_bind(const part &each);
   void write_name(const part &each);
   void write_destroy(const part &each);

   history *const out;
   allocations &memory;
   part_table parts;
   uint32_t last_id = 0;
   std::vector<uint32_t> taken_ids; // ahead of last_id, the nearest last
};

} // namespace drvtrace::memory
