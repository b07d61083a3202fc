/* Memory tracing, for any vendor: allocations, the resources bound to them, and their names. It
 * feeds the .rmv file, and the timeline's heap counters.
 *
 * The log functions are thread-safe, accept a NULL tracer, copy what they are given and do no I/O.
 * Calls that the caller has ordered keep their order, also across threads. So log a creation before
 * another thread can see the object, and a destruction before its handle or address can be reused.
 * A call about an unknown handle is ignored.
 *
 * A handle is any value but 0, usually the driver's pointer. Allocations and resources have
 * separate handles. Creating a live handle again is counted, and takes one more destruction.
 * Sizes are in bytes.
 */
#ifndef DRVTRACE_MEMORY_H
#define DRVTRACE_MEMORY_H

#include "drvtrace/session.h"

#ifdef __cplusplus
extern "C" {
#endif

struct drvtrace_memory;
struct drvtrace_timeline;

/* Calls drvtrace_memory_log_<function>. With no tracer it is one branch, and evaluates no argument
 * but the first. */
#define DRVTRACE_MEMORY_LOG(function, memory, ...)                                                 \
   do {                                                                                            \
      struct drvtrace_memory *const drvtrace_tracer = (memory);                                    \
      if (DRVTRACE_UNLIKELY(drvtrace_tracer))                                                      \
         drvtrace_memory_log_##function(drvtrace_tracer, __VA_ARGS__);                             \
   } while (0)

enum drvtrace_heap {
   DRVTRACE_HEAP_LOCAL,     /* device memory that the CPU can map */
   DRVTRACE_HEAP_INVISIBLE, /* the rest of device memory */
   DRVTRACE_HEAP_SYSTEM,
   DRVTRACE_HEAP_NONE, /* addresses alone, as for a sparse resource */
};

struct drvtrace_memory_params {
   /* Gets a counter for each heap, unless NULL. */
   struct drvtrace_timeline *timeline;
   const char *device_name;
   uint64_t heap_sizes[DRVTRACE_HEAP_NONE];
   /* The viewer only displays the rest. */
   uint32_t amd_family_id; /* AMDGPU_FAMILY_*, or 0 */
   uint32_t device_id;
   uint32_t revision_id;
   uint32_t min_engine_mhz;
   uint32_t max_engine_mhz;
   uint32_t memory_type; /* 1-3 DDR2-4, 4-5 GDDR5-6, 6-8 HBM1-3, 9-10 LPDDR4-5, 11 DDR5 */
   uint32_t memory_ops_per_clock;
   uint32_t memory_bus_bits;
   uint32_t memory_mb_per_s;
   uint32_t min_memory_mhz;
   uint32_t max_memory_mhz;
};

/* Adds the tracer to a session that has not started, which owns it. Returns NULL if neither `rmv`
 * is asked for nor a timeline given. */
DRVTRACE_API struct drvtrace_memory *
drvtrace_memory_create(struct drvtrace_session *session,
                       const struct drvtrace_memory_params *params);

struct drvtrace_allocation_info {
   uint64_t handle;
   /* The GPU address. One is invented if this is 0, or overlaps a live allocation. */
   uint64_t address;
   uint64_t size;
   enum drvtrace_heap heap;
   bool internal; /* the driver's own */
   bool imported;
};

DRVTRACE_API void drvtrace_memory_log_allocate(struct drvtrace_memory *memory,
                                               const struct drvtrace_allocation_info *info);
DRVTRACE_API void drvtrace_memory_log_free(struct drvtrace_memory *memory, uint64_t allocation);
DRVTRACE_API void drvtrace_memory_log_cpu_map(struct drvtrace_memory *memory, uint64_t allocation,
                                              bool mapped);
/* The allocation starts or stops backing a range of a sparse resource. The calls are counted. */
DRVTRACE_API void drvtrace_memory_log_residency(struct drvtrace_memory *memory, uint64_t allocation,
                                                bool resident);
/* A range of GPU addresses is mapped to pages of `heap`, or unmapped with DRVTRACE_HEAP_NONE. */
DRVTRACE_API void drvtrace_memory_log_pages(struct drvtrace_memory *memory, uint64_t address,
                                            uint64_t size, enum drvtrace_heap heap);

/* An allocation has failed. The first time, this saves a capture and prints the largest owners. It
 * takes the session's lock, so hold none that a source's callbacks take. */
DRVTRACE_API void drvtrace_memory_log_failure(struct drvtrace_memory *memory, uint64_t size);

/* From here on, enumerations and flags have the values of the .rmv format. */
enum drvtrace_resource_type {
   DRVTRACE_RESOURCE_IMAGE = 0,
   DRVTRACE_RESOURCE_BUFFER = 1,
   DRVTRACE_RESOURCE_EVENT = 2,
   DRVTRACE_RESOURCE_BORDER_COLORS = 3,
   DRVTRACE_RESOURCE_QUERY_POOL = 7,
   DRVTRACE_RESOURCE_TIMESTAMP_POOL = 10,
   DRVTRACE_RESOURCE_HEAP = 11, /* a VkDeviceMemory: its name is its allocation's */
   DRVTRACE_RESOURCE_PIPELINE = 12,
   DRVTRACE_RESOURCE_DESCRIPTOR_POOL = 14,
   DRVTRACE_RESOURCE_COMMAND_BUFFER = 15,
   DRVTRACE_RESOURCE_MISC = 16,
};

/* vulkan_memory.h fills these in from Vulkan's create-infos. */
struct drvtrace_buffer_info {
   uint32_t flags; /* VkBufferCreateFlags */
   uint32_t usage; /* VkBufferUsageFlags' low nine bits; bit 12 is ray tracing */
};

struct drvtrace_image_info {
   uint32_t flags;
   uint32_t usage;
   uint32_t format; /* four 3-bit swizzles, then the format's number */
   uint32_t width, height, depth;
   uint32_t levels, layers, samples;
   uint32_t alignment;
   uint8_t dimensions; /* 1 to 3 */
   bool linear;
   bool presentable;
};

#define DRVTRACE_DESCRIPTOR_TYPES 16

struct drvtrace_descriptor_pool_info {
   uint32_t max_sets;
   uint16_t counts[DRVTRACE_DESCRIPTOR_TYPES]; /* by type */
};

struct drvtrace_pipeline_info {
   uint64_t hash[2];
   uint8_t stages;
   bool ngg;
};

struct drvtrace_command_buffer_info {
   uint64_t command_size, data_size, scratch_size;
   enum drvtrace_heap heap;
};

struct drvtrace_resource_info {
   uint64_t handle;
   uint64_t size;
   enum drvtrace_resource_type type;
   bool internal;
   bool sparse;
   union {
      struct drvtrace_image_info image;
      struct drvtrace_buffer_info buffer;
      struct drvtrace_descriptor_pool_info descriptor_pool;
      struct drvtrace_pipeline_info pipeline;
      struct drvtrace_command_buffer_info command_buffer;
      bool event_is_device_only;
      uint8_t border_color_count;
      uint8_t query_type; /* 0 occlusion, 1 statistics, 2 transform feedback, 3 video */
   };
};

DRVTRACE_API void drvtrace_memory_log_create(struct drvtrace_memory *memory,
                                             const struct drvtrace_resource_info *info);
DRVTRACE_API void drvtrace_memory_log_destroy(struct drvtrace_memory *memory, uint64_t resource);

enum drvtrace_bind_base {
   DRVTRACE_BIND_ALLOCATION,
   DRVTRACE_BIND_OWN_ALLOCATION, /* which is freed with the resource */
   DRVTRACE_BIND_RESOURCE,       /* inside another that is bound */
   DRVTRACE_BIND_ADDRESS,        /* inside whichever allocation holds that GPU address */
};

struct drvtrace_bind_info {
   uint64_t resource;
   uint64_t base; /* a handle or an address, as `kind` says */
   uint64_t offset;
   uint64_t size; /* 0 means the resource's */
   enum drvtrace_bind_base kind;
   /* Numbers the ranges of a resource that has several, such as planes, from 0 to 1023. The viewer
    * lists each as a resource. Binding a part again moves it. */
   uint32_t part;
};

DRVTRACE_API void drvtrace_memory_log_bind(struct drvtrace_memory *memory,
                                           const struct drvtrace_bind_info *info);

/* Logs a resource that fills an allocation of its own, which is freed with it: a VkDeviceMemory, or
 * a sparse resource's addresses. The allocation takes the resource's handle and size. */
DRVTRACE_API void drvtrace_memory_log_dedicated(struct drvtrace_memory *memory,
                                                const struct drvtrace_resource_info *resource,
                                                const struct drvtrace_allocation_info *allocation);

/* NULL or "" removes the name. The first 1023 bytes are kept. */
DRVTRACE_API void drvtrace_memory_log_name(struct drvtrace_memory *memory, uint64_t resource,
                                           const char *name);

enum drvtrace_mark {
   DRVTRACE_MARK_SUBMIT_GRAPHICS,
   DRVTRACE_MARK_SUBMIT_COMPUTE,
   DRVTRACE_MARK_SUBMIT_COPY,
   DRVTRACE_MARK_PRESENT,
   DRVTRACE_MARK_INVALIDATE_RANGES,
   DRVTRACE_MARK_FLUSH_RANGES,
   DRVTRACE_MARK_TRIM,
};

DRVTRACE_API void drvtrace_memory_log_mark(struct drvtrace_memory *memory, enum drvtrace_mark mark);

/* Lists this moment among the viewer's snapshots. The first 127 bytes of `name` are kept. */
DRVTRACE_API void drvtrace_memory_log_snapshot(struct drvtrace_memory *memory, const char *name);

#ifdef __cplusplus
}
#endif

#endif
