#undef NDEBUG
#include "fake_kernel.h"

#include "drvtrace/base.h"

#include <assert.h>
#include <errno.h>
#include <i915_drm.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#if __has_include(<drm/xe_drm.h>)
#include <drm/xe_drm.h>
#endif

#define COUNTER_BITS 36

static const char *driver_name;
static uint64_t counter_wrap_ns;

bool
fake_kernel_init(const char *driver, uint64_t wrap_ns)
{
   driver_name = driver;
   counter_wrap_ns = wrap_ns;
#ifdef DRM_IOCTL_XE_DEVICE_QUERY
   return true;
#else
   return strcmp(driver, "xe") != 0;
#endif
}

uint64_t
fake_kernel_ticks(uint64_t time_ns)
{
   const int64_t ticks = (int64_t)(time_ns - counter_wrap_ns) * (FAKE_HERTZ / 1e9);
   return ticks & ((1ull << COUNTER_BITS) - 1);
}

static int
i915_ioctl(unsigned request, void *data)
{
   if (request == (unsigned)DRM_IOCTL_I915_GETPARAM) {
      struct drm_i915_getparam *param = data;
      assert(param->param == I915_PARAM_CS_TIMESTAMP_FREQUENCY);
      *param->value = FAKE_HERTZ;
   } else {
      struct drm_i915_reg_read *read = data;
      assert(request == (unsigned)DRM_IOCTL_I915_REG_READ && read->offset == (0x2358 | 1));
      read->val = fake_kernel_ticks(drvtrace_now_ns());
   }
   return 0;
}

#ifdef DRM_IOCTL_XE_DEVICE_QUERY
static int
xe_ioctl(unsigned request, struct drm_xe_device_query *query)
{
   assert(request == (unsigned)DRM_IOCTL_XE_DEVICE_QUERY);
   if (query->query == DRM_XE_DEVICE_QUERY_GT_LIST) {
      struct drm_xe_query_gt_list *list = (void *)(uintptr_t)query->data;
      if (query->size) {
         list->num_gt = 2;
         list->gt_list[0] =
            (struct drm_xe_gt){.type = DRM_XE_QUERY_GT_TYPE_MEDIA, .reference_clock = 1};
         list->gt_list[1] =
            (struct drm_xe_gt){.type = DRM_XE_QUERY_GT_TYPE_MAIN, .reference_clock = FAKE_HERTZ};
      }
      query->size = sizeof(*list) + 2 * sizeof(struct drm_xe_gt);
      return 0;
   }
   struct drm_xe_query_engine_cycles *cycles = (void *)(uintptr_t)query->data;
   assert(query->query == DRM_XE_DEVICE_QUERY_ENGINE_CYCLES && query->size == sizeof(*cycles));
   assert(cycles->clockid == CLOCK_BOOTTIME);
   cycles->width = COUNTER_BITS;
   cycles->cpu_timestamp = drvtrace_now_ns();
   cycles->cpu_delta = 200;
   cycles->engine_cycles = fake_kernel_ticks(cycles->cpu_timestamp + 100);
   return 0;
}
#endif

static void
answer_text(char *to, __kernel_size_t *size, const char *text)
{
   if (*size)
      memcpy(to, text, *size);
   *size = strlen(text);
}

int
ioctl(int fd, unsigned long request, ...)
{
   va_list args;
   va_start(args, request);
   void *data = va_arg(args, void *);
   va_end(args);
   if (fd != FAKE_DRM_FD)
      return syscall(SYS_ioctl, fd, request, data);

   // Every other call is interrupted, as happens in a process with signals.
   static _Thread_local unsigned calls;
   if (calls++ % 2) {
      errno = EINTR;
      return -1;
   }
   if ((unsigned)request == (unsigned)DRM_IOCTL_VERSION) {
      struct drm_version *version = data;
      answer_text(version->name, &version->name_len, driver_name);
      answer_text(version->date, &version->date_len, "0");
      answer_text(version->desc, &version->desc_len, "fake");
      return 0;
   }
#ifdef DRM_IOCTL_XE_DEVICE_QUERY
   if (!strcmp(driver_name, "xe"))
      return xe_ioctl(request, data);
#endif
   assert(!strcmp(driver_name, "i915"));
   return i915_ioctl(request, data);
}
