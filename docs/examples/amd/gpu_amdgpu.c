#include "gpu.h"
#include "drvtrace/amdgpu.h"

#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static amdgpu_device_handle device;
static struct drvtrace_amdgpu_queue queue;

void *
gpu_open(struct drvtrace_sqtt_params *params, enum drvtrace_sqtt_queue_type type)
{
   const int fd = open("/dev/dri/renderD128", O_RDWR | O_CLOEXEC);
   uint32_t major, minor;
   if (fd < 0 || amdgpu_device_initialize(fd, &major, &minor, &device) ||
       amdgpu_cs_ctx_create(device, &queue.context)) {
      fputs("/dev/dri/renderD128 is not an AMD GPU that you can open\n", stderr);
      return NULL;
   }
   close(fd);

   queue.ip_type = type == DRVTRACE_SQTT_QUEUE_COMPUTE ? AMDGPU_HW_IP_COMPUTE : AMDGPU_HW_IP_GFX;
   params->winsys = drvtrace_amdgpu_winsys(device);
   return drvtrace_amdgpu_describe(device, &params->chip) ? &queue : NULL;
}

void
gpu_close(void)
{
   amdgpu_cs_ctx_free(queue.context);
   amdgpu_device_deinitialize(device);
}
