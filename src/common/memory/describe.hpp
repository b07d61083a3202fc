#pragma once

#include "common/memory/rmv_format.hpp"
#include "drvtrace/memory.h"

namespace drvtrace::memory {

// A resource's create token, less its id.
struct description {
   rmv::token<56> token;
   uint8_t size;
};

// Returns whether every value fitted its field. One that does not becomes the largest that does.
bool describe(const drvtrace_resource_info &info, description &out);

// Buffers are by far the most frequent, so the usual one is described by its size and these bits:
// its flags, its usage, and whether it is the driver's.
struct buffer_traits {
   static constexpr unsigned bits = 25;

   static bool suffice_for(const drvtrace_resource_info &info)
   {
      return info.type == DRVTRACE_RESOURCE_BUFFER && !info.sparse &&
             info.buffer.flags <= rmv::buffer::flags.max() &&
             info.buffer.usage <= rmv::buffer::usage.max();
   }
   static uint32_t of(const drvtrace_resource_info &info)
   {
      return info.buffer.usage | info.buffer.flags << 16 | info.internal << 24;
   }
   static bool is_internal(uint32_t traits) { return traits >> 24; }

   [[gnu::always_inline]] static auto token(uint32_t traits, uint64_t size)
   {
      using rmv::resource_create;
      constexpr rmv::resource_kind kind = rmv::resource_kinds[DRVTRACE_RESOURCE_BUFFER];
      return rmv::token<resource_create::bytes + kind.description_size>()
         .set(rmv::token_type, resource_create::type)
         .set(resource_create::owner, is_internal(traits) ? rmv::driver_owner : 0)
         .set(resource_create::resource_type, DRVTRACE_RESOURCE_BUFFER)
         .set(rmv::buffer::usage, traits)
         .set(rmv::buffer::flags, traits >> 16)
         .set(rmv::buffer::size, size);
   }
};

} // namespace drvtrace::memory
