/* Times command buffers with Vulkan's own timestamp queries, for a host that stands above the
 * driver: the layer, or an application with zones (zone.hpp).
 *
 * The timer must hear of each recording and each submit of a command buffer that it times. Around
 * the buffers of a submit it adds small ones of its own, which reset the queries and copy out the
 * results, so that every execution has its own spans. It never waits on the caller's thread.
 *
 * Every function accepts a NULL timer. A function that takes a command buffer or a queue needs the
 * external synchronisation that Vulkan asks for that object; otherwise all are thread-safe.
 */
#ifndef DRVTRACE_VULKAN_TIMER_H
#define DRVTRACE_VULKAN_TIMER_H

#include "drvtrace/timeline.h"

#include <vulkan/vulkan_core.h>

#ifdef __cplusplus
extern "C" {
#endif

struct drvtrace_vk_timer;

struct drvtrace_vk_timer_params {
   VkInstance instance;
   VkPhysicalDevice physical_device;
   VkDevice device;
   /* Every other entry point comes from these two. */
   PFN_vkGetInstanceProcAddr get_instance_proc_addr;
   PFN_vkGetDeviceProcAddr get_device_proc_addr;
   /* The device has VK_KHR_calibrated_timestamps or its EXT form enabled. Without it, GPU times are
    * placed by estimate, and the trace says so. */
   bool calibrated_timestamps;
   /* The device has hostQueryReset enabled, which queues without graphics or compute need, and
    * which makes submits cheaper while nothing is captured. */
   bool host_query_reset;
   /* The device spans several GPUs, whose work is counted but not timed. */
   bool several_gpus;
   /* A layer's pfnSetDeviceLoaderData. */
   VkResult(VKAPI_PTR *set_loader_data)(VkDevice device, void *object);
};

/* Whether MESA_GPU_TRACES asks for text, which is a reason to create a session with `always`. */
DRVTRACE_API bool drvtrace_vk_timer_prints(void);

/* Adds the timer to a session, which owns it and must be destroyed before the device. Spans go to
 * `timeline`, and to MESA_GPU_TRACES. Returns NULL if neither wants them. */
DRVTRACE_API struct drvtrace_vk_timer *
drvtrace_vk_timer_create(struct drvtrace_session *session, struct drvtrace_timeline *timeline,
                         const struct drvtrace_vk_timer_params *params);

/* Add every queue that will be used before recording for any. Not thread-safe. */
DRVTRACE_API void drvtrace_vk_add_queue(struct drvtrace_vk_timer *timer, VkQueue queue,
                                        uint32_t family);

/* Names a queue (before its first traced submit), a command buffer, a render pass or a pipeline.
 * NULL removes the name: do that before the handle can be reused. */
DRVTRACE_API void drvtrace_vk_set_name(struct drvtrace_vk_timer *timer, VkObjectType type,
                                       uint64_t handle, const char *name);

/* How much of a recording's work the host reports. Spans with nothing between them share a
 * timestamp. */
enum drvtrace_vk_reporting {
   DRVTRACE_VK_REPORTS_NOTHING,
   DRVTRACE_VK_REPORTS_ALL_BUT_DRAWS, /* passes, and drvtrace_vk_work for what is outside them */
   DRVTRACE_VK_REPORTS_ALL,
};

struct drvtrace_vk_recording_params {
   uint32_t family; /* of the buffer's pool */
   VkCommandBufferLevel level;
   VkCommandBufferUsageFlags usage;
   uint32_t view_mask; /* of the subpass that a secondary continues */
   bool is_protected;
   /* It may begin by resuming a render pass, so nothing may be added before its first work. */
   bool may_resume;
   enum drvtrace_vk_reporting reporting;
};

/* After vkBeginCommandBuffer. Once a buffer has been begun so, every later recording of it must be.
 */
DRVTRACE_API void drvtrace_vk_begin_recording(struct drvtrace_vk_timer *timer, VkCommandBuffer cmd,
                                              const struct drvtrace_vk_recording_params *params);
/* Before vkEndCommandBuffer. Needed only for a secondary that continues a pass. */
DRVTRACE_API void drvtrace_vk_end_recording(struct drvtrace_vk_timer *timer, VkCommandBuffer cmd);
/* Before the buffer is freed, or its pool destroyed. */
DRVTRACE_API void drvtrace_vk_forget(struct drvtrace_vk_timer *timer, VkCommandBuffer cmd);

/* An action or synchronisation command is being recorded. */
DRVTRACE_API void drvtrace_vk_work(struct drvtrace_vk_timer *timer, VkCommandBuffer cmd);

/* From here on Vulkan forbids timestamps, for `reason`, a literal; NULL allows them again. */
DRVTRACE_API void drvtrace_vk_forbid_timestamps(struct drvtrace_vk_timer *timer,
                                                VkCommandBuffer cmd, const char *reason);

struct drvtrace_vk_pass {
   VkRenderPass render_pass; /* none for dynamic rendering */
   VkExtent2D extent;
   const uint32_t *view_masks; /* one for each subpass, or none */
   uint32_t view_mask_count;
   bool only_secondaries;
   bool resuming;
   bool suspending;
};

/* The first three come before their Vulkan command, and the last after it. A host may leave out a
 * pass that has one view, inline contents, and neither suspends nor resumes. */
DRVTRACE_API void drvtrace_vk_begin_pass(struct drvtrace_vk_timer *timer, VkCommandBuffer cmd,
                                         const struct drvtrace_vk_pass *pass);
DRVTRACE_API void drvtrace_vk_next_subpass(struct drvtrace_vk_timer *timer, VkCommandBuffer cmd,
                                           bool only_secondaries);
DRVTRACE_API void drvtrace_vk_end_pass(struct drvtrace_vk_timer *timer, VkCommandBuffer cmd);
DRVTRACE_API void drvtrace_vk_pass_ended(struct drvtrace_vk_timer *timer, VkCommandBuffer cmd);

/* A label may end in a later buffer or submit on the same queue. The text is copied. */
DRVTRACE_API void drvtrace_vk_begin_label(struct drvtrace_vk_timer *timer, VkCommandBuffer cmd,
                                          const char *text);
DRVTRACE_API void drvtrace_vk_end_label(struct drvtrace_vk_timer *timer, VkCommandBuffer cmd);
DRVTRACE_API void drvtrace_vk_begin_queue_label(struct drvtrace_vk_timer *timer, VkQueue queue,
                                                const char *text);
DRVTRACE_API void drvtrace_vk_end_queue_label(struct drvtrace_vk_timer *timer, VkQueue queue);

#define DRVTRACE_VK_COMMAND_ARGS 6

enum drvtrace_vk_pipeline_kind {
   DRVTRACE_VK_NO_PIPELINE,
   DRVTRACE_VK_GRAPHICS_PIPELINE,
   DRVTRACE_VK_COMPUTE_PIPELINE,
   DRVTRACE_VK_RAY_TRACING_PIPELINE,
};

/* Must outlive the session. */
struct drvtrace_vk_command {
   const char *name;
   enum drvtrace_vk_pipeline_kind pipeline;
   bool is_barrier;
   uint32_t arg_count;
   const char *arg_names[DRVTRACE_VK_COMMAND_ARGS];
};

DRVTRACE_API void drvtrace_vk_bind_pipeline(struct drvtrace_vk_timer *timer, VkCommandBuffer cmd,
                                            VkPipelineBindPoint bind_point, VkPipeline pipeline);
/* Around one command. The span shows `args` and the bound pipeline. */
DRVTRACE_API void drvtrace_vk_begin_command(struct drvtrace_vk_timer *timer, VkCommandBuffer cmd,
                                            const struct drvtrace_vk_command *command,
                                            const int64_t *args);
DRVTRACE_API void drvtrace_vk_end_command(struct drvtrace_vk_timer *timer, VkCommandBuffer cmd);

/* Must outlive the session, with its strings. */
struct drvtrace_zone_site {
   const char *name;
   const char *function;
   const char *file;
   uint32_t line;
   uint32_t color; /* 0xRRGGBB, or 0 */
};

#define DRVTRACE_ZONE_MAX_CALLSTACK 32

/* `name`, unless NULL, is copied and replaces the site's. With a `callstack_depth`, the span also
 * shows that many callers. */
DRVTRACE_API void drvtrace_vk_begin_zone(struct drvtrace_vk_timer *timer, VkCommandBuffer cmd,
                                         const struct drvtrace_zone_site *site, const char *name,
                                         uint32_t callstack_depth);
DRVTRACE_API void drvtrace_vk_end_zone(struct drvtrace_vk_timer *timer, VkCommandBuffer cmd);

/* These stand in for their Vulkan commands, and call `next` to do the work. The session must
 * hear of a submit too: put it between drvtrace_session_submit_begin and _end. */
DRVTRACE_API void drvtrace_vk_execute_commands(struct drvtrace_vk_timer *timer,
                                               PFN_vkCmdExecuteCommands next, VkCommandBuffer cmd,
                                               uint32_t count, const VkCommandBuffer *secondaries);
DRVTRACE_API VkResult drvtrace_vk_queue_submit(struct drvtrace_vk_timer *timer,
                                               PFN_vkQueueSubmit next, VkQueue queue,
                                               uint32_t count, const VkSubmitInfo *submits,
                                               VkFence fence);
DRVTRACE_API VkResult drvtrace_vk_queue_submit2(struct drvtrace_vk_timer *timer,
                                                PFN_vkQueueSubmit2 next, VkQueue queue,
                                                uint32_t count, const VkSubmitInfo2 *submits,
                                                VkFence fence);

#ifdef __cplusplus
}
#endif

#endif
