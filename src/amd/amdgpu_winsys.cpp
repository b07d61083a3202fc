#include "drvtrace/amdgpu.h"

#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <cerrno>
#include <new>

namespace {

constexpr size_t max_streams = 16;

// The application may be in the middle of reading errno. And libdrm returns whatever errno holds
// when a DRM shim fails without setting it.
struct errno_scope {
   const int saved = errno;
   errno_scope() { errno = EINVAL; }
   ~errno_scope() { errno = saved; }
};

amdgpu_device_handle
device_of(void *data)
{
   return static_cast<amdgpu_device_handle>(data);
}

struct allocation {
   amdgpu_bo_handle bo = nullptr;
   amdgpu_va_handle range = nullptr;
   bool bound = false;
};

void
release(void *, const drvtrace_sqtt_buffer *buffer)
{
   const errno_scope scope;
   const auto *held = static_cast<allocation *>(buffer->handle);
   if (held->bound)
      amdgpu_bo_va_op(held->bo, 0, buffer->size, buffer->va, 0, AMDGPU_VA_OP_UNMAP);
   if (held->range)
      amdgpu_va_range_free(held->range);
   if (held->bo)
      amdgpu_bo_free(held->bo); // which unmaps it
   delete held;
}

bool
allocate(void *data, drvtrace_sqtt_usage usage, drvtrace_sqtt_buffer *buffer)
{
   const errno_scope scope;
   auto *held = new (std::nothrow) allocation;
   if (!held)
      return false;
   buffer->handle = held;

   // A buffer that is always valid needs no place in the driver's buffer lists.
   const bool trace = usage == DRVTRACE_SQTT_USAGE_TRACE;
   amdgpu_bo_alloc_request request = {
      .alloc_size = buffer->size,
      .phys_alignment = 4096,
      .preferred_heap = uint32_t(trace ? AMDGPU_GEM_DOMAIN_VRAM : AMDGPU_GEM_DOMAIN_GTT),
      .flags = AMDGPU_GEM_CREATE_VM_ALWAYS_VALID | AMDGPU_GEM_CREATE_CPU_ACCESS_REQUIRED |
               AMDGPU_GEM_CREATE_EXPLICIT_SYNC,
   };
   const uint64_t va_alignment = trace ? 2 << 20 : 4096;
   held->bound = amdgpu_bo_alloc(device_of(data), &request, &held->bo) == 0 &&
                 amdgpu_va_range_alloc(device_of(data), amdgpu_gpu_va_range_general, buffer->size,
                                       va_alignment, 0, &buffer->va, &held->range,
                                       AMDGPU_VA_RANGE_HIGH) == 0 &&
                 amdgpu_bo_va_op(held->bo, 0, buffer->size, buffer->va, 0, AMDGPU_VA_OP_MAP) == 0;
   if (held->bound && amdgpu_bo_cpu_map(held->bo, &buffer->map) == 0)
      return true;
   release(data, buffer);
   return false;
}

bool
submit(void *data, void *queue, const drvtrace_sqtt_stream *streams, size_t count, uint64_t *fence)
{
   const errno_scope scope;
   const auto &target = *static_cast<drvtrace_amdgpu_queue *>(queue);
   if (count > max_streams)
      return false;
   drm_amdgpu_cs_chunk_ib buffers[max_streams];
   drm_amdgpu_cs_chunk chunks[max_streams];
   for (size_t i = 0; i < count; i++) {
      buffers[i] = {.va_start = streams[i].va,
                    .ib_bytes = streams[i].count * 4,
                    .ip_type = target.ip_type,
                    .ring = target.ring};
      chunks[i] = {AMDGPU_CHUNK_ID_IB, sizeof(buffers[i]) / 4, uintptr_t(&buffers[i])};
   }
   return amdgpu_cs_submit_raw2(device_of(data), target.context, 0, count, chunks, fence) == 0;
}

drvtrace_sqtt_fence_status
wait(void *, void *queue, uint64_t sequence, uint64_t timeout_ns)
{
   const errno_scope scope;
   const auto &target = *static_cast<drvtrace_amdgpu_queue *>(queue);
   amdgpu_cs_fence fence = {target.context, target.ip_type, 0, target.ring, sequence};
   uint32_t signalled = 0;
   // Work that a reset cancelled has signalled too, with an error that this call returns.
   if (amdgpu_cs_wait_fences(&fence, 1, true, timeout_ns, &signalled, nullptr) != 0)
      return DRVTRACE_SQTT_FENCE_LOST;
   return signalled ? DRVTRACE_SQTT_FENCE_DONE : DRVTRACE_SQTT_FENCE_BUSY;
}

bool
read_clocks(void *data, drvtrace_sqtt_clocks *clocks)
{
   const errno_scope scope;
   amdgpu_query_sensor_info(device_of(data), AMDGPU_INFO_SENSOR_GFX_SCLK, 4, &clocks->shader_mhz);
   amdgpu_query_sensor_info(device_of(data), AMDGPU_INFO_SENSOR_GFX_MCLK, 4, &clocks->memory_mhz);
   // Last, since the caller reads the CPU's clock next.
   return amdgpu_query_info(device_of(data), AMDGPU_INFO_TIMESTAMP, 8, &clocks->gpu_ticks) == 0;
}

// The kernel ties a stable power state to a context, and restores it when that ends. So a context
// of our own also covers a crash.
struct profiling {
   amdgpu_context_handle context = nullptr;
   uint32_t earlier_pstate = AMDGPU_CTX_STABLE_PSTATE_NONE;
   bool changed_pstate = false;
   bool reserved_vmid = false;
};

void *
begin_profiling(void *data, drvtrace_sqtt_pstate pstate)
{
   const errno_scope scope;
   auto *state = new (std::nothrow) profiling;
   if (!state)
      return nullptr;
   // Trace buffers are reached through the VMID that started the trace.
   state->reserved_vmid = amdgpu_vm_reserve_vmid(device_of(data), 0) == 0;
   if (pstate == DRVTRACE_SQTT_PSTATE_NONE ||
       amdgpu_cs_ctx_create(device_of(data), &state->context))
      return state;

   uint32_t current = 0;
   if (!amdgpu_cs_ctx_stable_pstate(state->context, AMDGPU_CTX_OP_GET_STABLE_PSTATE, 0, &current) &&
       current <= AMDGPU_CTX_STABLE_PSTATE_PEAK)
      state->earlier_pstate = current;
   // Setting it again fails while another context holds it.
   state->changed_pstate = state->earlier_pstate != pstate &&
                           !amdgpu_cs_ctx_stable_pstate(
                              state->context, AMDGPU_CTX_OP_SET_STABLE_PSTATE, pstate, nullptr);
   return state;
}

void
end_profiling(void *data, void *opaque)
{
   const errno_scope scope;
   const auto *state = static_cast<profiling *>(opaque);
   if (!state)
      return;
   if (state->changed_pstate) {
      amdgpu_cs_ctx_stable_pstate(state->context, AMDGPU_CTX_OP_SET_STABLE_PSTATE,
                                  state->earlier_pstate, nullptr);
   }
   if (state->context)
      amdgpu_cs_ctx_free(state->context);
   if (state->reserved_vmid)
      amdgpu_vm_unreserve_vmid(device_of(data), 0);
   delete state;
}

} // namespace

drvtrace_sqtt_winsys
drvtrace_amdgpu_winsys(amdgpu_device *device)
{
   return {device, allocate, release, submit, wait, read_clocks, begin_profiling, end_profiling};
}

drvtrace_sqtt *
drvtrace_amdgpu_create_sqtt(drvtrace_session *session, amdgpu_device *device,
                            const drvtrace_sqtt_params *params)
{
   drvtrace_sqtt_params complete = params ? *params : drvtrace_sqtt_params{};
   complete.winsys = drvtrace_amdgpu_winsys(device);
   const bool wanted = drvtrace_session_modes(session) & DRVTRACE_MODE_RGP;
   return wanted && drvtrace_amdgpu_describe(device, &complete.chip)
             ? drvtrace_sqtt_create(session, &complete)
             : nullptr;
}
