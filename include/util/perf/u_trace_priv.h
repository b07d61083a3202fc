/* What generated code shares with the runtime. Drivers need nothing from here.
 *
 * Generated code is both C11 and C++17, since some drivers have headers that are only one of them.
 */
#ifndef DRVTRACE_U_TRACE_PRIV_H
#define DRVTRACE_U_TRACE_PRIV_H

#include "util/perf/u_trace_record.h"

#include <assert.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#ifdef __cplusplus
#include <string_view>
#include <type_traits>
#define U_TRACE_EXTERN extern "C"
#define U_TRACE_IS_REAL(value) std::is_floating_point_v<std::decay_t<decltype(value)>>
extern "C" {
#else
#define U_TRACE_EXTERN extern
#define U_TRACE_IS_REAL(value) _Generic((value), float : 1, double : 1, default : 0)
#endif

#define U_TRACE_UNUSED __attribute__((unused))

/* A string literal and its length. */
struct u_trace_text {
   const char *data;
   size_t size;
#ifdef __cplusplus
   constexpr operator std::string_view() const
   {
      return {data, size};
   }
#endif
};

/* The generator splits printf formats into pieces, so that nothing parses them at run time. */
enum u_trace_piece_type {
   u_trace_piece_literal,
   u_trace_piece_decimal,        /* %u */
   u_trace_piece_signed_decimal, /* %d */
   u_trace_piece_hex,            /* %x */
   u_trace_piece_prefixed_hex,   /* %#x */
   u_trace_piece_string,         /* %s */
   /* The rest go to snprintf, and take one more value for each * in their text. */
   u_trace_piece_other_integer,
   u_trace_piece_other_character,
   u_trace_piece_other_real,
   u_trace_piece_other_pointer,
};

struct u_trace_piece {
   enum u_trace_piece_type type;
   struct u_trace_text text;
};

union u_trace_value {
   uint64_t integer;
   double real;
   const void *pointer;
};

struct u_trace_field {
   struct u_trace_text name;
   const struct u_trace_piece *pieces;
   uint32_t piece_count;
   bool perfetto_field;
   bool splits_ranges;
};

/* `values` are those of every piece of every field, in order, and last for the call. */
typedef void (*u_trace_sink)(void *data, const struct u_trace_field *fields, uint32_t count,
                             const union u_trace_value *values);

/* Evaluates an event's fields and passes them to `sink`. */
typedef void (*u_trace_describe)(const void *payload, const void *indirect,
                                 enum u_trace_backend_type backend, u_trace_sink sink, void *data);

enum u_tracepoint_type {
   u_tracepoint_type_marker,
   u_tracepoint_type_begin_range,
   u_tracepoint_type_end_range,
};

struct u_tracepoint {
   struct u_trace_text name;
   const char *span_name; /* the name without its begin_, start_ or end_ and what precedes that */
   uint16_t index;
   uint16_t flags;
   uint16_t alignment; /* of the payload */
   uint16_t indirect_size;
   enum u_tracepoint_type type;
   enum u_tracepoint_type edge; /* `type`, or for a marker what its name says */
   bool unstructured;           /* `print` gives a tp_print, as a single field */
   u_trace_describe print;      /* NULL if only the name is printed */
   u_trace_describe fields;     /* NULL if there are none */
   void (*perfetto)(void *pctx, uint64_t ts_ns, uint16_t tp_idx, const void *flush_data,
                    const void *payload, const void *indirect);
};

/* Captures the indirect arguments of the latest event. */
DRVTRACE_API void u_trace_capture_indirects(struct u_trace *ut, void *cs,
                                            const struct u_trace_address *addresses,
                                            const uint32_t *sizes, uint32_t count);

typedef void (*u_trace_marker)(struct u_trace_context *utctx, void *cs, const char *format, ...);

/* Calls a tp_markers function with a format that takes no values. */
__attribute__((format(printf, 4, 5))) DRVTRACE_API void u_trace_mark(u_trace_marker marker,
                                                                     struct u_trace_context *utctx,
                                                                     void *cs, const char *format,
                                                                     ...);

/* Edits `defaults` as the environment variable says. Bit i is called names[i]. */
DRVTRACE_API uint64_t u_trace_parse_toggles(const char *variable, const char *const *names,
                                            uint32_t count, uint64_t defaults);

/* `text` ends in a NUL, and lasts for the call. `value` is the first behind it. */
typedef void (*u_trace_visitor)(void *data, const struct u_trace_field *field,
                                struct u_trace_text text, union u_trace_value value);

/* Calls `visit` with each field of an event as Perfetto shows it. */
DRVTRACE_API void u_trace_visit_fields(const struct u_tracepoint *tp, const void *payload,
                                       const void *indirect, u_trace_visitor visit, void *data);

/* A length that is negative or absurd stays too large to record, and cannot overflow a sum. */
static inline uint64_t
u_trace_length(uint64_t length)
{
   return length < UINT32_MAX ? length : UINT32_MAX;
}

/* The first address with `alignment` that lies `offset` bytes or more after `base`. */
static inline void *
u_trace_part(void *base, size_t offset, size_t alignment)
{
   char *after = (char *)base + offset;
   return after + (-(uintptr_t)after & (alignment - 1));
}

/* In place of strncpy: takes NULL, and adds a terminator after `size` bytes at most. */
static inline void
u_trace_copy_string(char *to, const char *from, size_t size)
{
   *__builtin_stpncpy(to, from ? from : "", size) = 0;
}

static inline union u_trace_value
u_trace_integer(uint64_t integer)
{
   const union u_trace_value value = {integer};
   return value;
}

static inline union u_trace_value
u_trace_real(double real)
{
   union u_trace_value value;
   value.real = real;
   return value;
}

static inline union u_trace_value
u_trace_pointer(const void *pointer)
{
   union u_trace_value value;
   value.pointer = pointer;
   return value;
}

static inline union u_trace_value
u_trace_string(const char *string)
{
   return u_trace_pointer(string);
}

/* `type` is what printf would read. */
#define U_TRACE_INTEGER(type, value)                                                               \
   __extension__({                                                                                 \
      static_assert(!U_TRACE_IS_REAL(value), "an integer format has a real argument");             \
      u_trace_integer((uint64_t)(type)(value));                                                    \
   })

/* A driver that is built without the Perfetto SDK need not define its tp_perfetto callbacks. */
#ifdef HAVE_PERFETTO
#define U_TRACE_CALLBACK
#define U_TRACE_IS_DEFINED(callback) true
#else
#define U_TRACE_CALLBACK __attribute__((weak))
#define U_TRACE_IS_DEFINED(callback) ((callback) != NULL)
#endif

#ifdef __cplusplus
}
#endif

#endif
