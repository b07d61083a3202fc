/* anv's memory loggers, over memory.h, whose rules they follow. They take plain descriptions, and
 * the driver's pointers as handles. Marks, names, snapshots and failed allocations go straight to
 * memory.h, with (uintptr_t)pointer as the handle.
 */
#ifndef DRVTRACE_INTEL_MEMORY_H
#define DRVTRACE_INTEL_MEMORY_H

#include "drvtrace/vulkan_memory.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Calls intel_rmv_log_<function>. With no tracer it is one branch, and evaluates no argument but
 * the first. */
#define INTEL_RMV(function, memory, ...)                                                           \
   do {                                                                                            \
      struct drvtrace_memory *const intel_rmv_tracer = (memory);                                   \
      if (DRVTRACE_UNLIKELY(intel_rmv_tracer))                                                     \
         intel_rmv_log_##function(intel_rmv_tracer, __VA_ARGS__);                                  \
   } while (0)

/* Sets the heap sizes and the PCI ids, from an i915 or xe device. Returns false if the kernel does
 * not tell, and then there is only a system heap, of the machine's size. */
DRVTRACE_API bool intel_rmv_fill_device_info(int drm_fd, struct drvtrace_memory_params *params);

/* drvtrace_memory_create, with the device's information. `timeline` may be NULL. */
DRVTRACE_API struct drvtrace_memory *intel_memory_trace_init(struct drvtrace_session *session,
                                                             struct drvtrace_timeline *timeline,
                                                             int drm_fd, const char *device_name);

/* Turns the loggers off, so that the driver's teardown may outlast drvtrace_session_destroy, which
 * saves the files and frees the tracer. No other thread may be logging. */
DRVTRACE_API void intel_memory_trace_finish(struct drvtrace_memory **memory);

struct intel_rmv_bo {
   const void *handle;
   uint64_t address; /* canonical or not */
   uint64_t size;
   enum drvtrace_heap heap;
   bool internal;
   bool imported;
};

/* Part of a buffer object; or with no `bo`, `offset` is a GPU address. A size of 0 means the
 * resource's own. */
struct intel_rmv_range {
   const void *bo;
   uint64_t offset;
   uint64_t size;
};

DRVTRACE_API void intel_rmv_log_bo_allocate(struct drvtrace_memory *memory,
                                            const struct intel_rmv_bo *bo);
/* Also unmaps it from the GTT. */
DRVTRACE_API void intel_rmv_log_bo_destroy(struct drvtrace_memory *memory,
                                           const struct intel_rmv_bo *bo);
DRVTRACE_API void intel_rmv_log_bo_cpu_map(struct drvtrace_memory *memory, const void *bo,
                                           bool mapped);
DRVTRACE_API void intel_rmv_log_bo_gtt_map(struct drvtrace_memory *memory,
                                           const struct intel_rmv_bo *bo);
DRVTRACE_API void intel_rmv_log_bo_gtt_unmap(struct drvtrace_memory *memory,
                                             const struct intel_rmv_bo *bo);
DRVTRACE_API void intel_rmv_log_bos_gtt_map(struct drvtrace_memory *memory,
                                            const struct intel_rmv_bo *bos, uint32_t count);
DRVTRACE_API void intel_rmv_log_bos_gtt_unmap(struct drvtrace_memory *memory,
                                              const struct intel_rmv_bo *bos, uint32_t count);

struct intel_rmv_vm_bind {
   const struct intel_rmv_bo *bo; /* NULL to unbind */
   uint64_t address;
   uint64_t size;
};

DRVTRACE_API void intel_rmv_log_vm_binds(struct drvtrace_memory *memory,
                                         const struct intel_rmv_vm_bind *binds, uint32_t count);

/* The viewer follows whole buffer objects: one is resident while it has more adds than removes. */
DRVTRACE_API void intel_rmv_log_sparse_add_residency(struct drvtrace_memory *memory,
                                                     const void *bo);
DRVTRACE_API void intel_rmv_log_sparse_remove_residency(struct drvtrace_memory *memory,
                                                        const void *bo);

