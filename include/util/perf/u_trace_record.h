/* The usual path of recording, for generated code. Drivers need nothing from here.
 *
 * A record is a 32-bit header, padding, and the payload. The header holds the tracepoint's index in
 * its low half, then one flag, and then the record's size. A record whose size does not fit there
 * has a block to itself.
 */
#ifndef DRVTRACE_U_TRACE_RECORD_H
#define DRVTRACE_U_TRACE_RECORD_H

#include "util/perf/u_trace.h"

#ifdef __cplusplus
extern "C" {
#endif

#define U_TRACE_INLINE __attribute__((always_inline)) static inline

#define U_TRACE_SHARES_TIMESTAMP (1u << 16)
#define U_TRACE_SIZE_SHIFT 15 /* sizes are multiples of 4 */

/* Makes sure that the next record fits, or returns false if it has to be dropped. */
DRVTRACE_API bool u_trace_make_room(struct u_trace *ut, const struct u_tracepoint *const *table,
                                    uint64_t size);
/* Marks the latest record, which has `size` bytes. */
DRVTRACE_API void u_trace_share_timestamp(struct u_trace *ut, size_t size);

U_TRACE_INLINE uint64_t
u_trace_record_size(size_t alignment, uint64_t payload_size)
{
   return (alignment > 4 ? alignment : 4) + ((payload_size + 3) & ~(uint64_t)3);
}

U_TRACE_INLINE char *
u_trace_payload(char *record, size_t alignment)
{
   return record + 4 + (alignment > 4 ? -(uintptr_t)(record + 4) & (alignment - 1) : 0);
}

U_TRACE_INLINE bool
u_trace_fits(const struct u_trace *ut, enum u_trace_type enabled_traces,
             const struct u_tracepoint *const *table, uint64_t size)
{
   return __builtin_expect((enabled_traces & U_TRACE_TYPE_REQUIRE_QUEUING) &&
                              ut->open.table == table && size <= (size_t)(ut->limit - ut->cursor) &&
                              ut->timestamp_offset != ut->timestamp_limit,
                           1);
}

/* Returns the payload, for the caller to fill before u_trace_stamp. */
U_TRACE_INLINE void *
u_trace_append(struct u_trace *ut, uint16_t index, size_t size, size_t alignment)
{
   char *record = ut->cursor;
   ut->cursor = record + size;
   *(uint32_t *)(void *)record = (uint32_t)(size << U_TRACE_SIZE_SHIFT) | index;
   return u_trace_payload(record, alignment);
}

U_TRACE_INLINE void
u_trace_stamp(struct u_trace *ut, void *cs, size_t size, uint16_t flags)
{
   const uint32_t offset = ut->timestamp_offset;
   ut->timestamp_offset = offset + ut->utctx->timestamp_size_bytes;
   if (DRVTRACE_UNLIKELY(!ut->utctx->record_timestamp(ut, cs, ut->open.timestamps, offset, flags)))
      u_trace_share_timestamp(ut, size);
}

#ifdef __cplusplus
}
#endif

#endif
