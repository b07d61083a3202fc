#include "model.h"

#include "fake_driver.h"
#include "other_tracepoints.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRACES 3
#define MAX_EVENTS 20000

enum kind {
   TICK,
   NUMBER,
   OTHER,
   LABEL,
   INDIRECT,
   KINDS,
};

struct event {
   uint64_t time_ns;
   uint32_t id;
   enum kind kind;
   bool disabled;
};

struct trace {
   struct u_trace ut;
   uint32_t count;
   struct event events[MAX_EVENTS];
};

static struct fake_driver driver;
static struct trace traces[TRACES];
static char letters[70001];
static uint32_t next_id, batches;
static FILE *expected;

static const char *
label_of(uint32_t id)
{
   const size_t length = id % 997 == 0 ? 70000 : id % 31 == 0 ? id % 3000 : id % 40;
   return letters + sizeof(letters) - 1 - length;
}

static void
record(struct trace *trace, enum kind kind, bool shares)
{
   const uint32_t id = ++next_id;
   const uint64_t previous_ns = trace->count ? trace->events[trace->count - 1].time_ns : 0;
   trace->events[trace->count] = (struct event){shares ? previous_ns : driver.now_ns, id, kind};
   trace->count++;
   driver.shares_next = shares;

   uint32_t gpu[] = {id + 1, id + 2, 0, id + 3, id + 4};
   const struct u_trace_address at[] = {{gpu, 0}, {gpu, 4}, {gpu, 12}};
   if (kind == TICK)
      trace_tick(&trace->ut, NULL);
   else if (kind == NUMBER)
      trace_number(&trace->ut, NULL, id);
   else if (kind == OTHER)
      trace_other(&trace->ut, NULL, id);
   else if (kind == LABEL)
      trace_label(&trace->ut, NULL, label_of(id), id);
   else
      trace_indirect(&trace->ut, NULL, id, at[0], at[1], at[2]);
}

static void
submit(struct trace *trace)
{
   bool printed = false;
   for (const struct event *e = trace->events; e < trace->events + trace->count; e++) {
      if (e->disabled)
         continue;
      printed = true;
      fprintf(expected, "0,%u,%" PRIu64 ",", batches, e->time_ns);
      if (e->kind == TICK)
         fprintf(expected, "tick,\n");
      else if (e->kind == LABEL)
         fprintf(expected, "label,str=%s, id=%u, \n", label_of(e->id), e->id);
      else if (e->kind != INDIRECT)
         fprintf(expected, "%s,id=%u, \n", e->kind == NUMBER ? "number" : "other", e->id);
      else
         fprintf(expected, "indirect,id=%u, count=%u, hash=0x%x, size=%ux%u, \n", e->id, e->id + 1,
                 e->id + 2, e->id + 3, e->id + 4);
   }
   batches += printed;
   trace->count = 0;
   fake_submit(&trace->ut, 0, false);
}

static void
step(const uint8_t operation[4])
{
   struct trace *trace = &traces[operation[1] % TRACES];
   struct trace *other = &traces[operation[1] / TRACES % TRACES];
   const uint32_t begin = trace->count * (operation[2] > 64 ? operation[2] : 0) / 255;
   const uint32_t end = begin + (trace->count - begin) * operation[3] / 255;

   switch (operation[0] % 16) {
   case 0:
      submit(trace);
      break;
   case 1:
      u_trace_move(&other->ut, &trace->ut);
      if (other != trace) {
         memcpy(other->events, trace->events, trace->count * sizeof(struct event));
         other->count = trace->count;
         trace->count = 0;
      }
      break;
   case 2:
   case 3:
      u_trace_disable_event_range((struct u_trace_iterator){&trace->ut, begin},
                                  (struct u_trace_iterator){&trace->ut, end});
      for (uint32_t i = begin; i < end; i++)
         trace->events[i].disabled = true;
      break;
   case 4:
   case 5:
   case 6:
   case 7:
      if (other->count + end - begin > MAX_EVENTS)
         break;
      fake_clone(&trace->ut, begin, end, &other->ut);
      for (uint32_t i = begin; i < end; i++)
         other->events[other->count++] = trace->events[i];
      break;
   default: {
      const uint32_t count = operation[2] > 250 ? 24 * operation[3] : operation[3] % 8;
      for (uint32_t i = 0; i < count && trace->count < MAX_EVENTS; i++) {
         const enum kind kind = (operation[2] + (operation[0] & 16 ? i : 0)) % KINDS;
         record(trace, kind, trace->count && operation[0] & 32 && (next_id + i / 3) % 3);
      }
   }
   }
}

bool
model_agrees(const uint8_t *program, size_t size, const char *path)
{
   char *text;
   size_t length;
   expected = open_memstream(&text, &length);
   fputs("frame,batch,time_ns,event,\n", expected);
   memset(letters, 'x', sizeof(letters) - 1);
   next_id = batches = 0;

   fake_configure("print_csv_columns,indirects", path);
   fake_init(&driver, size ? 4 << program[0] % 3 : 8);
   for (int i = 0; i < TRACES; i++)
      u_trace_init(&traces[i].ut, &driver.utctx);
   bool agrees = true;
   for (size_t at = 0; at + 4 <= size; at += 4) {
      step(program + at);
      for (int i = 0; i < TRACES; i++)
         agrees &= u_trace_num_events(&traces[i].ut) == traces[i].count;
   }
   for (int i = 0; i < TRACES; i++)
      submit(&traces[i]);
   u_trace_context_fini(&driver.utctx);
   fputs("\n", expected);
   fclose(expected);

   char *printed = malloc(length + 1);
   FILE *file = fopen(path, "r");
   agrees &= fread(printed, 1, length + 1, file) == length && !memcmp(printed, text, length);
   fclose(file);
   free(printed);
   free(text);
   return agrees && driver.live_buffers == 0;
}
