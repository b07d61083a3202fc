#pragma once

#include "common/memory/rmv_format.hpp"
#include "drvtrace/memory.h"

namespace drvtrace::memory {

// A resource's create token, less its id.
struct description {
   rmv::token<56> token;
   uint8_t size;
};

bool describe_other(const drvtrace_resource_info &info, description &out);

// The fields that all types have.
[[gnu::always_inline]] inline rmv::token<56>
create_token(const drvtrace_resource_info &info, drvtrace_resource_type type)
{
   using rmv::resource_create;
   return rmv::token<56>()
      .set(rmv::token_type, resource_create::type)
      .set(resource_create::owner, info.internal ? rmv::driver_owner : 0)
      .set(resource_create::commit, info.sparse ? resource_create::virtual_commit : 0)
      .set(resource_create::resource_type, type);
}

// Returns whether every value fitted its field. One that does not becomes the largest that does.
[[gnu::always_inline]] inline bool
describe(const drvtrace_resource_info &info, description &out)
{
   using rmv::buffer;
   if (info.type != DRVTRACE_RESOURCE_BUFFER)
      return describe_other(info, out);
   const auto token = create_token(info, DRVTRACE_RESOURCE_BUFFER)
                         .set(buffer::flags, info.buffer.flags)
                         .set(buffer::usage, info.buffer.usage)
                         .set(buffer::size, info.size);
   out.size =
      rmv::resource_create::bytes + rmv::resource_kinds[DRVTRACE_RESOURCE_BUFFER].description_size;
   out.token.words[0] = token.words[0];
   out.token.words[1] = token.words[1];
   out.token.words[2] = token.words[2];
   return info.buffer.flags <= buffer::flags.max() && info.buffer.usage <= buffer::usage.max();
}

} // namespace drvtrace::memory
