#pragma once

#include "tools/report/report.hpp"

namespace drvtrace::tools {

struct comparison {
   report changes;
   size_t regressions;
};

// A regression is a measure of both files that grew by more than its noise, and by more than
// `threshold`, where 0.1 is 10%. Throws input_error if the two cannot be compared.
comparison compare(const report &before, const report &after, double threshold);

} // namespace drvtrace::tools
