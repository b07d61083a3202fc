// Turns the fields of an event into text.
#pragma once

#include "util/perf/u_trace_priv.h"

#include <bit>
#include <charconv>
#include <cstdlib>
#include <span>

namespace drvtrace::tracepoint {

// Text is written through a bare pointer, after asking for room.
class text_buffer {
public:
   // A write of a number may touch this many bytes.
   static constexpr size_t number_room = 24;

   text_buffer() = default;
   text_buffer(const text_buffer &) = delete;
   ~text_buffer() { free(heap); }

   char *room(size_t size)
   {
      if (size > static_cast<size_t>(limit - cursor)) [[unlikely]]
         grow(size);
      return cursor;
   }
   void advance_to(char *end) { cursor = end; }
   void append(std::string_view text);

   std::string_view view() const { return {start(), size()}; }
   size_t size() const { return cursor - start(); }
   void truncate(size_t size) { cursor -= this->size() - size; }

private:
   const char *start() const { return heap ? heap : first_bytes; }
   void grow(size_t more);

   char first_bytes[256];
   char *heap = nullptr;
   char *cursor = first_bytes;
   char *limit = std::end(first_bytes);
};

template <size_t Part>
[[gnu::always_inline]] inline void
put_ends(char *out, std::string_view text)
{
   memcpy(out, text.data(), Part);
   memcpy(out + text.size() - Part, text.data() + text.size() - Part, Part);
}

// Most names are short, and two overlapping moves beat a call to memcpy.
[[gnu::always_inline]] inline char *
put(char *out, std::string_view text)
{
   const size_t size = text.size();
   if (__builtin_constant_p(size) || size > 32)
      memcpy(out, text.data(), size);
   else if (size >= 16)
      put_ends<16>(out, text);
   else if (size >= 8)
      put_ends<8>(out, text);
   else if (size >= 4)
      put_ends<4>(out, text);
   else if (size >= 2)
      put_ends<2>(out, text);
   else if (size)
      *out = text[0];
   return out + size;
}

inline void
text_buffer::append(std::string_view text)
{
   advance_to(put(room(text.size()), text));
}

constexpr uint64_t eight_digit_limit = 100'000'000;
constexpr uint64_t each_byte = 0x0101010101010101;
static_assert(std::endian::native == std::endian::little);

// The decimal digits of a value below eight_digit_limit, one in each byte, in reading order.
[[gnu::always_inline]] inline uint64_t
eight_digits(uint32_t value)
{
   const uint64_t fours = value / 10'000 | uint64_t(value % 10'000) << 32;
   const uint64_t hundreds = (fours * 10'486 >> 20) & 0x7f'0000007f;
   const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
   const uint64_t tens = (twos * 103 >> 10) & 0x000f'000f'000f'000f;
   return tens | (twos - tens * 10) << 8;
}

// How many of those eight are leading zeros. Not read from them, so that it is known sooner.
inline unsigned
leading_zero_digits(uint32_t value)
{
   static constexpr uint32_t least[] = {0,       10,        100,        1000,       10'000,
                                        100'000, 1'000'000, 10'000'000, 100'000'000};
   const unsigned log10_or_more = std::bit_width(value | 1) * 1233 >> 12;
   return 7 - log10_or_more + (value < least[log10_or_more]);
}

inline char *
put_digits(char *out, uint64_t digits)
{
   digits += '0' * each_byte;
   memcpy(out, &digits, 8);
   return out + 8;
}

[[gnu::always_inline]] inline char *
put_decimal(char *out, uint64_t value)
{
   if (value < 10) {
      *out = '0' + value;
      return out + 1;
   }
   if (value >= eight_digit_limit * eight_digit_limit) [[unlikely]]
      return std::to_chars(out, out + 20, value).ptr;
   const bool is_long = value >= eight_digit_limit;
   const uint32_t upper = is_long ? value / eight_digit_limit : value;
   const unsigned zeros = leading_zero_digits(upper);
   out = put_digits(out, eight_digits(upper) >> 8 * zeros) - zeros;
   return is_long ? put_digits(out, eight_digits(value % eight_digit_limit)) : out;
}

enum class escaping {
   none,
   text, // no control characters or invalid UTF-8
   json, // inside a string
};

// Appends a field's value, and returns the next field's first value.
const u_trace_value *append_value(text_buffer &text, const u_trace_field &field,
                                  const u_trace_value *values, escaping escape);

// The commonest field, for which put_decimal will do.
inline bool
is_one_decimal(const u_trace_field &field)
{
   return field.piece_count == 1 && field.pieces->type == u_trace_piece_decimal;
}

using field_list = std::span<const u_trace_field>;

// Calls `function` with the fields of an event, and their values.
template <typename Function>
void
with_fields(u_trace_describe describe, const void *payload, const void *indirect,
            u_trace_backend_type backend, Function function)
{
   const auto sink = [](void *data, const u_trace_field *fields, uint32_t count,
                        const u_trace_value *values) {
      (*static_cast<Function *>(data))(field_list(fields, count), values);
   };
   describe(payload, indirect, backend, sink, &function);
}

} // namespace drvtrace::tracepoint
