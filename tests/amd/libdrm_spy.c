/* A preload that prints the libdrm calls which the DRM shim would swallow. It keeps a power state,
 * as the kernel does, which starts at SPY_PSTATE. SPY_FAIL names a call that always fails.
 */
#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static int
report(const char *call)
{
   const char *failing = getenv("SPY_FAIL");
   printf("%s\n", call);
   return failing && !strcmp(failing, call) ? -ENOMEM : 0;
}

int
amdgpu_cs_ctx_stable_pstate(amdgpu_context_handle context, uint32_t op, uint32_t flags,
                            uint32_t *out)
{
   static int pstate = -1;
   (void)context;
   if (pstate < 0) {
      const char *initial = getenv("SPY_PSTATE");
      pstate = initial ? atoi(initial) : 0;
   }
   if (op == AMDGPU_CTX_OP_GET_STABLE_PSTATE) {
      *out = pstate;
   } else {
      pstate = (int)flags;
      printf("pstate=%d\n", pstate);
   }
   return 0;
}

int
amdgpu_vm_reserve_vmid(amdgpu_device_handle device, uint32_t flags)
{
   return report("reserve") ?: NEXT(amdgpu_vm_reserve_vmid)(device, flags);
}

int
amdgpu_vm_unreserve_vmid(amdgpu_device_handle device, uint32_t flags)
{
   return report("unreserve") ?: NEXT(amdgpu_vm_unreserve_vmid)(device, flags);
}

int
amdgpu_bo_alloc(amdgpu_device_handle device, struct amdgpu_bo_alloc_request *request,
                amdgpu_bo_handle *bo)
{
   const int error = request->preferred_heap == AMDGPU_GEM_DOMAIN_VRAM ? report("vram") : 0;
   return error ?: NEXT(amdgpu_bo_alloc)(device, request, bo);
}

/* The example submits each of its frames alone, or between two timestamps. */
int
amdgpu_cs_submit_raw2(amdgpu_device_handle device, amdgpu_context_handle context, uint32_t list,
                      int count, struct drm_amdgpu_cs_chunk *chunks, uint64_t *sequence)
{
   return report(count == 3 ? "timed" : "submit")
             ?: NEXT(amdgpu_cs_submit_raw2)(device, context, list, count, chunks, sequence);
}
