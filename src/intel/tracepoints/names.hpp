#pragma once

#include "drvtrace/intel_ds.h"

namespace drvtrace::intel {

void set_name_source(intel_ds_name_cb_t name_cb);

// The driver's name for a value, or else the number, which lasts for this thread's next three
// calls.
const char *name_of(intel_ds_enum kind, uint32_t value);

} // namespace drvtrace::intel
