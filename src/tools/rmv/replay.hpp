// Follows the tokens of an .rmv file by the viewer's rules, and keeps only what is alive.
#pragma once

#include "tools/rmv/tokens.hpp"

#include <map>
#include <tsl/robin_map.h>
#include <unordered_map>

namespace drvtrace::tools {

struct usage {
   uint64_t bytes = 0, peak = 0, peak_ticks = 0;

   void add(uint64_t size, uint64_t ticks)
   {
      bytes += size;
      if (bytes > peak)
         *this = {bytes, bytes, ticks};
   }
};

// The resources of one type that share a name.
struct name_group {
   usage used;
   uint64_t count = 0;
};
// The key is the type, as one byte, and then the name.
using name_groups = std::unordered_map<std::string, name_group>;

struct rmv_allocation {
   uint64_t serial;
   uint64_t size;
   uint8_t heap;
   bool internal, imported;
   bool cpu_mapped = false, resident = false;
   uint32_t heap_id = 0; // of the heap resource that stands for it
};

struct rmv_resource {
   uint64_t serial;
   uint64_t address = 0, size = 0;
   uint64_t allocation_address = 0, allocation_serial = 0; // the second is 0 while unbound
   name_groups::value_type *name = nullptr;
   uint64_t name_ticks = 0;
   uint32_t correlation = 0;
   uint32_t image_flags = 0;
   uint8_t type = 0;
};

class rmv_replay {
public:
   rmv_replay(input_file &file, const rmv_container &container);

   // Null if it is unbound, or its allocation has been freed.
   rmv_allocation *allocation_of(const rmv_resource &resource);
   // In the order of creation.
   std::vector<const rmv_resource *> live_resources() const;

   uint32_t hertz = 0;
   uint64_t first_ticks = 0, last_ticks = 0;
   uint64_t tokens = 0, submits = 0, presents = 0;
   bool marks_implicit_heaps = false;
   std::array<usage, 4> heaps;
   usage total;
   std::array<usage, std::size(rmv::resource_kinds)> types;
   std::map<uint64_t, rmv_allocation> allocations;
   name_groups names;

private:
   struct id_hash {
      size_t operator()(uint32_t id) const { return id * 0x9e3779b97f4a7c15 >> 32; }
   };

   void apply(const token_stream &from);
   void allocate(uint64_t address, rmv_allocation fresh);
   void allocate(const token_stream &from);
   void free(uint64_t address);
   void set_flag(uint64_t address, bool rmv_allocation::*flag, bool value);
   void create(const char *token);
   void bind(const char *token);
   void destroy(uint32_t id);
   void userdata(const token_stream &from);
   void correlate(uint32_t id, uint32_t correlation);
   void name(uint32_t id, std::string_view text, uint64_t ticks);
   void hide_implicit(uint32_t id, bool its_heap);
   void resize(rmv_resource &resource, uint64_t size);
   void set_name(rmv_resource &resource, std::string_view text);
   void forget_small_names();
   uint32_t resolve(uint32_t id) const;
   rmv_resource *find(uint32_t id);
   std::map<uint64_t, rmv_allocation>::iterator holding(uint64_t address);

   const bool all_visible;
   uint64_t serial = 0;
   tsl::robin_map<uint32_t, rmv_resource, id_hash> resources;
   // Their ids were used again while they lived, so nothing can destroy them.
   std::vector<rmv_resource> shadowed;
   // Direct3D names a resource by another id, and may do so before saying which.
   tsl::robin_map<uint32_t, uint32_t, id_hash> correlations;
   std::unordered_map<uint32_t, std::string> early_names;
   size_t names_limit = 0;
};

} // namespace drvtrace::tools
