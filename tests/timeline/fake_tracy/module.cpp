// Stands in for the Tracy module: prints each call, and is connected once a file exists.
#include "common/timeline/tracy/module.hpp"

#include <cstdlib>
#include <iostream>
#include <unistd.h>

using namespace drvtrace;

template <typename... Fields>
static void
print(const Fields &...fields)
{
   ((std::cerr << fields << '\t'), ...) << '\n';
}

extern "C" const tracy_module drvtrace_tracy_module_1;
const tracy_module drvtrace_tracy_module_1 = {
   [] {
      const char *viewer = getenv("FAKE_VIEWER");
      return viewer && access(viewer, F_OK) == 0;
   },
   [](std::string_view name, uint64_t) {
      static int count;
      print("context", name);
      return count++;
   },
   [](int context, uint64_t) { print("sync", context); },
   [](int context, uint64_t time_ns, const tracy_location &at) {
      print("begin", context, time_ns, at.name, at.file, at.function, at.line, at.color);
   },
   [](int context, uint64_t time_ns) { print("end", context, time_ns); },
   [] { print("frame"); },
   [](std::string_view text) { print("message", text); },
};
