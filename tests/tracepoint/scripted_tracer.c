/* Runs its arguments as commands, each followed by its operands. It is also built as a module with
 * a copy of the library of its own, which `module` loads, runs and unloads. */
#include "drvtrace/tracepoint_bridge.h"
#include "fake_driver.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static struct fake_driver drivers[4], *driver = drivers;
static struct u_trace traces[4], *ut = traces;
static int submitted[4];

static struct drvtrace_bridge *bridge;
static struct drvtrace_queue *queue;

static void
add_timeline(void)
{
   struct drvtrace_session *session = drvtrace_session_create(NULL);
   struct drvtrace_timeline *timeline = drvtrace_timeline_create(session, NULL);
   queue = drvtrace_timeline_add_queue(timeline, "queue");
   bridge = drvtrace_bridge_create(&(struct drvtrace_bridge_params){&driver->utctx, timeline});
   drvtrace_session_start(session);
}

static void
submit_to_timeline(void)
{
   struct drvtrace_bridge_submit *submit = drvtrace_bridge_begin(bridge, queue, 0);
   drvtrace_bridge_flush(submit, ut, ut, 0, false);
   drvtrace_bridge_end(submit);
   u_trace_context_process(&driver->utctx, false);
}

static void
submit(uint32_t frame, bool ends_frame)
{
   fake_submit(ut, frame, ends_frame);
   submitted[driver - drivers]++;
}

static void
last_words(void)
{
   trace_label(ut, NULL, "at exit", 0);
   submit(U_TRACE_FRAME_UNKNOWN, false);
   u_trace_context_fini(&driver->utctx);
}

static char **
run_module(char **words)
{
   void *module = dlopen(*words++, RTLD_NOW | RTLD_LOCAL);
   if (!module)
      abort();
   words = ((char **(*)(char **))dlsym(module, "run"))(words);
   dlclose(module);
   return words;
}

/* Returns the words after `return`. */
__attribute__((visibility("default"))) char **
run(char **words)
{
   for (const char *word; (word = *words) && (words++, strcmp(word, "return") != 0);) {
      if (!strcmp(word, "use")) {
         driver = &drivers[atoi(*words)];
         ut = &traces[atoi(*words++)];
      } else if (!strcmp(word, "init")) {
         fake_init(driver, 8);
         u_trace_init(ut, &driver->utctx);
      } else if (!strcmp(word, "fini")) {
         u_trace_context_fini(&driver->utctx);
      } else if (!strcmp(word, "label")) {
         trace_label(ut, NULL, *words++, 0);
      } else if (!strcmp(word, "numbers")) {
         for (int i = atoi(*words++); i; i--)
            trace_number(ut, NULL, i);
      } else if (!strcmp(word, "start_note")) {
         trace_start_note(ut, NULL, 1);
      } else if (!strcmp(word, "end_note")) {
         trace_end_note(ut, NULL, *words++);
      } else if (!strcmp(word, "clock")) {
         driver->now_ns = atoi(*words++);
         driver->step_ns = atoi(*words++);
      } else if (!strcmp(word, "timeline")) {
         add_timeline();
      } else if (!strcmp(word, "bridge")) {
         submit_to_timeline();
      } else if (!strcmp(word, "quiet")) {
         trace_quiet(ut, NULL);
      } else if (!strcmp(word, "custom")) {
         trace_custom(ut, NULL, &(struct sample_size){2, 3});
      } else if (!strcmp(word, "indirect")) {
         const struct u_trace_address nowhere = {0};
         trace_indirect(ut, NULL, 0, nowhere, nowhere, nowhere);
      } else if (!strcmp(word, "flush")) {
         u_trace_flush(ut, NULL, atoi(*words++), false);
      } else if (!strcmp(word, "submit") || !strcmp(word, "present")) {
         submit(U_TRACE_FRAME_UNKNOWN, word[0] == 'p');
      } else if (!strcmp(word, "eof")) {
         u_trace_context_process(&driver->utctx, true);
      } else if (!strcmp(word, "wait")) {
         while (__atomic_load_n(&driver->deleted_count, __ATOMIC_SEQ_CST) <
                submitted[driver - drivers])
            usleep(1000);
      } else if (!strcmp(word, "refuse")) {
         driver->refuses_buffers = atoi(*words++);
      } else if (!strcmp(word, "hang")) {
         __atomic_store_n(&driver->is_hung, true, __ATOMIC_SEQ_CST);
      } else if (!strcmp(word, "atexit")) {
         atexit(last_words);
      } else if (!strcmp(word, "kill")) {
         raise(SIGKILL);
      } else if (!strcmp(word, "limit")) {
         const rlim_t bytes = atoi(*words++);
         setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes});
      } else if (!strcmp(word, "foreign")) {
         dprintf(open(*words++, O_WRONLY | O_CREAT | O_TRUNC, 0600), "the driver's text");
      } else if (!strcmp(word, "module")) {
         words = run_module(words);
      } else {
         abort();
      }
   }
   return words;
}

int
main(int argc, char **argv)
{
   (void)argc;
   run(argv + 1);
   return 0;
}
