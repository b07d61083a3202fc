// What the Tracy module offers the library. Only the module links Tracy's client.
#pragma once

#include <cstdint>
#include <string_view>

namespace drvtrace {

struct tracy_location {
   std::string_view name;
   std::string_view file;
   std::string_view function;
   uint32_t line;
   uint32_t color;
};

// Thread-safe, for one thread at a time on each context.
struct tracy_module {
   // Whether what is sent now will reach a viewer.
   bool (*connected)();
   // Returns -1 once Tracy's 255 are used up.
   int (*add_context)(std::string_view name, uint64_t now_ns);
   void (*sync_clock)(int context, uint64_t now_ns);
   void (*begin_zone)(int context, uint64_t time_ns, const tracy_location &location);
   void (*end_zone)(int context, uint64_t time_ns);
   void (*end_frame)();
   void (*message)(std::string_view text);
};

// The module's one symbol, whose number changes with the struct.
constexpr const char *tracy_module_symbol = "drvtrace_tracy_module_1";

} // namespace drvtrace
