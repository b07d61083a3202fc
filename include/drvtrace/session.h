/* The session decides when to capture. A driver makes one for each device, adds sources to it
 * (memory.h, timeline.h, the vendor headers, or its own through source.h), starts it, and then
 * reports submits and frames.
 *
 * Every function accepts a NULL session, which is what drvtrace_session_create returns when tracing
 * is off. Functions are thread-safe unless they say otherwise. A `queue` is the driver's own
 * pointer: the session hands it to sources, on the calling thread, and never keeps it.
 */
#ifndef DRVTRACE_SESSION_H
#define DRVTRACE_SESSION_H

#include "drvtrace/base.h"

#ifdef __cplusplus
extern "C" {
#endif

struct drvtrace_session;

/* The words of MESA_VK_TRACE. */
enum drvtrace_mode {
   DRVTRACE_MODE_RMV = 1 << 0,
   DRVTRACE_MODE_RGP = 1 << 1,
   DRVTRACE_MODE_PERFETTO = 1 << 2,
   DRVTRACE_MODE_TRACY = 1 << 3,
};

struct drvtrace_session_params {
   /* Used in place of MESA_VK_TRACE, unless NULL. */
   const char *modes;
   /* The drvtrace_mode bits that something else in the process serves, such as the driver beneath
    * a layer. If one of them is asked for, the trigger file stays until that party has seen it. */
   uint32_t delegated_modes;
   /* Creates the session even though no mode is set, for a driver that offers system-wide Perfetto
    * at all times. */
   bool always;
   /* The host never calls drvtrace_session_render_op_begin, so the `renderop` controller is refused
    * rather than left waiting. */
   bool no_render_ops;
};

/* Reads the environment. Returns NULL if there is nothing to trace, and then starts no thread.
 * `params` may be NULL. */
DRVTRACE_API struct drvtrace_session *
drvtrace_session_create(const struct drvtrace_session_params *params);

/* Whether drvtrace_session_create would return a session. */
DRVTRACE_API bool drvtrace_session_wanted(const struct drvtrace_session_params *params);

/* Call once, after adding the sources and before any hook. This is frame 0. With DRVTRACE_WAIT set
 * it blocks until `drvtrace capture` connects. */
DRVTRACE_API void drvtrace_session_start(struct drvtrace_session *session);

/* Completes the captures under way, in any state, then destroys the sources and the session. No
 * other thread may be using them. A process that exits without this still gets its files. */
DRVTRACE_API void drvtrace_session_destroy(struct drvtrace_session *session);

/* The drvtrace_mode bits that the user asked for, less the delegated ones. */
DRVTRACE_API uint32_t drvtrace_session_modes(const struct drvtrace_session *session);

/* Bracket each submit of the application's. Until drvtrace_session_expect_frames or
 * drvtrace_session_frame_end is called, each submit is a frame. */
DRVTRACE_API void drvtrace_session_submit_begin(struct drvtrace_session *session, void *queue);
DRVTRACE_API void drvtrace_session_submit_end(struct drvtrace_session *session, void *queue);

/* Says that the device has a swapchain or frame marks. */
DRVTRACE_API void drvtrace_session_expect_frames(struct drvtrace_session *session);

/* Call after a present, a VK_EXT_frame_boundary mark or an AmdFrameEnd queue label. */
DRVTRACE_API void drvtrace_session_frame_end(struct drvtrace_session *session, void *queue);

enum drvtrace_render_op {
   DRVTRACE_RENDER_OP_DRAW,
   DRVTRACE_RENDER_OP_DISPATCH,
};

/* Bracket each draw or dispatch as it goes to the GPU, for the `renderop` controller. Counts are
 * exact while one thread at a time reports them. */
DRVTRACE_API void drvtrace_session_render_op_begin(struct drvtrace_session *session, void *queue,
                                                   enum drvtrace_render_op op);
DRVTRACE_API void drvtrace_session_render_op_end(struct drvtrace_session *session, void *queue,
                                                 enum drvtrace_render_op op);

/* Lets F1 trigger a capture while this X11 window, on the display in DISPLAY, has the focus. */
DRVTRACE_API void drvtrace_session_watch_x11_window(struct drvtrace_session *session,
                                                    uint32_t window);

/* Why a capture is taken. */
enum drvtrace_reason {
   DRVTRACE_REASON_TRIGGER,
   DRVTRACE_REASON_WHOLE_RUN,
   /* These three save only what is already recorded: the memory history and the flight recorder. */
   DRVTRACE_REASON_HITCH,
   DRVTRACE_REASON_OUT_OF_MEMORY,
   DRVTRACE_REASON_DEVICE_LOST,
};

/* Captures as the trigger file does, or reports a hitch, a failed allocation or a lost device.
 * The last two are saved once in a session. Returns whether a capture follows. Does no I/O. */
DRVTRACE_API bool drvtrace_session_trigger(struct drvtrace_session *session,
                                           enum drvtrace_reason reason);

#ifdef __cplusplus
}
#endif

#endif
