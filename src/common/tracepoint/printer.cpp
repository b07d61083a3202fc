#include "common/tracepoint/printer.hpp"

#include <algorithm>

namespace drvtrace::tracepoint {
namespace {

constexpr size_t write_size = 64 << 10;
constexpr size_t line_room = 128; // for the numbers and punctuation of an event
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
   const uint64_t digits = eight_digits(size);
   const unsigned zeros = leading_zero_digits(digits);
   const uint64_t zeros_to_spaces = ('0' - ' ') * each_byte & ((uint64_t(1) << 8 * zeros) - 1);
   *out = ' ';
   put_digits(out + 1, digits - zeros_to_spaces);
   out[zeros] = sign;
   return out + 9;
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
      fmt::format_to(std::back_inserter(ended), "END OF FRAME {}\n", frame.number);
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

void
printer::append_pairs(const event &event, escaping escape)
{
   const auto append = [this, escape, bare = event.tp.unstructured](const u_trace_fields &fields) {
      const u_trace_value *values = fields.values;
      if (bare) {
         append_value(batch, *fields.first, values, escape);
         return;
      }
      for (const u_trace_field &field : fields) {
         batch.advance_to(put(put(batch.room(field.name.size() + 1), field.name), "="));
         values = append_value(batch, field, values, escape);
         batch.advance_to(put(batch.room(2), ", "));
      }
   };
   with_fields(event.tp.print, event.payload, event.indirect, U_TRACE_BACKEND_PRINT, append);
}

void
printer::print_plain(const event &event, int64_t delta_ns)
{
   const u_tracepoint &tp = event.tp;
   depth -= tp.type == u_tracepoint_type_end_range && depth;
   const size_t indentation = 3 * std::min(depth, max_indentation);
   depth += tp.type == u_tracepoint_type_begin_range;

   char *out = time.put(batch.room(line_room + indentation + tp.name.size()), event.time_ns);
   out = put(put_delta(put(out, " "), delta_ns), ": ");
   out = put(indentation ? std::fill_n(out, indentation, ' ') : out, tp.name);
   if (tp.print) {
      batch.advance_to(put(out, ": "));
      append_pairs(event, escaping::text);
      out = batch.room(1);
   }
   batch.advance_to(put(out, "\n"));
}

void
printer::print_csv(const event &event)
{
   char *out = batch.room(line_room + event.tp.name.size());
   memcpy(out, csv_prefix, sizeof(csv_prefix));
   out = put(time.put_unpadded(out + csv_prefix_size, event.time_ns), ",");
   out = put(put(out, event.tp.name), ",");
   if (event.tp.print) {
      *out = '"';
      batch.advance_to(out + quotes_csv);
      append_pairs(event, quotes_csv ? escaping::csv : escaping::text);
      out = batch.room(2);
      *out = '"';
      out += quotes_csv;
   }
   batch.advance_to(put(out, "\n"));
}

void
printer::print_json(const event &event)
{
   char *out = put(batch.room(line_room + event.tp.name.size()), "{\n\"event\": \"");
   out = put(put(out, event.tp.name), "\",\n\"time_ns\": \"");
   out = put(time.put(out, event.time_ns), "\",\n\"params\": {");
   if (event.tp.print) {
      batch.advance_to(out);
      const auto append = [this](const u_trace_fields &fields) {
         const u_trace_value *values = fields.values;
         for (const u_trace_field &field : fields) {
            char *key = put(batch.room(field.name.size() + 5), "\"");
            batch.advance_to(put(put(key, field.name), "\": \""));
            values = append_value(batch, field, values, escaping::json);
            batch.advance_to(put(batch.room(3), "\", "));
         }
      };
      with_fields(event.tp.print, event.payload, event.indirect, U_TRACE_BACKEND_JSON, append);
      out = batch.room(line_room) - 2; // over the last ", "
   }
   batch.advance_to(put(out, "}\n}\n,\n"));
}

} // namespace drvtrace::tracepoint
