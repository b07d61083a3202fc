/* A driver that does what its standard input says, through the public API, for the Python tests.
 * A line is a command and its operands, separated by tabs. Each is answered with one line. */
#include "drvtrace/manager.h"
#include "drvtrace/timeline.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SLOTS 8192

static struct drvtrace_session *session;
static struct drvtrace_timeline *timeline;
static struct drvtrace_queue *queues[SLOTS];
static struct drvtrace_submission *submissions[SLOTS];
static unsigned queue_count, submission_count;
static char *operands;

static const char *
text(void)
{
   return strsep(&operands, "\t");
}

static uint64_t
number(void)
{
   const char *digits = text();
   return digits ? strtoull(digits, NULL, 10) : 0;
}

static struct drvtrace_submission *
submit(struct drvtrace_queue *queue)
{
   drvtrace_session_submit_begin(session, NULL);
   struct drvtrace_submission *submission = drvtrace_queue_submit(queue);
   drvtrace_submission_sent(submission, "vkQueueSubmit");
   drvtrace_session_submit_end(session, NULL);
   return submission;
}

/* submission stack time [name [key value]...]; a name of "zone" brings a source location. */
static void
span_edge(void (*edge)(struct drvtrace_submission *, uint32_t, uint64_t,
                       const struct drvtrace_span_info *))
{
   struct drvtrace_submission *submission = submissions[number()];
   const uint32_t stack = number();
   const uint64_t time = number();
   struct drvtrace_arg args[128];
   struct drvtrace_span_info info = {.name = text(), .args = args};
   if (info.name && !strcmp(info.name, "zone"))
      info = (struct drvtrace_span_info){"zone", 0xc0, 0xd0, args, 0, "a.cpp", "draw", 7, 0xff8000};
   for (; operands; info.arg_count++) {
      args[info.arg_count].name = text();
      args[info.arg_count].value = text();
   }
   if (info.name && !*info.name)
      info.name = NULL;
   edge(submission, stack, time, info.name || info.arg_count ? &info : NULL);
}

/* queue submissions spans_in_each distinct_names pause_us */
static void
flood(void)
{
   struct drvtrace_queue *queue = queues[number()];
   const uint64_t count = number(), spans = number(), names = number(), pause_us = number();
   for (uint64_t i = 0; i < count; i++) {
      struct drvtrace_submission *submission = submit(queue);
      const uint64_t now = drvtrace_now_ns();
      for (uint64_t j = 0; j < spans; j++) {
         char name[32];
         snprintf(name, sizeof(name), "pass %" PRIu64, (i * spans + j) % names);
         drvtrace_span_begin(submission, 0, now + 10 * j, &(struct drvtrace_span_info){name});
         drvtrace_span_end(submission, 0, now + 10 * j + 7, NULL);
      }
      drvtrace_submission_retire(submission, true);
      if (pause_us)
         usleep(pause_us);
   }
}

static void *
work_on_own_queue(void *count)
{
   struct drvtrace_queue *queue = drvtrace_timeline_add_queue(timeline, NULL);
   for (uint64_t i = 0; i < *(uint64_t *)count; i++) {
      struct drvtrace_submission *submission = submit(queue);
      const uint64_t now = drvtrace_now_ns();
      drvtrace_span_begin(submission, 0, now, &(struct drvtrace_span_info){"pass"});
      drvtrace_span_end(submission, 0, now + 1, NULL);
      drvtrace_submission_retire(submission, true);
      drvtrace_timeline_cpu_slice(timeline, "vkWaitForFences", now);
      drvtrace_timeline_counter(timeline, "Heap 0", now, i);
      if (i % 200 == 0)
         drvtrace_session_trigger(session, DRVTRACE_REASON_TRIGGER);
   }
   return NULL;
}

static void
run_threads(uint64_t submissions_on_each)
{
   pthread_t threads[8];
   for (int i = 0; i < 8; i++)
      pthread_create(&threads[i], NULL, work_on_own_queue, &submissions_on_each);
   for (int i = 0; i < 8; i++)
      pthread_join(threads[i], NULL);
}

static uint64_t
run_in_child(void)
{
   int status = 0;
   if (!fork()) {
      flood();
      drvtrace_timeline_counter(timeline, "child", 1, 1);
      drvtrace_session_destroy(session);
      _exit(drvtrace_timeline_active(timeline));
   }
   wait(&status);
   return status;
}

static uint64_t
obey(const char *command)
{
#define ON(name) if (!strcmp(command, name))
   ON("now") return drvtrace_now_ns();
   ON("active") return drvtrace_timeline_active(timeline);
   ON("state") return drvtrace_session_state(session);
   ON("trigger") return drvtrace_session_trigger(session, number());
   ON("fork") return run_in_child();
   ON("queue")
   {
      queues[queue_count] = drvtrace_timeline_add_queue(timeline, text());
      return queue_count++;
   }
   ON("submit")
   {
      submissions[submission_count] = submit(queues[number()]);
      return submission_count++;
   }
   ON("begin") span_edge(drvtrace_span_begin);
   ON("end") span_edge(drvtrace_span_end);
   ON("untimed")
   {
      struct drvtrace_submission *submission = submissions[number()];
      drvtrace_span_untimed(submission, 0, text());
   }
   ON("retire") drvtrace_submission_retire(submissions[number()], true);
   ON("lose") drvtrace_submission_retire(submissions[number()], false);
   ON("flood") flood();
   ON("threads") run_threads(number());
   ON("swapchain") drvtrace_session_expect_frames(session);
   ON("present") drvtrace_session_frame_end(session, NULL);
   ON("cancel") drvtrace_session_cancel(session, NULL);
   ON("wait") drvtrace_timeline_cpu_slice(timeline, "vkWaitForFences", number());
   ON("counter") drvtrace_timeline_counter(timeline, "Heap 0", drvtrace_now_ns(), number());
   ON("dropped") drvtrace_timeline_dropped(timeline, "no queries left", number());
   ON("note") drvtrace_timeline_note(timeline, text());
   ON("destroy") drvtrace_session_destroy(session);
   return 0;
}

int
main(void)
{
   const bool offers = getenv("OFFER_SYSTEM_PERFETTO");
   session = drvtrace_session_create(&(struct drvtrace_session_params){.always = offers});
   const struct drvtrace_timeline_params params = {"Fake GPU", "fake", offers};
   timeline = drvtrace_timeline_create(session, &params);
   drvtrace_session_start(session);

   static char line[1 << 20];
   while (fgets(line, sizeof(line), stdin)) {
      line[strcspn(line, "\n")] = 0;
      operands = line;
      printf("%" PRIu64 "\n", obey(text()));
      fflush(stdout);
   }
   return 0;
}
