#pragma once

#include "common/tracepoint/fields.hpp"
#include "common/tracepoint/output.hpp"

namespace drvtrace::tracepoint {

struct event {
   const u_tracepoint &tp;
   const void *payload;
   const void *indirect;
   uint64_t time_ns;

   template <typename Function>
   void with_printed_fields(u_trace_backend_type backend, Function function) const
   {
      with_fields(tp.print, payload, indirect, backend, function);
   }
};

// Prints timestamps, and keeps the digits that change only ten times a second.
class time_text {
public:
   char *put(char *out, uint64_t time_ns);
   char *put_unpadded(char *out, uint64_t time_ns);

private:
   void move_to(uint64_t time_ns);

   uint64_t base_ns = 0;
   char upper_digits[24] = "00000000";
   size_t size = 8;
   size_t zeros = 8;
};

// Prints one context's events in Mesa's three formats. For the worker alone, except for write_out.
class printer {
public:
   printer(text_output &output, uint32_t context_id);

   void start_frame(uint32_t number);
   void end_frame();
   // Opens a batch, unless one is open. `delta_ns` is the time since the event before.
   void print(const event &event, int64_t delta_ns);
   void end_batch(uint64_t elapsed_ns);
   // Forgets an open batch.
   void abandon_batch();

   // Writes the batches that have ended. Safe while the worker waits in a driver's callback.
   void write_out();

private:
   void start_batch();
   void write_ended();
   void print_plain(const event &event, int64_t delta_ns);
   void print_csv(const event &event);
   void print_json(const event &event);
   void append_fields(const event &event, bool as_columns);
   bool holds(size_t start, char c) const
   {
      return batch.view().find(c, start) != std::string::npos;
   }
   void quote_from(size_t start);

   text_output &output;
   const bool has_columns = u_trace_is_enabled(U_TRACE_TYPE_CSV_COLUMNS);
   const std::string csv_context; // the last field of each row, if any
   text_buffer batch;
   time_text time;
   char csv_prefix[32] = {}; // the frame and the batch
   size_t csv_prefix_size = 0;
   uint32_t batch_number = 0;
   uint32_t depth = 0;

   std::mutex mutex;
   text_output::frame_id frame;
   std::string ended;
};

} // namespace drvtrace::tracepoint
