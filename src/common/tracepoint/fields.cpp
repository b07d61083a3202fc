#include "common/tracepoint/fields.hpp"

#include "util/log.hpp"

#include <algorithm>
#include <clocale>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <utility>

namespace drvtrace::tracepoint {
namespace {

// Whether every byte is printable ASCII, other than a quote or a backslash.
bool
is_plain(std::string_view text)
{
   using bytes = signed char __attribute__((vector_size(16)));
   if (text.size() < sizeof(bytes)) {
      return std::ranges::all_of(
         text, [](signed char c) { return c >= ' ' && c != '"' && c != '\\' && c != 0x7f; });
   }
   bytes special = {};
   for (size_t at = 0; at < text.size(); at += sizeof(bytes)) {
      bytes part;
      memcpy(&part, text.data() + std::min(at, text.size() - sizeof(part)), sizeof(part));
      special |= (part < ' ') | (part == '"') | (part == '\\') | (part == 0x7f);
   }
   const auto halves = std::bit_cast<std::array<uint64_t, 2>>(special);
   return !(halves[0] | halves[1]);
}

[[gnu::noinline]] void
append_special(text_buffer &text, std::string_view string, escaping escape)
{
   if (escape == escaping::json) {
      const std::string quoted =
         nlohmann::json(string).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
      text.append(std::string_view(quoted).substr(1, quoted.size() - 2));
      return;
   }
   text.append(printable(string));
}

void
append_escaped(text_buffer &text, std::string_view string, escaping escape)
{
   if (escape == escaping::none || is_plain(string))
      text.append(string);
   else
      append_special(text, string, escape);
}

// Hands an uncommon conversion to snprintf. Returns the next unused value.
[[gnu::noinline]] const u_trace_value *
append_other(text_buffer &text, const u_trace_piece &piece, const u_trace_value *values,
             escaping escape)
{
   const size_t stars = std::ranges::count(std::string_view(piece.text), '*');
   const auto print_value = [&](char *out, size_t size, auto value) {
      const auto star = [&](size_t i) { return static_cast<int>(values[i].integer); };
      const char *format = piece.text.data;
      return stars == 0   ? snprintf(out, size, format, value)
             : stars == 1 ? snprintf(out, size, format, star(0), value)
                          : snprintf(out, size, format, star(0), star(1), value);
   };
   const auto print = [&](char *out, size_t size) {
      const u_trace_value value = values[stars];
      if (piece.type == u_trace_piece_other_integer)
         return print_value(out, size, static_cast<unsigned long long>(value.integer));
      if (piece.type == u_trace_piece_other_character)
         return print_value(out, size, static_cast<int>(value.integer));
      if (piece.type == u_trace_piece_other_pointer)
         return print_value(out, size, value.pointer);

      // The application's locale may have a decimal comma.
      const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
      const locale_t previous = uselocale(plain);
      const int length = print_value(out, size, value.real);
      uselocale(previous);
      if (plain)
         freelocale(plain);
      return length;
   };

   fmt::memory_buffer result;
   const size_t length = std::max(print(result.data(), result.capacity()), 0);
   if (length >= result.capacity()) {
      result.reserve(length + 1);
      print(result.data(), result.capacity());
   }
   append_escaped(text, {result.data(), length}, escape);
   return values + stars + 1;
}

char *
put_hex(char *out, uint64_t value)
{
   char *const end = out + (std::bit_width(value | 1) + 3) / 4;
   for (char *at = end; at != out; value >>= 4)
      *--at = "0123456789abcdef"[value & 15];
   return end;
}

} // namespace

void
text_buffer::grow(size_t more)
{
   const size_t used = size();
   const size_t capacity = 2 * used + more;
   // realloc moves the pages of a long batch, where a new buffer would copy and fault them again.
   char *bytes = static_cast<char *>(realloc(heap, capacity));
   if (!bytes)
      throw std::bad_alloc();
   if (!std::exchange(heap, bytes))
      memcpy(bytes, first_bytes, used);
   cursor = bytes + used;
   limit = bytes + capacity;
}

const u_trace_value *
append_value(text_buffer &text, const u_trace_field &field, const u_trace_value *values,
             escaping escape)
{
   for (uint32_t i = 0; i < field.piece_count; i++) {
      const u_trace_piece &piece = field.pieces[i];
      char *out = text.room(text_buffer::number_room);
      switch (piece.type) {
      case u_trace_piece_literal:
         append_escaped(text, piece.text, escape);
         break;
      case u_trace_piece_decimal:
         text.advance_to(put_decimal(out, values++->integer));
         break;
      case u_trace_piece_signed_decimal: {
         const uint64_t value = values++->integer;
         const bool negative = value >> 63;
         *out = '-';
         text.advance_to(put_decimal(out + negative, negative ? -value : value));
         break;
      }
      case u_trace_piece_prefixed_hex:
         if (values->integer)
            out = put(out, "0x");
         [[fallthrough]];
      case u_trace_piece_hex:
         text.advance_to(put_hex(out, values++->integer));
         break;
      case u_trace_piece_string: {
         const char *string = static_cast<const char *>(values++->pointer);
         if (!string && escape != escaping::none)
            string = "(null)";
         if (string && *string)
            append_escaped(text, string, escape);
         break;
      }
      default:
         values = append_other(text, piece, values, escape);
      }
   }
   return values;
}

} // namespace drvtrace::tracepoint

using namespace drvtrace;
using namespace drvtrace::tracepoint;

void
u_trace_visit_fields(const u_tracepoint *tp, const void *payload, const void *indirect,
                     u_trace_visitor visit, void *data)
{
   if (!tp->fields)
      return;
   const auto visit_each = [&](field_list fields, const u_trace_value *values) {
      text_buffer text;
      for (const u_trace_field &field : fields) {
         const u_trace_value first = *values;
         text.truncate(0);
         values = append_value(text, field, values, escaping::none);
         *text.room(1) = 0;
         visit(data, &field, {text.view().data(), text.size()}, first);
      }
   };
   guarded(
      [&] { with_fields(tp->fields, payload, indirect, U_TRACE_BACKEND_PERFETTO, visit_each); });
}
