/* What generated code shares with the runtime. C++17. Drivers need nothing from here. */
#ifndef DRVTRACE_U_TRACE_PRIV_H
#define DRVTRACE_U_TRACE_PRIV_H

#include "util/perf/u_trace_record.h"

#include <cinttypes>
#include <cstring>
#include <string_view>
#include <type_traits>

// The generator splits printf formats into pieces, so that nothing parses them at run time.
enum class u_trace_piece_type : uint8_t {
   literal,
   decimal,        // %u
   signed_decimal, // %d
   hex,            // %x
   prefixed_hex,   // %#x
   string,         // %s
   // The rest go to snprintf, and take one more value for each * in their text.
   other_integer,
   other_character,
   other_real,
   other_pointer,
};

struct u_trace_piece {
   u_trace_piece_type type;
   std::string_view text;
};

union u_trace_value {
   uint64_t integer;
   double real;
   const void *pointer;
};

struct u_trace_field {
   std::string_view name;
   const u_trace_piece *pieces;
   uint32_t piece_count;
   bool perfetto_field;
   bool splits_ranges;
};

struct u_trace_fields {
   const u_trace_field *first;
   uint32_t count;
   const u_trace_value *values; // those of every piece, in order

   const u_trace_field *begin() const { return first; }
   const u_trace_field *end() const { return first + count; }
};

// Evaluates an event's fields and passes them to `sink`, after which they are gone.
using u_trace_sink = void (*)(void *data, const u_trace_fields &fields);
using u_trace_describe = void (*)(const void *payload, const void *indirect,
                                  u_trace_backend_type backend, u_trace_sink sink, void *data);

enum u_tracepoint_type : uint8_t {
   u_tracepoint_type_marker,
   u_tracepoint_type_begin_range,
   u_tracepoint_type_end_range,
};

struct u_tracepoint {
   std::string_view name;
   const char *span_name; // the name without its begin_, start_ or end_ and what precedes that
   uint16_t index;
   uint16_t flags;
   uint16_t alignment; // of the payload
   uint16_t indirect_size;
   u_tracepoint_type type;
   u_tracepoint_type edge;  // `type`, or for a marker what its name says
   bool unstructured;       // `print` gives a tp_print, as a single field
   u_trace_describe print;  // null if only the name is printed
   u_trace_describe fields; // null if there are none
   void (*perfetto)(void *pctx, uint64_t ts_ns, uint16_t tp_idx, const void *flush_data,
                    const void *payload, const void *indirect);
};

extern "C" {

// Captures the indirect arguments of the latest event.
DRVTRACE_API void u_trace_capture_indirects(u_trace *ut, void *cs, const u_trace_address *addresses,
                                            const uint32_t *sizes, uint32_t count);

// Edits `defaults` as the environment variable says. Bit i is called names[i].
DRVTRACE_API uint64_t u_trace_parse_toggles(const char *variable, const char *const *names,
                                            uint32_t count, uint64_t defaults);

// Calls `visit` with each field of an event as Perfetto shows it. `text` ends in a NUL, and lasts
// for the call; `value` is the first behind it.
DRVTRACE_API void u_trace_visit_fields(const u_tracepoint *tp, const void *payload,
                                       const void *indirect,
                                       void (*visit)(void *data, const u_trace_field &field,
                                                     std::string_view text, u_trace_value value),
                                       void *data);
}

// A tail call to this keeps the usual path free of saved registers.
template <auto Trace, const u_tracepoint *const *Table, typename... Args>
[[gnu::cold, gnu::noinline]] void
u_trace_retry(u_trace *ut, u_trace_type enabled_traces, uint64_t size, Args... args)
{
   if (u_trace_make_room(ut, Table, size))
      Trace(ut, enabled_traces, args...);
}

// A length that is negative or absurd stays too large to record, and cannot overflow a sum.
template <typename Integer>
uint64_t
u_trace_length(Integer length)
{
   return static_cast<uint64_t>(length) < UINT32_MAX ? static_cast<uint64_t>(length) : UINT32_MAX;
}

// The first address with `alignment` that lies `offset` bytes or more after `base`.
template <typename Byte>
Byte *
u_trace_part(void *base, size_t offset, size_t alignment)
{
   Byte *after = static_cast<Byte *>(base) + offset;
   return after + (-reinterpret_cast<uintptr_t>(after) & (alignment - 1));
}

// In place of strncpy: takes NULL, and adds a terminator after `size` bytes at most.
inline void
u_trace_copy_string(char *to, const char *from, size_t size)
{
   *stpncpy(to, from ? from : "", size) = 0;
}

// Captured arguments are packed, so they may be misaligned.
template <typename Type>
std::remove_cv_t<Type>
u_trace_load(const void *indirect, size_t offset)
{
   std::remove_cv_t<Type> value;
   memcpy(&value, static_cast<const char *>(indirect) + offset, sizeof(value));
   return value;
}

// `As` is the type that printf would read.
template <typename As, typename Type>
u_trace_value
u_trace_integer(Type value)
{
   static_assert(!std::is_floating_point_v<Type>, "an integer format has a real argument");
   return {static_cast<uint64_t>((As)value)};
}

inline u_trace_value
u_trace_real(double real)
{
   u_trace_value value;
   value.real = real;
   return value;
}

inline u_trace_value
u_trace_pointer(const void *pointer)
{
   u_trace_value value;
   value.pointer = pointer;
   return value;
}

inline u_trace_value
u_trace_string(const char *string)
{
   return u_trace_pointer(string);
}

// `callback` is null if it is weak and the driver does not define it.
template <typename Context, typename Payload>
void
u_trace_notify(void (*callback)(Context, uint64_t, uint16_t, const void *, const Payload *,
                                const void *),
               void *pctx, uint64_t ts_ns, uint16_t tp_idx, const void *flush_data,
               const void *payload, const void *indirect)
{
   if (callback) {
      callback(static_cast<Context>(pctx), ts_ns, tp_idx, flush_data,
               static_cast<const Payload *>(payload), indirect);
   }
}

#endif
