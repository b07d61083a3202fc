/* The markers by which RGP ties a thread trace to the API's commands.
 *
 * Each drvtrace_sqtt_mark_ function writes packets at `cs`, in the driver's command stream, and
 * returns their end. With markers off it tests one word and returns `cs`. One thread at a time may
 * use a command buffer's markers.
 */
#ifndef DRVTRACE_SQTT_MARKER_H
#define DRVTRACE_SQTT_MARKER_H

#include "drvtrace/sqtt.h"
#include "drvtrace/sqtt_marker_values.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The room that `cs` needs: for a label or a kernel, and for any other marker. */
#define DRVTRACE_SQTT_MAX_LABEL_BYTES 4096
#define DRVTRACE_SQTT_LABEL_DWORDS (DRVTRACE_SQTT_MAX_LABEL_BYTES / 2 + 32)
#define DRVTRACE_SQTT_MARKER_DWORDS 16

/* One for each command buffer. All zero is off. */
struct drvtrace_sqtt_markers {
   uint32_t packet_header; /* 0 when off */
   uint32_t cb_id;
   uint32_t event_count;
   uint16_t transition_count;
   bool barrier_open;
   uint64_t device_id;
};

static inline bool
drvtrace_sqtt_markers_on(const struct drvtrace_sqtt_markers *markers)
{
   return DRVTRACE_UNLIKELY(markers->packet_header);
}

/* Call as recording begins. Turns the markers on or off, and numbers the command buffer. */
DRVTRACE_API void drvtrace_sqtt_markers_init(struct drvtrace_sqtt_markers *markers,
                                             struct drvtrace_sqtt *sqtt,
                                             enum drvtrace_sqtt_queue_type type);

/* A marker goes through SQ_THREAD_TRACE_USERDATA_2 and _3, so at most two dwords to a packet. */
static inline uint32_t *
drvtrace_sqtt_userdata1(uint32_t header, uint32_t *cs, uint32_t value)
{
   cs[0] = header | 1u << 16;
   cs[1] = 0x342;
   cs[2] = value;
   return cs + 3;
}

static inline uint32_t *
drvtrace_sqtt_userdata2(uint32_t header, uint32_t *cs, uint32_t first, uint32_t second)
{
   cs[0] = header | 2u << 16;
   cs[1] = 0x342;
   cs[2] = first;
   cs[3] = second;
   return cs + 4;
}

/* `queue_flags` are the family's VkQueueFlags. */
static inline uint32_t *
drvtrace_sqtt_mark_begin(struct drvtrace_sqtt_markers *markers, uint32_t *cs, uint32_t queue_family,
                         uint32_t queue_flags)
{
   if (!drvtrace_sqtt_markers_on(markers))
      return cs;
   const uint32_t header = markers->packet_header;
   const uint32_t id = DRVTRACE_SQTT_MARKER_CB_START | markers->cb_id << 7 | queue_family << 27;
   cs = drvtrace_sqtt_userdata2(header, cs, id, (uint32_t)markers->device_id);
   return drvtrace_sqtt_userdata2(header, cs, (uint32_t)(markers->device_id >> 32), queue_flags);
}

/* A barrier ends when its flush is really emitted, which may be as late as the next draw. Call this
 * after every flush, with drvtrace_sqtt_flush bits: it writes nothing unless a barrier is open. */
static inline uint32_t *
drvtrace_sqtt_mark_barrier_end(struct drvtrace_sqtt_markers *markers, uint32_t *cs,
                               uint32_t flushes)
{
   if (!DRVTRACE_UNLIKELY(markers->barrier_open))
      return cs;
   markers->barrier_open = false;
   /* The first dword has room for five of the bits, and the count splits the rest. */
   return drvtrace_sqtt_userdata2(
      markers->packet_header, cs,
      DRVTRACE_SQTT_MARKER_BARRIER_END | markers->cb_id << 7 | flushes << 27,
      (flushes >> 5 & 0x3ff) | (uint32_t)markers->transition_count << 10 |
         (flushes >> 15 & 1) << 26);
}

/* Ends an earlier barrier that led to no flush. */
static inline uint32_t *
drvtrace_sqtt_mark_barrier_start(struct drvtrace_sqtt_markers *markers, uint32_t *cs,
                                 uint32_t reason)
{
   if (!drvtrace_sqtt_markers_on(markers))
      return cs;
   cs = drvtrace_sqtt_mark_barrier_end(markers, cs, 0);
   markers->barrier_open = true;
   markers->transition_count = 0;
   return drvtrace_sqtt_userdata2(markers->packet_header, cs,
                                  DRVTRACE_SQTT_MARKER_BARRIER_START | markers->cb_id << 7, reason);
}

/* Takes drvtrace_sqtt_transition bits. Writes nothing outside a barrier. */
static inline uint32_t *
drvtrace_sqtt_mark_transition(struct drvtrace_sqtt_markers *markers, uint32_t *cs,
                              uint32_t transitions)
{
   if (!DRVTRACE_UNLIKELY(markers->barrier_open))
      return cs;
   markers->transition_count++;
   return drvtrace_sqtt_userdata2(markers->packet_header, cs,
                                  DRVTRACE_SQTT_MARKER_LAYOUT_TRANSITION | transitions << 7, 0);
}

