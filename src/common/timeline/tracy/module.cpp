#include "common/timeline/tracy/module.hpp"

#include "drvtrace/base.h"

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <tracy/TracyC.h>
#include <unordered_set>

// Left alone, Tracy's client listens on every interface, broadcasts to the network, takes over the
// application's signal handlers and exits on some CPUs. A prebuilt one has no switch for most of
// that, so these definitions take the place of its own: a module's symbols come before those of the
// libraries that it loads. meson.build accepts only a client in which they can be replaced.
namespace tracy {

std::atomic<uint8_t> &GetGpuCtxCounter();

struct DRVTRACE_API UdpBroadcast {
   bool Open(const char *address, uint16_t port);
};
struct DRVTRACE_API Profiler {
   void InstallCrashHandler();
};

bool
UdpBroadcast::Open(const char *, uint16_t)
{
   return false;
}

void
Profiler::InstallCrashHandler()
{
}

// The client calls this while it loads, before the module's constructors.
DRVTRACE_API const char *
GetEnvVar(const char *name)
{
   const char *value = getenv(name);
   for (const std::string_view on_by_default : {"TRACY_ONLY_LOCALHOST", "TRACY_ONLY_IPV4",
                                                "TRACY_NO_INVARIANT_CHECK", "TRACY_NO_SYS_TRACE"}) {
      if (name == on_by_default)
         return value && value == std::string_view("0") ? value : "1";
   }
   return value;
}

} // namespace tracy

namespace drvtrace {
namespace {

constexpr uint8_t vulkan_context = 2;
constexpr uint8_t invalid_context = 255;
// The viewer gives up at 32768 source locations.
constexpr size_t max_locations = 16384;

// At exit this goes just before the client does.
std::atomic<bool> client_alive = true;
const struct exit_watch {
   ~exit_watch() { client_alive = false; }
} watch;

bool
has_room_for(const tracy_location &location)
{
   static std::mutex mutex;
   static auto &seen = *new std::unordered_set<size_t>;
   size_t hash = location.line ^ size_t(location.color) << 8;
   for (const std::string_view text : {location.name, location.file, location.function})
      hash = hash * 31 + std::hash<std::string_view>()(text);
   const std::lock_guard lock(mutex);
   if (seen.size() < max_locations)
      seen.insert(hash);
   return seen.contains(hash);
}

bool
connected()
{
   // With this set, the client keeps everything for a viewer, and waits for one at exit.
   static const char *const no_exit = getenv("TRACY_NO_EXIT");
   static const bool patient = no_exit && *no_exit == '1';
   return client_alive && (patient || ___tracy_connected());
}

int
add_context(std::string_view name, uint64_t now_ns)
{
   uint8_t context = tracy::GetGpuCtxCounter();
   do {
      if (context == invalid_context)
         return -1;
   } while (!tracy::GetGpuCtxCounter().compare_exchange_weak(context, context + 1));
   ___tracy_emit_gpu_new_context_serial({int64_t(now_ns), 1, context, 0, vulkan_context});
   ___tracy_emit_gpu_context_name_serial({context, name.data(), uint16_t(name.size())});
   return context;
}

void
sync_clock(int context, uint64_t now_ns)
{
   ___tracy_emit_gpu_time_sync_serial({int64_t(now_ns), uint8_t(context)});
}

// Each query is answered at once, so one id serves for all.
void
begin_zone(int context, uint64_t time_ns, const tracy_location &wanted)
{
   const tracy_location &at =
      has_room_for(wanted) ? wanted : tracy_location{"(too many names)", "", ""};
   const uint64_t location =
      ___tracy_alloc_srcloc_name(at.line, at.file.data(), at.file.size(), at.function.data(),
                                 at.function.size(), at.name.data(), at.name.size(), at.color);
   ___tracy_emit_gpu_zone_begin_alloc_serial({location, 0, uint8_t(context)});
   ___tracy_emit_gpu_time_serial({int64_t(time_ns), 0, uint8_t(context)});
}

void
end_zone(int context, uint64_t time_ns)
{
   ___tracy_emit_gpu_zone_end_serial({0, uint8_t(context)});
   ___tracy_emit_gpu_time_serial({int64_t(time_ns), 0, uint8_t(context)});
}

// Named, so as to leave an application's own frames alone.
void
end_frame()
{
   TracyCFrameMarkNamed("Vulkan frames");
}

void
message(std::string_view text)
{
   TracyCMessage(text.data(), text.size());
}

} // namespace

extern "C" DRVTRACE_API const tracy_module drvtrace_tracy_module_1 = {
   connected, add_context, sync_clock, begin_zone, end_zone, end_frame, message};

} // namespace drvtrace
