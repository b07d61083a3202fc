#include "intel/tracepoints/clock.hpp"

#include "util/clock.hpp"

#include <i915_drm.h>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>
#include <xf86drm.h>

// libdrm does not ship xe's header, and the kernel's headers have it from Linux 6.8.
#if __has_include(<drm/xe_drm.h>)
#include <drm/xe_drm.h>
#endif

namespace drvtrace::intel {
namespace {

uint64_t
i915_frequency(int fd)
{
   int hertz = 0;
   drm_i915_getparam request = {.param = I915_PARAM_CS_TIMESTAMP_FREQUENCY, .value = &hertz};
   return drmIoctl(fd, DRM_IOCTL_I915_GETPARAM, &request) == 0 && hertz > 0 ? hertz : 0;
}

bool
i915_sample(int fd, drvtrace_clock_sample &sample)
{
   constexpr uint64_t render_timestamp_register = 0x2358;
   drm_i915_reg_read request = {.offset = render_timestamp_register | I915_REG_READ_8B_WA};
   const uint64_t before_ns = now_ns();
   if (drmIoctl(fd, DRM_IOCTL_I915_REG_READ, &request) != 0)
      return false;
   const uint64_t deviation_ns = (now_ns() - before_ns) / 2;
   sample = {before_ns + deviation_ns, request.val, deviation_ns};
   return true;
}

#ifdef DRM_IOCTL_XE_DEVICE_QUERY

uint64_t
xe_frequency(int fd)
{
   drm_xe_device_query query = {.query = DRM_XE_DEVICE_QUERY_GT_LIST};
   if (drmIoctl(fd, DRM_IOCTL_XE_DEVICE_QUERY, &query) != 0 ||
       query.size < sizeof(drm_xe_query_gt_list))
      return 0;
   std::vector<uint64_t> answer(query.size / sizeof(uint64_t) + 1);
   query.data = reinterpret_cast<uintptr_t>(answer.data());
   if (drmIoctl(fd, DRM_IOCTL_XE_DEVICE_QUERY, &query) != 0)
      return 0;

   const auto *list = reinterpret_cast<const drm_xe_query_gt_list *>(answer.data());
   for (const drm_xe_gt &gt : std::span(list->gt_list, list->num_gt)) {
      if (gt.type == DRM_XE_QUERY_GT_TYPE_MAIN)
         return gt.reference_clock;
   }
   return 0;
}

std::optional<drm_xe_query_engine_cycles>
xe_cycles(int fd)
{
   // Parts for data centres have no render engine.
   for (const uint16_t engine : {DRM_XE_ENGINE_CLASS_RENDER, DRM_XE_ENGINE_CLASS_COMPUTE}) {
      drm_xe_query_engine_cycles cycles = {.eci = {.engine_class = engine},
                                           .clockid = CLOCK_BOOTTIME};
      drm_xe_device_query query = {.query = DRM_XE_DEVICE_QUERY_ENGINE_CYCLES,
                                   .size = sizeof(cycles),
                                   .data = reinterpret_cast<uintptr_t>(&cycles)};
      if (drmIoctl(fd, DRM_IOCTL_XE_DEVICE_QUERY, &query) == 0)
         return cycles;
   }
   return {};
}

bool
xe_sample(int fd, drvtrace_clock_sample &sample)
{
   const auto cycles = xe_cycles(fd);
   if (cycles) {
      const uint64_t deviation_ns = cycles->cpu_delta / 2;
      sample = {cycles->cpu_timestamp + deviation_ns, cycles->engine_cycles, deviation_ns};
   }
   return cycles.has_value();
}

#endif

} // namespace

gpu_counter::gpu_counter(int drm_fd) : fd(drm_fd)
{
   // Each kernel driver gives its own meaning to the same ioctl numbers, so ask which this is.
   const std::unique_ptr<drmVersion, decltype(&drmFreeVersion)> version(drmGetVersion(fd),
                                                                        drmFreeVersion);
   const std::string_view driver = version && version->name ? version->name : "";
   if (driver == "i915") {
      frequency = i915_frequency(fd);
      read = i915_sample;
   }
#ifdef DRM_IOCTL_XE_DEVICE_QUERY
   if (driver == "xe") {
      frequency = xe_frequency(fd);
      read = xe_sample;
      if (const auto cycles = xe_cycles(fd))
         valid_bits = cycles->width;
   }
#endif
}

bool
gpu_counter::sample(drvtrace_clock_sample &sample) const
{
   return read && read(fd, sample);
}

} // namespace drvtrace::intel