static inline uint32_t *
drvtrace_sqtt_mark_end(struct drvtrace_sqtt_markers *markers, uint32_t *cs)
{
   if (!drvtrace_sqtt_markers_on(markers))
      return cs;
   const uint32_t header = markers->packet_header;
   cs = drvtrace_sqtt_mark_barrier_end(markers, cs, 0);
   cs = drvtrace_sqtt_userdata2(header, cs, DRVTRACE_SQTT_MARKER_CB_END | markers->cb_id << 7,
                                (uint32_t)markers->device_id);
   return drvtrace_sqtt_userdata1(header, cs, (uint32_t)(markers->device_id >> 32));
}

static inline uint32_t *
drvtrace_sqtt_mark_api_begin(struct drvtrace_sqtt_markers *markers, uint32_t *cs,
                             enum drvtrace_sqtt_api api)
{
   if (!drvtrace_sqtt_markers_on(markers))
      return cs;
   return drvtrace_sqtt_userdata1(markers->packet_header, cs,
                                  DRVTRACE_SQTT_MARKER_API | (uint32_t)api << 7);
}

static inline uint32_t *
drvtrace_sqtt_mark_api_end(struct drvtrace_sqtt_markers *markers, uint32_t *cs,
                           enum drvtrace_sqtt_api api)
{
   if (!drvtrace_sqtt_markers_on(markers))
      return cs;
   return drvtrace_sqtt_userdata1(markers->packet_header, cs,
                                  DRVTRACE_SQTT_MARKER_API | (uint32_t)api << 7 | 1u << 27);
}

/* Before a draw, or an indirect dispatch. */
static inline uint32_t *
drvtrace_sqtt_mark_event(struct drvtrace_sqtt_markers *markers, uint32_t *cs,
                         enum drvtrace_sqtt_event event)
{
   if (!drvtrace_sqtt_markers_on(markers))
      return cs;
   const uint32_t header = markers->packet_header, number = markers->event_count++;
   cs = drvtrace_sqtt_userdata2(header, cs, DRVTRACE_SQTT_MARKER_EVENT | (uint32_t)event << 7,
                                markers->cb_id);
   return drvtrace_sqtt_userdata1(header, cs, number);
}

/* Before a dispatch of x * y * z workgroups. */
static inline uint32_t *
drvtrace_sqtt_mark_dispatch(struct drvtrace_sqtt_markers *markers, uint32_t *cs,
                            enum drvtrace_sqtt_event event, uint32_t x, uint32_t y, uint32_t z)
{
   if (!drvtrace_sqtt_markers_on(markers))
      return cs;
   const uint32_t header = markers->packet_header, number = markers->event_count++;
   cs = drvtrace_sqtt_userdata2(
      header, cs, DRVTRACE_SQTT_MARKER_EVENT | (uint32_t)event << 7 | 1u << 31, markers->cb_id);
   cs = drvtrace_sqtt_userdata2(header, cs, number, x);
   return drvtrace_sqtt_userdata2(header, cs, y, z);
}

/* After each draw and dispatch. If conditional rendering may skip that, this is `predicated` too.
 */
static inline uint32_t *
drvtrace_sqtt_mark_event_end(struct drvtrace_sqtt_markers *markers, uint32_t *cs, bool predicated)
{
   if (!drvtrace_sqtt_markers_on(markers))
      return cs;
   cs[0] = 0xc0004600 | predicated; /* EVENT_WRITE */
   cs[1] = 0x35;                    /* THREAD_TRACE_MARKER */
   return cs + 2;
}

/* `hash` is what drvtrace_sqtt_add_pipeline returned. */
static inline uint32_t *
drvtrace_sqtt_mark_bind(struct drvtrace_sqtt_markers *markers, uint32_t *cs,
                        enum drvtrace_sqtt_bind_point bind_point, uint64_t hash)
{
   if (!drvtrace_sqtt_markers_on(markers))
      return cs;
   const uint32_t header = markers->packet_header;
   const uint32_t id =
      DRVTRACE_SQTT_MARKER_PIPELINE_BIND | (uint32_t)bind_point << 7 | markers->cb_id << 8;
   cs = drvtrace_sqtt_userdata2(header, cs, id, (uint32_t)hash);
   return drvtrace_sqtt_userdata1(header, cs, (uint32_t)(hash >> 32));
}

DRVTRACE_API uint32_t *drvtrace_sqtt_write_label(uint32_t header, uint32_t *cs,
                                                 enum drvtrace_sqtt_label type, const char *text);

/* `text` may be NULL. Past DRVTRACE_SQTT_MAX_LABEL_BYTES it is cut, between characters. */
static inline uint32_t *
drvtrace_sqtt_mark_label(struct drvtrace_sqtt_markers *markers, uint32_t *cs,
                         enum drvtrace_sqtt_label type, const char *text)
{
   if (!drvtrace_sqtt_markers_on(markers))
      return cs;
   return drvtrace_sqtt_write_label(markers->packet_header, cs, type, text);
}

/* All that a compute runtime writes before a kernel: its bind, its name and its dimensions. */
static inline uint32_t *
drvtrace_sqtt_mark_kernel(struct drvtrace_sqtt_markers *markers, uint32_t *cs,
                          enum drvtrace_sqtt_kernel kind, uint64_t hash, const char *name,
                          uint32_t x, uint32_t y, uint32_t z)
{
   if (!drvtrace_sqtt_markers_on(markers))
      return cs;
   cs = drvtrace_sqtt_mark_bind(markers, cs, DRVTRACE_SQTT_BIND_COMPUTE, hash);
   cs = drvtrace_sqtt_mark_label(markers, cs, DRVTRACE_SQTT_LABEL_OBJECT_NAME, name);
   return drvtrace_sqtt_mark_dispatch(markers, cs, (enum drvtrace_sqtt_event)kind, x, y, z);
}

#ifdef __cplusplus
}
#endif

#endif
