#include "common/tracepoint/resolver.hpp"

#include "common/tracepoint/runs.hpp"
#include "util/log.hpp"

namespace drvtrace::tracepoint {
namespace {

void
describe_dropped(const void *count, const void *, u_trace_backend_type, u_trace_sink sink,
                 void *data)
{
   static constexpr u_trace_piece piece = {u_trace_piece_decimal};
   static constexpr u_trace_field field = {{"count", 5}, &piece, 1};
   const u_trace_value value = {*static_cast<const uint64_t *>(count)};
   sink(data, &field, 1, &value);
}

// Printed like any other event, so that every format counts what is missing.
constexpr u_tracepoint dropped_tracepoint = {.name = {"drvtrace_dropped", 16},
                                             .print = describe_dropped};

// Reads the slots that events need, each once and in order.
class timestamp_reader {
public:
   timestamp_reader(u_trace_context &utctx, void *flush_data) : utctx(utctx), flush_data(flush_data)
   {
   }

   // Makes this the slot of the following events.
   void move_to(void *timestamps, uint32_t slot_offset, uint16_t slot_flags)
   {
      buffer = timestamps;
      offset = slot_offset;
      flags = slot_flags;
      // Drivers wait for the GPU here, so it is read even if its event is disabled.
      if (!std::exchange(has_waited, true)) [[unlikely]]
         read();
   }

   uint64_t read()
   {
      if (buffer)
         time_ns =
            utctx.read_timestamp(&utctx, std::exchange(buffer, nullptr), offset, flags, flush_data);
      return time_ns;
   }

private:
   u_trace_context &utctx;
   void *flush_data;
   void *buffer = nullptr; // null once read
   uint32_t offset = 0;
   uint16_t flags = 0;
   bool has_waited = false;
   uint64_t time_ns = U_TRACE_NO_TIMESTAMP;
};

} // namespace

resolver::resolver(u_trace_context &utctx, text_output *output, uint32_t context_id) : utctx(utctx)
{
   if (output)
      text.emplace(*output, context_id);
}

void
resolver::enter_frame(uint32_t number)
{
   if (number != uint32_t(U_TRACE_FRAME_UNKNOWN) && number != frame) {
      end_frame();
      frame = number;
   }
   if (!std::exchange(in_frame, true) && text)
      text->start_frame(frame);
}

void
resolver::end_frame() noexcept
{
   if (!std::exchange(in_frame, false))
      return;
   frame++;
   guarded([&] {
      if (text)
         text->end_frame();
      if (ranges)
         ranges->end_frame();
   });
}

void
resolver::write_out() noexcept
{
   if (text)
      guarded([&] { text->write_out(); });
}

// `run` is null unless the event is its first.
const void *
resolver::indirect_data(const u_trace_run *run, const u_tracepoint &tp)
{
   if (run && run->indirect) {
      if (const void *data =
             utctx.get_data(&utctx, run->indirect, run->indirect_offset, tp.indirect_size))
         return data;
   }
   zeros.resize(std::max<size_t>(zeros.size(), tp.indirect_size / 8 + 1));
   return zeros.data();
}

void
resolver::deliver_events(const batch &batch)
{
   const run_list runs(batch.events);
   timestamp_reader reader(utctx, batch.flush_data);
   uint64_t first_ns = 0;
   uint64_t last_ns = 0;
   const bool to_perfetto = batch.enabled_traces & U_TRACE_TYPE_PERFETTO_ACTIVE;
   // A driver may set this bit itself, after its context is made.
   if (batch.enabled_traces & U_TRACE_TYPE_RANGES && !ranges)
      ranges.emplace();

   for (size_t index = 0; index < runs.size(); index++) {
      const u_trace_run run = runs[index];
      record next(run);
      uint32_t offset = run.timestamp_offset;
      for (uint32_t i = 0; i < run.count;
           i++, next.advance(), offset += utctx.timestamp_size_bytes) {
         const u_tracepoint &tp = *run.table[next.index()];
         if (!next.shares_timestamp())
            reader.move_to(run.timestamps, offset, tp.flags);
         if (run.kind != run_live)
            continue;

         const uint64_t read_ns = reader.read();
         const uint64_t time_ns = read_ns == U_TRACE_NO_TIMESTAMP ? last_ns : read_ns;
         const int64_t delta_ns = last_ns ? time_ns - last_ns : 0;
         first_ns = first_ns ? first_ns : time_ns;
         last_ns = time_ns;

         const void *indirect = tp.indirect_size ? indirect_data(i ? nullptr : &run, tp) : nullptr;
         const event event = {tp, u_trace_payload(next.bytes, tp.alignment), indirect, time_ns};
         if (text)
            text->print(event, delta_ns);
         if (ranges)
            ranges->add(event);
         if (to_perfetto && tp.perfetto)
            tp.perfetto(utctx.pctx, time_ns, tp.index, batch.flush_data, event.payload, indirect);
         if (batch.observer)
            batch.observer->on_event(event);
      }
   }
   if (text) {
      if (batch.dropped)
         text->print({dropped_tracepoint, &batch.dropped, nullptr, last_ns}, 0);
      text->end_batch(std::max(last_ns, first_ns) - first_ns);
   }
}

void
resolver::resolve(batch &batch) noexcept
{
   if (u_trace_has_points(&batch.events) || batch.dropped) {
      enter_frame(batch.frame);
      guarded([&] { deliver_events(batch); });
      if (text)
         text->abandon_batch();
   }
   if (batch.observer)
      batch.observer->on_end();
   if (batch.free_data && utctx.delete_flush_data)
      utctx.delete_flush_data(&utctx, batch.flush_data);
   u_trace_fini(&batch.events);
   if (batch.ends_frame)
      end_frame();
}

} // namespace drvtrace::tracepoint