/* What every resource has. */
struct intel_rmv_object {
   const void *handle;
   bool internal;
   /* The memory that it has from its creation on: at most 1024 ranges. For a sparse buffer or
    * image, one range without a `bo` gives the addresses that it reserves. */
   const struct intel_rmv_range *ranges;
   uint32_t range_count;
};

/* A VkDeviceMemory. */
DRVTRACE_API void intel_rmv_log_heap_create(struct drvtrace_memory *memory,
                                            const struct intel_rmv_object *heap, uint64_t size);

DRVTRACE_API void intel_rmv_log_buffer_create(struct drvtrace_memory *memory,
                                              const struct intel_rmv_object *buffer,
                                              const VkBufferCreateInfo *info);
DRVTRACE_API void intel_rmv_log_buffer_bind(struct drvtrace_memory *memory, const void *buffer,
                                            const struct intel_rmv_range *range);
DRVTRACE_API void intel_rmv_log_buffer_destroy(struct drvtrace_memory *memory, const void *buffer);

/* In the order of anv_image_memory_binding. */
enum intel_rmv_image_binding {
   INTEL_RMV_IMAGE_BINDING_MAIN,
   INTEL_RMV_IMAGE_BINDING_PLANE_0,
   INTEL_RMV_IMAGE_BINDING_PLANE_1,
   INTEL_RMV_IMAGE_BINDING_PLANE_2,
   INTEL_RMV_IMAGE_BINDING_PRIVATE,
};

/* `requirements` covers all the planes. The viewer lists each binding as an image. */
DRVTRACE_API void intel_rmv_log_image_create(struct drvtrace_memory *memory,
                                             const struct intel_rmv_object *image,
                                             const VkImageCreateInfo *info,
                                             const VkMemoryRequirements *requirements,
                                             bool presentable);
DRVTRACE_API void intel_rmv_log_image_bind(struct drvtrace_memory *memory, const void *image,
                                           enum intel_rmv_image_binding binding,
                                           const struct intel_rmv_range *range);
DRVTRACE_API void intel_rmv_log_image_destroy(struct drvtrace_memory *memory, const void *image);

/* The ranges are the batch buffers, and `state_size` is what its state streams hold. */
DRVTRACE_API void intel_rmv_log_cmd_buffer_create(struct drvtrace_memory *memory,
                                                  const struct intel_rmv_object *cmd_buffer,
                                                  enum drvtrace_heap heap, uint64_t state_size);
DRVTRACE_API void intel_rmv_log_cmd_buffer_destroy(struct drvtrace_memory *memory,
                                                   const void *cmd_buffer);

DRVTRACE_API void intel_rmv_log_query_pool_create(struct drvtrace_memory *memory,
                                                  const struct intel_rmv_object *pool,
                                                  VkQueryType type);
DRVTRACE_API void intel_rmv_log_descriptor_pool_create(struct drvtrace_memory *memory,
                                                       const struct intel_rmv_object *pool,
                                                       const VkDescriptorPoolCreateInfo *info);
DRVTRACE_API void intel_rmv_log_event_create(struct drvtrace_memory *memory,
                                             const struct intel_rmv_object *event,
                                             VkEventCreateFlags flags);

/* The ranges are the shaders' kernels. */
DRVTRACE_API void intel_rmv_log_graphics_pipeline_create(struct drvtrace_memory *memory,
                                                         const struct intel_rmv_object *pipeline,
                                                         uint64_t hash, VkShaderStageFlags stages);
DRVTRACE_API void intel_rmv_log_compute_pipeline_create(struct drvtrace_memory *memory,
                                                        const struct intel_rmv_object *pipeline,
                                                        uint64_t hash);
DRVTRACE_API void intel_rmv_log_rt_pipeline_create(struct drvtrace_memory *memory,
                                                   const struct intel_rmv_object *pipeline,
                                                   uint64_t hash);

DRVTRACE_API void intel_rmv_log_resource_destroy(struct drvtrace_memory *memory,
                                                 const void *object);

#ifdef __cplusplus
}
#endif

#endif
