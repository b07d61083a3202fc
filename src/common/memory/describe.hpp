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

} // namespace drvtrace::memory
