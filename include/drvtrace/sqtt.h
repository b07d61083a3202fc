/* AMD thread traces, saved as .rgp files. A driver creates this beside its session, adds its queues
 * and pipelines, and writes the markers of sqtt_marker.h into its command buffers.
 *
 * Every function is thread-safe and accepts a NULL `sqtt`, which is what drvtrace_sqtt_create
 * returns when the mode is off.
 */
#ifndef DRVTRACE_SQTT_H
#define DRVTRACE_SQTT_H

#include "drvtrace/amd_chip.h"
#include "drvtrace/session.h"
#include "drvtrace/sqtt_winsys.h"

#ifdef __cplusplus
extern "C" {
#endif

struct drvtrace_sqtt;

enum drvtrace_sqtt_client {
   DRVTRACE_SQTT_CLIENT_VULKAN,
   DRVTRACE_SQTT_CLIENT_OPENGL,
   DRVTRACE_SQTT_CLIENT_OPENCL,
   DRVTRACE_SQTT_CLIENT_HIP,
};

struct drvtrace_sqtt_params {
   struct drvtrace_amd_chip chip;
   struct drvtrace_sqtt_winsys winsys;

   enum drvtrace_sqtt_client client;
   uint16_t client_version_major;
   uint16_t client_version_minor;
   /* Names the device in markers. */
   uint64_t device_id;
   /* For a runtime that submits commands as soon as it has recorded them. A Vulkan driver cannot
    * know which command buffers a capture will see, and marks them all. */
   bool mark_only_while_running;
   /* The bytes, for each shader engine, past which a full buffer is not doubled. 0 means as much as
    * a file can hold. */
   uint64_t max_buffer_size;
};

/* Adds the source `rgp`, and PAL's `asicinfo`, `apiinfo`, `clockcalibration`, `codeobject`,
 * `queuetimings` and `gpuperfexp`, to a session that has yet to start. The session owns the result,
 * and must be destroyed before the winsys and the queues. Returns NULL if the mode `rgp` is off,
 * or, with the cause printed, if this chip cannot be traced. Takes no GPU memory until a capture.
 */
DRVTRACE_API struct drvtrace_sqtt *drvtrace_sqtt_create(struct drvtrace_session *session,
                                                        const struct drvtrace_sqtt_params *params);

struct drvtrace_sqtt_queue_params {
   /* As the driver passes it to the session's hooks. */
   void *queue;
   /* As the winsys gets it. NULL means `queue`. */
   void *winsys_queue;
   enum drvtrace_sqtt_queue_type type;
   /* Shown by the viewer. */
   uint64_t id;
   uint64_t context;
   /* For a runtime that batches dispatches: submits what it holds, since a capture is about to
    * begin or end. Only called from inside a session hook that was given this queue. */
   void (*flush)(void *queue);
};

/* Add each graphics and compute queue. A capture that a hook begins on any other queue runs on the
 * first one added. */
DRVTRACE_API bool drvtrace_sqtt_add_queue(struct drvtrace_sqtt *sqtt,
                                          const struct drvtrace_sqtt_queue_params *params);

enum drvtrace_sqtt_queue_event_type {
   DRVTRACE_SQTT_QUEUE_SUBMIT,
   DRVTRACE_SQTT_QUEUE_SIGNAL,
   DRVTRACE_SQTT_QUEUE_WAIT,
   DRVTRACE_SQTT_QUEUE_PRESENT,
};

struct drvtrace_sqtt_queue_event {
   enum drvtrace_sqtt_queue_event_type type;
   uint64_t api_id;    /* the command buffer or the semaphore */
   uint32_t cb_id;     /* from the command buffer's markers */
   uint32_t sub_index; /* its place in the submit */
};

/* Records an event, if a capture is running. Returns how many streams the driver is to run on the
 * queue, now: `timestamps[0]` before the command buffer or present, and `timestamps[1]` after the
 * command buffer. They belong to `sqtt`. `timestamps` may be NULL for a signal or a wait. */
DRVTRACE_API unsigned drvtrace_sqtt_log_queue_event(struct drvtrace_sqtt *sqtt, void *queue,
                                                    const struct drvtrace_sqtt_queue_event *event,
                                                    struct drvtrace_sqtt_stream *timestamps);

/* Gives one of those streams to the winsys, for a driver that cannot chain it into its own submit.
 * The first timestamp then comes before that submit's semaphore waits, and counts them. */
DRVTRACE_API bool drvtrace_sqtt_submit(struct drvtrace_sqtt *sqtt, void *queue,
                                       const struct drvtrace_sqtt_stream *stream);

enum drvtrace_sqtt_api_stage {
   DRVTRACE_SQTT_STAGE_VERTEX,
   DRVTRACE_SQTT_STAGE_TESS_CTRL,
   DRVTRACE_SQTT_STAGE_TESS_EVAL,
   DRVTRACE_SQTT_STAGE_GEOMETRY,
   DRVTRACE_SQTT_STAGE_FRAGMENT,
   DRVTRACE_SQTT_STAGE_COMPUTE,
   DRVTRACE_SQTT_STAGE_TASK,
   DRVTRACE_SQTT_STAGE_MESH,
};

enum drvtrace_sqtt_hw_stage {
   DRVTRACE_SQTT_HW_VS,
   DRVTRACE_SQTT_HW_LS,
   DRVTRACE_SQTT_HW_HS,
   DRVTRACE_SQTT_HW_ES,
   DRVTRACE_SQTT_HW_GS,
   DRVTRACE_SQTT_HW_PS,
   DRVTRACE_SQTT_HW_CS,
};

struct drvtrace_sqtt_shader {
   enum drvtrace_sqtt_api_stage api_stage;
   enum drvtrace_sqtt_hw_stage hw_stage;
   uint64_t hash;
   /* NULL for a stage that is merged into another with the same hw_stage. */
   const void *code;
   uint32_t code_size;
   uint64_t va;
   uint32_t sgpr_count;
   uint32_t vgpr_count;
   uint32_t scratch_size; /* bytes */
   uint32_t lds_size;     /* bytes */
   uint32_t wave_size;
};

struct drvtrace_sqtt_pipeline {
   /* The driver's own pointer, for drvtrace_sqtt_remove_pipeline. Several may share one. */
   const void *object;
   /* As in the bind marker. 0 means a hash of the code. */
   uint64_t hash;
   const char *name; /* optional; the viewer shows 63 bytes */

   /* Either its shaders, which must lie within 64 MiB of each other, since the file mirrors the
    * gaps between them... */
   const struct drvtrace_sqtt_shader *shaders;
   size_t shader_count;
   /* ...or a finished code object, and where it is loaded. */
   const void *elf;
   size_t elf_size;
   uint64_t elf_va;
};

/* Copies the pipeline, for every capture until it is removed. Returns its hash, or 0 if `sqtt` is
 * NULL or the pipeline is refused. */
DRVTRACE_API uint64_t drvtrace_sqtt_add_pipeline(struct drvtrace_sqtt *sqtt,
                                                 const struct drvtrace_sqtt_pipeline *pipeline);
/* Captures that have begun still get it. */
DRVTRACE_API void drvtrace_sqtt_remove_pipeline(struct drvtrace_sqtt *sqtt, const void *object);

#ifdef __cplusplus
}
#endif

#endif
