/* A source decides what a capture holds. The built-in ones use this interface too.
 *
 * For each capture that it takes part in, a source sees prepare, begin, end, and then save until
 * that stops returning PENDING. A capture that ends before it began skips begin and end. Captures
 * begin and end one at a time, but the next may begin while earlier ones wait to be saved, and the
 * whole-run capture overlaps them all. Every callback is optional.
 */
#ifndef DRVTRACE_SOURCE_H
#define DRVTRACE_SOURCE_H

#include "drvtrace/session.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Owned by the session. Valid until the source's last save call for it returns. */
struct drvtrace_capture;

enum drvtrace_progress {
   DRVTRACE_PROGRESS_DONE,
   DRVTRACE_PROGRESS_PENDING, /* the GPU is not finished: ask again soon */
   DRVTRACE_PROGRESS_RETRY,   /* this one is useless: take another capture, with this source */
};

struct drvtrace_source {
   /* As a configuration names it. Must outlive the session. NULL for one that only serves other
    * sources: it then takes part by its modes, whatever a configuration lists, and hears of each
    * step before they do. */
   const char *name;
   /* The drvtrace_mode bits under which triggers include it. With none, only a configuration does.
    */
   uint32_t modes;
   /* Whether it takes part in the capture of a whole run. */
   bool whole_run;
   void *data;

   /* Gets this source's "config" object, as JSON, when a configuration names it; `capture` is the
    * one being requested, and may yet be refused. Returns NULL to accept, or the cause of refusing,
    * which must last until the next call. */
   const char *(*configure)(void *data, struct drvtrace_capture *capture, const char *json);

   /* These three run under the session's lock, inside the driver's call to a session hook, and get
    * that call's queue. Elsewhere (the whole run, a time-out, a cancellation, shutdown) `queue` is
    * NULL and the thread is any. A source with neither begin nor end holds only the past, and is
    * saved as soon as a trigger fires. */
   void (*prepare)(void *data, struct drvtrace_capture *capture, void *queue);
   void (*begin)(void *data, struct drvtrace_capture *capture, void *queue);
   void (*end)(void *data, struct drvtrace_capture *capture, void *queue);

   /* For a source that holds only the past: the capture holds it up to this moment, which is its
    * trigger or else its end. Runs under the session's lock, on any thread, before save. */
   void (*past_ends)(void *data, struct drvtrace_capture *capture);

   /* Writes the capture, on the session's thread, or only lets go of it if it was cancelled.
    * With `last_call` it must make do with what it has. */
   enum drvtrace_progress (*save)(void *data, struct drvtrace_capture *capture, bool last_call);

   /* Housekeeping on the session's thread, at least ten times a second. */
   void (*tick)(void *data);

   /* A frame has ended, on the application's thread. Frames count from 1. */
   void (*frame_end)(void *data, uint64_t frame);

   /* Once, after the last save, when the session is destroyed or the process exits. From then on
    * the source's own threads must leave the device alone. */
   void (*stop)(void *data);

   /* Frees `data`, in drvtrace_session_destroy. Later sources go first. */
   void (*destroy)(void *data);
};

/* Copies `source`. Call before drvtrace_session_start. Returns false, and takes no ownership, if
 * the name is taken or the session is NULL. */
DRVTRACE_API bool drvtrace_session_add_source(struct drvtrace_session *session,
                                              const struct drvtrace_source *source);

DRVTRACE_API enum drvtrace_reason drvtrace_capture_reason(const struct drvtrace_capture *capture);
DRVTRACE_API bool drvtrace_capture_cancelled(const struct drvtrace_capture *capture);

/* From save: writes `<stem>.<extension>` beside the capture's other files, and announces it. */
DRVTRACE_API bool drvtrace_capture_write_file(struct drvtrace_capture *capture,
                                              const char *extension, const void *data, size_t size);

struct drvtrace_chunk {
   const char *id; /* at most 16 bytes */
   uint32_t version;
   const void *header;
   size_t header_size;
   const void *data;
   size_t data_size;
};

/* From save: adds a chunk to the capture's .rgp file in RDF form, which exists once it has one. */
DRVTRACE_API bool drvtrace_capture_write_chunk(struct drvtrace_capture *capture,
                                               const struct drvtrace_chunk *chunk);

#ifdef __cplusplus
}
#endif

#endif
