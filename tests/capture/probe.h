/* A source that notes what it is told, and saves that as a .probe file. */
#ifndef PROBE_H
#define PROBE_H

#include "harness.h"

#include <drvtrace/manager.h>
#include <drvtrace/source.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

struct probe {
   struct drvtrace_session *session;
   /* 'p', 'b' and 'e' for prepare, begin and end, among the test's own letters. */
   char log[256];
   void *last_queue;
   _Atomic int saves;
   _Atomic bool gpu_busy;
   _Atomic int retries;
};

/* Creates a session with the source "probe" under the mode rgp, and "past", which has neither begin
 * nor end, under rmv. The first does not start it. */
void probe_create(struct probe *probe, const char *modes);
void probe_start(struct probe *probe, const char *modes);

void probe_note(struct probe *probe, char letter);
/* These note 's', 'f' and 'd' in the middle of what they do. */
void probe_submit(struct probe *probe, unsigned count);
void probe_frames(struct probe *probe, unsigned count);
void probe_dispatch(struct probe *probe, unsigned count);

#endif
