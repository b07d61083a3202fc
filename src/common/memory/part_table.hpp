#pragma once

#include "common/memory/allocations.hpp"
#include "common/memory/describe.hpp"

namespace drvtrace::memory {

// One range of a resource, which is all that the viewer knows of. It fills one cache line.
struct alignas(64) part {
   // What an unnamed buffer does without.
   struct details {
      description create = {}; // empty if the traits suffice
      std::string name;
      char *name_token = nullptr;
      uint64_t name_time = 0;
   };

   uint64_t handle;
   uint64_t natural_size;
   std::unique_ptr<details> more;
   uint32_t id;        // 0 in a spare one
   uint32_t next;      // the table's
   uint32_t creations; // in part 0

   uint32_t allocation_serial; // 0 while unbound
   uint64_t allocation_handle;
   uint64_t address : 48, number : 10, in_system : 1, owns_allocation : 1;
   uint64_t size : 64 - buffer_traits::bits, traits : buffer_traits::bits;

   std::string_view name() const { return more ? more->name : std::string_view(); }
};
static_assert(sizeof(part) == 64);

// Finds parts by their resource's handle. The chains run through the parts themselves, which a
// general map cannot offer: its buckets would take as much memory again, and miss the cache.
class part_table {
public:
   static constexpr uint32_t max_parts = 1 << 24;

   part *find(uint64_t handle, uint32_t number = 0)
   {
      for (uint32_t index = bucket_of(handle); index != none; index = parts[index].next) {
         if (parts[index].handle == handle && parts[index].number == number)
            return &parts[index];
      }
      return nullptr;
   }

   // The rest of the new part is zero. Others may move.
   [[gnu::always_inline]] part &add(uint64_t handle, uint32_t id)
   {
      if (spare == none) [[unlikely]]
         grow();
      part &fresh = parts[spare];
      const uint32_t index = std::exchange(spare, fresh.next);
      return *new (&fresh) part{.handle = handle,
                                .id = id,
                                .next = std::exchange(bucket_of(handle), index),
                                .creations = 1};
   }

   // Passes each part of a resource to `use`, and removes it if that returns true.
   template <typename Use>
   [[gnu::always_inline]] void visit(uint64_t handle, Use &&use)
   {
      for (uint32_t *link = &bucket_of(handle); *link != none;) {
         part &each = parts[*link];
         if (each.handle == handle && use(each)) {
            each.id = 0;
            each.more.reset();
            spare = std::exchange(*link, std::exchange(each.next, spare));
         } else {
            link = &each.next;
         }
      }
   }

   // Fetches what `find` reads at one step, once the steps before have been fetched.
   [[gnu::always_inline]] void prefetch(uint64_t handle, unsigned depth)
   {
      const uint32_t *link = &bucket_of(handle);
      for (; depth; depth--)
         link = *link == none ? link : &parts[*link].next;
      __builtin_prefetch(link);
   }

   // With the spare ones.
   std::vector<part> &all() { return parts; }
   const std::vector<part> &all() const { return parts; }

private:
   static constexpr uint32_t none = UINT32_MAX;

   uint32_t &bucket_of(uint64_t handle) { return buckets[handle_hash()(handle) & mask]; }

   void grow()
   {
      if (parts.size() == max_parts)
         throw std::bad_alloc();
      if (parts.size() * 2 >= buckets.size()) {
         buckets = std::vector<uint32_t>(buckets.size() * 2, none);
         mask = buckets.size() - 1;
         for (uint32_t index = 0; index < parts.size(); index++)
            parts[index].next = std::exchange(bucket_of(parts[index].handle), index);
      }
      parts.push_back({.next = none});
      spare = parts.size() - 1;
   }

   std::vector<part> parts;
   std::vector<uint32_t> buckets = std::vector<uint32_t>(256, none);
   uint32_t mask = buckets.size() - 1;
   uint32_t spare = none;
};

} // namespace drvtrace::memory
