// The encoder's busy part: GPU spans as render stages.
#include "common/timeline/perfetto_encoder.hpp"
#include "util/process.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace drvtrace {
namespace {

namespace pf = perfetto;

// Past this the table of names starts afresh, so that ever new labels take no more memory.
constexpr size_t max_stage_bytes = 4 << 20;
constexpr size_t stage_overhead_bytes = 96;

// Queues and stages share one space of ids.
uint64_t
queue_iid(const queue_track &queue)
{
   return 2 * uint64_t(queue.index) + 1;
}

} // namespace

uint64_t
perfetto_encoder::stage_iid(std::string_view name)
{
   if (const auto found = stages.find(name); found != stages.end()) [[likely]]
      return found->second;
   if (stage_bytes > max_stage_bytes) {
      clear_state();
      begin_sequence();
   }
   const uint64_t iid = 2 * (stages.size() + 1);
   add_specification(iid, name, {});
   stages.emplace(stage_names.emplace_back(name), iid);
   stage_bytes += name.size() + stage_overhead_bytes;
   return iid;
}

perfetto_encoder::queue_state &
perfetto_encoder::state_of(const queue_track &queue)
{
   if (queue.index >= queues.size()) [[unlikely]]
      queues.resize(queue.index + 1);
   queue_state &state = queues[queue.index];
   if (!state.described) [[unlikely]] {
      // Perfetto would merge the like-named queues of different processes and devices.
      const std::string owner = fmt::format(" ({} {}, device {:04x})", process_name(), getpid(),
                                            info.id_base >> 32 & 0xffff);
      add_specification(queue_iid(queue),
                        kind == destination::file ? queue.name : queue.name + owner,
                        info.device_name);
      state.described = true;
   }
   return state;
}

void
perfetto_encoder::add_span(const batch &batch, const span &span, uint64_t event_id)
{
   const uint64_t stage = stage_iid(span.name.size ? batch.view(span.name) : "(unnamed)");
   state_of(*batch.queue);

   more_args.clear();
   if (span.file.size)
      append_arg(more_args, "file", batch.view(span.file));
   if (span.function.size)
      append_arg(more_args, "function", batch.view(span.function));
   if (span.line)
      append_arg(more_args, "line", fmt::format_int(span.line).c_str());
   if (span.color)
      append_arg(more_args, "color", fmt::format("#{:06x}", span.color));
   if (span.state == span_state::open)
      append_arg(more_args, "unfinished", "still open when the capture ended");

   // The two lengths are filled in last. Padded varints are valid, and three bytes hold any span.
   const auto open_message = [](char *out, uint32_t field) {
      return wire::put_varint(out, field << 3 | 2) + 3;
   };
   const auto close_message = [](char *body, const char *end) {
      const size_t size = end - body;
      body[-3] = char(size | 0x80);
      body[-2] = char(size >> 7 | 0x80);
      body[-1] = char(size >> 14);
   };
   const size_t arg_bytes = span.begin_args.size + span.end_args.size + more_args.size();
   char *const packet =
      open_message(output.reserve(arg_bytes + 13 * wire::max_field_head), pf::trace::packet);
   char *out = wire::put_uint(packet, pf::packet::timestamp, span.begin_ns);
   if (kind == destination::file)
      out = wire::put_uint(out, pf::packet::sequence_id, file_sequence_id);
   out = wire::put_uint(out, pf::packet::sequence_flags, pf::needs_state);

   char *const body = open_message(out, pf::packet::render_stage);
   out = wire::put_uint(body, pf::render_stage::event_id, event_id);
   out = wire::put_uint(out, pf::render_stage::duration, span.end_ns - span.begin_ns);
   out = wire::put_uint(out, pf::render_stage::queue_iid, queue_iid(*batch.queue));
   out = wire::put_uint(out, pf::render_stage::stage_iid, stage);
   out = wire::put_uint(out, pf::render_stage::context, context_iid);
   out = wire::put_uint(out, pf::render_stage::submission_id, uint32_t(batch.id));
   if (span.command_buffer)
      out = wire::put_uint(out, pf::render_stage::command_buffer, span.command_buffer);
   if (span.render_pass)
      out = wire::put_uint(out, pf::render_stage::render_pass, span.render_pass);
   out = wire::put_raw(out, batch.view(span.begin_args));
   out = wire::put_raw(out, batch.view(span.end_args));
   out = wire::put_raw(out, more_args.view());
   close_message(body, out);
   close_message(packet, out);
   output.commit(out);
}

void
perfetto_encoder::add(const batch &batch)
{
   begin_sequence();
   worked = true;
   queue_state &queue = state_of(*batch.queue);
   const span *last = nullptr;
   bool any_open = false, flow_ended = batch.continues;
   for (const span &span : batch.spans) {
      if (span.state == span_state::timed) [[likely]] {
         // The submit's slice names the id that its flow leads to.
         const bool ends_flow = !span.carried && !std::exchange(flow_ended, true);
         add_span(batch, span, ends_flow ? info.id_base + batch.id : ++last_event_id);
         if (!last || span.end_ns >= last->end_ns)
            last = &span;
      } else if (span.state == span_state::untimed) {
         add_remark({pf::untimed_remark, batch.submit_ns, batch.view(span.end_args), 1, &batch,
                     batch.view(span.name)});
         untimed++;
      } else {
         any_open = true;
      }
      if (output.size() >= flush_bytes) [[unlikely]] {
         flush();
         begin_sequence();
      }
   }

   if (any_open)
      queue.open_spans.keep_open_spans(batch);
   else if (batch.knows_open_spans)
      queue.open_spans.clear();
   if (last || batch.finished) {
      queue.last_id = batch.id;
      queue.last_end_ns = last ? last->end_ns : batch.submit_ns;
      queue.last_name = last ? batch.view(last->name) : "";
   }
   if (!batch.finished)
      add_unfinished(batch, "the GPU never completed it");
}

} // namespace drvtrace
