#include "util/log.hpp"
#include "util/perf/u_trace_priv.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <memory>

// The text is formatted here, since the marker functions of turnip and freedreno crash on a format
// with values: they read their va_list twice.
void
u_trace_mark(u_trace_marker marker, u_trace_context *utctx, void *cs, const char *format, ...)
{
   char *text = nullptr;
   va_list args;
   va_start(args, format);
   const int size = vasprintf(&text, format, args);
   va_end(args);
   if (size < 0)
      return;

   const std::unique_ptr<char, decltype(&free)> owner(text, free);
   drvtrace::guarded([&] {
      std::string as_format;
      for (const char c : std::string_view(text, size))
         as_format.append(c == '%' ? 2 : 1, c);
      marker(utctx, cs, as_format.c_str());
   });
}
