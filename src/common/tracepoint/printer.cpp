#include "common/tracepoint/printer.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace drvtrace::tracepoint {
namespace {

constexpr size_t write_size = 64 << 10;
constexpr size_t line_room = 128; // for the numbers and punctuation of an event or a field
constexpr uint32_t max_indentation = 64;

// %+9lld
char *
put_delta(char *out, int64_t delta_ns)
{
   const uint64_t size = delta_ns < 0 ? -static_cast<uint64_t>(delta_ns) : delta_ns;
   const char sign = delta_ns < 0 ? '-' : '+';
   if (size >= eight_digit_limit) [[unlikely]] {
      *out = sign;
      return put_decimal(out + 1, size);
   }
   const unsigned zeros = leading_zero_digits(size);
   const uint64_t zeros_to_spaces = ('0' - ' ') * each_byte & ((uint64_t(1) << 8 * zeros) - 1);
   const uint64_t last_space_to_sign = uint64_t(sign - ' ') << 8 * zeros >> 8;
   *out = zeros ? ' ' : sign;
   return put_digits(out + 1, eight_digits(size) - zeros_to_spaces + last_space_to_sign);
}

} // namespace

[[gnu::always_inline]] inline void
time_text::move_to(uint64_t time_ns)
{
   if (time_ns < base_ns || time_ns - base_ns >= eight_digit_limit) [[unlikely]] {
      base_ns = time_ns - time_ns % eight_digit_limit;
      size = fmt::format_to(upper_digits, "{:08}", time_ns / eight_digit_limit) - upper_digits;
      zeros = strspn(upper_digits, "0");
   }
}

// %016llu
[[gnu::always_inline]] inline char *
time_text::put(char *out, uint64_t time_ns)
{
   move_to(time_ns);
   memcpy(out, upper_digits, 16);
   return put_digits(out + size, eight_digits(time_ns - base_ns));
}

// %llu
[[gnu::always_inline]] inline char *
time_text::put_unpadded(char *out, uint64_t time_ns)
{
   if (time_ns < eight_digit_limit)
      return put_decimal(out, time_ns);
   move_to(time_ns);
   memcpy(out, upper_digits + zeros, 16);
   return put_digits(out + size - zeros, eight_digits(time_ns - base_ns));
}

// Context 0 is not named, so that a single device prints what older scripts expect.
printer::printer(text_output &output, uint32_t context_id)
   : output(output),
     csv_context(context_id ? fmt::format("ctx={}", context_id) : ""), frame{context_id, 0}
{
}

void
printer::start_frame(uint32_t number)
{
   const std::lock_guard lock(mutex);
   frame.number = number;
   batch_number = 0;
}

void
printer::end_frame()
{
   if (output.format == text_format::plain) {
      const std::lock_guard lock(mutex);
      ended += frame.context
                  ? fmt::format("END OF FRAME {} (ctx {})\n", frame.number, frame.context)
                  : fmt::format("END OF FRAME {}\n", frame.number);
   }
   write_out();
}

void
printer::start_batch()
{
   if (output.format == text_format::plain) {
      batch.append("+----- NS -----+ +-- Δ --+  +----- MSG -----\n");
   } else if (output.format == text_format::json) {
      batch.append("{\n\"events\": [\n");
   } else {
      char *out = put(put_decimal(csv_prefix, frame.number), ",");
      csv_prefix_size = put(put_decimal(out, batch_number), ",") - csv_prefix;
   }
}

void
printer::end_batch(uint64_t elapsed_ns)
{
   if (!batch.size())
      return;
   char *out = batch.room(line_room);
   if (output.format == text_format::plain)
      out = put(put_decimal(put(out, "ELAPSED: "), elapsed_ns), " ns\n");
   else if (output.format == text_format::json) // in place of the last event's ",\n"
      out = put(put_decimal(put(out - 2, "],\n\"duration_ns\": "), elapsed_ns), "\n}\n");
   batch.advance_to(out);
   batch_number++;

   const std::lock_guard lock(mutex);
   if (ended.size() + batch.size() >= write_size) {
      write_ended();
      output.write(batch.view(), frame);
   } else {
      if (output.format == text_format::json && !ended.empty())
         ended += ",\n";
      ended += batch.view();
   }
   batch.truncate(0);
}

void
printer::abandon_batch()
{
   batch.truncate(0);
}

void
printer::write_out()
{
   const std::lock_guard lock(mutex);
   write_ended();
}

void
printer::write_ended()
{
   if (!ended.empty())
      output.write(ended, frame);
   ended.clear();
}

