#include "tools/report/report.hpp"

extern "C" int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
   drvtrace::tools::exercise_readers(data, size);
   return 0;
}
