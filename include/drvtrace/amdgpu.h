/* A chip description and a winsys for any driver on libdrm_amdgpu. The winsys submits to the
 * driver's own kernel contexts, so its streams keep their place among the driver's work.
 */
#ifndef DRVTRACE_AMDGPU_H
#define DRVTRACE_AMDGPU_H

#include "drvtrace/sqtt.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What libdrm's amdgpu_device_handle and amdgpu_context_handle point to. */
struct amdgpu_device;
struct amdgpu_context;

/* What each queue's `winsys_queue` must point to, for as long as the session lives. */
struct drvtrace_amdgpu_queue {
   struct amdgpu_context *context;
   uint32_t ip_type; /* AMDGPU_HW_IP_GFX or AMDGPU_HW_IP_COMPUTE */
   uint32_t ring;
};

/* Returns false, and prints the cause, for a chip that cannot be traced. Thread-safe. */
DRVTRACE_API bool drvtrace_amdgpu_describe(struct amdgpu_device *device,
                                           struct drvtrace_amd_chip *chip);

/* Holds nothing but `device`, so there is nothing to destroy. */
DRVTRACE_API struct drvtrace_sqtt_winsys drvtrace_amdgpu_winsys(struct amdgpu_device *device);

/* drvtrace_sqtt_create, with the chip and the winsys of `device`. `params` may be NULL. */
DRVTRACE_API struct drvtrace_sqtt *
drvtrace_amdgpu_create_sqtt(struct drvtrace_session *session, struct amdgpu_device *device,
                            const struct drvtrace_sqtt_params *params);

#ifdef __cplusplus
}
#endif

#endif