void
printer::print(const event &event, int64_t delta_ns)
{
   if (!batch.size()) [[unlikely]]
      start_batch();
   if (output.format == text_format::plain)
      print_plain(event, delta_ns);
   else if (output.format == text_format::json)
      print_json(event);
   else
      print_csv(event);
}

// Makes one CSV column of the text from `start` on.
void
printer::quote_from(size_t start)
{
   if (holds(start, '"')) {
      const std::string copy(batch.view().substr(start));
      batch.truncate(start);
      for (const char &c : copy)
         batch.append(c == '"' ? "\"\"" : std::string_view(&c, 1));
   }
   const size_t size = batch.size() - start;
   char *text = batch.room(2) - size;
   // A quote counts only straight after the comma, so it takes the place of a space.
   if (text[-1] != ' ')
      text = static_cast<char *>(memmove(text + 1, text, size));
   text[-1] = '"';
   batch.advance_to(put(text + size, "\""));
}

void
printer::append_fields(const event &event, bool as_columns)
{
   const auto append_text = [this, as_columns](field_list fields, const u_trace_value *values) {
      const size_t start = batch.size();
      append_value(batch, fields[0], values, escaping::text);
      // Its commas stand between its own fields, and make columns.
      if (as_columns && holds(start, '"'))
         quote_from(start);
   };
   const auto append_pairs = [this, as_columns](field_list fields, const u_trace_value *values) {
      for (const u_trace_field &field : fields) {
         char *out = put(put(batch.room(line_room + field.name.size), field.name), "=");
         if (is_one_decimal(field)) {
            out = put_decimal(out, values++->integer);
         } else {
            const size_t start = batch.size();
            batch.advance_to(out);
            values = append_value(batch, field, values, escaping::text);
            if (as_columns && (holds(start, ',') || holds(start, '"')))
               quote_from(start);
            out = batch.room(line_room);
         }
         batch.advance_to(put(out, ", "));
      }
   };
   if (event.tp.unstructured)
      event.with_printed_fields(U_TRACE_BACKEND_PRINT, append_text);
   else
      event.with_printed_fields(U_TRACE_BACKEND_PRINT, append_pairs);
}

void
printer::print_plain(const event &event, int64_t delta_ns)
{
   const u_tracepoint &tp = event.tp;
   depth -= tp.type == u_tracepoint_type_end_range && depth;
   const size_t indentation = 3 * std::min(depth, max_indentation);
   depth += tp.type == u_tracepoint_type_begin_range;

   char *out = time.put(batch.room(line_room + indentation + tp.name.size), event.time_ns);
   out = put(put_delta(put(out, " "), delta_ns), ": ");
   out = put(indentation ? std::fill_n(out, indentation, ' ') : out, tp.name);
   if (tp.print) {
      batch.advance_to(put(out, ": "));
      append_fields(event, false);
      out = batch.room(1);
   }
   batch.advance_to(put(out, "\n"));
}

void
printer::print_csv(const event &event)
{
   char *out = batch.room(line_room + event.tp.name.size);
   memcpy(out, csv_prefix, sizeof(csv_prefix));
   out = put(time.put_unpadded(out + csv_prefix_size, event.time_ns), ",");
   batch.advance_to(put(put(out, event.tp.name), ","));

   const size_t fields_start = batch.size();
   if (event.tp.print)
      append_fields(event, has_columns);
   if (!csv_context.empty()) {
      batch.append(event.tp.unstructured ? ", " : "");
      batch.append(csv_context);
   }
   if (!has_columns && batch.size() > fields_start)
      quote_from(fields_start);
   batch.append("\n");
}

void
printer::print_json(const event &event)
{
   char *out = put(batch.room(line_room + event.tp.name.size), "{\n\"event\": \"");
   out = put(put(out, event.tp.name), "\",\n\"time_ns\": \"");
   out = put(time.put(out, event.time_ns), "\",\n\"params\": {");
   if (event.tp.print) {
      batch.advance_to(out);
      const auto append = [this](field_list fields, const u_trace_value *values) {
         for (const u_trace_field &field : fields) {
            char *at = put(batch.room(line_room + field.name.size), "\"");
            at = put(put(at, field.name), "\": \"");
            if (is_one_decimal(field)) {
               at = put_decimal(at, values++->integer);
            } else {
               batch.advance_to(at);
               values = append_value(batch, field, values, escaping::json);
               at = batch.room(line_room);
            }
            batch.advance_to(put(at, "\", "));
         }
      };
      event.with_printed_fields(U_TRACE_BACKEND_JSON, append);
      out = batch.room(line_room) - 2; // over the last ", "
   }
   batch.advance_to(put(out, "}\n}\n,\n"));
}

} // namespace drvtrace::tracepoint
