#include "intel/tracepoints/names.hpp"

#include <atomic>
#include <charconv>
#include <iterator>

namespace drvtrace::intel {
namespace {

constinit std::atomic<intel_ds_name_cb_t> name_source;

} // namespace

void
set_name_source(intel_ds_name_cb_t name_cb)
{
   name_source = name_cb;
}

const char *
name_of(intel_ds_enum kind, uint32_t value)
{
   const intel_ds_name_cb_t name_cb = name_source;
   if (const char *name = name_cb ? name_cb(kind, value) : nullptr)
      return name;

   thread_local char numbers[4][12];
   thread_local unsigned uses;
   auto &number = numbers[uses++ % std::size(numbers)];
   *std::to_chars(std::begin(number), std::end(number) - 1, value).ptr = 0;
   return number;
}

} // namespace drvtrace::intel
