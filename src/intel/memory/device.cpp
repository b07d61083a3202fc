// Asks the kernel for an Intel GPU's memory regions.
#include "drvtrace/intel_memory.h"
#include "util/log.hpp"

#include <algorithm>
#include <i915_drm.h>
#include <memory>
#include <unistd.h>
#include <vector>
#include <xf86drm.h>

namespace {

// From the kernel's xe_drm.h, which libdrm does not ship.
struct xe_device_query {
   uint64_t extensions;
   uint32_t query, size;
   uint64_t data;
   uint64_t reserved[2];
};

struct xe_region {
   uint16_t memory_class, instance;
   uint32_t min_page_size;
   uint64_t total_size, used, cpu_visible_size, cpu_visible_used;
   uint64_t reserved[6];
};

struct xe_regions {
   uint32_t count, pad;
};

constexpr unsigned long xe_query_ioctl = DRM_IOWR(DRM_COMMAND_BASE, xe_device_query);
constexpr uint32_t xe_query_regions = 1;
constexpr uint16_t xe_system_class = 0;

// A kernel that states no visible size has the whole region visible.
void
add_region(drvtrace_memory_params &params, bool system, uint64_t size, uint64_t visible)
{
   visible = system || !visible ? size : std::min(visible, size);
   params.heap_sizes[system ? DRVTRACE_HEAP_SYSTEM : DRVTRACE_HEAP_LOCAL] += visible;
   params.heap_sizes[DRVTRACE_HEAP_INVISIBLE] += size - visible;
}

bool
query_i915(int fd, drvtrace_memory_params &params)
{
   drm_i915_query_item item = {.query_id = DRM_I915_QUERY_MEMORY_REGIONS};
   drm_i915_query query = {.num_items = 1, .items_ptr = uintptr_t(&item)};
   // The first call gives the length, or an error in its place.
   if (drmIoctl(fd, DRM_IOCTL_I915_QUERY, &query) || item.length <= 0)
      return false;
   std::vector<uint64_t> bytes(item.length / sizeof(uint64_t) + 1);
   item.data_ptr = uintptr_t(bytes.data());
   if (drmIoctl(fd, DRM_IOCTL_I915_QUERY, &query) || item.length <= 0)
      return false;

   const auto &list = *reinterpret_cast<const drm_i915_query_memory_regions *>(bytes.data());
   for (uint32_t i = 0; i < list.num_regions; i++) {
      const drm_i915_memory_region_info &each = list.regions[i];
      add_region(params, each.region.memory_class == I915_MEMORY_CLASS_SYSTEM, each.probed_size,
                 each.probed_cpu_visible_size);
   }
   return true;
}

bool
query_xe(int fd, drvtrace_memory_params &params)
{
   xe_device_query query = {.query = xe_query_regions};
   if (drmIoctl(fd, xe_query_ioctl, &query))
      return false;
   std::vector<uint64_t> bytes(query.size / sizeof(uint64_t) + 1);
   query.data = uintptr_t(bytes.data());
   if (drmIoctl(fd, xe_query_ioctl, &query))
      return false;

   const auto *list = reinterpret_cast<const xe_regions *>(bytes.data());
   const auto *regions = reinterpret_cast<const xe_region *>(list + 1);
   for (uint32_t i = 0; i < list->count; i++) {
      add_region(params, regions[i].memory_class == xe_system_class, regions[i].total_size,
                 regions[i].cpu_visible_size);
   }
   return true;
}

} // namespace

bool
intel_rmv_fill_device_info(int drm_fd, drvtrace_memory_params *params)
{
   if (drmDevicePtr device; drmGetDevice2(drm_fd, DRM_DEVICE_GET_PCI_REVISION, &device) == 0) {
      if (device->bustype == DRM_BUS_PCI) {
         params->device_id = device->deviceinfo.pci->device_id;
         params->revision_id = device->deviceinfo.pci->revision_id;
      }
      drmFreeDevice(&device);
   }

   std::ranges::fill(params->heap_sizes, 0);
   const bool told = drvtrace::guarded([&] {
      // Each driver gives the same ioctl numbers its own meaning.
      const std::unique_ptr<drmVersion, decltype(&drmFreeVersion)> version(drmGetVersion(drm_fd),
                                                                           drmFreeVersion);
      const std::string_view driver = version && version->name ? version->name : "";
      return driver == "i915" ? query_i915(drm_fd, *params)
                              : driver == "xe" && query_xe(drm_fd, *params);
   });
   if (!told)
      params->heap_sizes[DRVTRACE_HEAP_SYSTEM] = uint64_t(sysconf(_SC_PHYS_PAGES)) * getpagesize();
   return told;
}

drvtrace_memory *
intel_memory_trace_init(drvtrace_session *session, drvtrace_timeline *timeline, int drm_fd,
                        const char *device_name)
{
   drvtrace_memory_params params = {.timeline = timeline, .device_name = device_name};
   // Only a file shows the device, and asking for its revision may wake it.
   if (drvtrace_session_modes(session) & DRVTRACE_MODE_RMV)
      intel_rmv_fill_device_info(drm_fd, &params);
   return drvtrace_memory_create(session, &params);
}

void
intel_memory_trace_finish(drvtrace_memory **memory)
{
   *memory = nullptr;
}
