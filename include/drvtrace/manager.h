/* Requesting, following and collecting a session's captures by hand, with UberTrace's states and
 * JSON configuration, and adding controllers of one's own. All functions are thread-safe, accept a
 * NULL session, and may be called from a state or controller callback.
 */
#ifndef DRVTRACE_MANAGER_H
#define DRVTRACE_MANAGER_H

#include "drvtrace/session.h"

#ifdef __cplusplus
extern "C" {
#endif

enum drvtrace_state {
   DRVTRACE_STATE_READY,
   DRVTRACE_STATE_REQUESTED, /* waiting for the controller's starting point */
   DRVTRACE_STATE_PREPARING, /* sources are warming up */
   DRVTRACE_STATE_RUNNING,
   DRVTRACE_STATE_WAITING,   /* for the GPU, and for the files to be written */
   DRVTRACE_STATE_COMPLETED, /* until collected, or until the next capture */
};

DRVTRACE_API enum drvtrace_state drvtrace_session_state(const struct drvtrace_session *session);

/* Calls `changed` at each change of state, on the thread that made it, until the session ends. */
DRVTRACE_API void drvtrace_session_on_state(struct drvtrace_session *session,
                                            void (*changed)(void *data, enum drvtrace_state state),
                                            void *data);

/* Requests a capture. `config` is JSON as in DRVTRACE_CONFIG, or NULL for what a trigger does.
 * Returns false, and prints the cause, if it is refused or another capture has yet to end. */
DRVTRACE_API bool drvtrace_session_request(struct drvtrace_session *session, const char *config);

/* Ends the capture now and keeps what it has. `queue` may be NULL. */
DRVTRACE_API void drvtrace_session_finish(struct drvtrace_session *session, void *queue);

/* Ends the capture now and discards it. `queue` may be NULL. */
DRVTRACE_API void drvtrace_session_cancel(struct drvtrace_session *session, void *queue);

/* In the completed state: calls `saved`, unless NULL, with the path of each file, returns to ready
 * and returns true. In any other state returns false. */
DRVTRACE_API bool drvtrace_session_collect(struct drvtrace_session *session,
                                           void (*saved)(void *data, const char *path), void *data);

/* What a controller is told. */
enum drvtrace_event {
   DRVTRACE_EVENT_FRAME,
   DRVTRACE_EVENT_SUBMIT,
   DRVTRACE_EVENT_DRAW,
   DRVTRACE_EVENT_DISPATCH,
};

struct drvtrace_controller {
   /* As a configuration names it. Must outlive the session. */
   const char *name;
   void *data;
   /* Optional. Gets the controller's "config" object as JSON. Returns NULL to accept the request,
    * or the cause of refusing it, which must last until the next call. */
   const char *(*configure)(void *data, const char *json);
   /* Called before and after each event while this controller's capture is under way, by one thread
    * at a time. Returns the state that the capture should have reached, from requested to waiting.
    */
   enum drvtrace_state (*step)(void *data, enum drvtrace_event event, bool after);
};

/* Copies `controller`. Call before drvtrace_session_start. Returns false if the name is taken. */
DRVTRACE_API bool drvtrace_session_add_controller(struct drvtrace_session *session,
                                                  const struct drvtrace_controller *controller);

#ifdef __cplusplus
}
#endif

#endif
